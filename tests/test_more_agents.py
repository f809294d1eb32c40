"""Copilot CLI, Qwen Code, Kimi Code and ATIF trajectories."""

from tests.builders import (
    BIG,
    BOTH,
    BOTH_COST,
    HAIKU,
    SMALL,
    START,
    Transcript,
    long_id,
    plus,
    stamp,
)
from tests.support import Case, run


def event(kind, at, **data):
    return {
        "type": kind,
        "data": data,
        "id": long_id("e", at),
        "timestamp": stamp(at),
        "parentId": None,
    }


def copilot_counts(counts):
    _, written, read, output = counts
    return {
        "inputTokens": sum(counts[:3]),
        "cacheWriteTokens": written,
        "cacheReadTokens": read,
        "outputTokens": output,
    }


def shutdown(at, counts, calls):
    metrics = {"requests": {"count": calls}, "usage": copilot_counts(counts)}
    return event("session.shutdown", at, modelMetrics={HAIKU: metrics})


def copilot_turn(at, counts, is_itemised):
    logged = {"model": HAIKU, **copilot_counts(counts)}
    return [
        event("user.message", at),
        *[event("session.usage_record", at + 1, usage=logged)] * is_itemised,
        event("assistant.message", at + 2, outputTokens=counts[3]),
    ]


COPILOT_START = event("session.start", 0, sessionId="s", context={"cwd": "/work/shop"})


class CopilotTest(Case):
    def resumed(self, is_itemised, last_totals, second=SMALL):
        rows = [COPILOT_START, *copilot_turn(1, BIG, is_itemised), shutdown(4, BIG, 1)]
        rows += [*copilot_turn(5, second, is_itemised), shutdown(8, *last_totals)]
        return self.write("home/.copilot/session-state/s/events.jsonl", rows)

    def test_totals_that_run_on_restate_the_requests(self):
        for is_itemised in (True, False):
            self.resumed(is_itemised, (BOTH, 2))
            self.assert_has(
                self.row(), cost_usd=BOTH_COST, turns=2, requests=2, cost_bound=""
            )

    def test_totals_that_restart_are_added_even_if_they_are_larger(self):
        self.assert_totals(self.resumed(False, (BOTH, 1), BOTH), plus(BIG, BOTH))

    def test_a_session_with_no_totals_is_a_lower_bound(self):
        log = self.log(COPILOT_START, *copilot_turn(1, BIG, False))
        self.assert_totals(log, (0, 0, 0, 600), cost_bound="at least")


def qwen(kind, at, **body):
    return {
        "uuid": long_id("u", at),
        "parentUuid": None,
        "sessionId": "s",
        "timestamp": stamp(at),
        "type": kind,
        **body,
    }


def qwen_event(at, prompt, tokens_in, model="qwen3.8-max"):
    stated = {
        "event.name": "qwen-code.api_response",
        "model": model,
        "prompt_id": prompt,
    }
    counts = {
        "input_token_count": tokens_in,
        "cached_content_token_count": 900,
        "output_token_count": 50,
        "total_token_count": tokens_in + 50,
    }
    return qwen(
        "system", at, subtype="ui_telemetry", systemPayload={"uiEvent": stated | counts}
    )


def qwen_answer(at, model="qwen3.8-max", **counts):
    usual = {
        "promptTokenCount": 1000,
        "cachedContentTokenCount": 900,
        "candidatesTokenCount": 50,
        "thoughtsTokenCount": 20,
        "totalTokenCount": 1050,
    }
    return qwen(
        "assistant",
        at,
        model=model,
        message={"parts": []},
        usageMetadata=usual | counts,
    )


QWEN_CHAT = [
    qwen("user", 0, message={"parts": [{"text": "go"}]}),
    *(qwen_event(1, "p", 1000), qwen_answer(2)),
    *(qwen_event(3, "s#explore-1#0", 2000), qwen_event(4, "compress-1", 3000)),
]


class QwenTest(Case):
    def test_events_add_only_the_calls_that_have_no_answer_row(self):
        for rows in (QWEN_CHAT, QWEN_CHAT * 2):
            self.write("home/.qwen/projects/shop/chats/s.jsonl", rows)
            self.assert_has(
                self.row(), input=3300, cache_read=2700, output=150, turns=1
            )
        agents = [row["agent"] for row in self.rows("turns", "--requests")]
        self.assertEqual(agents, ["main", "explore-1", "main"])

    def test_the_total_tells_whether_thoughts_are_extra(self):
        self.assert_totals(
            self.log(qwen_answer(1, totalTokenCount=1070)), (100, 0, 900, 70)
        )

    def test_claude_has_no_cache_writes_here(self):
        self.assert_has(
            self.row(self.log(qwen_answer(1, HAIKU))), cost_bound="at least"
        )

    def test_printed_totals_are_not_taken_for_claude_codes(self):
        start = {
            "type": "system",
            "subtype": "init",
            "session_id": "s",
            "qwen_code_version": "0.15.10",
        }
        end = {
            "type": "result",
            "subtype": "success",
            "session_id": "s",
            "usage": {"input_tokens": 9},
        }
        self.assert_refused(["report", self.log(start, end)], "log.jsonl:2", "~/.qwen")


def wire(kind, at, **body):
    return {"type": kind, "time": round(START.timestamp() + at) * 1000, **body}


def kimi_turn(at, counts):
    keys = ("inputOther", "inputCacheCreation", "inputCacheRead", "output")
    usage = dict(zip(keys, counts, strict=True))
    return [
        wire("turn.prompt", at),
        wire("llm.request", at, model=HAIKU, modelAlias="mine"),
        wire("usage.record", at + 1, model="mine", usage=usage, usageScope="turn"),
        wire(
            "context.append_loop_event",
            at + 1,
            event={"type": "step.end", "usage": usage},
        ),
    ]


KIMI_HEADER = {"type": "metadata", "protocol_version": "1.5", "created_at": 1}


class KimiTest(Case):
    def agent(self, session, agent, *rows):
        folder = f"home/.kimi-code/sessions/wd_shop/session_{session}/agents/{agent}"
        self.write(f"{folder}/wire.jsonl", [KIMI_HEADER, *rows])

    def test_aliases_are_resolved_and_subagents_join_their_session(self):
        self.agent("a", "main", *kimi_turn(0, BIG))
        self.agent("a", "agent-0", *kimi_turn(5, SMALL))
        self.assert_has(self.row(), cost_usd=BOTH_COST, sessions=1, turns=1, requests=2)

    def test_a_fork_pays_only_for_its_own_requests(self):
        self.agent("b", "main", *kimi_turn(0, BIG), *kimi_turn(20, BIG))
        self.agent(
            "a", "main", *kimi_turn(0, BIG), wire("forked", 5), *kimi_turn(9, SMALL)
        )
        rows = self.rows("report", "--by", "session")
        self.assertEqual(
            {row["group"]: row["output"] for row in rows}, {"b": "1200", "a": "160"}
        )


def atif_step(number, counts, **more):
    metrics = {
        "prompt_tokens": sum(counts[:3]),
        "cached_tokens": counts[2],
        "completion_tokens": counts[3],
        "extra": {"cache_creation_input_tokens": counts[1]},
    }
    return {
        "step_id": number,
        "source": "agent",
        "timestamp": stamp(number),
        "metrics": metrics,
        **more,
    }


def trajectory(*steps, final=None, **more):
    keys = ("prompt_tokens", "cached_tokens", "completion_tokens")
    metrics = atif_step(0, final or (0, 0, 0, 0))["metrics"]
    totals = {f"total_{key}": metrics[key] for key in keys}
    totals["extra"] = {f"total_{key}": value for key, value in metrics["extra"].items()}
    return {
        "schema_version": "ATIF-v1.8",
        "session_id": "s1",
        "agent": {"name": "demo", "model_name": HAIKU},
        "steps": [{"step_id": 1, "source": "user"}, *steps],
        "final_metrics": totals,
        **more,
    }


class AtifTest(Case):
    def test_final_metrics_add_only_what_the_steps_lack(self):
        steps = atif_step(2, BIG), atif_step(3, SMALL)
        for logged in range(3):
            log = self.log(trajectory(*steps[:logged], final=BOTH))
            self.assert_totals(log, BOTH, cost_usd=BOTH_COST, turns=1)

    def test_copied_steps_are_free_and_embedded_subagents_are_not(self):
        inner = trajectory(atif_step(2, SMALL), trajectory_id="helper")
        steps = atif_step(2, BIG, is_copied_context=True), atif_step(3, BIG)
        self.assert_totals(
            self.log(trajectory(*steps, subagent_trajectories=[inner])), BOTH
        )

    def test_totals_that_may_hold_another_file_are_not_added(self):
        log = self.log(
            trajectory(
                atif_step(2, BIG), final=BOTH, continued_trajectory_ref="next.json"
            )
        )
        self.assert_totals(log, BIG, cost_bound="at least")

    def test_the_agents_own_log_wins(self):
        self.write("trial/trajectory.json", [trajectory(atif_step(2, BIG))])
        self.write("trial/sessions/s1.jsonl", Transcript().turn(BIG))
        self.assert_has(
            self.row("trial", "--by", "source"), group="claude-code", output=600
        )
        self.assertEqual(run("check", "trial", "--max", "output=600").status, 0)
