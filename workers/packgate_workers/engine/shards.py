"""A pack's weights as safetensors files, cut so that a child shares what its adapter leaves alone.

The cut depends only on the tensors' names and shapes, so equal weights always give equal files.
"""

import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from transformers.core_model_loading import revert_weight_conversion
from transformers.modeling_utils import remove_tied_weights_from_state_dict

ONE_FILE, INDEX = "model.safetensors", "model.safetensors.index.json"
SMALL_MODEL_BYTES = 2**20
CHUNK_BYTES = 2**20
WRITERS = 2
# A block's attention, its MLP, or the routed experts inside that.
_PART = re.compile(r".*?\.\d+\.[^.]+(\.experts\b)?")
# In the order in which the safetensors library lays tensors out.
_DTYPES = {
    torch.int64: "I64",
    torch.float64: "F64",
    torch.float32: "F32",
    torch.int32: "I32",
    torch.bfloat16: "BF16",
    torch.float16: "F16",
    torch.int16: "I16",
    torch.int8: "I8",
    torch.uint8: "U8",
    torch.bool: "BOOL",
}

Weights = dict[str, Tensor]
Put = Callable[[Iterable[bytes | memoryview], Path], None]
"""Makes a file with these contents appear at a path."""


def put_in_place(chunks: Iterable[bytes | memoryview], path: Path) -> None:
    with path.open("wb") as out:
        out.writelines(chunks)


def layer_name(tensor_name: str) -> str:
    return tensor_name.rpartition(".")[0]


def weights_of(network: Any) -> Weights:
    """What `save_pretrained` would save: a tied weight has only one of its names."""
    weights = remove_tied_weights_from_state_dict(network.state_dict(), network)
    ignored = network._keys_to_ignore_on_save or ()
    return {name: tensor for name, tensor in weights.items() if name not in ignored}


def write(
    network: Any,
    weights: Weights,
    out: Path,
    put: Put,
    base: Path | None = None,
    changes: Callable[[list[str]], Weights] = lambda _: {},
) -> None:
    """Write `weights`, and empty it on the way, so that only a few shards are in memory.

    `changes` gives new values for some of a shard's names. A shard with none is a link to `base`'s.
    """
    shards = _cut(weights)
    shared = _files_by_tensors(base) if base else {}
    total_bytes = sum(tensor.nbytes for tensor in weights.values())
    files: dict[str, str] = {}
    writing: deque[Future[None]] = deque()
    with ThreadPoolExecutor(WRITERS) as pool:
        for number, names in enumerate(shards, start=1):
            file = f"model-{number:05}-of-{len(shards):05}.safetensors" if len(shards) > 1 else ONE_FILE
            changed = changes(names)
            # In the checkpoint's own names and shapes, which serving engines expect.
            tensors = revert_weight_conversion(network, {name: weights.pop(name) for name in names} | changed)
            files |= dict.fromkeys(tensors, file)
            if not changed and frozenset(tensors) in shared:
                (out / file).symlink_to(shared[frozenset(tensors)].resolve())
            else:
                writing.append(pool.submit(put, serialised(tensors), out / file))
            if len(writing) > WRITERS:
                writing.popleft().result()
    for written in writing:
        written.result()
    if len(shards) > 1:
        index = {"metadata": {"total_size": total_bytes}, "weight_map": files}
        (out / INDEX).write_text(json.dumps(index, indent=2, sort_keys=True) + "\n")


def read(folder: Path) -> Weights:
    """Views of the mapped files, by the names that they have there."""
    shards = map(load_file, folder.glob("*.safetensors"))
    return {name: tensor for shard in shards for name, tensor in shard.items()}


def _cut(weights: Weights) -> list[list[str]]:
    """A shard for each part that has a matrix. Norms and the like go with the part before them."""
    if sum(tensor.nbytes for tensor in weights.values()) < SMALL_MODEL_BYTES:
        return [list(weights)]
    parts: dict[str, list[str]] = {}
    for name in weights:
        in_block = _PART.match(layer_name(name))
        parts.setdefault(in_block[0] if in_block else layer_name(name), []).append(name)
    shards: list[list[str]] = []
    for names in parts.values():
        if not shards or any(weights[name].dim() > 1 for name in names):
            shards.append([])
        shards[-1] += names
    return shards


def _files_by_tensors(folder: Path) -> dict[frozenset[str], Path]:
    if not (folder / INDEX).exists():
        return {}
    names: dict[str, set[str]] = {}
    for name, file in json.loads((folder / INDEX).read_text())["weight_map"].items():
        names.setdefault(file, set()).add(name)
    return {frozenset(own): folder / file for file, own in names.items()}


def serialised(tensors: Weights) -> Iterator[bytes | memoryview]:
    """The bytes that the safetensors library writes. It can only write a whole file, or copy it in memory."""
    tensors = _in_order(tensors)
    yield _header(tensors)
    for tensor in tensors.values():
        data = tensor.contiguous().view(-1).view(torch.uint8).numpy().data
        for start in range(0, len(data), CHUNK_BYTES):
            yield data[start : start + CHUNK_BYTES]


def _in_order(tensors: Weights) -> Weights:
    dtypes = list(_DTYPES)
    return dict(sorted(tensors.items(), key=lambda item: (dtypes.index(item[1].dtype), item[0])))


def _header(tensors: Weights) -> bytes:
    entries: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name, tensor in tensors.items():
        start, end = end, end + tensor.nbytes
        entries[name] = {"dtype": _DTYPES[tensor.dtype], "shape": tensor.shape, "data_offsets": [start, end]}
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text
