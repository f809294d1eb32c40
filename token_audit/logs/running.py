"""Results restate running totals. This finds what each one added."""

from itertools import pairwise
from typing import NamedTuple

from token_audit.logs.merge import unique_results
from token_audit.model.records import ModelTotal, Result
from token_audit.model.usage import NO_USAGE, Usage, total

_ByTotals = dict[tuple[str, tuple[int, ...]], list[Result]]  # by model and counts


class Increment(NamedTuple):
    order: int  # among its session's results
    added: tuple[ModelTotal, ...]
    baseline: str  # id of the result whose totals it carries on; empty in a new run


def increments_of(results: list[Result]) -> dict[str, Increment]:
    sessions: dict[str, list[Result]] = {}
    by_totals: _ByTotals = {}
    for result in unique_results(results):
        sessions.setdefault(result.session, []).append(result)
        if result.running and result.totals and any(result.usage):
            for model, usage, _ in result.totals:
                by_totals.setdefault((model, usage[:4]), []).append(result)
    increments = {}
    for own in sessions.values():
        previous: Result | None = None
        spent: dict[str, Usage] = {}  # the main loop's usage in each result's run
        for order, result in enumerate(_in_order(own)):
            base = None
            if result.running and result.totals:
                if previous and _continues(result, previous, spent[previous.id]):
                    base = previous
                else:
                    base = _branched_from(result, by_totals, is_first=previous is None)
                previous = result
            before = spent.get(base.id, base.usage) if base else NO_USAGE
            spent[result.id] = before.plus(result.usage)
            baseline = base.id if base else ""
            increments[result.id] = Increment(order, _added(result, base), baseline)
    return increments


def _sum(result: Result) -> Usage:
    return total(entry.usage for entry in result.totals)


def _has_fallen(result: Result, earlier: Result) -> bool:
    now = {entry.model: entry.usage for entry in result.totals}
    return not all(now.get(e.model, NO_USAGE).covers(e.usage) for e in earlier.totals)


def _continues(result: Result, previous: Result, spent: Usage) -> bool:
    has_room = _sum(result).covers(spent.plus(result.usage))
    return has_room and not _has_fallen(result, previous)


def _branched_from(
    result: Result, by_totals: _ByTotals, is_first: bool
) -> Result | None:
    """A fork's main model starts from totals that another result states exactly."""
    if not any(result.usage):
        return None
    starts = (
        (model, usage.less(result.usage)[:4])
        for model, usage, _ in result.totals
        if usage.covers(result.usage)
    )
    for other in (other for start in starts for other in by_totals.get(start, ())):
        may_be_parent = is_first or other.session == result.session
        if may_be_parent and other is not result and not _has_fallen(result, other):
            return other
    return None


def _added(result: Result, base: Result | None) -> tuple[ModelTotal, ...]:
    before = {entry.model: entry.usage for entry in base.totals} if base else {}
    return tuple(
        entry._replace(usage=entry.usage.less(before.get(entry.model, NO_USAGE)))
        for entry in result.totals
    )


def _size(result: Result) -> tuple[int, int]:
    return _sum(result).tokens or result.usage.tokens, result.time or 0


def _in_order(results: list[Result]) -> list[Result]:
    """File names give no order: times do, or else the totals themselves."""
    if len(results) == 1:
        return results
    strands = sorted(_strands(results), key=lambda s: (_size(s[0]), s[0].id))
    by_strand = [result for strand in strands for result in strand]
    if all(result.time for result in results):
        return sorted(by_strand, key=lambda result: result.time or 0)
    # One run may have been appended to several files in turn.
    by_size = sorted(by_strand, key=_size)
    only_rises = all(strand == sorted(strand, key=_size) for strand in strands)
    return by_size if only_rises and _is_one_run(by_size) else by_strand


def _strands(results: list[Result]) -> list[list[Result]]:
    """The results that follow each other in a file."""
    left = {result.id: result for result in results}
    followers = {result.after: result for result in reversed(results)}
    heads = [result for result in results if result.after not in left]
    strands = []
    for head in (*heads, *results):
        strand: list[Result] = []
        result: Result | None = head
        while result and left.pop(result.id, None):
            strand.append(result)
            result = followers.get(result.id)
        if strand:
            strands.append(strand)
    return strands


def _is_one_run(results: list[Result]) -> bool:
    spent = NO_USAGE
    for previous, result in pairwise(results):
        spent = spent.plus(previous.usage)
        if not _continues(result, previous, spent):
            return False
    return True
