"""Bring a headless run's requests up to its results, by adding remainders."""

from token_audit.logs.claims import Bill, claim, fits, main_loop, sum_of
from token_audit.model.names import parse_model, undated, version_order
from token_audit.model.records import (
    UNKNOWN_AGENT,
    Kind,
    ModelTotal,
    Request,
    Setup,
    State,
)
from token_audit.model.usage import NO_USAGE, Usage, total

_FORKS_KEEP_TOTALS_FROM = (2, 1, 277)
_FAR_ABOVE, _SIDE_CALLS = 1.25, 2000  # in cache writes or reads

ByModel = dict[str, Usage]


def settle(bills: list[Bill], turns: dict[str, list[Request]]) -> list[list[Request]]:
    """A session's turns, which add up to what its results say was spent."""
    unclaimed = claim(bills, turns)
    _drop_inherited_totals(bills[0])
    ledger = _Ledger(bills, [row for rows in turns.values() for row in rows])
    covered = [ledger.cover(bill, is_last=bill is bills[-1]) for bill in bills]
    for rows in unclaimed:
        ledger.cover_if_room(rows)
    # The main loop's share is known turn by turn, so it is taken first.
    remainders = [ledger.main_remainder(bill) for bill in bills]
    for bill, rows, own in zip(bills, covered, remainders, strict=True):
        own += ledger.other_remainders(bill, rows + own)
        bill.rows += own
    for bill in bills[1:]:
        _mark_new_process(bill)
    return [bill.rows for bill in bills if bill.rows] + unclaimed


def _drop_inherited_totals(bill: Bill) -> None:
    """A fork's first result holds its parent's totals, far above its own rows."""
    stated = total(entry.usage for entry in bill.added)
    if (
        bill.is_new_run
        and bill.result.all_logged
        and version_order(bill.result.setup.version) >= _FORKS_KEEP_TOTALS_FROM
        and bill.rows
        and any(stated[k] > _FAR_ABOVE * bill.usage[k] + _SIDE_CALLS for k in (1, 2))
    ):
        bill.added, bill.has_totals, bill.inherited = (), False, True


def _mark_new_process(bill: Bill) -> None:
    result = bill.result
    # With no `init` beside it, a result is all that its process printed.
    if bill.is_new_run or not result.after or not result.setup.version:
        for index, row in enumerate(bill.rows):
            if not row.agent:
                bill.rows[index] = row._replace(resumed=True)
                return


class _Ledger:
    """What the results state, by model, less what rows have accounted for."""

    def __init__(self, bills: list[Bill], rows: list[Request]) -> None:
        for bill in bills:
            if not bill.added:
                loop = main_loop(bill.rows)
                model = loop[-1].setup.model if loop else bill.result.setup.model
                bill.added = (ModelTotal(model, bill.usage),)
        entries = [entry for bill in bills for entry in bill.added]
        self._pooled = any(not entry.model for entry in entries)
        self._aliases: dict[str, str] = {}
        self._left = self._by_model(entries)
        self._match_aliases(rows)
        self._stated = {self._key(entry.model): entry for entry in entries}
        self._row_setups = {self._key(row.setup.model): row.setup for row in rows}
        self._added: ByModel = {}
        self._explained: ByModel = {}

    def _key(self, model: str) -> str:
        name = "" if self._pooled else undated(model)
        return self._aliases.get(name, name)

    def _by_model(self, entries: list[ModelTotal] | tuple[ModelTotal, ...]) -> ByModel:
        sums: ByModel = {}
        for entry in entries:
            _add(sums, self._key(entry.model), entry.usage)
        return sums

    def _rows_by_model(self, rows: list[Request]) -> ByModel:
        return self._by_model([ModelTotal(row.setup.model, row.usage) for row in rows])

    def _match_aliases(self, rows: list[Request]) -> None:
        """A result may call a model by an alias, while the rows have its id."""
        logged = self._rows_by_model(rows)
        for name in logged.keys() - self._left.keys():
            aliases = [
                key
                for key, usage in self._left.items()
                if key not in logged
                and not key.startswith("claude-")
                and fits(logged[name], usage)
            ]
            if aliases:
                self._aliases[name] = min(aliases, key=lambda k: self._left[k].tokens)

    def cover(self, bill: Bill, is_last: bool) -> list[Request]:
        """Account for a bill's own rows, and return those that its totals hold."""
        covered = []
        for index, row in enumerate(bill.rows):
            came_too_late = is_last and row.state == State.CUT and bool(row.agent)
            in_totals = bill.has_totals or bool(main_loop([row]))
            if in_totals and not came_too_late:
                bill.rows[index] = self._settled(row)
                covered.append(row)
        return covered

    def cover_if_room(self, rows: list[Request]) -> None:
        """A running total also holds earlier turns whose results were not kept."""
        sums = self._rows_by_model(rows)
        is_cut = any(row.state == State.CUT for row in rows)
        if not is_cut and all(
            fits(u, self._left.get(k, NO_USAGE)) for k, u in sums.items()
        ):
            rows[:] = map(self._settled, rows)

    def _settled(self, row: Request) -> Request:
        key = self._key(row.setup.model)
        if key not in self._left:
            return row
        self._left[key] = self._left[key].less(row.usage)
        stated, setup = self._stated[key], row.setup
        if stated.window and not setup.window:
            setup = setup._replace(window=stated.window)
        if parse_model(stated.model).region and not self._aliases and not self._pooled:
            setup = setup._replace(model=stated.model)  # only this id shows the region
        state = State.FINAL if row.state == State.FINAL else State.SETTLED
        return row._replace(setup=setup, state=state)

    def main_remainder(self, bill: Bill) -> list[Request]:
        loop, added = main_loop(bill.rows), self._by_model(bill.added)
        key = self._key(loop[-1].setup.model if loop else bill.result.setup.model)
        if key not in added or not (loop or added[key].covers(bill.usage)):
            key = max(
                added, key=lambda k: (added[k].covers(bill.usage), added[k].tokens)
            )
        wanted = bill.usage.less(sum_of(loop))
        usage = self._take(key, wanted)
        if not any(usage):
            return []
        terms = loop[-1].setup if loop else bill.result.setup
        setup = self._setup(bill, key)._replace(tier=terms.tier, region=terms.region)
        if loop and not self._pooled:
            setup = setup._replace(model=terms.model)
        remainder = _remainder(bill, "main", usage, setup)
        if not loop:
            return [remainder._replace(kind=Kind.TURN, calls=bill.result.calls)]
        # The output belongs to these requests, and so to their price tier.
        sizes = sorted(row.usage.context for row in loop)
        return [remainder._replace(prompt_size=sizes[len(sizes) // 2])]

    def other_remainders(self, bill: Bill, known: list[Request]) -> list[Request]:
        """Subagents and side calls. Their rows may come a turn before their totals."""
        for key, usage in self._by_model(bill.added).items():
            _add(self._added, key, usage)
        for key, usage in self._rows_by_model(known).items():
            _add(self._explained, key, usage)
        remainders = []
        for number, (key, added) in enumerate(sorted(self._added.items())):
            usage = self._take(key, added.less(self._explained.get(key, NO_USAGE)))
            if any(usage):
                _add(self._explained, key, usage)
                setup = self._setup(bill, key)._replace(tier="")
                remainder = _remainder(bill, str(number), usage, setup)
                remainders.append(remainder._replace(agent=UNKNOWN_AGENT))
        return remainders

    def _take(self, key: str, wanted: Usage) -> Usage:
        left = self._left[key]
        usage = wanted.within(left)
        self._left[key] = left.less(usage)
        return usage

    def _setup(self, bill: Bill, key: str) -> Setup:
        stated = self._stated[key].model.removesuffix("[1m]")
        logged = self._row_setups.get(key)
        setup = bill.rows[0].setup if bill.rows else bill.result.setup
        use_rows = logged and (
            key in self._aliases.values() or not parse_model(stated).region
        )
        model = logged.model if logged and use_rows else stated
        return setup._replace(model=model, agent_type="", window=0)


def _add(sums: ByModel, key: str, usage: Usage) -> None:
    sums[key] = sums.get(key, NO_USAGE).plus(usage)


def _remainder(bill: Bill, part: str, usage: Usage, setup: Setup) -> Request:
    result = bill.result
    time = result.time or max((row.time or 0 for row in bill.rows), default=0) or None
    id = f"{result.id}#{part}"
    return Request(id, result.session, usage, setup, Kind.REMAINDER, time=time)
