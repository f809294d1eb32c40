"""Reasons why a figure may differ from the bill, and which way each one points.

Notes, the words "at least" and "at most", and the gate all derive from this table.
"""

from collections.abc import Iterable
from enum import Flag, auto
from typing import Final, NamedTuple

from token_audit.model.notes import Note, counted, listed

AT_LEAST: Final = "at least"
AT_MOST: Final = "at most"
UNCERTAIN: Final = "uncertain"


class Quantity(Flag):
    """What a doubt can change, and what a column is made of."""

    NOTHING = 0
    TURNS = auto()  # how many turns and sessions there were
    REQUESTS = auto()  # how many requests there were, and their input
    OUTPUT = auto()
    MONEY = auto()
    OUTCOMES = auto()
    USAGE = REQUESTS | OUTPUT | MONEY
    ALL = TURNS | USAGE


class DoubtKind(NamedTuple):
    name: str
    noun: str  # what a doubt of this kind counts
    note: str  # may hold {count}, {share}, {first}, {places} and {details}
    bound: str = ""  # how a figure with this doubt reads; empty if it is only noted
    touches: Quantity = Quantity.NOTHING
    reason: str = ""  # why it stops the gate
    remedy: str = ""  # and what to do then; may hold {model}
    is_ordinary: bool = False  # sound logs have it, so it never stops the gate
    is_strict: bool = False  # it stops the gate whichever way the limit points
    estimated: Quantity = Quantity.NOTHING  # for these, its size is about known

    def defined(self) -> str:
        """Enter it in `DOUBT_KINDS`, and give the name that doubts carry."""
        DOUBT_KINDS[self.name] = self
        return self.name


class Doubt(NamedTuple):
    kind: str
    cases: int = 1
    session: str = ""  # empty if it may concern any
    time: int | None = None  # the latest moment that it can concern
    origin: str = ""  # a hash that stands for the log that raised it
    file: str = ""
    line: int = 0
    detail: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


DOUBT_KINDS: dict[str, DoubtKind] = {}


# Raised while files are read.
UNREAD = DoubtKind(
    "unread",
    "file",
    "{count} not read in full, so usage may be missing: {places}.",
    AT_LEAST,
    Quantity.ALL,
    "a file could not be read",
    "Mend or remove the file.",
    is_strict=True,
).defined()
EMPTY_RUN = DoubtKind(
    "empty_run",
    "file",
    "Skipped {count} with no whole record, as a killed run leaves: {places}.",
    AT_LEAST,
    Quantity.ALL,
    "a run left no record",
    "Run it again, or remove the file.",
    is_strict=True,
).defined()
UNKNOWN_COUNTS = DoubtKind(
    "unknown_counts",
    "record",
    "Left out {count} with token counts that cannot be read, first at {first}.",
    AT_LEAST,
    Quantity.ALL,
    "some token counts cannot be read",
    "Write the counts as the note says, or move the file away.",
    is_strict=True,
).defined()
DAMAGED = DoubtKind(
    "damaged",
    "damaged line",
    "Skipped {count}, first at {first}; usage may be lost.",
    AT_LEAST,
    Quantity.ALL,
    "a damaged line may have held usage",
    "Capture the run again, or mend the line.",
).defined()
UNNAMED = DoubtKind(
    "unnamed",
    "file",
    "Left out {count} ending in .txt, .log or .out with token counts, first "
    "{first}. "
    "To read such files, name them with a pattern such as 'runs/**/*.txt'.",
    AT_LEAST,
    Quantity.ALL,
    "files that look like logs were left out",
    "Name the files, or move them away.",
    is_strict=True,
).defined()
EXTRA_COUNTS = DoubtKind(
    "extra_counts", "line", "Did not add the other counts on {count}, first at {first}."
).defined()
HARMLESS_DAMAGE = DoubtKind(
    "harmless_damage",
    "damaged line",
    "Skipped {count}, first at {first}; no usage is lost.",
).defined()
FOREIGN = DoubtKind(
    "foreign", "file", "Skipped {count} in no known format, first {first}."
).defined()
LOOP = DoubtKind(
    "loop", "link", "Did not follow {count} to a folder above it: {places}."
).defined()

# Raised by what a log shows of its own gaps.
CUT = DoubtKind(
    "cut",
    "run",
    "{count} ended before the result, so output and cost are too low.",
    AT_LEAST,
    Quantity.USAGE,
    "a run was cut off before its result",
    "Run it again, or remove its log.",
).defined()
UNANSWERED = DoubtKind(
    "unanswered",
    "request",
    "{count} sent with no whole answer logged may have been billed.",
    AT_LEAST,
    Quantity.USAGE,
    "a request has no logged answer",
    "Wait for the session to end, or run it again.",
).defined()
UNCOUNTED = DoubtKind(
    "uncounted",
    "turn",
    "{count} ended with no token counts, so the totals are too low.",
    AT_LEAST,
    Quantity.ALL,
    "a turn has no token counts",
    "Log the run's own output, or a stream with usage.",
    is_strict=True,
).defined()
PLACEHOLDER = DoubtKind(
    "placeholder",
    "request",
    "{share} logged no final output count; it may be higher.",
    AT_LEAST,
    Quantity.OUTPUT | Quantity.MONEY,
    is_ordinary=True,
).defined()
GUESSED_OUTPUT = DoubtKind(
    "guessed_output",
    "interrupted answer",
    "The output of {count} is the client's own estimate.",
    UNCERTAIN,
    Quantity.OUTPUT | Quantity.MONEY,
    is_ordinary=True,
).defined()
SIDE_CALLS = DoubtKind(
    "side_calls",
    "session",
    "The logs of {count} lack side calls, such as for routing or a title.",
    AT_LEAST,
    Quantity.USAGE,
    is_ordinary=True,
).defined()
UNLOGGED_WRITES = DoubtKind(
    "unlogged_writes",
    "request",
    "The client logged no cache writes for {count} to Claude.",
    AT_LEAST,
    Quantity.USAGE,
    "cache writes were not logged",
    "Log the API's responses at a gateway.",
).defined()
INHERITED = DoubtKind(
    "inherited",
    "session",
    "{count} began with another one's totals; its first side calls are left out.",
    AT_LEAST,
    Quantity.USAGE,
    is_ordinary=True,
).defined()
EARLIER_RUN = DoubtKind(
    "earlier_run",
    "total",
    "{count} may hold an earlier run; stream-json output would tell.",
    AT_MOST,
    Quantity.USAGE,
    is_ordinary=True,
).defined()
RESTARTED = DoubtKind(
    "restarted",
    "result",
    "{count} taken to carry on a running total may have begun at zero.",
    AT_LEAST,
    Quantity.USAGE,
    "a result may have begun at zero",
    "Upgrade Claude Code, or read the transcripts.",
).defined()
UNLOGGED_AGENTS = DoubtKind(
    "unlogged_agents",
    "turn",
    "{count} started subagents, which the printed total leaves out.",
    AT_LEAST,
    Quantity.USAGE,
    "subagents are not in the total",
    "Read the agent's own session files.",
).defined()
RESTATED_AGENTS = DoubtKind(
    "restated_agents",
    "tool result",
    "The usage in {count} may repeat that of a subagent's own log.",
    AT_MOST,
    Quantity.USAGE,
    "a subagent may be counted twice",
    "Read all of the subagents' logs, or none.",
).defined()
SUMMARY_CALL = DoubtKind(
    "summary_call",
    "compaction",
    "The summary call of {count} was not logged; `context` estimates it.",
    AT_LEAST,
    Quantity.USAGE,
    "a compaction's call was not logged",
    "Raise the limit, or log with --output-format stream-json.",
    estimated=Quantity.USAGE,
).defined()
SEARCH_FEES = DoubtKind(
    "search_fees",
    "request",
    "{count} searched the web, and logged no count of searches.",
    AT_LEAST,
    Quantity.MONEY,
    "searches were not counted",
    "Read the transcripts too.",
    estimated=Quantity.MONEY,
).defined()
MEDIA = DoubtKind(
    "media",
    "request",
    "{count} had audio or made images, which cost more; priced as text.",
    AT_LEAST,
    Quantity.MONEY,
    "audio or images are priced as text",
    "Limit tokens, not dollars.",
).defined()
UNMEASURED = DoubtKind(
    "unmeasured",
    "run",
    "{count} made requests that the library could not count.",
    AT_LEAST,
    Quantity.USAGE,
    "some requests were not counted",
    "Log each response's usage.",
).defined()
TWO_READINGS = DoubtKind(
    "two_readings",
    "request",
    "The counts of {count} may overlap, and the stated cost does not tell.",
    UNCERTAIN,
    Quantity.USAGE,
    "some counts may overlap",
    "Write the counts as input, cache_creation, cache_read and output.",
).defined()
UNTIMED = DoubtKind(
    "untimed",
    "request",
    "Left out {count} with no time, which a date cannot place.",
    AT_LEAST,
    Quantity.ALL,
    "some requests have no time",
    "Log a time, or leave out the date.",
    is_strict=True,
).defined()

# Raised when requests are priced.
NO_MODEL = DoubtKind(
    "no_model",
    "request",
    "Unpriced: {count} with no model logged. Name one with {details} MODEL.",
    AT_LEAST,
    Quantity.MONEY,
    "some requests are unpriced",
    "Name their model with --default-model MODEL.",
    is_strict=True,
).defined()
UNPRICED = DoubtKind(
    "unpriced",
    "request",
    "Unpriced: {count} of {details}. Add a rate with --rates FILE; "
    "see `token-audit rates --help`.",
    AT_LEAST,
    Quantity.MONEY,
    "some requests are unpriced",
    "Pass --rates FILE, with the lines "
    "`model,input,cache_creation,cache_read,output` and `{model},?,?,?,?` in "
    "dollars per million tokens.",
    is_strict=True,
).defined()
STATED_PRICE = DoubtKind(
    "stated_price",
    "request",
    "With no rate for {details}, took the cost that the log states for {count}.",
).defined()
MISSING_COUNTS = DoubtKind(
    "missing_counts",
    "session",
    "",  # the note that gives both totals says it
    AT_LEAST,
    Quantity.USAGE,
    "the logs state a far higher cost",
    "Log the whole result, with its modelUsage.",
    estimated=Quantity.MONEY,
).defined()
LIFETIME = DoubtKind(
    "lifetime",
    "cache_creation token",
    "Priced {count} with no logged lifetime as 5-minute writes.",
).defined()
LIKELY_1H = DoubtKind(
    "likely_1h",
    "cache_creation token",
    "Priced {count} as 5-minute writes, though they may be 1-hour ones.",
    AT_LEAST,
    Quantity.MONEY,
    "some writes may be 1-hour ones",
    "Raise the limit, or log each write's lifetime.",
    estimated=Quantity.MONEY,
).defined()
REGION = DoubtKind(
    "region",
    "request",
    "{count} came through a cloud whose region is not logged; priced as global, "
    "and a regional endpoint costs 10% more.",
    AT_LEAST,
    Quantity.MONEY,
    "a cloud's region is not logged",
    "Give the model's price in a --rates file.",
    estimated=Quantity.MONEY,
).defined()
MAYBE_LONG = DoubtKind(
    "maybe_long",
    "request",
    "{count} known only from a run's totals may have been long enough for the "
    "long-context rate; priced at the usual one.",
    AT_LEAST,
    Quantity.MONEY,
    "some requests may have been long",
    "Raise the limit, or log each request.",
    estimated=Quantity.MONEY,
).defined()
STANDARD_TIER = DoubtKind(
    "standard_tier",
    "request",
    "{count} used a speed or batch tier that this model lacks; priced at its "
    "standard rate.",
).defined()
OVER_WINDOW = DoubtKind(
    "over_window",
    "request",
    "{count} exceeded the priced model's context window; priced at its usual rate.",
).defined()
DERIVED_1H = DoubtKind(
    "derived_1h",
    "token",
    "Priced {count} of 1-hour writes at twice your input rate; a cache_write_1h "
    "column sets it.",
).defined()
REPRICED = DoubtKind(
    "repriced", "request", "The logged token counts are priced as {details}."
).defined()
PEAK_PRICE = DoubtKind(
    "peak_price",
    "request",
    "Priced {count} with no time at the peak rate; it is less off-peak.",
    AT_MOST,
    Quantity.MONEY,
    "the time of day sets some prices",
    "Log a time.",
).defined()
STALE_PRICES = DoubtKind(
    "stale_prices",
    "request",
    "Prices were last checked on {details}, long before these logs; upgrade, or "
    "pass --rates FILE.",
).defined()

# Raised when sessions are matched with --outcomes. No cost depends on them.
NO_OUTCOME = DoubtKind(
    "no_outcome",
    "run",
    "The pass rate leaves out {count} with no outcome: {details}.",
    touches=Quantity.OUTCOMES,
    reason="a run has no outcome",
    remedy="Give each run one row in the --outcomes file.",
).defined()
NO_RUN = DoubtKind(
    "no_run",
    "outcome",
    "The pass rate leaves out {count} with no run in the logs, on line {details}.",
    touches=Quantity.OUTCOMES,
    reason="an outcome has no run in the logs",
    remedy="Add its log, or take its row out of the --outcomes file.",
).defined()
TWO_OUTCOMES = DoubtKind(
    "two_outcomes",
    "run",
    "The pass rate leaves out {count} with two or more outcomes: {details}.",
    touches=Quantity.OUTCOMES,
    reason="a run has two outcomes",
    remedy="Give each run one row in the --outcomes file.",
).defined()


def bound_of(doubts: Iterable[Doubt]) -> str:
    """How a cost with these doubts reads. Empty if it is exact."""
    bounds = {DOUBT_KINDS[doubt.kind].bound for doubt in doubts} - {""}
    return UNCERTAIN if len(bounds) > 1 else min(bounds, default="")


def notes_of(doubts: Iterable[Doubt], requests: int = 0) -> list[Note]:
    """One note for each kind of doubt, given how many requests there are in all."""
    by_kind: dict[str, list[Doubt]] = {name: [] for name in DOUBT_KINDS}
    for doubt in doubts:
        by_kind[doubt.kind].append(doubt)
    return [
        Note(name, _text(DOUBT_KINDS[name], own, requests))
        for name, own in by_kind.items()
        if own and DOUBT_KINDS[name].note
    ]


def _text(kind: DoubtKind, doubts: list[Doubt], requests: int) -> str:
    located = sorted((d for d in doubts if d.file), key=lambda d: (d.file, d.line))
    places = [d.place + f" ({d.detail})" * bool(d.detail) for d in located]
    cases = sum(doubt.cases for doubt in doubts)
    return kind.note.format(
        count=counted(cases, kind.noun),
        share=f"{cases:,} of {counted(max(requests, cases), kind.noun)}",
        first="".join(places[:1]),
        places=listed(dict.fromkeys(places), most=5),
        details=listed(sorted({doubt.detail for doubt in doubts})),
    )
