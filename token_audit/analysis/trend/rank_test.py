"""Whether observations in order of time have a step: a rank test on the best split.

Ranks are taken and shuffled within each project, so a move between them is no step.
"""

import random
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, chain
from operator import itemgetter, mul

from token_audit.analysis.trend.measures import Observation

_SHUFFLES = 399
FEWEST_SESSIONS_A_SIDE = 3


def best_split(observations: list[Observation], most_as_high: int) -> int | None:
    """The place of the first observation after a step, if one is beyond chance.

    It is if no more than `most_as_high` shuffles have a split as good.
    """
    if len(observations) < 2 * FEWEST_SESSIONS_A_SIDE:
        return None
    places: dict[str, list[int]] = defaultdict(list)
    for place, observation in enumerate(observations):
        places[observation.project].append(place)
    scores = {
        project: _scores([observations[at] for at in own])
        for project, own in places.items()
    }
    scales = _scales(observations, scores)
    # Where each observation's score is, in the projects' lists laid end to end.
    laid = [place for own in places.values() for place in own]
    order = sorted(range(len(laid)), key=laid.__getitem__)
    in_order_of_time = itemgetter(*order)

    def sizes() -> Iterator[float]:
        """How many standard deviations each split is from chance."""
        every = in_order_of_time(list(chain.from_iterable(scores.values())))
        return map(abs, map(mul, accumulate(every), scales))

    found = list(sizes())
    best, chance, as_high = max(found), random.Random(0).random, 0
    for _ in range(_SHUFFLES):
        for own in scores.values():
            own.sort(key=lambda _: chance())  # twice as quick as `shuffle`
        as_high += max(sizes()) >= best - 1e-9
        if as_high > most_as_high:
            return None
    return found.index(best) + 1


def _scores(observations: list[Observation]) -> list[float]:
    """Weighted ranks that add up to zero. Equal values share their rank."""
    values = [float(observation.value) for observation in observations]
    ordered, weights = (
        sorted(values),
        [observation.weight for observation in observations],
    )
    ranks = [
        (bisect_left(ordered, v) + bisect_right(ordered, v)) / len(values)
        for v in values
    ]
    mean = sum(map(mul, ranks, weights)) / sum(weights)
    return [
        round((rank - mean) * weight, 12)
        for rank, weight in zip(ranks, weights, strict=True)
    ]


def _scales(
    observations: list[Observation], scores: dict[str, list[float]]
) -> list[float]:
    """For each split, one over the standard deviation of the scores before it."""
    spreads = {
        p: sum(s * s for s in own) / max(len(own) - 1, 1) for p, own in scores.items()
    }
    seen, variance, scales = Counter[str](), 0.0, []
    for count, observation in enumerate(observations, 1):
        # With k of a project's n before the split, it adds spread * k (n - k) / n.
        size, before = len(scores[observation.project]), seen[observation.project]
        variance += spreads[observation.project] * (size - 2 * before - 1) / size
        seen[observation.project] += 1
        is_inside = min(count, len(observations) - count) >= FEWEST_SESSIONS_A_SIDE
        scales.append(variance**-0.5 if is_inside and variance > 1e-9 else 0)
    return scales
