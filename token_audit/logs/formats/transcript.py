"""Claude Code's own transcripts, of all versions, with their subagents."""

from token_audit.logs.count_names import refuse_if_counted
from token_audit.logs.fields import (
    Record,
    digest,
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
    claude_usage,
    read_message,
    with_terms,
)
from token_audit.logs.formats.transcript_requests import NO_PREFIX, Prefix, SentRequests
from token_audit.logs.formats.transcript_totals import SavedTotals
from token_audit.logs.sheet import Chain, Draft, Reader, Sheet
from token_audit.logs.tools import SUBAGENT_TOOLS
from token_audit.model.doubts import SIDE_CALLS
from token_audit.model.records import CLAUDE_CODE, Happening, Kind, Setup, State

_BOOKKEEPING = (
    *("summary", "file-history-snapshot", "queue-operation", "last-prompt", "mode"),
    *("permission-mode", "ai-title", "custom-title", "cost-state", "pr-link"),
    *("agent-name", "agent-setting", "worktree-state", "bridge-session"),
    *("api-request", "api-request-shape", "api-request-blob", "api-request-route"),
    *("tools-used", "call-started", "atis-latch"),
)
_TOOLS_WITH_SIDE_CALLS = ("WebSearch", "WebFetch")
_NAMELESS = "sidechain"
_TOO_MANY_REQUESTS = 429
_NOT_PROMPTS = (
    *("[Request interrupted by user", "<local-command-std", "<local-command-caveat"),
    *("<bash-input>", "<bash-stdout>", "<bash-stderr>"),
    *("<ide_opened_file>", "<ide_selection>"),
)
_LIMIT_NOTICES = ("limit reached", "hit your limit", "usage limit")
_BOUNDARIES = {
    "compact_boundary": (Happening.COMPACTION, "compactMetadata"),
    "microcompact_boundary": (Happening.CLEARING, "microcompactMetadata"),
}


class TranscriptReader(Reader):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__(sheet)
        self.needs_every_row = False  # so that none may be skimmed
        self._awaited: dict[str, str] = {}  # call id -> the type asked for
        self._projects: dict[str, str] = {}
        self._setups: dict[tuple[object, ...], Setup] = {}
        self._nameless: dict[str, str] = {}  # row id -> its subagent
        self._last_nameless = _NAMELESS
        self._totals: dict[str, SavedTotals] = {}  # for each session in the file
        self._last_chain: Chain | None = None  # where a row that names none belongs
        self._sent = SentRequests(sheet)
        self._side_call_model = ""
        self._has_title = False

    @property
    def has_rows(self) -> bool:
        return self._last_chain is not None

    def accepts(self, record: Record) -> bool:
        message, kind = record.get("message"), record.get("type")
        if isinstance(message, dict) and "parts" in message:
            return False  # an agent that copies the envelope, with Gemini's messages
        if "parentUuid" in record:
            return True
        if kind in ("user", "assistant") and isinstance(message, dict):
            streamed = "session_id" in record or "parent_tool_use_id" in record
            return "sessionId" in record or not streamed
        if kind is None:
            return "sessionId" in record and "role" in part(record, "message")
        if kind in ("system", "progress", "attachment"):
            return "sessionId" in record
        return kind in _BOOKKEEPING or name(record.get("sessionId")) in self._projects

    def read(self, record: Record) -> None:
        kind = record.get("type") or part(record, "message").get("role")
        if kind == "assistant":
            self._response(self._chain(record), record, record)
        elif kind == "user":
            is_text = isinstance(part(record, "message").get("content"), str)
            if is_text or not self._tool_results(record):
                self._user(record)
        elif kind == "system":
            self._system(record)
        elif kind == "progress":
            self._progress(record, part(record, "data"))
        elif kind == "attachment":
            self._attachment(record, part(record, "attachment"))
        elif kind in _BOOKKEEPING:
            self._bookkeeping(kind, record)
        else:
            refuse_if_counted(record)

    def _bookkeeping(self, kind: str, row: Record) -> None:
        if kind == "api-request":
            self._sent.send(row, self._last_chain or self._chain(row))
        elif kind == "api-request-shape":
            self._sent.read_shape(row)
        elif kind == "cost-state":
            self._totals_of(self._chain(row)).read(
                row, self._setup(row, ""), self._sent.show_a_fork
            )
        elif kind == "ai-title" and not self._has_title:
            self._has_title = True
            for draft in self.sheet.drafts[:1]:
                draft.doubt(SIDE_CALLS)

    def _totals_of(self, chain: Chain) -> SavedTotals:
        totals = self._totals.get(chain.session)
        if totals is None:
            totals = self._totals[chain.session] = SavedTotals(chain)
        return totals

    def _attachment(self, row: Record, attachment: Record) -> None:
        """A compaction's call is recorded as two attachments: `sent`, then `came`."""
        if attachment.get("type") != "model_call":
            return
        if sent := part(attachment, "sent"):
            self._side_call_model = name(sent.get("model"))
        came = part(attachment, "came")
        if any(usage := claude_usage(logged := part(came, "usage"))):
            main = self._chain({**row, "isSidechain": False})
            time, request_id = (
                instant(row.get("timestamp")),
                name(came.get("requestId")),
            )
            setup = with_terms(self._setup(row, self._side_call_model), logged)
            kind = Kind.SUMMARY if attachment.get("source") == "compact" else Kind.LOOSE
            id = request_id or digest(row.get("uuid"), time)
            draft = main.side_request(id, setup, time, kind)
            draft.offer(usage, State.PARTIAL if came.get("isAborted") else State.FINAL)
            draft.request_id = request_id

    def _tool_results(self, row: Record) -> bool:
        """Size the results in a row, if it has any. Their calls know the chain."""
        found = False
        for block in parts(part(row, "message"), "content"):
            if block.get("type") != "tool_result":
                continue
            found, id = True, name(block.get("tool_use_id"))
            if call := self.sheet.calls.get(id):
                call.answer(block.get("content"), block.get("is_error") is True)
                call.chain.asked = instant(row.get("timestamp"))
                if self._nameless and call.chain.agent:
                    self._nameless[name(row.get("uuid"))] = call.chain.agent
            if id in self._awaited:
                asked_for = self._awaited.pop(id)
                # Only an agent that did start shows its type to be a name, not text.
                if agent := name(part(row, "toolUseResult").get("agentId")):
                    self.sheet.agent_types[agent] = asked_for
        return found

    def _chain(self, row: Record, agent: str = "") -> Chain:
        if not agent and row.get("isSidechain"):
            agent = name(row.get("agentId")) or self._nameless_agent(row)
        session = name(row.get("sessionId"))
        if session not in self._projects and "cwd" in row:
            self._projects[session] = last_folder(row["cwd"])
        chain = self.sheet.chain("transcript", session, agent)
        if agent.startswith("acompact"):
            chain.kind = Kind.SUMMARY
        self._last_chain = chain
        return chain

    def _nameless_agent(self, row: Record) -> str:
        """Old versions log no agent id: only the rows' parents tell subagents apart."""
        uuid, parent = name(row.get("uuid")), name(row.get("parentUuid"))
        if not parent and row.get("type") == "user":
            self._last_nameless = f"{_NAMELESS}-{uuid[:8]}"
        self._nameless[uuid] = agent = self._nameless.get(parent, self._last_nameless)
        self._nameless.pop("", None)
        self.needs_every_row = True
        return agent

    def _setup(self, row: Record, model: object, prefix: Prefix = NO_PREFIX) -> Setup:
        session, get = name(row.get("sessionId")), row.get
        logged = (name(get("gitBranch")), name(get("version")), name(get("effort")))
        key = (name(model), session, logged, prefix)
        setup = self._setups.get(key)
        if setup is None:
            branch, version, effort = logged
            setup = self._setups[key] = Setup(
                CLAUDE_CODE,
                model_name(model),
                project=self._projects.get(session, ""),
                branch=branch,
                version=version,
                effort=effort,
                prefix_hash=prefix.whole,
                system_hash=prefix.system,
                tools_hash=prefix.tools,
            )
        return setup

    def _response(self, chain: Chain, row: Record, envelope: Record) -> None:
        message, time = part(row, "message"), instant(row.get("timestamp"))
        if message.get("model") == SYNTHETIC_MODEL:
            self._notice(chain, row, time)
            return
        prefix = self._sent.answer(row, chain)
        draft = read_message(
            chain,
            message,
            self._setup(envelope, message.get("model"), prefix),
            time,
            State.FINAL if message.get("stop_reason", True) else State.PARTIAL,
            name(row.get("requestId")),
        )
        if draft is None:
            return
        if not chain.agent:
            self._totals_of(chain).see_request(time)
        if self._has_title and draft is self.sheet.drafts[0]:
            draft.doubt(SIDE_CALLS)
        if draft.calls:
            self._follow_calls(draft, message)

    def _follow_calls(self, draft: Draft, message: Record) -> None:
        for call in draft.calls:
            if call.tool in _TOOLS_WITH_SIDE_CALLS:
                draft.doubt(SIDE_CALLS)
            elif call.tool in SUBAGENT_TOOLS:
                # Only a subagent's result ties its id to the type that was asked for.
                for block in parts(message, "content"):
                    if asked_for := name(part(block, "input").get("subagent_type")):
                        self._awaited[name(block.get("id"))] = asked_for

    def _notice(self, chain: Chain, row: Record, time: int | None) -> None:
        """A row that Claude Code wrote itself. No request, but it tells of events."""
        message = part(row, "message")
        if row.get("apiErrorStatus") or row.get("error") == "rate_limit":
            self._sent.refuse(chain)
        if is_limit_notice(row, message):
            chain.limit_hit(time)
        elif _texts(message) == ["No response requested."] and not chain.agent:
            self._totals_of(chain).see_restart(time)

    def _user(self, row: Record) -> None:
        if "toolUseResult" in row:
            return
        chain, time = self._chain(row), instant(row.get("timestamp"))
        if row.get("isCompactSummary"):
            # A file that opens with a summary goes on with a turn begun elsewhere.
            is_prompt = not chain.last
        else:
            is_prompt = not row.get("isMeta") and _is_prompt(part(row, "message"))
        if is_prompt:
            if not chain.agent:
                self._totals_of(chain).see_prompt(time)
            chain.prompt(time)
        else:
            chain.asked = time

    def _system(self, row: Record) -> None:
        subtype = name(row.get("subtype"))
        if subtype in _BOUNDARIES:
            kind, key = _BOUNDARIES[subtype]
            chain, stated = self._chain(row), part(row, key)
            event = chain.event(
                name(row.get("uuid")), kind, instant(row.get("timestamp"))
            )
            chain.record(
                event._replace(
                    trigger=name(stated.get("trigger")),
                    tokens_before=size(stated, "preTokens"),
                    tokens_after=size(stated, "postTokens"),
                )
            )
            self._sent.refuse(chain)  # if one is still out, its prompt was too long
            if not chain.agent:
                self._totals_of(chain).see_compaction(event)
        elif status := part(row, "error").get("status"):
            self._sent.refuse(chain := self._chain(row))
            if status == _TOO_MANY_REQUESTS:
                chain.limit_hit(instant(row.get("timestamp")))

    def _progress(self, row: Record, data: Record) -> None:
        if data.get("type") != "agent_progress":
            return
        nested = part(data, "message")
        chain = self._chain(row, name(data.get("agentId")) or _NAMELESS)
        if nested.get("type") == "assistant":
            self._response(chain, {"timestamp": row.get("timestamp"), **nested}, row)
        else:
            self._tool_results(nested)


def _texts(message: Record) -> list[str]:
    content = message.get("content")
    if isinstance(content, str):
        return [content[:200]]
    return [name(block.get("text")) for block in parts(message, "content")]


def _is_prompt(message: Record) -> bool:
    if isinstance(text := message.get("content"), str):
        return not text[:200].lstrip().startswith(_NOT_PROMPTS)
    return any(not text.lstrip().startswith(_NOT_PROMPTS) for text in _texts(message))


def is_limit_notice(row: Record, message: Record) -> bool:
    said = " ".join(_texts(message)).lower()
    if row.get("error") == "rate_limit":
        return True
    return "context" not in said and any(words in said for words in _LIMIT_NOTICES)
