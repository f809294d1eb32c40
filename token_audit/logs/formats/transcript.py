"""Claude Code's own transcripts, of all versions, with their subagents."""

from token_audit.logs.fields import (
    Record,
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
    read_message,
)
from token_audit.logs.sheet import Chain, Draft, Reader, Sheet
from token_audit.logs.tools import SUBAGENT_TOOLS
from token_audit.model.records import CLAUDE_CODE, Happening, Kind, Setup, State

BOOKKEEPING = (
    *("summary", "file-history-snapshot", "queue-operation", "last-prompt"),
    *("permission-mode", "ai-title", "custom-title", "cost-state"),
    "mode",
    "pr-link",
    "agent-name",
    "agent-setting",
    "worktree-state",
    "bridge-session",
)
RESUME_HOOK = "SessionStart:resume"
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
        self.needs_whole_results = False  # so that they cannot be skimmed
        self._awaited: dict[str, str] = {}  # call id -> the type asked for
        self._projects: dict[str, str] = {}
        self._setups: dict[tuple[object, ...], Setup] = {}
        self._nameless: dict[str, str] = {}  # row id -> its subagent
        self._last_nameless = _NAMELESS

    def accepts(self, record: Record) -> bool:
        if "parentUuid" in record:
            return True
        kind = record.get("type")
        if kind in ("user", "assistant") and isinstance(record.get("message"), dict):
            streamed = "session_id" in record or "parent_tool_use_id" in record
            return "sessionId" in record or not streamed
        if kind in ("system", "progress", "attachment"):
            return "sessionId" in record
        return kind in BOOKKEEPING

    def read(self, record: Record) -> None:
        kind = record.get("type")
        if kind == "assistant":
            self._response(self._chain(record), record, record)
        elif kind == "user":
            is_text = isinstance(part(record, "message").get("content"), str)
            if is_text or not self.read_tool_results(record):
                self._user(record)
        elif kind == "system":
            self._system(record)
        elif kind == "progress":
            self._progress(record, part(record, "data"))
        elif part(record, "attachment").get("hookName") == RESUME_HOOK:
            self._chain(record).resumed = True

    def read_tool_results(self, row: Record) -> bool:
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
                self.needs_whole_results = bool(self._awaited or self._nameless)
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
        return chain

    def _nameless_agent(self, row: Record) -> str:
        """Old versions log no agent id: only the rows' parents tell subagents apart."""
        uuid, parent = name(row.get("uuid")), name(row.get("parentUuid"))
        if not parent and row.get("type") == "user":
            self._last_nameless = f"{_NAMELESS}-{uuid[:8]}"
        self._nameless[uuid] = agent = self._nameless.get(parent, self._last_nameless)
        self._nameless.pop("", None)
        self.needs_whole_results = True
        return agent

    def _setup(self, row: Record, model: object) -> Setup:
        get = row.get
        key = (model, get("sessionId"), get("gitBranch"), get("version"), get("effort"))
        setup = self._setups.get(key)
        if setup is None:
            setup = self._setups[key] = Setup(
                CLAUDE_CODE,
                model_name(model),
                project=self._projects.get(name(get("sessionId")), ""),
                branch=name(get("gitBranch")),
                version=name(get("version")),
                effort=name(get("effort")),
            )
        return setup

    def place_of(self, row: Record, model: object) -> tuple[Chain, Setup]:
        return self._chain(row), self._setup(row, model)

    def _response(self, chain: Chain, row: Record, envelope: Record) -> None:
        message = part(row, "message")
        if message.get("model") == SYNTHETIC_MODEL:
            _notice(chain, row, message)
            return
        draft = read_message(
            chain,
            message,
            self._setup(envelope, message.get("model")),
            instant(row.get("timestamp")),
            State.FINAL if message.get("stop_reason", True) else State.PARTIAL,
            name(row.get("requestId")),
        )
        if draft:
            self.await_agents(draft, parts(message, "content"))

    def await_agents(self, draft: Draft, blocks: list[Record]) -> None:
        """Only a subagent's result ties its id to the type that was asked for."""
        if not (draft.calls and draft.calls[-1].tool in SUBAGENT_TOOLS):
            return
        for block in filter(lambda block: isinstance(block, dict), blocks):
            if asked_for := name(part(block, "input").get("subagent_type")):
                self._awaited[name(block.get("id"))] = asked_for
                self.needs_whole_results = True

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

        elif part(row, "error").get("status") == _TOO_MANY_REQUESTS:
            self._chain(row).limit_hit(instant(row.get("timestamp")))

    def _progress(self, row: Record, data: Record) -> None:
        if data.get("hookName") == RESUME_HOOK:
            self._chain(row).resumed = True
        if data.get("type") != "agent_progress":
            return
        nested = part(data, "message")
        chain = self._chain(row, name(data.get("agentId")) or _NAMELESS)
        if nested.get("type") == "assistant":
            self._response(chain, {"timestamp": row.get("timestamp"), **nested}, row)
        else:
            self.read_tool_results(nested)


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


def _notice(chain: Chain, row: Record, message: Record) -> None:
    """A row that Claude Code wrote itself: no request, but it can tell of events."""
    if is_limit_notice(row, message):
        chain.limit_hit(instant(row.get("timestamp")))
    elif _texts(message) == ["No response requested."]:
        chain.resumed = True
