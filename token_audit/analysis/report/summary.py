"""The report's rows, which `check` also judges."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from token_audit.analysis.columns import REPORT_COLUMNS, Entry
from token_audit.analysis.compare import SEARCHES, compare
from token_audit.analysis.grouping import Group, Sessions, group_by, tally_of
from token_audit.analysis.keys import Key, split_key
from token_audit.analysis.priced import PricedSession
from token_audit.analysis.table import Table, change, percent_of, ratio
from token_audit.analysis.tally import Tally
from token_audit.analysis.unlike import (
    comparison_notes,
    crosses_providers,
    sessions_in_common,
)
from token_audit.model.notes import Note
from token_audit.model.records import RequestKind
from token_audit.model.usage import KINDS
from token_audit.pricing.price import dollars

_WORTH_EXPLAINING = Fraction(1, 10)


class Report(NamedTuple):
    entries: list[Entry]
    total: Entry
    keys: Sequence[Key]  # those of --by
    notes: list[Note]
    is_split: bool = False

    def table(self) -> Table:
        columns = {name: column.unit for name, column in REPORT_COLUMNS.items()}
        return Table(columns, [entry.row() for entry in self.entries], self.notes)


class Share(NamedTuple):
    kind: str
    tokens: int | None
    token_pct: Fraction | None
    cost: Fraction | None
    cost_pct: Fraction | None


def report_of_logs(logs: Sequence[tuple[str, Sessions]], pooled: Sessions) -> Report:
    """A group for each named log."""
    groups, seen, shared = [], set[str](), set[str]()
    for name, sessions in logs:
        ids: set[str] = set()
        groups.append(
            Group(
                name,
                tally_of(_noting_ids(sessions(), ids) if len(logs) > 1 else sessions()),
            )
        )
        shared |= seen & ids
        seen |= ids
    if shared or sessions_in_common(groups):
        whole = tally_of(pooled())
    else:
        whole = Tally.sum_of(group.tally for group in groups)
    return _report(groups, whole, (), len(shared))


def _noting_ids(
    sessions: Iterable[PricedSession], ids: set[str]
) -> Iterator[PricedSession]:
    """The ids of the requests show which of them are in two groups."""
    for priced in sessions:
        requests = (charge.request for charge in priced.shown)
        ids.update(one.id for one in requests if one.kind != RequestKind.REMAINDER)
        yield priced


def report_by(keys: Sequence[Key], sessions: Sessions) -> Report:
    return _report(*group_by(keys, sessions()), keys)


def report_split(moment: int, sessions: Sessions) -> Report:
    groups, whole = group_by([split_key(moment)], sessions())
    tallies = {group.name: group.tally for group in groups}
    sides = [Group(name, tallies.get(name, Tally())) for name in ("before", "after")]
    return _report(sides, whole, ())._replace(is_split=True)


def _report(
    groups: list[Group], whole: Tally, keys: Sequence[Key], shared: int = 0
) -> Report:
    entries = [
        Entry(name, tally, compare(groups[0].tally, tally) if number else None, values)
        for number, (name, tally, values) in enumerate(groups)
    ]
    notes = whole.notes + ([] if keys else comparison_notes(groups, shared))
    return Report(entries, Entry("total", whole), keys, notes)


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
    return {
        kind: change(ratio(had, before.turns), ratio(has, after.turns))
        for kind, had, has in zip(
            KINDS, before.usage.kinds, after.usage.kinds, strict=True
        )
    }


class TotalChange(NamedTuple):
    """Why a total changed. The two add up to the change."""

    by_turns: Fraction  # more or fewer turns, at the earlier cost of each
    by_cost: Fraction  # the later turns being dearer or cheaper


def total_change(before: Tally, after: Tally) -> TotalChange:
    earlier, later = before.cost_per_turn or 0, after.cost_per_turn or 0
    by_turns = (after.turns - before.turns) * earlier
    return TotalChange(Fraction(by_turns), Fraction(after.turns * (later - earlier)))


def leads_with_dollars(report: Report) -> bool:
    return crosses_providers(report.entries[0].tally, report.entries[1].tally)


def worth_explaining(report: Report) -> list[Entry]:
    """Those whose rebuilds are a tenth of the cost or more."""
    entries = (
        report.entries
        if len(report.entries) <= 2 and not report.keys
        else [report.total]
    )
    return [
        entry
        for entry in entries
        if (ratio(entry.tally.rebuild_cost, entry.tally.cost) or 0) >= _WORTH_EXPLAINING
    ]
