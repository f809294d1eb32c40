"""Sum the findings over all sessions, and rank them by dollars."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from fractions import Fraction
from typing import NamedTuple

from token_audit.analysis.chains import chains_of
from token_audit.analysis.numbers import Cell
from token_audit.analysis.priced import PricedSession
from token_audit.analysis.profile.findings import FINDINGS
from token_audit.analysis.profile.findings.advice import advice_for
from token_audit.analysis.profile.findings.caching import NEAR_MISS, ttl_verdict
from token_audit.analysis.profile.findings.case import Case, SessionChains
from token_audit.analysis.table import ESTIMATE, Row, Table, Unit, iso_time, percent_of
from token_audit.analysis.tally import Tally
from token_audit.model.notes import Note, counted
from token_audit.model.records import ANTHROPIC, RequestKind
from token_audit.pricing.price import dollars
from token_audit.readers import traits_of
from token_audit.readers.shared.claude_message import CLAUDE_CODE

EXPLAIN_COLUMNS = {
    "finding": Unit.TEXT,
    "cause": Unit.TEXT,
    "count": Unit.COUNT,
    "tokens": Unit.COUNT,
    "cost_usd": Unit.USD,
    "share_pct": Unit.PERCENT,
    "basis": Unit.TEXT,
    "advice": Unit.TEXT,
    "worst_session": Unit.TEXT,
    "worst_time": Unit.TEXT,
}


_WORTH_ACTING_ON_PCT = 2
_WORTH_CACHING = 4096  # tokens: the largest minimum that a model has


class Explanation(NamedTuple):
    rows: list[Row]  # the dearest first
    tally: Tally
    notes: list[Note]

    def table(self) -> Table:
        return Table(EXPLAIN_COLUMNS, self.rows, self.notes)

    @property
    def verdicts(self) -> list[Row]:
        """Which cache lifetime is cheaper, even if there is nothing to save."""
        return [
            r for r in self.rows if r["finding"] == "ttl" and r["cause"] != NEAR_MISS
        ]

    def levers(self, large: bool) -> list[Row]:
        """The findings that are worth acting on, or those that are too small."""
        verdicts = self.verdicts
        rows = [row for row in self.rows if row not in verdicts or row["cost_usd"]]
        return [row for row in rows if _is_large(row["share_pct"]) == large]


def _is_large(share: Cell) -> bool:
    return not isinstance(share, Fraction) or share >= _WORTH_ACTING_ON_PCT


class _Sum:
    def __init__(self, worst: Case) -> None:
        self.worst, self.basis = worst, worst.basis
        self.cases = self.tokens = self.cost = self.detail = 0
        self.is_priced = False
        self.is_claude_code = True

    def add(self, case: Case) -> None:
        self.is_priced |= not case.charge.price.problem
        self.is_claude_code &= case.charge.request.setup.source == CLAUDE_CODE
        self.cases += case.cases
        self.tokens += case.tokens
        self.cost += case.cost
        self.detail += case.detail
        if case.basis != self.basis:
            self.basis = ESTIMATE
        if case.cost >= self.worst.cost and _rank(case) > _rank(self.worst):
            self.worst = case


def _rank(case: Case) -> tuple[int, int, int, str]:
    request = case.charge.request
    return case.cost, case.tokens, request.time or 0, request.session


def explain_sessions(
    sessions: Iterable[PricedSession], zone: tzinfo | None
) -> Explanation:
    tally = Tally()
    sums: dict[tuple[str, str], _Sum] = {}
    for priced in sessions:
        tally.add_session(priced)
        session = SessionChains(priced, chains_of(priced))
        for finding in FINDINGS if priced.shown else ():
            for case in finding(session):
                key = case.finding, case.cause
                (sums.get(key) or sums.setdefault(key, _Sum(case))).add(case)
    rows = [_row(sums[key], tally, zone) for key in sorted(sums)]
    rows.sort(key=lambda row: (row["cost_usd"] or 0, row["tokens"]), reverse=True)
    return Explanation(rows, tally, [*tally.notes, *_blind_spots(tally)])


def _row(found: _Sum, tally: Tally, zone: tzinfo | None) -> Row:
    finding, cause = found.worst.finding, found.worst.cause
    units, quoted = found.cost, found.detail
    if finding == "ttl" and cause != NEAR_MISS:
        cause, units, quoted = ttl_verdict(cause, found.cost, found.detail)
    cost = dollars(units) if found.is_priced else None
    amount = dollars(quoted) if found.is_priced else None
    advice = advice_for(
        finding, cause, found.cases, found.detail, amount, found.is_claude_code
    )
    request = found.worst.charge.request
    return {
        "finding": finding,
        "cause": cause or None,
        "count": found.cases,
        "tokens": found.tokens,
        "cost_usd": cost,
        "share_pct": percent_of(cost, tally.cost),
        "basis": found.basis,
        "advice": advice,
        "worst_session": request.session,
        "worst_time": iso_time(request.start, zone),
    }


def _blind_spots(tally: Tally) -> Iterator[Note]:
    """What this log cannot show, so that its absence is not taken for good news."""
    if results := tally.count([RequestKind.TURN]):
        text = (
            f"{counted(results, 'turn')} logged only totals, "
            "which cannot show cold_start, "
            "fixed_prefix, round_trips, tool_output, repeat_reads, ttl, compaction or "
            "subagents."
        )
        if ANTHROPIC in tally.providers:
            text += " Log requests with --output-format stream-json --verbose."
        else:
            text += " Read the agent's own session files instead."
        yield Note("results only", text)
    if loose := tally.count([RequestKind.LOOSE]):
        text = f"{counted(loose, 'request')} in no known chain can show only output."
        yield Note("no chain", f"{text} In your own log, give each line a session.")
    if not all(traits_of(source).logs_tools for source in tally.sources):
        text = "A home-made log has no tool calls, so no round_trips, tool_output or"
        yield Note("no tools", f"{text} repeat_reads.")
    usage = tally.usage
    is_large = usage.input > _WORTH_CACHING * tally.count() > _WORTH_CACHING
    if tally.providers == {ANTHROPIC} and not usage.cached and is_large:
        text = (
            "No request used the prompt cache, "
            "where a read costs a tenth of input or less."
        )
        yield Note(
            "no cache", f"{text} Check that it is on, and that no gateway strips it."
        )
    if tally.providers - {ANTHROPIC}:
        text = (
            "rebuild and ttl follow Anthropic's cache rules, "
            "so other models have neither."
        )
        yield Note("other provider", text)
