"""The session, time and other labels that people add to a record that they save."""

from typing import NamedTuple

from token_audit.logs.fields import (
    Record,
    digest,
    first,
    instant,
    last_folder,
    model_name,
    name,
)
from token_audit.model.records import Setup

_SESSION_KEYS = ("session", "session_id", "sessionId", "conversation_id")
_MODEL_KEYS = ("model", "model_id", "modelId", "modelVersion", "model_version")
TIME_KEYS = (
    *("time", "timestamp", "ts", "start", "created", "created_at"),
    *("createTime", "create_time", "datetime", "date"),
)


class Labels(NamedTuple):
    session: str
    time: int | None
    setup: Setup


def labels_of(record: Record, source: str) -> Labels:
    setup = Setup(
        source,
        model_name(first(record, *_MODEL_KEYS)),
        project=last_folder(first(record, "project", "cwd")),
        branch=name(record.get("branch")),
        version=name(record.get("version")),
    )
    times = (instant(record[key]) for key in TIME_KEYS if key in record)
    time = next(filter(None, times), None)
    session = name(first(record, *_SESSION_KEYS))
    if session[:1] in ("/", "~") or "\\" in session:  # a path is not kept
        session = f"{last_folder(session)}-{digest(session)[:8]}"
    return Labels(session, time, setup)
