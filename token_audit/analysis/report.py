"""The report's rows, which `check` also judges."""

from collections.abc import Iterable, Sequence
from datetime import tzinfo
from fractions import Fraction
from typing import NamedTuple

from token_audit.analysis.columns import Entry
from token_audit.analysis.compare import (
    SEARCHES,
    compare,
    crosses_providers,
    doubts,
    shared_note,
    straddling_note,
)
from token_audit.analysis.grouping import Group, group_by, split_at
from token_audit.analysis.priced import Fold, PricedSession
from token_audit.analysis.table import change, percent_of, ratio
from token_audit.analysis.tally import Tally
from token_audit.model.notes import Note
from token_audit.model.records import Kind
from token_audit.model.usage import KINDS
from token_audit.pricing.price import dollars

_WORTH_EXPLAINING = Fraction(1, 10)


class Report(NamedTuple):
    entries: list[Entry]
    total: Entry
    key: str  # of --by, or empty
    notes: list[Note]


class Share(NamedTuple):
    kind: str
    tokens: int | None
    token_pct: Fraction | None
    cost: Fraction | None
    cost_pct: Fraction | None


def entry_of(group: Group, baseline: Tally | None = None) -> Entry:
    return Entry(*group, compare(baseline, group.tally) if baseline else None)


def tally_of(fold: Fold, with_ids: bool = False) -> tuple[Tally, set[str]]:
    """The ids of the requests show which of them are in two groups."""

    def summarise(sessions: Iterable[PricedSession]) -> tuple[Tally, list[str]]:
        tally, ids = Tally(), list[str]()
        for priced in sessions:
            tally.add_session(priced)
            if with_ids:
                requests = (line.request for line in priced.shown)
                ids += (one.id for one in requests if one.kind != Kind.REMAINDER)
        return tally, ids

    tallies, ids = zip(*fold(summarise), strict=True)
    return Tally.sum_of(tallies), set().union(*ids)


def report_of_logs(logs: Sequence[tuple[str, Fold]], pooled: Fold) -> Report:
    """A group for each named log."""
    groups, seen, shared = [], set[str](), set[str]()
    for name, fold in logs:
        tally, ids = tally_of(fold, with_ids=len(logs) > 1)
        groups.append(Group(name, tally))
        shared |= seen & ids
        seen |= ids
    if shared or _straddling(groups):
        whole, _ = tally_of(pooled)
    else:
        whole = Tally.sum_of(group.tally for group in groups)
    return _report(groups, whole, "", len(shared))


def report_by(key: str, fold: Fold, zone: tzinfo | None) -> Report:
    return _report(*group_by(key, fold, zone), key)


def report_split(moment: int, fold: Fold) -> Report:
    return _report(*split_at(moment, fold), "")


def _straddling(groups: list[Group]) -> int:
    ids = [id for group in groups for id in group.tally.session_turns]
    return len(ids) - len(set(ids))


def _report(groups: list[Group], whole: Tally, key: str, shared: int = 0) -> Report:
    entries = [
        entry_of(group, groups[0].tally if number else None)
        for number, group in enumerate(groups)
    ]
    notes = whole.notes
    if not key:
        notes += comparison_notes(groups, shared)
    return Report(entries, entry_of(Group("total", whole)), key, notes)


def comparison_notes(groups: list[Group], shared: int) -> list[Note]:
    """Each kind of doubt once, for the first group that raises it."""
    notes: dict[str, Note] = {}
    for group in groups[1:]:
        for note in doubts(*groups[0], *group):
            notes.setdefault(note.topic, note)
    if shared:
        return [shared_note(shared), *notes.values()]
    if straddling := _straddling(groups):
        return [straddling_note(straddling), *notes.values()]
    return list(notes.values())


def shares_of(tally: Tally) -> list[Share]:
    """Where the tokens and the dollars went, the dearest kind first."""
    usage, costs, whole = tally.usage, tally.costs, tally.cost
    counts: list[int | None] = [*usage.kinds, None, None]
    shares = []
    for kind, tokens, units in zip(
        (*KINDS, SEARCHES, "as stated"), counts, costs, strict=True
    ):
        cost = None if whole is None else dollars(units)
        if tokens is not None or units:
            token_pct = percent_of(tokens, usage.tokens)
            shares.append(Share(kind, tokens, token_pct, cost, percent_of(cost, whole)))
    return sorted(shares, key=lambda share: (-(share.cost or 0), -(share.tokens or 0)))


def per_turn_changes(before: Tally, after: Tally) -> dict[str, Fraction | None]:
    had, has = before.usage, after.usage
    return {
        kind: change(ratio(had[index], before.turns), ratio(has[index], after.turns))
        for index, kind in enumerate(KINDS)
    }


def leads_with_dollars(report: Report) -> bool:
    return crosses_providers(report.entries[0].tally, report.entries[1].tally)


def worth_explaining(report: Report) -> list[Entry]:
    """Those whose rebuilds are a tenth of the cost or more."""
    entries = (
        report.entries
        if len(report.entries) <= 2 and not report.key
        else [report.total]
    )
    return [
        entry
        for entry in entries
        if (ratio(entry.tally.rebuild_cost, entry.tally.cost) or 0) >= _WORTH_EXPLAINING
    ]
