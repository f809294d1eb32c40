"""Whether a change in cost per turn is beyond noise, with the session as the unit."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

FEWEST_SESSIONS = 3
LOWER, HIGHER = "lower", "higher"
NO_CLEAR_CHANGE, TOO_FEW = "no clear change", "too few sessions"

Sample = Sequence[tuple[int, int]]  # each session's cost and turns


class Interval(NamedTuple):
    verdict: str
    low: float | None = None  # percent, at 95%
    high: float | None = None

    @property
    def is_vast(self) -> bool:
        """Whether its ends are over 20 times apart, so that percentages say little."""
        return 100 + (self.high or 0) > 20 * (100 + (self.low or 0))


def interval_of(before: Sample, after: Sample) -> Interval:
    fewer = min(sum(1 for _, turns in side if turns) for side in (before, after))
    if fewer < FEWEST_SESSIONS:
        return Interval(TOO_FEW)
    try:
        (start, start_variance), (end, end_variance) = (
            _jackknife(before),
            _jackknife(after),
        )
    except ValueError:  # at most one session on a side cost anything
        return Interval(TOO_FEW)
    reach = t_critical(fewer - 1) * math.sqrt(start_variance + end_variance)
    low, high = (
        # Rounding drops the float noise by which equal sides would differ.
        round(100 * math.expm1(min(end - start + side, 200)), 9)
        for side in (-reach, reach)
    )
    return Interval(
        HIGHER if low > 0 else LOWER if high < 0 else NO_CLEAR_CHANGE, low, high
    )


def _jackknife(sample: Sample) -> tuple[float, float]:
    """The log of cost per turn, and its leave-one-session-out variance."""
    cost, turns = sum(own for own, _ in sample), sum(own for _, own in sample)
    without = [math.log((cost - c) / (turns - t)) for c, t in sample]
    mean = math.fsum(without) / len(without)
    spread = math.fsum((value - mean) ** 2 for value in without)
    return math.log(cost / turns), spread * (len(without) - 1) / len(without)


@cache
def t_critical(degrees: int) -> float:
    """Student's t for a two-sided 95% interval."""
    low, high = 1.9, 13.0
    while high - low > 1e-10:
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, degrees) < 0.95 else (low, middle)
    return high


def _within(t: float, degrees: int) -> float:
    """P(|T| < t), by the finite series for whole degrees of freedom."""
    angle = math.atan(t / math.sqrt(degrees))
    cosine, is_odd = math.cos(angle), degrees % 2
    term, series = cosine if is_odd else 1.0, 0.0
    for power in range(is_odd, degrees - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return (angle + series) * 2 / math.pi if is_odd else series
