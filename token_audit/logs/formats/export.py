"""Our own export: how it is read and written. docs/export.md lists the fields."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any

from token_audit.logs.fields import (
    MAX_COUNT,
    BadRecordError,
    Record,
    count,
    instant,
    part,
)
from token_audit.logs.sheet import Reader
from token_audit.model.notes import AuditError
from token_audit.model.records import (
    Event,
    Kind,
    ModelTotal,
    Records,
    Request,
    Result,
    Setup,
    State,
    ToolCall,
)
from token_audit.model.usage import Usage

FORMAT = "token-audit-export"
VERSION = 1
_EPOCH = datetime.fromtimestamp(0, UTC)
_TIMES = ("time", "started")
_SHARED = ("session", "agent", "turn", "setup")  # by the requests of one line
_LARGEST_SUM = 1000 * MAX_COUNT  # a stored count may add up several logged ones
_REQUESTS_PER_LINE = 200


class ExportReader(Reader):
    def accepts(self, record: Record) -> bool:
        return record.get("format") == FORMAT

    def read(self, record: Record) -> None:
        version = count(record, "version")
        if version > VERSION:
            raise AuditError(
                f"this export is version {version}, and this token-audit reads up to "
                f"version {VERSION}; upgrade token-audit"
            )
        stored = self.sheet.stored
        if "requests" in record:
            shared = {key: record[key] for key in _SHARED if key in record}
            stored.requests.extend(
                [_request(shared | one) for one in record["requests"]]
            )
        elif "result" in record:
            stored.results.append(Result(**_fields(Result, record["result"])))
        elif "event" in record:
            stored.events.append(Event(**_fields(Event, record["event"])))
        else:
            raise BadRecordError("no requests, result or event")


def _request(stored: Record) -> Request:
    request = Request(**_fields(Request, stored))
    if request.kind not in Kind.ALL or request.state not in State.WORST_FIRST:
        raise BadRecordError("unknown kind or state")
    return request


def _fields(shape: Any, stored: Record) -> Record:
    """The stored fields of a named tuple, each checked against its type."""
    if stored.keys() - shape._fields:
        raise BadRecordError("unknown field")
    return {key: _value(shape.__annotations__[key], stored, key) for key in stored}


def _value(wanted: object, stored: Record, key: str) -> object:
    value = stored[key]
    if wanted is int:
        if type(value) is int and 0 <= value <= _LARGEST_SUM:
            return value
        return count(stored, key)
    if wanted is Usage:
        usage = Usage(**_fields(Usage, value))
        if usage.write_5m + usage.write_1h <= usage.cache_creation:
            return usage
    elif wanted is Setup:
        return Setup(**_fields(Setup, part(stored, key)))
    elif key == "totals":
        return tuple(ModelTotal(**_fields(ModelTotal, one)) for one in value)
    elif key == "tools":
        return tuple(map(_tool_call, value))
    elif key in _TIMES and (time := instant(value)):
        return time
    elif type(value) is wanted:
        return value
    raise BadRecordError(f"{key} has a wrong value")


def _tool_call(stored: list[Any]) -> ToolCall:
    match stored:
        case [str(tool), str(effect), characters]:
            return tool, effect, count({"tool size": characters}, "tool size")
    raise BadRecordError("tools has a wrong value")


def export_lines(records: Records) -> Iterator[str]:
    """One session's records. Each line stands alone, so exports can be joined."""
    for _, run in groupby(records.requests, lambda r: (r.agent, r.turn, r.setup)):
        requests = [_stored(request) for request in run]
        shared = {key: requests[0][key] for key in _SHARED if key in requests[0]}
        own = [{k: v for k, v in one.items() if k not in shared} for one in requests]
        for start in range(0, len(own), _REQUESTS_PER_LINE):
            yield _line(shared | {"requests": own[start : start + _REQUESTS_PER_LINE]})
    for result in records.results:
        yield _line({"result": _stored(result)})
    for event in records.events:
        yield _line({"event": _stored(event)})


def _line(body: Record) -> str:
    whole = {"format": FORMAT, "version": VERSION} | body
    return json.dumps(whole, separators=(",", ":")) + "\n"


def _stored(record: Any) -> Record:
    """A named tuple's fields, less those that have their default."""
    stored: Record = {}
    for key, value in zip(record._fields, record, strict=True):
        if key in record._field_defaults and value == record._field_defaults[key]:
            continue
        if key in _TIMES:
            moment = _EPOCH + timedelta(milliseconds=value)
            value = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        elif key == "totals":
            value = [_stored(one) for one in value]
        elif isinstance(value, (Usage, Setup)):
            value = _stored(value)
        stored[key] = value
    return stored
