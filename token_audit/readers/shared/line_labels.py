"""The session, time and other labels that people add to a record that they save."""

from typing import NamedTuple

from token_audit.files.json_records import Record
from token_audit.model.labels import Labels, is_label_name
from token_audit.model.records import VERTEX, Setup
from token_audit.readers.shared.claude_message import with_terms
from token_audit.readers.shared.fields import (
    digest,
    first,
    instant,
    last_folder,
    model_name,
    name,
    part,
)

SESSION_KEYS = ("session", "session_id", "sessionId", "conversation_id")
MODEL_KEYS = (
    "model",
    "model_name",
    "model_id",
    "modelId",
    "modelVersion",
    "model_version",
)
TIME_KEYS = (
    *("time", "timestamp", "ts", "start", "created", "created_at"),
    *("createTime", "create_time", "datetime", "date"),
)
_TIERS = {"ultrafast": "ultrafast", "priority": "fast", "fast": "fast", "flex": "flex"}


class LineLabels(NamedTuple):
    session: str
    time: int | None
    setup: Setup


def labels_of(record: Record, source: str) -> LineLabels:
    setup = Setup(
        source,
        model_name(next(filter(None, map(name, map(record.get, MODEL_KEYS))), "")),
        project=last_folder(first(record, "project", "cwd")),
        branch=name(record.get("branch")),
        version=name(record.get("version")),
        labels=_named_labels(part(record, "labels")),
    )
    times = (instant(record[key]) for key in TIME_KEYS if key in record)
    time = next(filter(None, times), None)
    session = name(first(record, *SESSION_KEYS))
    if session[:1] in ("/", "~") or "\\" in session:  # a path is not kept
        session = f"{last_folder(session)}-{digest(session)[:8]}"
    return LineLabels(session, time, setup)


def _named_labels(logged: Record) -> Labels:
    values = {
        key: str(value).lower() if isinstance(value, (bool, float)) else name(value)
        for key, value in logged.items()
        if is_label_name(key)
    }
    return tuple(sorted(pair for pair in values.items() if pair[1]))


def with_stated_terms(setup: Setup, record: Record, logged: Record) -> Setup:
    """Add the tier, region and platform that a record or its usage object states."""
    setup = with_terms(setup, part(logged, "raw") or part(record, "usage") or logged)
    traffic = name(first(logged, "trafficType", "traffic_type")).lower()
    if traffic or "vertex" in name(
        first(record, "custom_llm_provider", "provider_name")
    ):
        setup = setup._replace(platform=VERTEX)
    tier = name(
        first(logged, "serviceTier", "service_tier") or record.get("service_tier")
    )
    words = (word for word in _TIERS if word in (tier or traffic).lower())
    # Claude's priority tier is not its fast mode.
    if "claude" not in setup.model and (word := next(words, None)):
        setup = setup._replace(tier=_TIERS[word])
    return setup


def openai_tier(logged: object) -> str:
    return _TIERS.get(name(logged), "")
