"""Responses of the Gemini API, in camel case or as Python dumps them."""

from token_audit.logs.fields import Record, count, first, name, part, parts
from token_audit.logs.formats.labels import labels_of
from token_audit.logs.sheet import Reader
from token_audit.model.usage import Usage


def gemini_usage(
    prompt: int, cached: int, tool: int, answer: int, thoughts: int
) -> Usage:
    """The prompt's count holds the cached tokens; the answer's lacks the thoughts."""
    return Usage(max(prompt - cached, 0) + tool, 0, cached, answer + thoughts)


def _camel_case(record: Record) -> Record:
    renamed = {}
    for key, value in record.items():
        head, *rest = key.split("_")
        renamed[head + "".join(word.title() for word in rest)] = value
    return renamed


def _metadata(record: Record) -> Record:
    return _camel_case(part(record, "usageMetadata") or part(record, "usage_metadata"))


class GeminiApiReader(Reader):
    def accepts(self, record: Record) -> bool:
        return "promptTokenCount" in _metadata(record) or (
            "usageMetadata" in record or "candidates" in record
        )

    def read(self, record: Record) -> None:
        logged = _metadata(record)
        usage = gemini_usage(
            count(logged, "promptTokenCount"),
            count(logged, "cachedContentTokenCount"),
            count(logged, "toolUsePromptTokenCount"),
            count(logged, "candidatesTokenCount"),
            count(logged, "thoughtsTokenCount"),
        )
        if not any(usage):
            return
        session, time, setup = labels_of(record, "gemini-api")
        traffic = name(first(logged, "serviceTier", "trafficType")).lower()
        tier = "fast" if "priority" in traffic else "flex" * ("flex" in traffic)
        given = name(first(record, "responseId", "response_id"))
        id = self.sheet.identify(
            given, session, Usage(usage.context) if given else usage, time
        )
        draft = self.sheet.loose_chain(session).request(
            id, setup._replace(tier=tier), time
        )
        # Each chunk of a stream restates the counts.
        searches = max(_searches(record), draft.usage.web_searches)
        if "gemini-2" in setup.model:
            searches = min(searches, 1)  # billed by the grounded request, not the query
        draft.offer(usage._replace(web_searches=searches))


def _searches(record: Record) -> int:
    queries = (
        _camel_case(part(_camel_case(one), "groundingMetadata")).get("webSearchQueries")
        for one in parts(record, "candidates")
    )
    return sum(len(asked) for asked in queries if isinstance(asked, list))
