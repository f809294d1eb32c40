from tests.builders import (
    BIG,
    BIG_COST,
    BOTH,
    BOTH_COST,
    SMALL,
    SONNET,
    Transcript,
    message,
    usage,
)
from tests.support import Case


class CountingTest(Case):
    def test_rows_of_one_response_count_once_with_the_final_output(self):
        log = Transcript().prompt().respond(message("a", (*BIG[:3], 1), stop=None))
        log.respond(message("a", BIG)).respond(message("a", (0, 0, 0, 0)))
        self.assert_totals(self.log(*log), BIG, requests=1, cost_usd=BIG_COST)

    def test_a_fork_is_credited_only_with_its_own_requests(self):
        parent = Transcript("parent").turn(BIG)
        fork = Transcript("a-fork", at=60).turn(SMALL)
        self.write("logs/z.jsonl", parent)
        self.write(
            "logs/a.jsonl", [row | {"sessionId": "a-fork"} for row in parent] + fork
        )
        rows = self.rows("report", "logs", "--by", "session")
        self.assertEqual(
            [(r["group"], r["output"]) for r in rows],
            [("parent", "600"), ("a-fork", "160")],
        )

    def test_a_replay_in_a_side_log_stays_with_the_main_loop(self):
        main = Transcript().turn(BIG)
        side = Transcript(agent="btw").respond(main[-1]["message"])
        side[0]["requestId"] = "req_other"
        rows = self.rows("report", self.log(*side, *main), "--by", "agent")
        self.assertEqual(
            [(row["group"], row["requests"]) for row in rows], [("main", "1")]
        )

    def test_a_gateways_constant_id_does_not_merge_requests(self):
        log = Transcript().prompt()
        for counts in (BIG, BIG, SMALL):
            log.add({"type": "assistant", "message": message("", counts) | {"id": "r"}})
        self.assert_totals(self.log(*log), BOTH, requests=2)

    def test_a_subagent_in_a_progress_row_counts_once(self):
        agent = Transcript(agent="a1").request(SMALL)
        data = {"type": "agent_progress", "agentId": "a1", "message": agent[0]}
        main = Transcript().turn(BIG).add({"type": "progress", "data": data})
        self.assert_totals(self.log(*main), BOTH, requests=2, turns=1)
        self.assert_totals(self.log(*main, *agent), BOTH, requests=2, turns=1)

    def test_a_named_transcript_brings_its_subagents(self):
        self.write(
            "s1/subagents/workflows/w/agent-a.jsonl",
            Transcript(agent="a").request(SMALL),
        )
        self.write("s1/tool-results/saved.json", Transcript("other").turn(BIG))
        self.write("s1.jsonl", Transcript().turn(BIG))
        for log in ("s1.jsonl", "."):
            self.assert_totals(log, BOTH, sessions=1, turns=1, cost_usd=BOTH_COST)

    def test_a_local_notice_is_no_request_but_can_be_a_limit_hit(self):
        notice = message("n", (0, 0, 0, 0), model="<synthetic>")
        row = {"type": "assistant", "message": notice, "error": "rate_limit"}
        log = Transcript().turn(BIG).prompt().add(row).prompt().add(row)
        log.turn(SMALL).add(row)
        self.assert_totals(
            self.log(*log), BOTH, turns=2, unpriced_requests=0, limit_hits=2
        )
        self.assertIn("usage limit hit 2 times", self.ok("report", "log.jsonl").out)

    def test_the_split_of_writes_can_exceed_a_zero_total(self):
        reply = message("a", (0, 1000, 0, 0), lifetime="1h")
        reply["usage"]["cache_creation_input_tokens"] = 0
        self.assert_totals(
            self.log(*Transcript().respond(reply)), (0, 1000, 0, 0), cost_usd="0.002000"
        )

    def test_passes_outside_the_top_level_are_added_at_their_own_price(self):
        own = usage(BIG, type="message")
        advisor = usage((1000, 0, 0, 100), type="advisor_message", model=SONNET)
        log = Transcript().turn(BIG, iterations=[own, advisor])
        # 10,200 + 1,000 x 3 + 100 x 15 millionths
        self.assert_totals(
            self.log(*log), (1200, 4000, 20_000, 700), requests=1, cost_usd="0.014700"
        )

    def test_a_declined_attempt_is_billed_only_with_output(self):
        for output, cost in ((0, BIG_COST), (10, "0.013350")):
            declined = usage((1000, 0, 0, output), type="message", model=SONNET)
            log = Transcript().turn(
                BIG, iterations=[declined, usage(BIG, type="fallback_message")]
            )
            self.assert_has(self.row(self.log(*log)), cost_usd=cost)

    def test_a_refusal_before_any_output_is_free(self):
        log = Transcript().turn(BIG).turn((500, 0, 0, 0), stop="refusal")
        self.assert_totals(self.log(*log), BIG, requests=1)

    def test_placeholder_output_is_noted(self):
        log = self.log(*Transcript().turn(BIG).turn(SMALL, stop=None))
        self.assertIn(
            "1 of 2 requests logged no final output", self.notes("report", log)
        )


class TurnTest(Case):
    def turns_with(self, text, **flags):
        log = Transcript().turn(BIG).prompt(text, **flags).request(SMALL)
        return int(self.row(self.log(*log))["turns"])

    def test_what_starts_a_turn(self):
        blocks = [
            {"type": "text", "text": text} for text in ("<ide_selection>x", "why?")
        ]
        for text in ("hello", "<command-name>/x", "<task-notification>", blocks):
            self.assertEqual(self.turns_with(text), 2, text)

    def test_what_does_not(self):
        for text in (
            "[Request interrupted by user]",
            "<bash-input>ls",
            "<local-command-stdout>",
        ):
            self.assertEqual(self.turns_with(text), 1, text)
        for flag in ("isMeta", "isCompactSummary"):
            self.assertEqual(self.turns_with("hello", **{flag: True}), 1, flag)

    def test_a_prompt_with_no_request_is_no_turn(self):
        log = Transcript().prompt().turn(BIG, "Read").request(SMALL).prompt()
        self.assert_has(self.row(self.log(*log)), turns=1, requests=2)

    def test_a_subagent_joins_the_turn_in_force(self):
        main = Transcript().turn(BIG).turn(BIG, after=100).turn(BIG, after=100)
        agent = Transcript(agent="a", at=150).turn(SMALL)
        rows = self.rows("turns", self.log(*agent, *main))
        self.assertEqual([row["requests"] for row in rows], ["1", "2", "1"])

    def test_with_no_prompts_only_tool_calls_join_requests(self):
        log = (
            Transcript()
            .request(BIG, "Read")
            .request(BIG, "Read")
            .request(BIG)
            .request(BIG)
        )
        self.assert_has(self.row(self.log(*log)), turns=2, requests=4)

    def test_warm_up_agents_cost_money_but_are_no_turn(self):
        log = self.log(*Transcript().turn(BIG), *Transcript("idle", "a").turn(SMALL))
        self.assert_totals(log, BOTH, turns=1, sessions=2)

    def test_the_project_is_where_the_session_began(self):
        log = Transcript(cwd="C:\\code\\first").turn(BIG)
        log.envelope["cwd"] = "C:\\code\\second"
        log.turn(SMALL)
        self.assert_has(self.row(self.log(*log), "--by", "project"), group="first")
