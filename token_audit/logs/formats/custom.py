"""The log that people write themselves: an object a line, with the counts."""

from token_audit.logs.fields import BadRecordError, Record, count, first, name, part
from token_audit.logs.formats.claude_message import claude_usage, with_terms
from token_audit.logs.formats.labels import labels_of
from token_audit.logs.formats.openai import is_openai_usage, openai_tier, openai_usage
from token_audit.logs.sheet import Reader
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


class CustomReader(Reader):
    def accepts(self, record: Record) -> bool:
        return _has_counts(part(record, "usage")) or _has_counts(record)

    def read(self, record: Record) -> None:
        logged = record["usage"] if _has_counts(part(record, "usage")) else record
        session, time, setup = labels_of(record, "custom")
        if is_openai_usage(logged):
            usage = openai_usage(logged)
            setup = setup._replace(tier=openai_tier(record.get("service_tier")))
        else:
            usage, setup = _usage(logged), with_terms(setup, logged)
        request_id = name(first(record, "request_id", "requestId"))
        given = name(first(record, "message_id", "id")) or request_id
        # A short id may be a line number, so the time and output must agree as well.
        scope = f"{session} {setup.model} {time} {usage.output}"
        id = self.sheet.identify(given, scope, usage, time)
        sheet = self.sheet
        chain = sheet.chain("custom", session) if session else sheet.loose_chain()
        draft = chain.request(id, setup, time)
        draft.offer(usage)
        draft.request_id = request_id
        if turn := name(record.get("turn")):
            draft.turn = f"turn {turn}"


def _has_counts(logged: Record) -> bool:
    # "input" and "output" alone may just as well hold a conversation.
    return any(key in logged for key in (*_API_KEYS, *_CACHE_KEYS)) or any(
        _looks_like_count(logged.get(key)) for key in _SHORT_KEYS
    )


def _looks_like_count(value: object) -> bool:
    if isinstance(value, str):
        return value.replace(".", "", 1).isdecimal()
    return type(value) in (int, float)


def _usage(logged: Record) -> Usage:
    renamed = dict(logged)
    for api_name, aliases in _API_NAMES.items():
        given = [key for key in aliases if not isinstance(logged.get(key, {}), dict)]
        if api_name not in logged and given:
            renamed[api_name] = count(logged, given[0])
    known = (*_CACHE_KEYS, "cache_hit", "cache_hit_pct")
    for key, value in logged.items():
        if key.startswith("cache") and key not in known and _looks_like_count(value):
            raise BadRecordError(
                f"{key[:40]} may or may not be part of the input; "
                "name it cache_read or cache_creation, outside the input"
            )
    return claude_usage(renamed)
