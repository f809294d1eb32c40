"""What people's own code logs: their own lines, and the usage objects of libraries."""

from token_audit.files.json_records import Record
from token_audit.model.traits import Traits
from token_audit.readers.shared.collector import UNIQUE_ID_LENGTH
from token_audit.readers.shared.count_names import KIND_ROLES, meaning_of
from token_audit.readers.shared.counts import read_counts
from token_audit.readers.shared.draft import PendingTime
from token_audit.readers.shared.fields import (
    digest,
    first,
    name,
    part,
    parts,
    size,
    stated_cost,
)
from token_audit.readers.shared.line_labels import (
    TIME_KEYS,
    labels_of,
    with_stated_terms,
)
from token_audit.readers.shared.reader import Reader

SIMPLEST_LINE = '{"model": "claude-sonnet-4-6", "input": 10, "output": 200}'

# The first of these that holds counts is read. `totalUsage` sums a run's steps.
_USAGE_KEYS = (
    *("usage_metadata", "totalUsage", "usage", "usageMetadata"),
    *("token_usage", "tokenUsage", "tokens"),
)
_ID_KEYS = ("message_id", "provider_response_id", "response_id", "id")
_COST_KEYS = ("total_cost_usd", "cost_usd", "estimated_cost_usd", "total_cost", "cost")
_API_IDS = ("msg_", "req_", "resp_", "chatcmpl-")


class CustomReader(Reader):
    traits = (Traits("custom", logs_tools=False),)
    reads_wrapped = True

    def accepts(self, record: Record) -> bool:
        # A run's own counts only repeat its last step, or sum them all.
        has_steps = any("usage" in step for step in parts(record, "steps"))
        return not has_steps and _usage_object(record) is not None

    def read(self, record: Record) -> None:
        logged = _usage_object(record) or record
        counts = read_counts(
            logged,
            is_own_line=True,
            is_among_labels=logged is record,
            cost=stated_cost(first(record, *_COST_KEYS)),
        )
        if not counts.calls:
            summed = size(record, "num_turns") or size(record, "requests")
            counts = counts._replace(calls=summed)
        # LangChain and the Vercel AI SDK keep the response's labels one level down.
        response = part(record, "response_metadata") or part(record, "response")
        labelled = {**response, **part(record, "model"), **record}
        if response:
            labelled["id"] = response.get("id") or record.get("id")
        session, time, setup = labels_of(labelled, "custom")
        setup = with_stated_terms(setup, labelled, logged)
        collector, request_id = (
            self.collector,
            name(first(record, "request_id", "requestId")),
        )
        given = name(first(labelled, *_ID_KEYS)) or request_id
        if len(given) >= UNIQUE_ID_LENGTH and not given.startswith(_API_IDS):
            given = digest(given)  # it may be a whole run's
        chain = (
            collector.chain("custom", session) if session else collector.loose_chain()
        )
        scope = (session, setup.model, time, counts.usage.output)
        draft = chain.saved_request(given, scope, counts.usage, setup, time)
        counts.write_on(draft)
        draft.request_id = request_id
        if time is None and first(record, *TIME_KEYS):
            draft.moment = PendingTime(None)  # unreadable, so a neighbour's will not do
        if turn := name(record.get("turn")):
            draft.turn = digest(turn)


def _usage_object(record: Record) -> Record | None:
    """The object that holds a record's counts, which may be the record itself."""
    for key in _USAGE_KEYS:
        if isinstance(logged := record.get(key), dict) and _has_counts(logged):
            return logged
    # "input" and "output" alone may just as well hold a conversation.
    is_own = "model" in record and "input" in record and "output" in record
    return record if is_own or _has_counts(record) else None


def _has_counts(logged: Record) -> bool:
    return any(
        meaning_of(key, True).role in KIND_ROLES
        and (_looks_like_count(value) or key.endswith("_tokens"))
        for key, value in logged.items()
    )


def _looks_like_count(value: object) -> bool:
    if isinstance(value, str):
        return value.removeprefix("-").replace(".", "", 1).isdecimal()
    return type(value) in (int, float)
