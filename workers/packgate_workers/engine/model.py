"""A pack's folder, loaded for computing."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
)

from packgate_workers.engine import EngineError, few_rows, kernels, probe
from packgate_workers.engine.graphs import Graphs
from packgate_workers.engine.packed import shared_length
from packgate_workers.engine.runner import Completed, plain_runner
from packgate_workers.engine.runtime import Runtime, is_out_of_memory
from packgate_workers.engine.tokens import Tokenizer

SMALLEST_SHARE = 4**-5
# What configs call the longest row that the model takes.
_CONTEXT_NAMES = ("max_position_embeddings", "max_seq_len", "max_target_positions")


class Prompted(Protocol):
    @property
    def prompt(self) -> list[int]: ...


T = TypeVar("T")
AnyRow = TypeVar("AnyRow", bound=Prompted)


def load_network(folder: Path, dtype: Any = "auto", device: str = "cpu") -> Any:
    """The one place that reads a whole model: safetensors only, no remote code, no weight left random."""
    loader = _loader(AutoConfig.from_pretrained(folder, trust_remote_code=False))
    try:
        network, found = loader.from_pretrained(
            folder,
            dtype=dtype,
            device_map=device,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    except ImportError as error:
        raise EngineError(f"The worker lacks a library: {' '.join(str(error).split())}") from error
    if missing := sorted(found["missing_keys"]):
        raise EngineError(f"The model's files lack {len(missing)} weights, such as {missing[0]}.")
    if misfits := sorted(found["mismatched_keys"]):
        raise EngineError(f"The model's config gives {misfits[0][0]} another shape than its files do.")
    return network.eval().requires_grad_(False)


def _loader(config: Any) -> Any:
    """A text model inside a multimodal wrapper is loaded with the wrapper, so that a pack is whole."""
    if config.is_encoder_decoder:
        raise EngineError(f"{config.model_type} is an encoder-decoder. packgate runs causal language models.")
    causal = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
    if causal and causal.__name__ in (config.architectures or ()):
        return AutoModelForCausalLM
    if type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return AutoModelForImageTextToText
    if not causal:
        raise EngineError(f"transformers has no causal language model of the type {config.model_type}.")
    return AutoModelForCausalLM


def _first_position(network: Any) -> int:
    """RoBERTa and its kin count positions from after the padding token's id."""
    for name, module in network.named_modules():
        if name.endswith(".position_embeddings") and getattr(module, "padding_idx", None) is not None:
            return int(module.padding_idx) + 1
    return 0


def runtime_for(folder: Path) -> Runtime:
    return Runtime.for_weights(json.loads((folder / "config.json").read_text())["dtype"])


class Model:
    def __init__(
        self,
        folder: Path,
        runtime: Runtime | None = None,
        *,
        memory_share: float = 1,
        fixed_shapes: bool | None = None,
        probed: bool = True,
        load: Callable[[Path, Any, str], Any] = load_network,
    ) -> None:
        """`fixed_shapes` computes as a GPU needs: see `varlen` and `graphs`. It is the default there.

        A model that is not `probed` runs one row at a time, with no acceleration.
        """
        self.folder = folder
        self.memory_share = memory_share  # of what a batch would take
        self.runtime = runtime or runtime_for(folder)
        # cuDNN's attention makes a plan for each new shape, and rows of text seldom repeat one.
        torch.backends.cuda.enable_cudnn_sdp(False)
        self.tokenizer = Tokenizer(folder)
        self.network = load(folder, self.runtime.torch_dtype, self.runtime.device)
        self.config = self.network.config.get_text_config()
        lengths = (getattr(self.config, name, None) for name in _CONTEXT_NAMES)
        self.context: int = next(filter(None, lengths), 2**31) - _first_position(self.network)
        self.vocabulary, self._width = self.network.get_input_embeddings().weight.shape
        self.fixed_shapes = self.runtime.device == "cuda" if fixed_shapes is None else fixed_shapes
        self.probed, self.runner = probed, plain_runner(self.network)
        if probed:
            self.runner = probe.fastest_runner(self.network, fused=self.fixed_shapes)
        self.graphs = Graphs(self.runtime.device, wanted=self.fixed_shapes and self.runner.path == "packed")
        if self.runtime == Runtime("cpu", "float32"):
            few_rows.transpose(self.network)

    @property
    def path(self) -> dict[str, str]:
        """How it computes, for the report."""
        return self.runner.describe() | self.graphs.describe() | kernels.describe()

    @cached_property
    def cached_bytes(self) -> int:
        """About what generation keeps for each token: its keys and values in every layer."""
        widths = []
        for layer in self.config.per_layer_config:
            heads = getattr(layer, "num_attention_heads", None) or 1
            head_width = getattr(layer, "head_dim", None) or self._width // heads
            widths.append(head_width * (getattr(layer, "num_key_value_heads", None) or heads))
        return 2 * int(sum(widths)) * self.runtime.torch_dtype.itemsize

    def teacher_forced(self, rows: Sequence[Completed]) -> Iterator[Tensor]:
        """For each row in turn, the fp32 logits that predict its completion's tokens."""
        for group in self.passes(rows, lambda row: len(row.prompt) + len(row.completion)):
            states_ND = self.runner.states(group)
            yield from map(self.runner.head, states_ND.split([len(row.completion) for row in group]))

    def passes(self, rows: Sequence[AnyRow], length: Callable[[AnyRow], int]) -> Iterator[list[AnyRow]]:
        """Split rows, in order, into forward passes that fit the device."""
        budget, used = self.tokens_in_a_pass(), 0
        group: list[AnyRow] = []
        for row in rows:
            # What a row shares with the one before is computed once. Only its keys and values are copied.
            sharing = group and self.runner.packs(length(row))
            shared = shared_length(group[-1].prompt, row.prompt) if sharing else 0
            used += length(row) - shared * 7 // 8
            if group and used > budget + shared:
                yield group
                group, used = [], length(row)
            group.append(row)
        if group:
            yield group

    def tokens_in_a_pass(self) -> int:
        # The bytes that a token keeps for the gradient.
        kept = 70 * self._width * self.config.num_hidden_layers
        if self.runtime.device == "cuda":
            tokens = min(16384, self._free_at_first // (3 * kept + 40 * self.vocabulary))
        else:
            # More is no faster on a CPU. Going by its free memory, a job would round differently each time.
            tokens = min(1536, max(512, 2**31 // kept)) if torch.is_grad_enabled() else 1536
        return int(tokens * self.memory_share)

    @cached_property
    def _free_at_first(self) -> int:
        """Asking a GPU again would make it wait, and would change the shapes of the passes."""
        return self.runtime.free_bytes()

    def shrink(self, error: Exception) -> None:
        """Make batches smaller, if the error is a lack of memory and they can be. Else raise it."""
        if not is_out_of_memory(error):
            raise error
        if self.memory_share <= SMALLEST_SHARE:
            raise MemoryError("The device has too little memory for even one row.") from error
        self.memory_share /= 4
        if self.graphs.recorder:
            self.graphs.step_aside("The device ran out of memory, of which graphs keep some for themselves.")

    def within_memory(self, work: Callable[[], T]) -> T:
        """`work` is repeated with smaller batches until it fits."""
        while True:
            try:
                return work()
            except (RuntimeError, MemoryError) as error:
                self.shrink(error)
