"""Claude Code's headless output: stream-json, json results and Agent SDK messages."""

from token_audit.logs.fields import (
    Record,
    count,
    digest,
    first,
    instant,
    last_folder,
    model_name,
    name,
    part,
    parts,
    size,
)
from token_audit.logs.formats.claude_message import (
    SYNTHETIC_MODEL,
    EventStream,
    claude_usage,
    read_message,
    with_terms,
)
from token_audit.logs.formats.transcript import is_limit_notice
from token_audit.logs.sheet import UNIQUE_ID_LENGTH, Chain, Draft, Reader, Sheet
from token_audit.logs.tools import SUBAGENT_TOOLS
from token_audit.model.records import (
    CLAUDE_CODE,
    Happening,
    ModelTotal,
    Result,
    Setup,
    State,
)
from token_audit.model.usage import Usage, total

_TYPES = (
    *("system", "assistant", "user", "stream_event", "rate_limit_event"),
    *("conversation_reset", "tool_progress", "tool_use_summary"),
)
# Without one of these keys, a row of that type is somebody's own.
_BODIES = {
    "assistant": ("message", "message_id"),
    "user": ("message", "parent_tool_use_id"),
    "system": ("subtype",),
}
_DELEGATING = (*SUBAGENT_TOOLS, "Skill", "Workflow")
_RESULT_KEYS = ("total_cost_usd", "total_cost", "cost_usd", "modelUsage", "num_turns")


def _type_of(record: Record) -> str:
    """The message's type. The Python SDK's dataclasses have none, but their shape."""
    if "type" in record:
        kind = name(record["type"])
        if kind == "result":
            is_ours = any(key in record for key in (*_RESULT_KEYS, "subtype"))
            return kind if is_ours else ""
        in_session = "session_id" in record or "parent_tool_use_id" in record
        body = _BODIES.get(kind, ("type",))
        wraps = any(key in record for key in body)
        return kind if kind in _TYPES and in_session and wraps else ""
    if "subtype" in record:
        return "result" if "num_turns" in record else "system" * ("data" in record)
    if "rate_limit_info" in record:
        return "rate_limit_event"
    if "parent_tool_use_id" not in record:
        return ""
    if "event" in record:
        return "stream_event"
    return "assistant" if "model" in record else "user"


class Run:
    """What one file has shown of one session so far."""

    def __init__(self, main: Chain) -> None:
        self.main = main
        main.prompt()
        self.setup = Setup(CLAUDE_CODE, headless=True)
        self.events = EventStream()
        self.open_turns: dict[str, dict[str, Draft]] = {}  # not yet ended by a result
        self.open_subagents: list[Draft] = []
        self.streamed: set[str] = set()  # requests whose final count an event gave
        self.last_result = ""
        self.all_logged = True
        self.limited_after: str | None = None


class StreamReader(Reader):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__(sheet)
        self._runs: dict[str, Run] = {}
        self._session = ""
        self._turns_ended: dict[str, list[str]] = {}

    def accepts(self, record: Record) -> bool:
        return bool(_type_of(record))

    def read(self, record: Record) -> None:
        kind = _type_of(record)
        if kind == "system":
            record = {**part(record, "data"), **record}
        self._session = name(record.get("session_id")) or self._session
        run = self._runs.get(self._session)
        if run is None:
            main = self.sheet.chain("stream", self._session)
            run = self._runs[self._session] = Run(main)
        time = instant(record.get("timestamp"))
        if kind == "system":
            self._system(run, record, time)
        run.main.clock.at(time)
        if kind == "assistant":
            self._response(run, record, time)
        elif kind == "user":
            self._user(run, record, time)
        elif kind == "stream_event":
            event = part(record, "event")
            _hold(run, run.events.read(run.main, event, run.setup, time))
        elif kind == "rate_limit_event":
            _rate_limit(run, part(record, "rate_limit_info"), time)
        elif kind == "result":
            self._result(run, record, time)

    def _chain(self, run: Run, record: Record) -> Chain:
        agent = name(record.get("parent_tool_use_id"))
        if not agent:
            return run.main
        chain = self.sheet.chain("stream", self._session, agent)
        chain.clock, chain.turn = run.main.clock, run.main.turn
        if agent_type := name(record.get("subagent_type")):
            self.sheet.agent_types[agent] = agent_type
        return chain

    def _system(self, run: Run, record: Record, time: int | None) -> None:
        subtype, main = record.get("subtype"), run.main
        if subtype == "init":
            run.setup = run.setup._replace(
                model=model_name(record.get("model")),
                project=run.setup.project or last_folder(record.get("cwd")),
                version=name(record.get("claude_code_version")),
            )
            main.prompt(time)
            main.clock.new_turn()
            main.open_run(name(record.get("uuid")), time)
        elif subtype == "compact_boundary":
            run.all_logged = False
            chain, stated = self._chain(run, record), part(record, "compact_metadata")
            event = chain.event(name(record.get("uuid")), Happening.COMPACTION, time)
            chain.record(
                event._replace(
                    trigger=name(stated.get("trigger")),
                    tokens_before=size(stated, "pre_tokens"),
                    tokens_after=size(stated, "post_tokens"),
                )
            )
        elif subtype == "task_started" and (asked := name(record.get("subagent_type"))):
            self.sheet.agent_types[name(record.get("tool_use_id"))] = asked

    def _response(self, run: Run, record: Record, time: int | None) -> None:
        message = part(record, "message") or {**record, "id": record.get("message_id")}
        model = model_name(message.get("model"))
        if model == SYNTHETIC_MODEL:
            if is_limit_notice(record, message) and run.limited_after != run.main.last:
                run.main.limit_hit(time)
            return
        setup = run.setup._replace(model=model or run.setup.model)
        request_id = name(record.get("request_id"))
        chain = self._chain(run, record)
        _hold(run, read_message(chain, message, setup, time, State.CUT, request_id))

    def _user(self, run: Run, record: Record, time: int | None) -> None:
        self._chain(run, record).asked = time
        for block in parts(part(record, "message") or record, "content"):
            if call := self.sheet.calls.get(name(block.get("tool_use_id"))):
                call.answer(block.get("content"), block.get("is_error") is True)

    def _result(self, run: Run, record: Record, time: int | None) -> None:
        main, logged = run.main, part(record, "usage")
        usage, totals = claude_usage(logged), _model_totals(record)
        uuid = name(record.get("uuid"))
        main.close_run()
        if any(usage) or totals:
            turn = _end_turn(run, usage, totals)
            content = (main.session, usage, totals, size(record, "duration_ms"))
            setup = with_terms(run.setup, logged)
            result = Result(
                self._result_id(uuid, content, turn, time),
                main.session,
                usage,
                setup._replace(model=setup.model or model_name(record.get("model"))),
                totals,
                turn=turn,
                after=run.last_result,
                calls=size(record, "num_turns"),
                all_logged=run.all_logged,
            )
            run.last_result = result.id
            self.sheet.results.append((result, main.clock.at(time)))
        elif not logged and first(record, "total_cost_usd", "total_cost", "cost_usd"):
            id = uuid or self.sheet.new_id(time, main.session)
            main.record(main.event(id, Happening.UNCOUNTED, time))
        elif name(record.get("subtype")).startswith("error"):
            main.open_run(uuid and f"{uuid} crashed", time)  # its zeros say nothing
        main.prompt()
        main.clock.new_turn()

    def _result_id(
        self, uuid: str, content: tuple[object, ...], turn: str, time: int | None
    ) -> str:
        if len(uuid) >= UNIQUE_ID_LENGTH:
            return uuid
        if not (uuid or (self._session and content[-1])):
            return self.sheet.new_id(time, content)
        # Equal results of one session are copies, unless their rows differ.
        turns = self._turns_ended.setdefault(digest(uuid, content), [])
        if turn not in turns:
            turns.append(turn)
        return digest(uuid, content, turns.index(turn))


def _hold(run: Run, draft: Draft | None) -> None:
    """A request counts as cut off until the result of its turn arrives."""
    if draft is None:
        return
    if draft.state == State.FINAL:
        run.streamed.add(draft.id)
    draft.state = State.CUT
    run.main.close_run()
    if draft.chain.agent or any(call.tool in _DELEGATING for call in draft.calls):
        run.all_logged = False
    if draft.chain.agent:
        run.open_subagents.append(draft)
    else:
        run.open_turns.setdefault(draft.turn, {})[draft.id] = draft


def _end_turn(run: Run, usage: Usage, totals: tuple[ModelTotal, ...]) -> str:
    """Find the requests that a result ends. They need not be the latest."""
    sums = {
        turn: total(draft.usage for draft in drafts.values())
        for turn, drafts in run.open_turns.items()
    }
    ended = next((turn for turn in sums if sums[turn][:3] == usage[:3]), "")
    latest = sums.get(run.main.turn)
    most = max(usage.context, sum(entry.usage.context for entry in totals))
    if not ended and latest and latest.context <= most:
        ended = run.main.turn
    for draft in (*run.open_turns.pop(ended, {}).values(), *run.open_subagents):
        draft.state = State.FINAL if draft.id in run.streamed else State.PARTIAL
    run.open_subagents.clear()
    return ended


def _model_totals(record: Record) -> tuple[ModelTotal, ...]:
    by_model = part(record, "modelUsage") or part(record, "model_usage")
    totals = []
    for key in by_model:
        logged = part(by_model, key)
        usage = Usage(
            count(logged, "inputTokens"),
            count(logged, "cacheCreationInputTokens"),
            count(logged, "cacheReadInputTokens"),
            count(logged, "outputTokens"),
            web_searches=count(logged, "webSearchRequests"),
        )
        # A provider's id shows the region; an alias or a profile shows no model.
        shows_model = "claude-" in key.lower()
        model = key if shows_model else logged.get("canonicalModel") or key
        if any(usage):
            window = size(logged, "contextWindow")
            totals.append(ModelTotal(model_name(model), usage, window))
    return tuple(totals)


def _rate_limit(run: Run, info: Record, time: int | None) -> None:
    if info.get("status") != "rejected":
        return
    main, resets = run.main, instant(first(info, "resetsAt", "resets_at"))
    run.limited_after = main.last
    if resets is None:
        main.limit_hit(time)
    else:  # every run that meets the same limit tells of one hit
        main.record(main.event(digest("limit", resets), Happening.LIMIT, time))
