"""Arithmetic on totals by model, and what one result added to a running total."""

from typing import NamedTuple

from token_audit.model.records import ModelTotal, Result, Totals
from token_audit.model.usage import NO_USAGE, Usage, total


class Increment(NamedTuple):
    order: int  # among its session's results of the same kind
    start: Totals  # where the running total stood before it
    added: Totals
    stated_cost: int | None  # of what it added
    baseline: str = ""  # id of the result that it carries on, if one is known
    is_stated: bool = False  # the log states its start, which is otherwise inferred
    doubt: str = ""  # holds if it adds cached tokens that no logged request explains


def increment_from(base: Result | None, result: Result, order: int) -> Increment:
    """What a result added to the totals of another, or to nothing."""
    if base is None:
        return Increment(order, (), result.totals, result.stated_cost)
    added = minus(result.totals, base.totals)
    cost = cost_minus(result.stated_cost, base.stated_cost)
    return Increment(order, base.totals, added, cost, base.id)


def usage_of(totals: Totals) -> Usage:
    return total(entry.usage for entry in totals)


def size_of(result: Result) -> int:
    return usage_of(result.totals).tokens or result.usage.tokens


def holds(totals: Totals, earlier: Totals) -> bool:
    """Whether no count of any model has fallen."""
    now = {entry.model: entry.usage for entry in totals}
    return all(now.get(one.model, NO_USAGE).covers(one.usage) for one in earlier)


def minus(totals: Totals, earlier: Totals) -> Totals:
    left = {entry.model: entry for entry in totals}
    for one in earlier:
        if entry := left.get(one.model):
            left[one.model] = _less(entry, one)
    return tuple(left.values())


def _less(entry: ModelTotal, other: ModelTotal) -> ModelTotal:
    cost = entry.stated_cost
    if any(other.usage):
        cost = cost_minus(cost, other.stated_cost)
    return entry._replace(usage=entry.usage.less(other.usage), stated_cost=cost)


def cost_minus(cost: int | None, earlier: int | None) -> int | None:
    return None if cost is None or earlier is None else max(cost - earlier, 0)


def cost_of_totals(totals: Totals) -> int | None:
    """None unless every model that was used has a stated cost."""
    costs = [entry.stated_cost for entry in totals if any(entry.usage)]
    return None if None in costs else sum(filter(None, costs))
