"""Is the candidate better than production by at least a margin, and how much has it surely lost?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, betaincinv, ndtri

from packgate.checks.base import Verdict

RESAMPLES = 20_000
ALPHA = 0.025
_Z = float(ndtri(1 - ALPHA))
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    tasks: int
    won: int
    lost: int
    delta: float
    low: float
    high: float
    tasks_needed: int | None  # for SHIP at these rates; None if no number would do


def lower_bound(hits: int, trials: int, alpha: float) -> float:
    """The exact (Clopper-Pearson) one-sided bound on a share. It is too high with chance `alpha`."""
    return float(betaincinv(hits, trials - hits + 1, alpha)) if hits else 0.0


def compare(groups: Sequence[Sequence[float]], margin: float) -> Comparison:
    """`groups` holds each task's candidate score minus production's, with related tasks together."""
    sums = np.array([math.fsum(group) for group in groups])
    sizes = np.array([len(group) for group in groups])
    tasks = int(sizes.sum())
    delta = float(sums.sum()) / tasks
    low, high = _bootstrap(sums, sizes)
    verdict: Verdict = "WEAK_PASS" if delta >= -_ROUNDING else "FAIL"
    needed = None
    if low >= margin - _ROUNDING and _enough_evidence(sums, sizes, margin):
        verdict = "SHIP"
    elif delta > margin:
        # The interval narrows with the square root of the number of tasks.
        half_width = _Z * math.sqrt(((sums - delta * sizes) ** 2).sum()) / tasks
        scale = max(1 + 1 / tasks, (half_width / (delta - margin)) ** 2)
        while scale < 1e6 and not _enough_evidence(sums, sizes, margin, scale):
            scale *= 1.02
        needed = math.ceil(scale * tasks) if scale < 1e6 else None
    won = sum(difference > 0 for group in groups for difference in group)
    lost = sum(difference < 0 for group in groups for difference in group)
    return Comparison(verdict, tasks, won, lost, delta, low, high, needed)


def _bootstrap(sums: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """Equal groups are interchangeable, so a resample is one multinomial draw over the distinct ones."""
    kinds, counts = np.unique(np.stack([sums, sizes], axis=1), axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(sums), counts / len(sums), RESAMPLES)
    low, high = np.quantile(draws @ kinds[:, 0] / (draws @ kinds[:, 1]), [ALPHA, 1 - ALPHA])
    return float(low), float(high)


def _enough_evidence(sums: np.ndarray, sizes: np.ndarray, margin: float, scale: float = 1) -> bool:
    """The bootstrap is too sure of itself on few tasks, so a small-sample test must agree with it."""
    if margin >= 0:
        wins, losses = scale * (sums > _ROUNDING).sum(), scale * (sums < -_ROUNDING).sum()
        return bool(wins > 0 and betainc(wins, losses + 1, 0.5) <= ALPHA)  # the exact sign test
    n = scale * sizes.sum() ** 2 / (sizes**2).sum()  # Kish's effective number of groups
    wins = n * sums.clip(min=0).sum() / sizes.sum()
    losses = n * -sums.clip(max=0).sum() / sizes.sum()
    return score_test(wins, losses, n, margin)


def score_test(wins: float, losses: float, n: float, margin: float) -> bool:
    """Tango's (1998) paired test that the difference exceeds `margin`, with a continuity correction."""
    b = (2 * n - wins + losses) * margin - wins - losses
    loss_rate = (math.sqrt(max(0, b * b + 8 * n * losses * margin * (1 - margin))) - b) / (4 * n)
    variance = n * (2 * loss_rate + margin * (1 - margin))
    return wins - losses - n * margin - 1 >= _Z * math.sqrt(max(0, variance))
