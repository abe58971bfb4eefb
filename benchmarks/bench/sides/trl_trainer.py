import json
import sys
import tempfile

import torch
from datasets import Dataset
from measure import report
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer
from trl.experimental.orpo import ORPOConfig, ORPOTrainer

work = json.load(sys.stdin)
network = AutoModelForCausalLM.from_pretrained(work["folder"], dtype=work["dtype"])
if work["method"] == "sft":
    kind, config = SFTTrainer, SFTConfig
    rows = [
        {"input_ids": prompt + answer, "labels": [-100] * len(prompt) + answer}
        for prompt, answer in work["rows"]
    ]
else:
    kind, config = ORPOTrainer, ORPOConfig
    rows = [
        {"prompt": work["prompt"], "chosen": one, "rejected": other}
        for one in work["chosen"]
        for other in work["rejected"]
    ]
with tempfile.TemporaryDirectory() as folder:
    settings = config(
        folder,
        num_train_epochs=1,
        gradient_accumulation_steps=work["step"] // work["settings"]["per_device_train_batch_size"],
        learning_rate=work["rate"],
        adam_beta2=0.99,
        gradient_checkpointing=False,
        bf16=work["dtype"] == "bfloat16",
        use_cpu=not torch.cuda.is_available(),
        save_strategy="no",
        report_to=[],
        **work["settings"],
    )
    trainer = kind(
        network,
        args=settings,
        train_dataset=Dataset.from_list(rows),
        processing_class=AutoTokenizer.from_pretrained(work["folder"]),
        peft_config=LoraConfig(
            r=work["rank"], lora_alpha=work["alpha"], target_modules="all-linear", task_type="CAUSAL_LM"
        ),
    )
    report(trainer.train, network, work)
