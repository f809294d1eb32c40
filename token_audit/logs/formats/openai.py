"""OpenAI's Chat Completions and Responses, whole, streamed or from a batch."""

from token_audit.logs.fields import (
    Record,
    count,
    digest,
    name,
    part,
    parts,
    stated_cost,
)
from token_audit.logs.formats.labels import labels_of
from token_audit.logs.sheet import Reader
from token_audit.model.records import Happening
from token_audit.model.usage import Usage

_OBJECTS = (
    *("chat.completion", "chat.completion.chunk", "text_completion"),
    *("response", "response.compaction"),
)
_TIERS = {"priority": "fast", "fast": "fast", "ultrafast": "ultrafast", "flex": "flex"}
_MARKS = (
    *("prompt_tokens", "completion_tokens", "input_tokens_details"),
    *("cached_tokens", "cached_input_tokens"),
)


def openai_tier(logged: object) -> str:
    return _TIERS.get(name(logged), "")


def is_openai_usage(logged: Record) -> bool:
    return any(key in logged for key in _MARKS)


def openai_usage(logged: Record) -> Usage:
    """Take the cached tokens out of the input. Reasoning is already in the output."""
    details = part(logged, "prompt_tokens_details") or part(
        logged, "input_tokens_details"
    )
    prompt = count(logged, "prompt_tokens") or count(logged, "input_tokens")
    read = (
        count(details, "cached_tokens")
        or count(logged, "cached_input_tokens")
        or count(logged, "cached_tokens")
        or count(logged, "cache_read_input_tokens")
    )
    ours = part(details, "cache_write_tokens_details")
    claudes = part(details, "cache_creation_token_details")  # through a gateway
    short = count(ours, "ttl_30m_tokens") + count(claudes, "ephemeral_5m_input_tokens")
    long = count(ours, "ttl_12h_tokens") + count(claudes, "ephemeral_1h_input_tokens")
    written = max(
        count(details, "cache_write_tokens"),
        count(details, "cache_creation_tokens"),
        count(logged, "cache_write_input_tokens"),
        count(logged, "cache_creation_input_tokens"),
        short + long,
    )
    plain = prompt - read - written
    if plain < 0 and "cache_creation_input_tokens" in logged:
        plain = prompt - read  # gateways once left writes out of the prompt's count
    output = count(logged, "completion_tokens") or count(logged, "output_tokens")
    searches = count(part(logged, "server_tool_use"), "web_search_requests")
    return Usage(max(plain, 0), written, read, output, short, long, searches)


class OpenAiReader(Reader):
    def accepts(self, record: Record) -> bool:
        is_event = name(record.get("type")).startswith("response.")
        return is_event or _body(record).get("object") in _OBJECTS

    def read(self, record: Record) -> None:
        body = _body(record)
        session, time, setup = labels_of({**record, **body}, "openai-api")
        chain, given = self.sheet.loose_chain(session), name(body.get("id"))
        if not (logged := part(body, "usage")):
            if given and body.get("status") not in ("failed", "cancelled"):
                # A stream has its counts at the end, if at all.
                missing = chain.event(
                    digest("no usage", given), Happening.UNCOUNTED, time
                )
                chain.record(missing._replace(after=given))
            return
        self.sheet.events.pop(digest("no usage", given), None)
        in_batch = "custom_id" in record and body is not record
        tier = "batch" if in_batch else openai_tier(body.get("service_tier"))
        usage = openai_usage(logged)
        usage = usage._replace(
            web_searches=usage.web_searches or _web_searches(body),
            file_searches=len(_items(body, "file_search_call")),
        )
        id = self.sheet.identify(given, (session, time), usage, time)
        draft = chain.request(id, setup._replace(tier=tier), time)
        draft.offer(usage)
        draft.stated_cost = stated_cost(logged.get("cost"))


def _body(record: Record) -> Record:
    if "object" in record:
        return record
    response = part(record, "response")
    return part(response, "body") or response


def _items(body: Record, kind: str) -> list[Record]:
    return [item for item in parts(body, "output") if item.get("type") == kind]


def _web_searches(body: Record) -> int:
    if stated := part(part(body, "tool_usage"), "web_search"):
        return count(stated, "num_requests")
    # Opening a page and finding in it are free.
    actions = (part(item, "action") for item in _items(body, "web_search_call"))
    return sum(action.get("type", "search") == "search" for action in actions)
