"""What a reader writes on while it goes through one file."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from token_audit.logs.damage import DamageList
from token_audit.logs.fields import BadRecordError, Record, digest, name
from token_audit.logs.tools import FilesRead, result_size
from token_audit.model.names import nameless_session
from token_audit.model.records import (
    Effect,
    Event,
    Happening,
    Kind,
    ModelTotal,
    Records,
    Request,
    Result,
    ResultKind,
    Setup,
    State,
    ToolCall,
    Totals,
)
from token_audit.model.usage import NO_USAGE, Usage

UNIQUE_ID_LENGTH = 20  # a shorter id may recur in another session


class Moment:
    """A time that a later row may still supply."""

    __slots__ = ("time",)

    def __init__(self, time: int | None) -> None:
        self.time = time


class Clock:
    """Gives a record with no time the nearest one: in its turn, else in its run."""

    def __init__(self) -> None:
        self._moment = Moment(None)
        self._borrowed = True

    def at(self, time: int | None) -> Moment:
        if time is not None:
            if self._borrowed:
                self._moment.time = time
            self._moment, self._borrowed = Moment(time), False
        return self._moment

    def new_turn(self) -> None:
        if self._moment.time is not None:
            self._moment, self._borrowed = Moment(self._moment.time), True


class Call:
    """A tool call, whose result is sized when it arrives."""

    __slots__ = ("chain", "effect", "path", "size", "tool")

    def __init__(self, chain: "Chain", tool: str, arguments: Record) -> None:
        self.chain, self.tool, self.size = chain, tool, 0
        self.effect, self.path = chain.files.effect_of(tool, arguments)

    def answer(self, content: object, failed: bool = False) -> None:
        self.size = result_size(content)
        if failed and self.path:
            self.chain.files.forget(self.path)
            self.effect = Effect.READ


class Draft:
    """A request that later rows may add to. The fields are those of `Request`."""

    def __init__(self, id: str, chain: "Chain", setup: Setup, moment: Moment) -> None:
        self.id, self.chain, self.setup, self.moment = id, chain, setup, moment
        self.kind, self.turn = chain.kind, chain.turn
        self.started, self.resumed = chain.asked, chain.resumed
        self.usage = NO_USAGE
        self.state: str = State.FINAL
        self.request_id = self.miss_reason = ""
        self.prompt_size = 0
        self.calls: list[Call] = []
        self.stated_cost: int | None = None
        self.doubts: tuple[str, ...] = ()
        self.alternative: Usage | None = None
        self.summed = 0
        self.is_anonymous = False

    def doubt(self, kind: str) -> None:
        if kind not in self.doubts:
            self.doubts += (kind,)

    def offer(self, usage: Usage, state: str = State.FINAL) -> bool:
        """Of a request's rows, the one with the highest output has the true counts."""
        held = self.usage
        if held is not NO_USAGE and (
            (usage.output, state == State.FINAL, usage.context)
            < (held.output, self.state == State.FINAL, held.context)
        ):
            return False
        self.usage, self.state = usage, state
        return True

    def finished(self) -> Request:
        time, started = self.moment.time, self.started
        fields = (
            self.id,
            self.chain.session,
            self.usage,
            self.setup,
            self.kind,
            self.state,
            self.chain.agent,
            self.turn,
            self.request_id,
            time,
            None if time is None or started is None or started >= time else started,
            self.prompt_size,
            self.summed,
            self.miss_reason,
            self.resumed,
            tuple([ToolCall(c.tool, c.effect, c.size) for c in self.calls])
            if self.calls
            else (),
            self.chain.sheet.short_ids.get(self.id, ""),
            "",
            self.stated_cost,
            "",
            self.doubts,
            self.alternative,
            self.is_anonymous,
        )
        return Request(*fields)


class Chain:
    """Where a main loop or a subagent stands, as its rows go by."""

    def __init__(self, sheet: "Sheet", session: str, agent: str) -> None:
        self.sheet, self.session, self.agent = sheet, session, agent
        self.kind: str = Kind.REQUEST
        self.drafts: dict[str, Draft] = {}
        self.files = FilesRead()
        self.clock = Clock()
        self.turn = self.last = ""
        self._runs, self._open_runs = 0, list[str]()
        self.prompted = self.resumed = False
        self.asked: int | None = None  # when the next request's input was complete

    def prompt(self, time: int | None = None) -> None:
        """A new turn begins, if a request follows."""
        self.prompted, self.asked = not self.agent, time

    def request(self, id: str, setup: Setup, time: int | None) -> Draft:
        draft = self.drafts.get(id)
        if draft is None:
            if self.prompted:
                self.turn, self.prompted = id, False
            draft = self.drafts[id] = Draft(id, self, setup, self.clock.at(time))
            self.sheet.drafts.append(draft)
            self.last, self.asked, self.resumed = id, None, False
        return draft

    def saved_request(
        self, given: str, scope: object, usage: Usage, setup: Setup, time: int | None
    ) -> Draft:
        """A request that someone's own code logged, with an id or without."""
        sheet = self.sheet
        if given or time is None:
            id = sheet.identify(given, scope, usage, time)
        else:
            id = digest(sheet.place, sheet.line, len(sheet.drafts), time, usage)
        draft = self.request(id, setup, time)
        draft.is_anonymous = not given
        return draft

    def side_request(self, id: str, setup: Setup, time: int | None, kind: str) -> Draft:
        """A request beside the chain, which leaves the chain where it stands."""
        draft = self.drafts.get(id)
        if draft is None:
            draft = self.drafts[id] = Draft(id, self, setup, self.clock.at(time))
            draft.kind, draft.resumed = kind, False
            self.sheet.drafts.append(draft)
        return draft

    def call(self, id: str, tool: object, arguments: object) -> Call | None:
        """Note a tool call, unless an earlier row already has."""
        key = id or f"unnamed {len(self.sheet.calls)}"
        known = self.sheet.calls.get(key)
        if known and known.chain is self:
            return None
        given = arguments if isinstance(arguments, dict) else {}
        self.sheet.calls[key] = call = Call(self, name(tool), given)
        return call

    def event(self, id: str, kind: str, time: int | None) -> Event:
        id = id or digest(self.session, self.agent, kind, self.last, time)
        return Event(id, self.session, kind, self.agent, self.last, time)

    def record(self, event: Event) -> None:
        if event.kind in (Happening.COMPACTION, Happening.CLEARING):
            self.files.clear()
        self.sheet.events.setdefault(event.id, (event, self.clock.at(event.time)))

    def open_run(self, id: str, time: int | None) -> None:
        """Until `close_run`, a turn is under way whose counts may never be logged."""
        self._runs += 1
        id = digest(self.session, id or (self.sheet.place, self._runs))
        self.record(self.event(id, Happening.OPENED, time))
        self._open_runs.append(id)

    def close_run(self) -> None:
        # Kept, not dropped: an export may hold the run from while it was open.
        while self._open_runs:
            event, moment = self.sheet.events[id := self._open_runs.pop()]
            self.sheet.events[id] = event._replace(kind=Happening.CLOSED), moment

    def end_turn(self, id: str, failed: bool, time: int | None) -> None:
        """A headless turn has ended, and no result says how."""
        kind = Happening.FAILED if failed else Happening.COMPLETED
        self.record(self.event(digest("ended", id), kind, time))

    def limit_hit(self, time: int | None) -> None:
        """Retries with no request between them are one hit."""
        episode = digest("limit", self.last or self.session)
        self.record(self.event(episode, Happening.LIMIT, time))


class Sheet:
    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.drafts: list[Draft] = []
        self.results: list[tuple[Result, Moment]] = []
        self.events: dict[str, tuple[Event, Moment]] = {}
        self.stored = Records.empty()  # whole records, as an export holds them
        self.calls: dict[str, Call] = {}
        self.agent_types: dict[str, str] = {}
        self.short_ids: dict[str, str] = {}  # what was logged for each id that we made
        self.unanswered: dict[
            str, int
        ] = {}  # requests that are still out, and their lines
        self.damage = DamageList()
        self.line = 0  # the number of the one that is being read
        self._chains: dict[tuple[str, str, str], Chain] = {}
        self.place, self._trail = digest(origin), ""
        self._nameless_session = nameless_session(self.place)
        self._itemised: dict[str, Result] = {}
        self._repeats: Counter[str] = Counter()

    def chain(self, format: str, session: str, agent: str = "") -> Chain:
        """A file that names no session is taken as one."""
        chain = self._chains.get((format, session, agent))
        if chain is None:
            chain = Chain(self, session or self._nameless_session, agent)
            self._chains[format, session, agent] = chain
        return chain

    def loose_chain(self, session: str = "") -> Chain:
        """For requests that the log does not tie to one growing prompt."""
        chain = self.chain("loose", session)
        chain.kind = Kind.LOOSE
        return chain

    def identify(self, id: str, scope: object, usage: Usage, time: int | None) -> str:
        """An id under which a request's copies meet, and no other request."""
        if len(id) >= UNIQUE_ID_LENGTH:
            return id
        if id:  # some gateways give every response the same short id
            return self.made_unique(id, digest(scope, usage.input_side))
        return self.new_id(time, scope, usage.kinds)

    def made_unique(self, short_id: str, suffix: str) -> str:
        id = f"{short_id}#{suffix}"  # exports of version 1 hold ids of this form
        self.short_ids[id] = short_id
        return id

    def new_id(self, time: int | None, *content: object) -> str:
        """For a record with no id: the same on every read, also after appends."""
        if time is None:
            # Nothing tells it from a like record elsewhere, so its file must.
            self._trail = digest(self._trail, content)
            return self.made_unique(self._trail, self.place)
        key = digest(time, content)
        self._repeats[key] += 1
        return digest(key, self._repeats[key])

    def itemise(
        self, chain: Chain, setup: Setup, running: Usage, time: int | None
    ) -> None:
        """Say that the log lists every request in a session's total so far."""
        totals = (ModelTotal("", running),)
        self._itemised[chain.session] = Result(
            digest(ResultKind.ITEMISED, chain.session, running.kinds),
            chain.session,
            NO_USAGE,
            setup,
            totals,
            time=time,
            kind=ResultKind.ITEMISED,
        )

    def records(self) -> Records:
        """All that is known so far. Reading can go on afterwards."""
        requests = [draft.finished() for draft in self.drafts if any(draft.usage)]
        results = [result._replace(time=at.time) for result, at in self.results]
        events = [event._replace(time=at.time) for event, at in self.events.values()]
        return Records(
            self.stored.requests + requests,
            [*self.stored.results, *results, *self._itemised.values()],
            self.stored.events + events,
            list(self.stored.doubts),
        )


def read_each(records: Iterable[Record], read: Callable[[Record], None]) -> None:
    """Read a batch. One bad record is reported, and does not lose the others."""
    damage = None
    for record in records:
        try:
            read(record)
        except BadRecordError as error:
            damage = damage or error
    if damage:
        raise damage


class _TotalInId(NamedTuple):
    """A total as it goes into a result's id. Stored exports rely on this text."""

    model: str
    usage: Usage
    window: int

    def __repr__(self) -> str:
        return (
            f"ModelTotal(model={self.model!r}, usage={self.usage}, "
            f"window={self.window})"
        )


def totals_key(totals: Totals) -> object:
    return tuple(
        _TotalInId(one.model, one.usage._replace(write_5m=0, write_1h=0), one.window)
        for one in totals
    )


class Reader:
    """One log format. An instance reads one file."""

    reads_wrapped = False  # its records may lie inside a record of someone's own

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet

    def accepts(self, record: Record) -> bool:
        raise NotImplementedError

    def read(self, record: Record) -> None:
        raise NotImplementedError
