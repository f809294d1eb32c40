import json

from tests.builders import (
    BIG,
    BIG_COST,
    BOTH,
    BOTH_COST,
    HAIKU,
    SMALL,
    SONNET,
    Transcript,
    init,
    message,
    result,
    streamed,
    usage,
)
from tests.support import Case, counts

ZERO = (0, 0, 0, 0)


class RunningTotalTest(Case):
    def test_a_running_total_is_not_summed(self):
        log = self.log(result("a", BIG), result("b", SMALL, BOTH))
        self.assert_totals(log, BOTH, turns=2, requests="", cost_usd=BOTH_COST)

    def test_a_new_process_starts_at_zero_even_if_its_total_is_higher(self):
        log = self.log(result("a", (10, 10, 10, 10)), result("b", BIG))
        self.assert_totals(log, (210, 4010, 20_010, 610))

    def test_file_names_give_no_order(self):
        self.write("runs/a.json", [result("b", SMALL, BOTH)])
        self.write("runs/b.json", [result("a", BIG)])
        self.assert_totals("runs", BOTH, turns=2)
        self.assertEqual(
            counts(self.rows("report", "runs/b.json", "runs/a.json")[1]), SMALL
        )

    def test_a_crash_is_no_baseline_and_no_turn(self):
        log = self.log(result("a", BIG), result("x", ZERO), result("b", SMALL, BOTH))
        self.assert_totals(log, BOTH, turns=2)

    def test_a_fork_starts_from_its_parents_total(self):
        log = self.log(result("a", BIG), result("b", SMALL, BOTH, session="fork"))
        self.assert_totals(log, BOTH, sessions=2)

    def test_a_fork_with_a_side_call_of_its_own(self):
        parent = result("a", BIG, {HAIKU: BIG, SONNET: (500, 0, 0, 0)})
        fork = result(
            "b", SMALL, {HAIKU: BOTH, SONNET: (1000, 0, 0, 0)}, session="fork"
        )
        self.assert_totals(self.log(parent, fork), (1220, *BOTH[1:]))

    def test_equal_results_with_other_rows_are_other_turns(self):
        ending = result("", BIG) | {"uuid": "e-3"}
        log = self.log(streamed("a", BIG), ending, streamed("b", BIG), ending)
        self.assert_has(self.row(log), output=1200, turns=2)

    def test_a_fork_without_its_parent_counts_its_own_usage(self):
        totals = (220, 4800, 440_000, 760)
        log = self.log(
            init(version="2.1.300"), streamed("a", SMALL), result("a", SMALL, totals)
        )
        self.assert_totals(log, SMALL)
        self.assertIn("another one's totals", self.notes("report", log))

    def test_a_compact_turn_has_only_totals(self):
        log = self.log(result("a", BIG), result("b", ZERO, BOTH))
        self.assertEqual([counts(row) for row in self.rows("turns", log)], [BIG, SMALL])

    def test_a_result_with_no_totals_is_priced_at_the_model_of_its_run(self):
        log = self.log(init(), result("a", BIG, {}), result("b", SMALL, {}))
        self.assert_totals(log, BOTH, cost_usd=BOTH_COST)

    def test_a_sum_is_never_taken_for_one_long_request(self):
        model, sums = "claude-haiku-5-5", (1_000_000, 0, 0, 0)
        log = self.log(result("a", sums, {model: sums}, requests=20))
        self.assert_has(self.row(log), cost_usd="0.100000")
        self.assertIn("long-context", self.notes("report", log))


class RowsAndResultsTest(Case):
    def test_the_result_has_the_output_and_the_side_calls(self):
        side = (1000, 0, 0, 0)
        ending = result("a", BIG, {f"{HAIKU}-20251001[1m]": BIG, SONNET: side})
        rows = self.rows("turns", "--requests", self.log(streamed("a", BIG), ending))
        self.assertEqual(
            [(bool(row["request"]), row["model"], counts(row)) for row in rows],
            [
                (True, HAIKU, (*BIG[:3], 1)),
                (False, HAIKU, (0, 0, 0, 599)),
                (False, SONNET, side),
            ],
        )
        self.assert_has(self.row("log.jsonl"), requests=1, cost_usd="0.013200")

    def test_subagent_rows_are_not_added_on_top(self):
        rows = (streamed("a", BIG), streamed("b", SMALL, parent="t1"))
        log = self.log(*rows, result("a", BIG, BOTH))
        self.assert_totals(log, BOTH, requests=2, turns=1, cost_usd=BOTH_COST)

    def test_totals_under_an_alias_are_not_added_to_the_rows(self):
        log = self.log(streamed("a", BIG), result("a", BIG, {"haiku": BIG}))
        self.assert_totals(log, BIG, cost_usd=BIG_COST)

    def test_results_back_to_back_find_their_own_turns(self):
        rows = (init(), streamed("a", BIG), init(), streamed("b", SMALL))
        log = self.log(*rows, result("a", BIG, BOTH), result("b", SMALL, BOTH))
        self.assertEqual([counts(row) for row in self.rows("turns", log)], [BIG, SMALL])

    def test_one_hour_writes_keep_their_price_without_rows(self):
        log = self.log(result("a", (0, 1000, 0, 0), lifetime="1h"))
        self.assert_has(self.row(log), cost_usd="0.002000")

    def test_a_killed_run_counts_its_rows_as_a_lower_bound(self):
        log = self.log(streamed("a", BIG), result("a", BIG), streamed("b", SMALL))
        self.assert_totals(log, (*BOTH[:3], 601), turns=2)
        self.assertIn("at least", self.ok("report", log).out)

    def test_a_delta_gives_a_requests_own_output(self):
        events = (
            {"type": "message_start", "message": streamed("a", BIG)["message"]},
            {"type": "message_delta", "usage": {"output_tokens": 600}},
        )
        rows = [
            {"type": "stream_event", "event": e, "session_id": "s1"} for e in events
        ]
        log = self.log(*rows, streamed("a", BIG), result("a", BIG))
        self.assertEqual(
            [counts(r) for r in self.rows("turns", "--requests", log)], [BIG]
        )

    def test_one_run_in_two_formats_counts_once(self):
        transcript = Transcript().prompt().respond(message("a", BIG))
        transcript.prompt(after=9).respond(message("b", SMALL))
        self.write("logs/transcript.jsonl", transcript)
        first, second = result("a", BIG), result("b", SMALL, BOTH)
        for rows in (
            [streamed("a", BIG), first, streamed("b", SMALL), second],
            [first, second],
            [second],
        ):
            self.write("logs/out.jsonl", rows)
            self.assert_totals("logs", BOTH, requests=2, turns=2, cost_usd=BOTH_COST)

    def test_copies_give_each_other_the_lifetime_and_the_searches(self):
        searched = {"server_tool_use": {"web_search_requests": 2}}
        early = message("a", (*BIG[:3], 1), lifetime="1h", **searched)
        self.write("logs/early.jsonl", [early])
        self.write("logs/late.jsonl", [message("a", BIG, lifetime=None)])
        # $0.0102, with 4,000 writes at $2 for $1.25, and two searches at a cent.
        self.assert_totals("logs", BIG, cost_usd="0.033200")

    def test_a_short_id_with_two_request_ids_is_two_requests(self):
        reply = message("", BIG) | {"id": "msg_A"}
        self.write("logs/transcript.jsonl", Transcript().prompt().respond(reply))
        for request_id, requests in (("req_A", 1), ("req_B", 2)):
            row = streamed("", BIG) | {"message": reply, "request_id": request_id}
            self.write("logs/out.jsonl", [row])
            self.assert_has(self.row("logs"), requests=requests)

    def test_a_request_that_only_the_stream_has_joins_the_transcripts_turn(self):
        self.write("logs/t.jsonl", Transcript().prompt().respond(message("a", BIG)))
        self.write("logs/out.jsonl", [streamed("a", BIG), streamed("b", SMALL)])
        self.assert_has(self.row("logs"), requests=2, turns=1)

    def test_short_ids_join_formats_too(self):
        reply = message("", BIG) | {"id": "msg_A"}
        self.write("logs/transcript.jsonl", Transcript().prompt().respond(reply))
        self.write(
            "logs/out.jsonl", [streamed("", BIG) | {"message": reply}, result("a", BIG)]
        )
        self.write("logs/api.jsonl", [reply])
        self.write("logs/own.jsonl", [{"id": "msg_A", "usage": usage(BIG)}])
        self.assert_totals("logs", BIG, requests=1, turns=1, cost_usd=BIG_COST)

    def test_a_row_with_no_time_takes_the_nearest_in_its_turn(self):
        def answer(day):
            return {
                "type": "user",
                "message": {},
                "session_id": "s1",
                "timestamp": f"2026-08-0{day}T10:00:00Z",
            }

        log = self.log(
            *(streamed("a", BIG), answer(1), result("a", BIG)),
            *(streamed("b", SMALL), answer(5), result("b", SMALL, BOTH)),
        )
        rows = self.rows("report", log, "--by", "day", "--timezone", "UTC")
        self.assertEqual(
            {r["group"]: counts(r) for r in rows},
            {"2026-08-01": BIG, "2026-08-05": SMALL},
        )

    def test_runs_that_meet_one_limit_are_one_hit(self):
        info = {"status": "rejected", "resetsAt": 1785800000}
        hits = [
            {"type": "rate_limit_event", "rate_limit_info": info, "session_id": s}
            for s in ("s1", "s2")
        ]
        self.assert_has(self.row(self.log(*hits, result("a", BIG))), limit_hits=1)


class ShapeTest(Case):
    def test_indented_appended_and_listed_results(self):
        results = [result("a", BIG), result("b", SMALL, BOTH)]
        for text in (
            json.dumps(results),
            json.dumps(results, indent=2),
            json.dumps(results, indent=0),
            "".join(map(json.dumps, results)),
            "".join(json.dumps(one, indent=4) for one in results),
        ):
            self.assert_totals(self.write("out.txt", text), BOTH)
            self.assertEqual(self.notes("report", "out.txt"), "")

    def test_the_python_sdks_dataclasses(self):
        ending = result("a", BIG)
        del ending["type"]
        ending["model_usage"] = ending.pop("modelUsage")
        reply = {"content": [], "model": HAIKU, "parent_tool_use_id": None}
        reply |= {
            "usage": usage((*BIG[:3], 1)),
            "message_id": "msg_1",
            "session_id": "s1",
        }
        log = self.log({"subtype": "init", "data": init()}, reply, reply, ending)
        self.assert_totals(log, BIG, requests=1, turns=1, cost_usd=BIG_COST)

    def test_a_stripped_result_is_unknown_not_zero(self):
        log = self.log({"type": "result", "subtype": "success", "total_cost_usd": 0.5})
        self.assert_refused(["report", log], "no token counts")
