"""The page of `check`."""

from fractions import Fraction

from token_audit.analysis.gate import FAIL, GATE_COLUMNS, PASS, Gate, Judgement
from token_audit.analysis.numbers import NO_FIGURE, money, percent, trimmed
from token_audit.analysis.report import Entry, shares_of
from token_audit.analysis.table import Table, decimals_of
from token_audit.model.notes import counted
from token_audit.render.comparison import span, what_moved
from token_audit.render.output import Output
from token_audit.render.page import Block, Grid, Page, Prose, bar, footnotes
from token_audit.render.words import short_id


def gate_output(gate: Gate) -> Output:
    table = Table(GATE_COLUMNS, [one.row() for one in gate.judgements], gate.notes)
    return Output(table, lambda _: _page(gate))


def _page(gate: Gate) -> Page:
    statuses = [one.status for one in gate.judgements]
    limits = counted(len(statuses), "limit")
    if gate.status == PASS:
        scope = f" in {counted(gate.groups, 'group')}" if gate.key else ""
        ending = Prose(f"Passed: {limits} held{scope}.", "good")
    elif gate.status == FAIL:
        ending = Prose(f"Failed: {statuses.count(FAIL)} of {limits} broken.", "bad")
    else:
        unjudged = len(statuses) - statuses.count(PASS)
        ending = Prose(
            f"Not passed: {unjudged} of {limits} could not be judged.", "bad"
        )
    worst = [f"worst {gate.key}"] * bool(gate.key)
    remarks = [_remarks(one, gate) for one in gate.judgements]
    grid = Grid(
        ("", "column", "value", "limit", *worst),
        [_cells(one, gate) for one in gate.judgements],
        "llrr" + "l" * len(worst),
        below=remarks if any(remarks) else (),
    )
    failed = {
        one.entry.name: one.entry for one in gate.judgements if one.status == FAIL
    }
    causes = [_cause(entry, gate) for entry in failed.values()]
    return [[grid], *causes, [ending, *footnotes(gate.notes)]]


def _name(entry: Entry, gate: Gate) -> str:
    return short_id(entry.name) if gate.key == "session" else entry.name


def _cells(judgement: Judgement, gate: Gate) -> tuple[str, ...]:
    limit, value = judgement.limit, judgement.value
    return (
        "FAIL" if judgement.status == FAIL else judgement.status,
        limit.column,
        NO_FIGURE if value is None else _value(value, limit.value, limit.column),
        f"{'max' if limit.is_max else 'min'} {trimmed(limit.value, 9)}",
        *[_name(judgement.entry, gate)] * bool(gate.key),
    )


def _value(value: Fraction, limit: Fraction, column: str) -> str:
    """Short, unless it would then look like its limit."""
    is_close = abs(value - limit) < Fraction(1, 10)
    return trimmed(
        value, decimals_of(column) if is_close or column.endswith("_usd") else 1
    )


def _remarks(judgement: Judgement, gate: Gate) -> list[str]:
    if judgement.reason:
        return [f"Cannot be judged: {judgement.reason}."]
    if gate.key and judgement.groups_failed:
        return [
            f"Broken in {judgement.groups_failed} of {counted(gate.groups, 'group')}."
        ]
    return []


def _cause(entry: Entry, gate: Gate) -> list[Block]:
    where = f" in {_name(entry, gate)}" if gate.key else ""
    if entry.comparison:
        moved = what_moved(entry.comparison, f"Cost per turn{where}")
        interval = span(entry.comparison)
        return [*moved, Prose(f"95% interval: {interval}.")] if interval else moved
    if entry.tally.cost is None:
        return []
    shares = shares_of(entry.tally)
    rows = [
        (
            one.kind,
            money(one.cost),
            percent(one.cost_pct),
            bar(one.cost, shares[0].cost),
        )
        for one in shares
    ]
    return [
        Prose(f"Where the cost{where} went:", "strong"),
        Grid((), rows, "lrrl", indent=2),
    ]
