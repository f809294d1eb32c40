"""Responses of Anthropic's Messages and Batch APIs, and of Bedrock's Converse."""

from token_audit.logs.fields import Record, count, model_name, name, part, parts
from token_audit.logs.formats.claude_message import EventStream, read_message
from token_audit.logs.formats.labels import labels_of
from token_audit.logs.sheet import Reader, Sheet
from token_audit.model.records import State
from token_audit.model.usage import Usage

_SOURCE = "anthropic-api"
_EVENTS = ("message_start", "message_delta", "message_stop", "ping")
_BATCH_ENDINGS = ("succeeded", "errored", "canceled", "expired")


class AnthropicReader(Reader):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__(sheet)
        self._events = EventStream()

    def accepts(self, record: Record) -> bool:
        kind = name(record.get("type"))
        return (
            (kind == "message" and "input_tokens" in part(record, "usage"))
            or kind in _EVENTS
            or kind.startswith("content_block_")
            or ("custom_id" in record and _batch_ending(record) in _BATCH_ENDINGS)
            or bool(_converse_usage(record))
        )

    def read(self, record: Record) -> None:
        session, time, setup = labels_of(record, _SOURCE)
        chain = self.sheet.loose_chain(session)
        if logged := _converse_usage(record):
            usage = _converse_counts(logged)
            request_id = name(part(record, "ResponseMetadata").get("RequestId"))
            id = self.sheet.identify(request_id, session, usage, time)
            chain.request(id, setup._replace(source="bedrock"), time).offer(usage)
        elif _batch_ending(record) == "succeeded":
            message = part(record["result"], "message")
            setup = setup._replace(model=model_name(message.get("model")), tier="batch")
            read_message(chain, message, setup, time, State.FINAL)
        elif record.get("type") == "message":
            request_id = name(record.get("_request_id") or record.get("request_id"))
            read_message(chain, record, setup, time, State.FINAL, request_id)
        else:
            self._events.read(chain, record, setup, time)


def _batch_ending(record: Record) -> object:
    return part(record, "result").get("type")


def _converse_usage(record: Record) -> Record:
    logged = part(record, "usage") or part(part(record, "metadata"), "usage")
    # Other libraries have inputTokens too, with the cached tokens inside it.
    foreign = ("cachedInputTokens", "inputTokenDetails", "cacheCreationInputTokens")
    is_converse = "inputTokens" in logged and not any(key in logged for key in foreign)
    return logged if is_converse else {}


def _converse_counts(logged: Record) -> Usage:
    by_lifetime = {"5m": 0, "1h": 0}
    for detail in parts(logged, "cacheDetails"):
        if (lifetime := name(detail.get("ttl"))) in by_lifetime:
            by_lifetime[lifetime] += count(detail, "inputTokens")
    return Usage(
        count(logged, "inputTokens"),
        max(count(logged, "cacheWriteInputTokens"), sum(by_lifetime.values())),
        count(logged, "cacheReadInputTokens"),
        count(logged, "outputTokens"),
        by_lifetime["5m"],
        by_lifetime["1h"],
    )
