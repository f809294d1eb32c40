"""The log that people write themselves: an object a line, with the counts."""

from token_audit.logs.fields import (
    BadRecordError,
    Record,
    count,
    digest,
    first,
    name,
    part,
    stated_cost,
)
from token_audit.logs.formats.claude_message import claude_usage, with_terms
from token_audit.logs.formats.labels import TIME_KEYS, labels_of
from token_audit.logs.formats.openai import is_openai_usage, openai_tier, openai_usage
from token_audit.logs.sheet import UNIQUE_ID_LENGTH, Moment, Reader
from token_audit.model.usage import Usage

SIMPLEST_LINE = '{"model": "claude-sonnet-4-6", "input": 10, "output": 200}'

_API_NAMES = {
    "input_tokens": ("input", "inputTokens"),
    "cache_creation_input_tokens": (
        *("cache_creation", "cache_creation_tokens", "cache_write"),
        *("cache_write_tokens", "cacheCreationInputTokens"),
    ),
    "cache_read_input_tokens": (
        *("cache_read", "cache_read_tokens", "cacheReadInputTokens"),
    ),
    "output_tokens": ("output", "outputTokens"),
}
_API_KEYS = (*_API_NAMES, "prompt_tokens", "completion_tokens")
_SHORT_KEYS = [alias for aliases in _API_NAMES.values() for alias in aliases]
_CACHE_KEYS = [key for key in (*_API_KEYS, *_SHORT_KEYS) if key.startswith("cache")]
_KNOWN_KEYS = frozenset(
    (
        *_API_KEYS,
        *_SHORT_KEYS,
        "total_tokens",
        "max_tokens",
        "reasoning_tokens",
        "cached_tokens",
        "cached_input_tokens",
    )
)
_API_IDS = ("msg_", "req_", "resp_", "chatcmpl-")
_NO_COUNTS = ("rate", "ratio", "pct", "ttl", "cost", "usd", "hit", "hits", "size")


class CustomReader(Reader):
    def accepts(self, record: Record) -> bool:
        return _has_counts(part(record, "usage")) or _has_counts(record)

    def read(self, record: Record) -> None:
        logged = record["usage"] if _has_counts(part(record, "usage")) else record
        session, time, setup = labels_of(record, "custom")
        renamed = _under_api_names(logged)
        if is_openai_usage(logged):
            usage = openai_usage(renamed)
            setup = setup._replace(tier=openai_tier(record.get("service_tier")))
        else:
            usage, setup = claude_usage(renamed), with_terms(setup, logged)
        _refuse_stray_counts(logged, usage)
        sheet, request_id = self.sheet, name(first(record, "request_id", "requestId"))
        given = name(first(record, "message_id", "id")) or request_id
        if len(given) >= UNIQUE_ID_LENGTH and not given.startswith(_API_IDS):
            given = digest(given)  # it may be a whole run's
        id = sheet.identify(
            given, (session, setup.model, time, usage.output), usage, time
        )
        chain = sheet.chain("custom", session) if session else sheet.loose_chain()
        draft = chain.request(id, setup, time)
        draft.offer(usage)
        draft.request_id = request_id
        draft.stated_cost = stated_cost(first(record, "total_cost_usd", "cost_usd"))
        if time is None and first(record, *TIME_KEYS):
            draft.moment = Moment(None)  # unreadable, so a neighbour's will not do
        if turn := name(record.get("turn")):
            draft.turn = digest(turn)


def _has_counts(logged: Record) -> bool:
    # "input" and "output" alone may just as well hold a conversation.
    return (
        any(key in logged for key in (*_API_KEYS, *_CACHE_KEYS))
        or any(_looks_like_count(logged.get(key)) for key in _SHORT_KEYS)
        or {"model", "input", "output"} <= logged.keys()
    )


def _looks_like_count(value: object) -> bool:
    if isinstance(value, str):
        return value.removeprefix("-").replace(".", "", 1).isdecimal()
    return type(value) in (int, float)


def _under_api_names(logged: Record) -> Record:
    renamed = dict(logged)
    taken = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
    for api_name, aliases in _API_NAMES.items():
        given = next((key for key in aliases if key in logged), None)
        is_split = given == "cache_creation" and isinstance(logged[given], dict)
        if (
            given
            and not is_split
            and logged.keys().isdisjoint((api_name, taken.get(api_name)))
        ):
            renamed[api_name] = count(logged, given)
    return renamed


def _refuse_stray_counts(logged: Record, usage: Usage) -> None:
    """A count under a name that we do not know may be the one that seems to be zero."""
    for key, value in logged.items():
        if (
            key in _KNOWN_KEYS
            or key.endswith(_NO_COUNTS)
            or not (value and _looks_like_count(value))
        ):
            continue
        if key.startswith("cache") and not usage.cached:
            wanted = "cache_read or cache_creation, outside the input"
        elif key.endswith("_tokens") and not (usage.context and usage.output):
            wanted = "input or output"
        else:
            continue
        raise BadRecordError(f"{key[:40]} is not a known count; name it {wanted}")
