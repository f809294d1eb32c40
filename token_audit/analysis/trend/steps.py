"""The steps in a measure: when, from what to what, and what each has cost."""

import math
from bisect import bisect_left
from collections import defaultdict
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import NamedTuple

from token_audit.analysis.trend.measures import Measure, Observation
from token_audit.analysis.trend.rank_test import best_split
from token_audit.model.records import Setup
from token_audit.pricing.price import dollars

_NEAR = 6  # sessions
# Shuffles, of 399, that may do as well. With the two further tests of `_first_split`
# that is a chance of 1.25% for a measure, and of 5% for the four.
_MOST_AS_HIGH = 2


class Step(NamedTuple):
    measure: Measure
    time: int
    before: Fraction
    after: Fraction
    extra_cost: Fraction | None  # up to the measure's next step
    is_over: bool  # there is such a step
    was: Setup  # of the last session before it
    now: Setup
    projects: list[str]  # those that have it, if others do not


def steps_in(measure: Measure, observations: list[Observation]) -> list[Step]:
    ordered = sorted(observations, key=lambda one: (one.time, one.project, one.value))
    edges = [0, *_splits(measure, ordered, _first_split(ordered)), len(ordered)]
    stretches = [ordered[start:end] for start, end in pairwise(edges)]
    steps = []
    for number in range(1, len(stretches)):
        both = stretches[number - 1] + stretches[number]
        time = _sharpest_time(stretches[number - 1], stretches[number])
        split = bisect_left(both, time, key=lambda one: one.time)
        is_over = number + 1 < len(stretches)
        if step := _step(measure, both[:split], both[split:]):
            steps.append(step._replace(time=time, is_over=is_over))
    return steps


def _step(
    measure: Measure, before: list[Observation], after: list[Observation]
) -> Step | None:
    """None if it is too small to tell of."""
    had, has = _by_project(before), _by_project(after)
    every = sorted(had.keys() & has.keys())
    levels = {
        project: (measure.level(had[project]), measure.level(has[project]))
        for project in every
    }
    weights = {project: min(len(had[project]), len(has[project])) for project in every}
    projects = every
    if measure.is_per_project:  # a mean with those that stayed would be nobody's level
        rose = sum((new - old) * weights[p] for p, (old, new) in levels.items()) > 0
        projects = [
            p
            for p, (old, new) in levels.items()
            if measure.is_notable(old, new) and (new > old) == rose
        ]
    if not projects:
        return None
    whole = sum(weights[project] for project in projects)
    old, new = (
        Fraction(sum(levels[p][side] * weights[p] for p in projects), whole)
        for side in (0, 1)
    )
    if not measure.is_notable(old, new):
        return None
    sides = (
        [(had[p], has[p]) for p in projects]
        if measure.is_per_project
        else [(before, after)]
    )
    is_priced = any(one.paid or one.at_stake for one in after)
    cost = (
        dollars(sum(measure.extra_cost(*pair) for pair in sides)) if is_priced else None
    )
    was = next(one for one in reversed(before) if one.project in projects)
    now = next(one for one in after if one.project in projects)
    return Step(
        measure,
        now.time,
        old,
        new,
        cost,
        False,
        was.setup,
        now.setup,
        projects * (projects != every),
    )


def _first_split(observations: list[Observation]) -> int | None:
    """A fault that came and went has no one good split, but two thirds of it has."""
    third = len(observations) // 3
    if split := best_split(observations, _MOST_AS_HIGH) or best_split(
        observations[: 2 * third], 0
    ):
        return split
    split = best_split(observations[third:], 0)
    return split and third + split


def _sharpest_time(before: list[Observation], after: list[Observation]) -> int:
    """Sessions say that there is a step; their requests can say better when.

    It is the time, near the split, at which two shares fit the requests best.
    """
    requests = sorted(request for one in (*before, *after) for request in one.requests)
    earliest, latest = before[-_NEAR:][0].time, after[:_NEAR][-1].time
    counts = [0, *accumulate(is_in for _, is_in in requests)]

    def fit(at: int) -> float:
        return _log_likelihood(counts[at], at) + _log_likelihood(
            counts[-1] - counts[at], len(requests) - at
        )

    near = [at for at, (time, _) in enumerate(requests) if earliest < time <= latest]
    return requests[max(near, key=fit)][0] if near else after[0].time


def _log_likelihood(cases: int, among: int) -> float:
    return sum(
        count * math.log(count / among) for count in (cases, among - cases) if count
    )


def _splits(
    measure: Measure, observations: list[Observation], split: int | None
) -> list[int]:
    """Once a step is found, each of its sides is searched in turn."""
    if split is None:
        return []
    before, after = observations[:split], observations[split:]
    earlier, later = (
        _splits(measure, side, best_split(side, _MOST_AS_HIGH))
        for side in (before, after)
    )
    if not (earlier or later or _step(measure, before, after)):
        return []
    return [*earlier, split, *(split + at for at in later)]


def _by_project(observations: list[Observation]) -> dict[str, list[Observation]]:
    projects = defaultdict(list)
    for observation in observations:
        projects[observation.project].append(observation)
    return dict(projects)
