"""A pack's folder, loaded for computing."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM

from packgate_workers.engine import EngineError, attention
from packgate_workers.engine.attention import Packed, Step, shared_length
from packgate_workers.engine.runtime import Runtime
from packgate_workers.engine.tokens import Tokenizer

SMALLEST_SHARE = 4**-5
# On the CPU and MPS, torch raises a plain RuntimeError.
_NO_MEMORY = re.compile("can't allocate memory|out of memory")


class Prompted(Protocol):
    @property
    def prompt(self) -> list[int]: ...


class Completed(Prompted, Protocol):
    @property
    def completion(self) -> list[int]: ...


T = TypeVar("T")
Row = TypeVar("Row", bound=Prompted)


def load_network(folder: Path, dtype: Any = "auto") -> Any:
    """The one place that reads a whole model: safetensors only, no remote code, no weight left random."""
    network, found = AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=dtype,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
    )
    if missing := sorted(found["missing_keys"]):
        raise EngineError(f"The model's files lack {len(missing)} weights, such as {missing[0]}.")
    if misfits := sorted(found["mismatched_keys"]):
        raise EngineError(f"The model's config gives {misfits[0][0]} another shape than its files do.")
    return network.eval().requires_grad_(False)


def runtime_for(folder: Path) -> Runtime:
    return Runtime.for_weights(json.loads((folder / "config.json").read_text())["dtype"])


class Model:
    def __init__(self, folder: Path, runtime: Runtime | None = None, *, memory_share: float = 1) -> None:
        self.memory_share = memory_share  # of what a batch would take
        self.runtime = runtime or runtime_for(folder)
        self.tokenizer = Tokenizer(folder)
        self.network = load_network(folder, self.runtime.torch_dtype).to(self.runtime.device)
        self.config = self.network.config.get_text_config()
        self.context: int = getattr(self.config, "max_position_embeddings", None) or 2**31
        self._switch_attention()
        self.path = {"path": "packed"}  # how it computes, for the report
        if self.runtime == Runtime("cpu", "float32"):
            for module in self.network.modules():
                if type(module) is torch.nn.Linear:
                    module.__class__ = _FewRowsLinear

    def logits(self, layout: Packed | Step, at: Sequence[int] | None = None) -> Tensor:
        """Next-token logits in fp32, only `at` the given places of the flat row."""
        logits: Tensor = self.network(
            input_ids=layout.tokens[None],
            position_ids=layout.positions[None],
            logits_to_keep=0 if at is None else layout.tokens.new_tensor(at),
            use_cache=False,
            layout=layout,
        ).logits
        return logits.squeeze(0).float()

    def teacher_forced(self, rows: Sequence[Completed]) -> Iterator[Tensor]:
        """For each row in turn, the fp32 logits that predict its completion's tokens."""
        for group in self.passes(rows, lambda row: len(row.prompt) + len(row.completion)):
            layout = Packed([row.prompt + row.completion[:-1] for row in group], self.runtime.device)
            places = [path[len(row.prompt) - 1 :] for row, path in zip(group, layout.paths, strict=True)]
            logits = self.logits(layout, [place for own in places for place in own])
            yield from logits.split([len(own) for own in places])

    def states(self, layout: Packed, at: Sequence[int]) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The last states at these places, and what turns any of them into logits."""
        decoder, outputs = self.network.get_decoder(), []
        with decoder.register_forward_hook(lambda _, __, output: outputs.append(output)):
            self.logits(layout, [])
        (output,) = outputs

        def head(states_ND: Tensor) -> Tensor:
            # Through the network's own code, as some scale or cap their logits.
            decoder.forward = lambda *_, **__: type(output)(last_hidden_state=states_ND[None])
            try:
                return self.logits(layout)
            finally:
                del decoder.forward

        return output.last_hidden_state[0, layout.tokens.new_tensor(at)], head

    def passes(self, rows: Sequence[Row], length: Callable[[Row], int]) -> Iterator[list[Row]]:
        """Split rows, in order, into forward passes that fit the device."""
        budget, used = int(self._tokens_that_fit() * self.memory_share), 0
        group: list[Row] = []
        for row in rows:
            # What a row shares with the one before is computed once. Only its keys and values are copied.
            shared = shared_length(group[-1].prompt, row.prompt) if group else 0
            used += length(row) - shared * 7 // 8
            if group and used > budget + shared:
                yield group
                group, used = [], length(row)
            group.append(row)
        if group:
            yield group

    def _tokens_that_fit(self) -> int:
        # The bytes that a token keeps for the gradient.
        kept: int = 70 * self.config.hidden_size * self.config.num_hidden_layers
        if self.runtime.device == "cuda":
            return min(16384, self.runtime.free_bytes() // (3 * kept + 40 * int(self.config.vocab_size)))
        # More is no faster on a CPU. Going by its free memory, a job would round differently each time.
        return min(1536, max(512, 2**31 // kept)) if torch.is_grad_enabled() else 1536

    def shrink(self, error: Exception) -> None:
        """Make batches smaller, if the error is a lack of memory and they can be. Else raise it."""
        if not (isinstance(error, torch.OutOfMemoryError | MemoryError) or _NO_MEMORY.search(str(error))):
            raise error
        if self.memory_share <= SMALLEST_SHARE:
            raise MemoryError("The device has too little memory for even one row.") from error
        self.memory_share /= 4

    def within_memory(self, work: Callable[[], T]) -> T:
        """`work` is repeated with smaller batches until it fits."""
        while True:
            try:
                return work()
            except (RuntimeError, MemoryError) as error:
                self.shrink(error)

    @torch.no_grad()
    def _switch_attention(self) -> None:
        """Switch to packed attention, and show that this architecture computes the same with it."""
        probe = [[1, 2, 3, 4], [1, 2, 5, 6]]
        plain = self.network(input_ids=torch.tensor(probe[1:], device=self.runtime.device)).logits[0].float()
        refusal = EngineError(
            f"The architecture {self.config.model_type!r} is not supported: packgate runs decoders "
            "in which tokens meet only through softmax attention."
        )
        if not plain.isfinite().all():
            raise EngineError("The model's weights give logits that are not finite.")
        if set(getattr(self.config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}:
            raise refusal
        layout = Packed(probe, self.runtime.device)
        try:
            self.network.set_attn_implementation(attention.NAME)
            states, head = self.states(layout, layout.paths[1])
            packed = head(states)
        except (TypeError, ValueError) as error:
            raise refusal from error
        tolerance = 0.01 if self.runtime.dtype == "float32" else 0.1
        if packed.shape != plain.shape or (packed - plain).norm() > tolerance * plain.norm():
            raise refusal


class _FewRowsLinear(torch.nn.Linear):
    """MKL spreads a product over the cores by its left operand, which for a few tokens is too small."""

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        if not 4 <= len(rows) <= 128:
            return super().forward(x)
        out = (self.weight @ rows.T).T.contiguous().unflatten(0, x.shape[:-1])
        return out if self.bias is None else out + self.bias  # type: ignore[no-any-return]
