"""The engine beside transformers and TRL. Loading and compiling are not timed, and capturing graphs is."""

import gc
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from datasets import Dataset
from peft import LoraConfig
from transformers.utils import is_flash_attn_2_available, is_flash_attn_3_available
from trl import SFTConfig, SFTTrainer

from packgate_workers.engine import brief, loop
from packgate_workers.engine.generate import Decoder, Request, generate
from packgate_workers.engine.model import Model, load_network, runtime_for
from packgate_workers.engine.runner import Row
from packgate_workers.engine.tokens import Prompt
from packgate_workers.engine.train import Trainer

from .shapes import END, Size, examples

GPU = torch.cuda.is_available()
PEER_BATCHES = (128, 512)
STEP_BATCH = 64
RATE = 5e-5

Facts = dict[str, Any]


def suite(folder: Path, size: Size) -> Facts:
    prompts, model = [row.prompt for row in examples(size.tasks)], Model(folder, fixed_shapes=True)
    _answers(model, prompts[:2], 2)
    seconds, answers = _timed(partial(_answers, model, prompts, size.new_tokens))
    path, noise = model.path, model.runtime.noise
    del model

    network = _plain(folder)
    _generate(network, prompts[:2], 2, 2)
    peers: Facts = {
        f"generate {batch}": _timed(partial(_generate, network, prompts, size.new_tokens, batch))[0]
        for batch in PEER_BATCHES
    }
    # A random model's best tokens are nearly tied, so tokens are judged by its logits, not by equality.
    behind = max(
        _behind_the_best(network, Row(*row)) for row in list(zip(prompts, answers, strict=True))[:16]
    )
    facts = {"seconds": seconds, "behind_the_best": round(behind, 3), **path}
    if GPU:  # on a CPU it would take most of the memory for its cache
        for graphs in (False, True):
            name = "generate_batch with graphs" if graphs else "generate_batch"
            try:
                peers[name] = _timed(partial(_generate_batch, network, prompts, size.new_tokens, graphs))[0]
            except Exception as error:
                facts[name] = brief(error)
            free_memory()
    facts |= {"peers": peers, "ratio": round(min(peers.values()) / seconds, 2)}
    return facts | _failed(path, "Its tokens are not the model's." if behind > noise else "")


def decode_step(folder: Path, size: Size) -> Facts:
    """A step's time is the difference between a long run and a short one."""
    prompts, model = [row.prompt for row in examples(STEP_BATCH)], Model(folder, fixed_shapes=True)
    model.tokenizer.ends.clear()
    short, extra = 8, 2 * size.new_tokens
    _, first, second = (
        _timed(partial(_answers, model, prompts, tokens))[0] for tokens in (short, short, short + extra)
    )
    step = (second - first) / extra

    cached_tokens = sum(map(len, prompts)) + STEP_BATCH * (short + extra // 2)
    read = sum(weight.nbytes for weight in model.network.parameters()) + cached_tokens * model.cached_bytes
    memory = torch.ones(2**29 if GPU else 2**22, device=model.runtime.device)
    floor = read / memory.nbytes * min(_timed(memory.sum)[0] for _ in range(5))
    facts = {"step_ms": round(1e3 * step, 2), "reading_ms": round(1e3 * floor, 2)}
    return facts | {"times_reading": round(step / floor, 2), **model.path} | _failed(model.path, "")


def sft(folder: Path, size: Size) -> Facts:
    rows, in_a_step = examples(size.steps * size.rows_in_a_step), size.rows_in_a_step
    trainer = Trainer(Model(folder, fixed_shapes=True), rank=16, alpha=32, layers="all", seed=0)
    batches = [rows[at : at + in_a_step] for at in range(0, len(rows), in_a_step)]
    trainer.backward(batches[0][:2])  # compiles the kernels
    steps = loop.run(trainer, batches, trainer.backward, loop.Schedule(RATE, warmup_steps=0))
    seconds, (*_, history) = _timed(partial(list, steps))
    ours, path = (
        {"seconds": seconds, "gb": _peak_gb(), "loss": sum(history.losses) / size.steps},
        trainer.path,
    )
    del trainer, steps

    settings = SFTConfig(
        str(folder.parent / "trl"),
        per_device_train_batch_size=in_a_step,
        num_train_epochs=1,
        learning_rate=RATE,
        train_sampling_strategy="group_by_length",
        activation_checkpointing=False,
        bf16=GPU,
        dataloader_pin_memory=GPU,
        save_strategy="no",
        disable_tqdm=True,
        report_to=[],
    )
    labelled = [
        {"input_ids": row.prompt + row.completion, "labels": [-100] * len(row.prompt) + row.completion}
        for row in rows
    ]
    peer = SFTTrainer(
        _plain(folder),
        settings,
        train_dataset=Dataset.from_list(labelled),
        processing_class=transformers.AutoTokenizer.from_pretrained(folder),
        peft_config=LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM"),
    )
    peer_seconds, result = _timed(peer.train)
    theirs = {"seconds": peer_seconds, "gb": _peak_gb(), "loss": result.training_loss}
    differs = abs(ours["loss"] - theirs["loss"]) > 0.05 * theirs["loss"]
    facts = {**ours, "trl": theirs, "ratio": round(peer_seconds / seconds, 2), **path}
    return facts | _failed(path, "Its loss is not TRL's." if differs else "")


def free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def _failed(path: dict[str, str], reason: str) -> Facts:
    if GPU and (path.get("attention"), path.get("graphs"), path.get("kernels")) != ("fused", "on", None):
        reason += " The kernels or the graphs stepped aside."
    return {"failed": reason.strip()} if reason else {}


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    if GPU:
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
    started = time.perf_counter()
    result = work()
    if GPU:
        torch.cuda.synchronize()
    return round(time.perf_counter() - started, 6), result


def _peak_gb() -> float | None:
    """Reserved, since what graphs keep does not count as allocated."""
    return round(torch.cuda.max_memory_reserved() / 1e9, 1) if GPU else None


def _answers(model: Model, prompts: list[list[int]], new_tokens: int) -> list[list[int]]:
    found = generate(model, [Request(Prompt("", prompt, False)) for prompt in prompts], Decoder(new_tokens))
    return [out.tokens for out in sorted(found, key=lambda out: out.index)]


def _plain(folder: Path) -> Any:
    free_memory()
    runtime = runtime_for(folder)
    return load_network(folder, runtime.torch_dtype, runtime.device)


def _generate(network: Any, prompts: list[list[int]], new_tokens: int, batch: int) -> None:
    prompts = sorted(prompts, key=len)
    for at in range(0, len(prompts), batch):
        some = prompts[at : at + batch]
        ids = torch.tensor([[END] * (len(some[-1]) - len(row)) + row for row in some], device=network.device)
        network.generate(input_ids=ids, attention_mask=(ids != END).long(), max_new_tokens=new_tokens)


def _generate_batch(network: Any, prompts: list[list[int]], new_tokens: int, graphs: bool) -> None:
    settings = transformers.GenerationConfig(max_new_tokens=new_tokens, eos_token_id=END, pad_token_id=END)
    # Where no FlashAttention is installed, it would ask the Hub for one.
    flash = is_flash_attn_2_available() or is_flash_attn_3_available()
    batching = transformers.ContinuousBatchingConfig(use_cuda_graph=graphs, auto_switch_to_flash=flash)
    results = network.generate_batch(prompts, settings, batching).values()
    if sum(bool(result.generated_tokens) and not result.error for result in results) < len(prompts):
        raise RuntimeError("It did not answer every prompt.")


@torch.no_grad()
def _behind_the_best(network: Any, row: Row) -> float:
    """The most by which a token of the completion trails the model's best one, in logits."""
    ids_T = torch.tensor(row.prompt + row.completion, device=network.device)
    logits_NV = network(input_ids=ids_T[None, :-1]).logits[0, len(row.prompt) - 1 :].float()
    return float(
        (logits_NV.amax(-1, keepdim=True) - logits_NV.gather(1, ids_T[len(row.prompt) :, None])).max()
    )
