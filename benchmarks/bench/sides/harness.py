"""lm-evaluation-harness, from loading the model to its last answer. It is spared the grading."""

import json
import sys
import time

import torch
from datasets import Dataset, DatasetDict
from lm_eval import evaluate
from lm_eval.api.task import ConfigurableTask
from lm_eval.models.huggingface import HFLM

work = json.load(sys.stdin)
rows = DatasetDict(test=Dataset.from_dict({"text": work["prompts"]}))
config = {
    "task": "bench",
    "custom_dataset": lambda **_: rows,
    "test_split": "test",
    "output_type": "generate_until",
    "doc_to_text": lambda row: row["text"],
    "doc_to_target": lambda _: "",
    "num_fewshot": 0,
    "generation_kwargs": {"until": work["stop"], "max_gen_toks": work["max_new_tokens"], "do_sample": False},
    "process_results": lambda *_: {"done": 1},
    "metric_list": [{"metric": "done", "aggregation": "mean", "higher_is_better": True}],
}
task = ConfigurableTask(config=config)
started = time.perf_counter()
device = "cuda" if torch.cuda.is_available() else "cpu"
found = evaluate(
    HFLM(work["folder"], dtype=work["dtype"], device=device, **work["settings"]),
    {"bench": task},
    bootstrap_iters=0,
)
seconds = time.perf_counter() - started
samples = sorted(found["samples"]["bench"], key=lambda sample: sample["doc_id"])
print(json.dumps({"seconds": seconds, "outputs": [sample["resps"][0][0] for sample in samples]}))
