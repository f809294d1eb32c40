"""Whether readings in order of time have a step: a rank test on the best split.

Ranks are taken and shuffled within each project, so a move between them is no step.
"""

import random
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from itertools import accumulate
from operator import mul

from token_audit.analysis.trend.measures import Reading

# A step must beat all but 3 of 399 shuffles: 1% for each of the four measures.
_SHUFFLES, _MOST_AS_HIGH = 399, 3
FEWEST_SESSIONS_A_SIDE = 3


def best_split(readings: list[Reading]) -> int | None:
    """The place of the first reading after a step, if there is one beyond chance."""
    places: dict[str, list[int]] = defaultdict(list)
    for place, reading in enumerate(readings):
        places[reading.project].append(place)
    scores = {
        project: _scores([readings[at] for at in own])
        for project, own in places.items()
    }
    scales = _scales(readings, scores)
    # Where each reading's score is, in the projects' lists laid end to end.
    laid = [place for own in places.values() for place in own]
    order = sorted(range(len(laid)), key=laid.__getitem__)

    def sizes() -> list[float]:
        """How many standard deviations each split is from chance."""
        every = [score for own in scores.values() for score in own]
        return list(
            map(abs, map(mul, accumulate(map(every.__getitem__, order)), scales))
        )

    found = sizes()
    best, chance, as_high = max(found, default=0), random.Random(0), 0
    for _ in range(_SHUFFLES):
        for own in scores.values():
            chance.shuffle(own)
        as_high += max(sizes(), default=0) >= best - 1e-9
        if as_high > _MOST_AS_HIGH:
            return None
    return found.index(best) + 1


def _scores(readings: list[Reading]) -> list[float]:
    """Weighted ranks that add up to zero. Equal values share their rank."""
    values = [float(reading.value) for reading in readings]
    ordered, weights = sorted(values), [reading.weight for reading in readings]
    ranks = [
        (bisect_left(ordered, v) + bisect_right(ordered, v)) / len(values)
        for v in values
    ]
    mean = sum(map(mul, ranks, weights)) / sum(weights)
    return [
        round((rank - mean) * weight, 12)
        for rank, weight in zip(ranks, weights, strict=True)
    ]


def _scales(readings: list[Reading], scores: dict[str, list[float]]) -> list[float]:
    """For each split, one over the standard deviation of the scores before it."""
    spreads = {
        p: sum(s * s for s in own) / max(len(own) - 1, 1) for p, own in scores.items()
    }
    seen, variance, scales = Counter[str](), 0.0, []
    for count, reading in enumerate(readings, 1):
        # With k of a project's n before the split, it adds spread * k (n - k) / n.
        size, before = len(scores[reading.project]), seen[reading.project]
        variance += spreads[reading.project] * (size - 2 * before - 1) / size
        seen[reading.project] += 1
        is_inside = min(count, len(readings) - count) >= FEWEST_SESSIONS_A_SIDE
        scales.append(variance**-0.5 if is_inside and variance > 1e-9 else 0)
    return scales
