"""Sessions of the pi coding agent."""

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
from token_audit.logs.sheet import Draft, Reader, Sheet
from token_audit.model.records import Happening, Kind, Setup
from token_audit.model.usage import Usage

_SOURCE = "pi"


class PiReader(Reader):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__(sheet)
        self._chain = sheet.chain(_SOURCE, "")
        self._setup = Setup(_SOURCE)

    def accepts(self, record: Record) -> bool:
        if record.get("type") == "session":
            return "id" in record and "cwd" in record
        return "parentId" in record and "type" in record and "id" in record

    def read(self, record: Record) -> None:
        kind, time = record["type"], instant(record.get("timestamp"))
        if kind == "session":
            self._chain = self.sheet.chain(_SOURCE, name(record["id"]))
            self._setup = Setup(_SOURCE, project=last_folder(record["cwd"]))
            return
        # Ids are short, and a fork copies rows with their times.
        id = f"{name(record['id'])}#{digest(time)}"
        if kind == "message":
            self._message(id, part(record, "message"), time)
            return
        side_kind = Kind.SUMMARY if kind == "compaction" else Kind.LOOSE
        self._side_call(id, record, time, side_kind)
        if kind == "compaction":
            event = self._chain.event(id, Happening.COMPACTION, time)
            self._chain.record(
                event._replace(tokens_before=size(record, "tokensBefore"))
            )

    def _message(self, id: str, message: Record, time: int | None) -> None:
        chain, role = self._chain, message.get("role")
        if role == "user":
            chain.prompt(time)
        elif role == "toolResult":
            self._side_call(id, message, time, Kind.LOOSE)
            chain.asked = time
            if call := self.sheet.calls.get(name(message.get("toolCallId"))):
                call.answer(message.get("content"), message.get("isError") is True)
        elif role == "assistant":
            model = model_name(first(message, "responseModel", "model"))
            self._setup = self._setup._replace(model=model)
            if draft := self._request(id, message, time):
                self._tool_calls(draft, message)

    def _side_call(self, id: str, holder: Record, time: int | None, kind: str) -> None:
        last = self._chain.last
        if draft := self._request(id, holder, time):
            draft.kind, self._chain.last = kind, last

    def _request(self, id: str, holder: Record, time: int | None) -> Draft | None:
        usage = _usage(part(holder, "usage"))
        if not any(usage):
            return None
        if response_id := name(holder.get("responseId")):
            id = self.sheet.identify(response_id, id, usage, time)
        model = model_name(first(holder, "responseModel", "model")) or self._setup.model
        draft = self._chain.request(id, self._setup._replace(model=model), time)
        draft.offer(usage)
        return draft

    def _tool_calls(self, draft: Draft, message: Record) -> None:
        for block in parts(message, "content"):
            if block.get("type") == "toolCall":
                id, tool = name(block.get("id")), block.get("name")
                if call := self._chain.call(id, tool, block.get("arguments")):
                    draft.calls.append(call)


def _usage(logged: Record) -> Usage:
    plain, read = count(logged, "input"), count(logged, "cacheRead")
    written, output = count(logged, "cacheWrite"), count(logged, "output")
    if read and plain + output == count(logged, "totalTokens"):
        plain = max(plain - read, 0)  # the Google provider once left the cached in
    long_lived = min(count(logged, "cacheWrite1h"), written)
    short_lived = written - long_lived if "cacheWrite1h" in logged else 0
    return Usage(plain, written, read, output, short_lived, long_lived)
