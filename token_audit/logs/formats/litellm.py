"""LiteLLM's standard logging payload."""

from token_audit.logs.fields import Record, instant, model_name, name, part, stated_cost
from token_audit.logs.formats.claude_message import claude_usage, with_terms
from token_audit.logs.formats.openai import is_openai_usage, openai_tier, openai_usage
from token_audit.logs.sheet import Reader
from token_audit.model.records import CostBasis, Setup
from token_audit.model.usage import Usage


class LiteLlmReader(Reader):
    def accepts(self, record: Record) -> bool:
        return "call_type" in record and "response_cost" in record

    def read(self, record: Record) -> None:
        given = name(record.get("id"))
        from_own_cache = record.get("cache_hit") is True or "_cache_hit" in given
        failed = record.get("status", "success") != "success"
        if from_own_cache or (failed and not record.get("response_cost")):
            return
        logged = (
            part(part(record, "metadata"), "usage_object")
            or part(part(record, "response"), "usage")
            or record
        )
        usage = _usage(logged, record)
        model = model_name(record.get("model"))
        setup = with_terms(Setup("litellm", model, cost_basis=CostBasis.COUNTS), logged)
        if "claude" not in model:  # Claude's priority tier is not its fast mode
            stated = part(record, "cost_breakdown").get("service_tier")
            tier = stated or part(record, "response").get("service_tier")
            setup = setup._replace(tier=openai_tier(tier))
        session, started = (
            name(record.get("session_id")),
            instant(record.get("startTime")),
        )
        time = started or instant(record.get("endTime"))
        id = self.sheet.identify(given, session, usage, time)
        draft = self.sheet.loose_chain(session).request(id, setup, time)
        draft.offer(usage)
        draft.stated_cost = stated_cost(record.get("response_cost"))


def _usage(logged: Record, record: Record) -> Usage:
    if "input_tokens" in logged:
        return openai_usage(logged) if is_openai_usage(logged) else claude_usage(logged)
    counts: Record = {
        k: record[k] for k in ("prompt_tokens", "completion_tokens") if k in record
    }
    return openai_usage({**counts, **logged})
