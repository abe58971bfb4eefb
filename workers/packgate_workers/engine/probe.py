"""Find out whether a model runs, and which accelerations give what transformers gives for one row alone.

Each probe puts one short row beside two others, and compares it with the same row alone. It computes
in fp32, as half precision's rounding would hide a real difference. Rows long enough to cross a real
window would take minutes, so the windows and position thresholds are shrunk to fit the rows.

The config decides which code runs, so a process remembers what it found for each config.
"""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import PreTrainedConfig

from packgate_workers.engine import EngineError, brief, lean
from packgate_workers.engine.attention import Rule
from packgate_workers.engine.cache import Cache, Step
from packgate_workers.engine.precision import HALVES, in_fp32
from packgate_workers.engine.runner import Row, Runner, plain_runner
from packgate_workers.engine.runtime import is_out_of_memory
from packgate_workers.engine.shortcut import Shortcut
from packgate_workers.engine.transfers import send

TOLERANCE = 1e-3  # of the norm
SHRUNK = 4  # tokens
# What configs and layers call a number of tokens past which the model computes in another way.
THRESHOLD = re.compile(
    r"(\w+_)?window(_size)?|attention_chunk_size|floor_scale|\w+_n_floor|index_topk|indexer_budget"
    r"|original_max_position_embeddings"
)
PACKABLE_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}

_RUNNERS: dict[object, Runner] = {}
_TRAININGS: dict[object, int] = {}


@dataclass(frozen=True)
class Training:
    runner: Runner
    lean_layers: bool = False
    shortcut: bool = False

    def describe(self) -> dict[str, str]:
        switches = {"lean_layers": self.lean_layers, "shortcut": self.shortcut}
        return self.runner.describe() | {name: "on" if on else "off" for name, on in switches.items()}


def check_runs(network: Any) -> None:
    """Refuse a model that could not be gated or trained, whatever the path."""
    kind = network.config.model_type
    versions = [weight._version for weight in network.parameters()]
    try:
        with in_fp32(network):
            _check_causal(network)
            _decoded(plain_runner(network), _rows(network)[-1:])
    except Exception as error:
        if isinstance(error, EngineError) or is_out_of_memory(error):
            raise
        raise EngineError(f"This {kind} fails to generate or train on text alone: {brief(error)}") from error
    if versions != [weight._version for weight in network.parameters()]:
        raise EngineError(
            f"This {kind} changes its own weights as it runs, so no adapter would merge rightly."
        )


def fastest_runner(network: Any, *, fused: bool = False) -> Runner:
    """`fused` says whether to try the fused attention kernel."""
    key = (_identity(network), fused)
    if key not in _RUNNERS:
        found = _probe_paths(network)
        if fused and found.path == "packed":
            found = _probe_fused(found)
        _RUNNERS[key] = replace(found, network=None)
    return replace(_RUNNERS[key], network=network)


def fastest_training(runner: Runner, frozen_blocks: Sequence[torch.nn.Module]) -> Training:
    """For a network that has a new adapter. The lean layers are left in it, if they pass."""
    network = runner.network
    plain = replace(runner, path="one row", head_apart=False, fused=False)
    candidates = [
        Training(runner, lean_layers=True),
        Training(runner),
        Training(replace(plain, reason="Its gradients differ in a batch.")),
    ]
    if frozen_blocks:
        candidates.insert(0, Training(runner, lean_layers=True, shortcut=True))
    trained = tuple(name for name, weight in network.named_parameters() if weight.requires_grad)
    key = (_identity(network), replace(runner, network=None), trained, len(frozen_blocks))
    if key not in _TRAININGS:
        _TRAININGS[key] = _probe_gradients(candidates, frozen_blocks)
    training = candidates[_TRAININGS[key]]
    (lean.install if training.lean_layers else lean.remove)(network)
    return training


def _identity(network: Any) -> tuple[Any, ...]:
    layers = frozenset(type(module).__name__ for module in network.modules())  # which quantising changes
    return type(network), layers, network.config.to_json_string(), network.dtype, network.device


def _probe_paths(network: Any) -> Runner:
    plain = plain_runner(network)
    layers = set(getattr(network.config.get_text_config(), "layer_types", None) or ()) - PACKABLE_LAYERS
    reason = f"it has {min(layers)} layers" if layers else ""
    candidates = [] if layers else [replace(plain, path="packed", head_apart=True)]
    for path in ("padded", "same length", "one row"):
        candidates += [replace(plain, path=path, head_apart=apart) for apart in (True, False)]

    with torch.no_grad(), _probing(network):
        expected = _attempt(lambda: _decoded(plain, _rows(network)[-1:]).expand(2, -1, -1))
        for runner in candidates:
            fault = _fault(partial(_logits, runner), expected)
            if not fault:
                break
            reason = reason or fault
    return replace(runner, reason=f"It is not packed, as {reason}." if reason else "")


@torch.no_grad()
def _probe_fused(packed: Runner) -> Runner:
    network, fused = packed.network, replace(packed, fused=True)
    if network.device.type == "cuda" and network.dtype not in HALVES:
        return replace(packed, reason="Its attention is not fused, as it is not in half precision.")
    with _probing(network):
        expected = _attempt(partial(_logits, packed))
        fault = _fault(partial(_logits, fused), expected)
        with lean.installed(network):
            fused = replace(fused, lean_layers=not _fault(partial(_logits, fused), expected))
    # The kernels themselves run only outside the probe's fp32, and check themselves as they start.
    if not fault:
        with lean.installed(network) if fused.lean_layers else nullcontext():
            found = _attempt(partial(_logits, fused))
        fault = found if isinstance(found, str) else ""
    return replace(packed, reason=f"Its attention is not fused, as {fault}.") if fault else fused


def _probe_gradients(candidates: list[Training], frozen_blocks: Sequence[torch.nn.Module]) -> int:
    """Which candidate is the first to give the last one's gradient."""
    network = candidates[0].runner.network
    rows, weights = _rows(network), [weight for weight in network.parameters() if weight.requires_grad]

    def gradient(training: Training, rows: list[Row]) -> Tensor:
        (lean.install if training.lean_layers else lean.remove)(network)
        shortcut = Shortcut(training.runner, frozen_blocks if training.shortcut else [], room_bytes=2**62)
        if training.shortcut:
            with torch.no_grad():
                training.runner.states(rows, shortcut.remembering)
        labels = send(rows[-1].completion, network.device)
        logits = training.runner.logits(rows, shortcut.taken)[-len(labels) :]
        found = torch.autograd.grad(cross_entropy(logits, labels), weights, materialize_grads=True)
        return torch.cat([own.flatten() for own in found])

    with torch.enable_grad(), _probing(network), _disturbed(weights):
        expected = _attempt(partial(gradient, candidates[-1], rows[-1:]))
        for index, training in enumerate(candidates[:-1]):
            if not _fault(partial(gradient, training, rows), expected):
                return index
    return len(candidates) - 1


def _logits(runner: Runner) -> Tensor:
    """The last row's, in one pass and then step by step."""
    rows = _rows(runner.network)
    forced = runner.logits(rows)[-len(rows[-1].completion) :]
    return torch.stack([forced, _decoded(runner, rows)])


def _rows(network: Any) -> list[Row]:
    """The last is compared. It shares its start, and follows a longer row and one of its own length."""
    vocabulary = min(1000, network.config.get_text_config().vocab_size)
    tokens = partial(random.Random(0).choices, range(vocabulary // 4, vocabulary))
    start, turns = tokens(k=2), sorted(tokens(k=3))
    lengths = (2 * SHRUNK + 2, 2 * SHRUNK - 1, 2 * SHRUNK - 1)
    return [
        Row([*start, turn, *tokens(k=length - 3)], tokens(k=2))
        for turn, length in zip(turns, lengths, strict=True)
    ]


def _decoded(runner: Runner, rows: list[Row]) -> Tensor:
    """The last row's logits, when the rows' completions are fed to the cache token by token."""
    steps, device = len(rows[-1].completion), runner.network.device.type
    if runner.path != "packed":
        (*_, batch), found = runner.compatible(rows, lambda row: len(row.prompt)), []

        def advance(logits_BV: Tensor) -> list[int]:
            found.append(logits_BV[-1])
            return [row.completion[len(found) - 1] for row in batch]

        runner.decode([row.prompt for row in batch], steps, advance)
        return torch.stack(found)

    slots = list(range(len(rows)))
    cache = Cache(len(rows), len(rows[0].prompt) + steps, len(rows), device, fused=runner.fused)
    layout = runner.pack([row.prompt for row in rows])
    layout.fill(cache, slots)
    found = [runner.head(runner.states_at(layout, layout.paths[-1][-1:]))[-1]]
    for step in range(steps - 1):
        tokens_B = send([row.completion[step] for row in rows], device)
        planned = cache.plan(slots, [len(row.prompt) + step for row in rows])
        found.append(runner.step(Step(cache, tokens_B, *planned))[-1])
    return torch.stack(found)


def _check_causal(network: Any) -> None:
    """A causal model's first logits have a gradient of exactly zero at every later token."""
    kind, tokens = network.config.model_type, _rows(network)[-1].prompt
    embedded: list[Tensor] = []

    def watch(_: Any, __: Any, output: Tensor) -> Tensor:
        embedded.append(output.detach().requires_grad_())
        return embedded[-1].clone()

    with torch.enable_grad(), network.get_input_embeddings().register_forward_hook(watch):
        logits_TV = plain_runner(network).logits([Row(tokens[:1], [*tokens[1:], 0])])
        if not logits_TV.isfinite().all():
            raise EngineError("The model's weights give logits that are not finite.")
        (gradient,) = torch.autograd.grad(logits_TV[0].logsumexp(0), embedded[0])
    if gradient.flatten(0, -2)[1 - len(tokens) :].any():
        raise EngineError(f"This {kind} is not a causal language model: a token sees those after it.")


def _attempt(compute: Callable[[], Tensor]) -> Tensor | str:
    """The result, or why there is none."""
    try:
        return compute()
    except EngineError as error:
        return str(error)
    except Exception as error:  # a model that is called in a way that it does not expect may raise anything
        if is_out_of_memory(error):
            raise
        if f"'{Rule.__name__}'" in str(error):
            return "it computes with its attention mask"
        return f"the probe failed with {brief(error)}"


def _fault(compute: Callable[[], Tensor], expected: Tensor | str) -> str:
    """Why `compute` does not give what is expected. It is empty if it does."""
    if isinstance(expected, str):
        return expected
    found = _attempt(compute)
    if isinstance(found, str):
        return found
    if found.shape == expected.shape and (found - expected).norm() <= TOLERANCE * expected.norm():
        return ""
    return "that changes its logits"


@contextmanager
def _probing(network: Any) -> Iterator[None]:
    real = [
        (settings, name, value)
        for settings in _settings(network)
        for name, value in settings.items()
        if type(value) is int and value > SHRUNK and THRESHOLD.fullmatch(str(name))
    ]
    for settings, name, _ in real:
        settings[name] = SHRUNK
    try:
        with in_fp32(network):
            yield
    finally:
        for settings, name, value in real:
            settings[name] = value


def _settings(network: Any) -> list[dict[Any, Any]]:
    """The attributes of every layer, of the configs that they hold, and of the dicts in those."""
    found = [vars(module) for module in network.modules()]
    seen: set[int] = set()
    waiting = [vars(module)["config"] for module in network.modules() if "config" in vars(module)]
    while waiting:
        holder = waiting.pop()
        if isinstance(holder, PreTrainedConfig | dict) and id(holder) not in seen:
            seen.add(id(holder))
            found.append(holder if isinstance(holder, dict) else vars(holder))
            waiting += found[-1].values()
    return found


@contextmanager
def _disturbed(weights: list[Tensor]) -> Iterator[None]:
    """Half of a new adapter's matrices are zero, and so are the other half's gradients."""
    zeros = [weight.data for weight in weights if not weight.any()]
    for weight in zeros:
        weight.normal_(std=0.01, generator=torch.Generator(weight.device).manual_seed(0))
    try:
        yield
    finally:
        for weight in zeros:
            weight.zero_()
