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


class Step(NamedTuple):
    measure: Measure
    time: int
    before: Fraction
    after: Fraction
    extra_cost: Fraction | None  # up to the measure's next step
    is_over: bool  # there is such a step
    was: Setup  # of the last session before it
    now: Setup


def steps_in(measure: Measure, observations: list[Observation]) -> list[Step]:
    ordered = sorted(observations, key=lambda one: (one.time, one.project, one.value))
    edges = [0, *_splits(measure, ordered), len(ordered)]
    stretches = [ordered[start:end] for start, end in pairwise(edges)]
    steps = []
    for number in range(1, len(stretches)):
        both = stretches[number - 1] + stretches[number]
        time = _sharpest_time(stretches[number - 1], stretches[number])
        split = bisect_left(both, time, key=lambda one: one.time)
        before, after = both[:split], both[split:]
        levels = _levels(measure, before, after)
        if levels and measure.is_notable(*levels):
            cost, is_over = (
                _extra_cost(measure, before, after),
                number + 1 < len(stretches),
            )
            steps.append(
                Step(
                    measure,
                    time,
                    *levels,
                    cost,
                    is_over,
                    before[-1].setup,
                    after[0].setup,
                )
            )
    return steps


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


def _splits(measure: Measure, observations: list[Observation]) -> list[int]:
    """Once a step is found, each of its sides is searched in turn."""
    split = best_split(observations)
    if split is None:
        return []
    before, after = observations[:split], observations[split:]
    inner = [*_splits(measure, before), *(split + at for at in _splits(measure, after))]
    levels = _levels(measure, before, after)
    is_notable = levels and measure.is_notable(*levels)
    return sorted([split, *inner]) if is_notable or inner else []


def _by_project(observations: list[Observation]) -> dict[str, list[Observation]]:
    projects = defaultdict(list)
    for observation in observations:
        projects[observation.project].append(observation)
    return dict(projects)


def _levels(
    measure: Measure, before: list[Observation], after: list[Observation]
) -> tuple[Fraction, Fraction] | None:
    """Of the projects that are on both sides, each with the same weight on both."""
    had, has = _by_project(before), _by_project(after)
    weights = {
        project: min(len(had[project]), len(has[project]))
        for project in had.keys() & has.keys()
    }

    def level(side: dict[str, list[Observation]]) -> Fraction:
        weighted = sum(
            measure.level(side[project]) * weights[project] for project in weights
        )
        return Fraction(weighted, sum(weights.values()))

    return (level(had), level(has)) if weights else None


def _extra_cost(
    measure: Measure, before: list[Observation], after: list[Observation]
) -> Fraction | None:
    if not any(one.paid or one.at_stake for one in after):
        return None  # unpriced
    if not measure.is_per_project:
        return dollars(measure.extra_cost(before, after))
    had = _by_project(before)
    costs = (
        measure.extra_cost(had[p], own)
        for p, own in _by_project(after).items()
        if p in had
    )
    return dollars(sum(costs))
