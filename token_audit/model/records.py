"""Requests, and the turns and sessions that they form. Times are epoch milliseconds."""

from typing import Final, NamedTuple

from token_audit.model.usage import Usage


class Kind:
    """What a `Request` stands for."""

    REQUEST: Final = "request"
    LOOSE: Final = "loose"  # a request in no known chain
    SUMMARY: Final = "summary"  # the request that writes a compaction's summary
    PASS: Final = "pass"  # billed inside another request, such as an advisor's work
    TURN: Final = "turn"  # a result's main loop, whose requests were not logged
    REMAINDER: Final = "remainder"  # what a result holds beyond its logged requests

    COUNTED: Final = frozenset((REQUEST, LOOSE, SUMMARY))
    IN_A_CHAIN: Final = frozenset((REQUEST, TURN))
    SUMS: Final = frozenset((TURN, REMAINDER))
    ALL: Final = COUNTED | SUMS | {PASS}


class State:
    """How far a request's output count can be trusted."""

    CUT: Final = "cut"  # its run ended before the result with the true count
    PARTIAL: Final = "partial"  # logged while the answer was still being written
    SETTLED: Final = "settled"  # partial, but a remainder holds the rest
    FINAL: Final = "final"

    WORST_FIRST: Final = (CUT, PARTIAL, SETTLED, FINAL)


class Effect:
    """What a tool call did."""

    READ: Final = "read"
    REPEAT: Final = "repeat"  # a read of what the segment already holds
    OTHER: Final = "other"


class Happening:
    """What an `Event` records."""

    COMPACTION: Final = "compaction"
    CLEARING: Final = "clearing"  # old tool results were dropped, with no summary
    LIMIT: Final = "limit"  # a usage limit was hit
    UNCOUNTED: Final = "uncounted"  # a run ended without token counts
    OPENED: Final = "opened"  # a turn began, and no count has followed
    CLOSED: Final = "closed"  # one has


# Name, effect and result size in characters. A plain tuple, as there are very many.
ToolCall = tuple[str, str, int]

CLAUDE_CODE: Final = "claude-code"
UNKNOWN_AGENT: Final = "unknown"  # of a remainder: some subagent or side call


class Setup(NamedTuple):
    """What neighbouring requests have in common. Empty means not logged."""

    source: str
    model: str = ""
    tier: str = ""  # fast, ultrafast, batch or flex
    region: str = ""
    project: str = ""
    branch: str = ""
    version: str = ""
    effort: str = ""
    agent_type: str = ""
    window: int = 0
    headless: bool = False  # printed by a run, not kept by the agent itself


class Request(NamedTuple):
    id: str  # what follows a "#" only makes it unique
    session: str
    usage: Usage
    setup: Setup
    kind: str = Kind.REQUEST
    state: str = State.FINAL
    agent: str = ""  # empty in the main loop
    turn: str = ""  # shared by a turn's requests; empty if only the time can tell
    request_id: str = ""  # joins formats that log no message id
    time: int | None = None
    started: int | None = None
    prompt_size: int = 0  # where it is not the context
    calls: int = 0  # about how many requests a Kind.TURN sums
    miss_reason: str = ""
    resumed: bool = False  # the first of a new process
    tools: tuple[ToolCall, ...] = ()

    @property
    def start(self) -> int | None:
        """When it was sent, as nearly as the log says."""
        return self.time if self.started is None else self.started


class ModelTotal(NamedTuple):
    model: str
    usage: Usage
    window: int = 0


class Result(NamedTuple):
    """The totals that a headless run prints at the end of a turn."""

    id: str
    session: str
    usage: Usage  # this turn's main loop
    setup: Setup
    totals: tuple[ModelTotal, ...] = ()  # every call, by model
    running: bool = True  # whether `totals` may go on from an earlier result
    turn: str = ""  # id of a request that it ends
    after: str = ""  # id of the result before it in its file
    time: int | None = None
    calls: int = 0
    all_logged: bool = False  # its run has shown no subagent and no compaction


class Event(NamedTuple):
    id: str
    session: str
    kind: str
    agent: str = ""
    after: str = ""  # id of the request before it in its chain
    time: int | None = None
    trigger: str = ""
    tokens_before: int = 0
    tokens_after: int = 0


class Records(NamedTuple):
    """What logs say, before it is formed into turns."""

    requests: list[Request]
    results: list[Result]
    events: list[Event]

    @property
    def session(self) -> str:
        """For records that are all of one."""
        return (self.requests or self.results or self.events)[0].session


class Turn(NamedTuple):
    number: int  # from 1; 0 holds the subagents of a session with no prompt
    requests: list[Request]


class Break(NamedTuple):
    """A compaction or a clearing, placed in its chain."""

    event: Event
    next_request: str  # empty if none has followed yet


class Session(NamedTuple):
    id: str
    project: str
    turns: list[Turn]
    events: list[Event]
    breaks: list[Break]
    inherited: bool = False  # its first result held another session's totals
