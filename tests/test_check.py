import json

from tests.builders import (
    BIG,
    SMALL,
    Transcript,
    init,
    own_line,
    result,
    sessions,
    stamp,
    streamed,
)
from tests.support import V1, V2, Case, run

DOLLAR = (0, 0, 0, 200_000)


class Gate(Case):
    def status(self, *arguments):
        return run("check", *arguments).status


class LimitTest(Gate):
    def test_the_samples(self):
        self.assertEqual(self.status(V2, "--baseline", V1, "--max", "change_pct=10"), 0)
        failed = run("check", V1, "--baseline", V2, "--max", "change_pct=10")
        self.assertEqual(failed.status, 1)
        self.assertIn("cache_creation +$1.409", failed.prose)

    def test_a_value_equal_to_its_limit_passes(self):
        log = self.log(own_line(DOLLAR))
        for limit, status in {
            "--max cost_usd=1": 0,
            "--max cost_usd=$0.999999": 1,
            "--min output=200k": 0,
            "--min output=200,001": 1,
            "--max cost_usd=1 --max turns=0": 1,
        }.items():
            self.assertEqual(self.status(log, *limit.split()), status, limit)

    def test_a_value_copied_from_the_csv_passes(self):
        value = self.row(V1)["cache_hit_pct"]
        self.assertEqual(
            self.status(
                V1, "--max", f"cache_hit_pct={value}", "--min", f"cache_hit_pct={value}"
            ),
            0,
        )

    def test_by_names_the_worst(self):
        log = self.log(*sessions("s", [100, 900, 500]))
        outcome = run(
            "check", log, "--by", "session", "--max", "output=400", "--format", "json"
        )
        (row,) = json.loads(outcome.out)["rows"]
        self.assertEqual(
            (outcome.status, row["group"], row["value"], row["groups_failed"]),
            (1, "s1", 900, 2),
        )

    def test_a_rise_within_noise_passes_the_low_end(self):
        base = self.write("base.jsonl", sessions("a", [100, 200, 300]))
        gate = ("--baseline", base, "--max", "change_low_pct=0")
        self.assertEqual(
            self.status(self.log(*sessions("b", [120, 220, 320])), *gate), 0
        )
        self.assertEqual(self.status(self.log(*sessions("b", [2000] * 3)), *gate), 1)

    def test_rebuilds_can_be_limited(self):
        self.assertEqual(self.status(V1, "--max", "rebuild_pct=10"), 1)
        self.assertEqual(self.status(V2, "--max", "rebuild_cost_usd=0"), 0)

    def test_a_misspelt_column_gets_the_nearest_names(self):
        self.assert_refused(["check", V1, "--max", "cost=5"], "cost_usd")
        for value in ("five", "nan", "1,5", ""):
            self.assert_refused(
                ["check", V1, "--max", f"cost_usd={value}"], "not a number"
            )

    def test_limits_in_pyproject_give_way_to_options(self):
        self.write(
            "pyproject.toml",
            '[tool.token-audit.check]\nmax = {cost_usd = 0.5, output = "200k"}',
        )
        log = self.log(own_line(DOLLAR))
        self.assertEqual(self.status(log), 1)
        self.assertEqual(self.status(log, "--max", "turns=9"), 1)
        self.assertEqual(self.status(log, "--max", "cost_usd=2"), 0)
        self.write("pyproject.toml", "[tool.token-audit.check]\nmaximum.cost_usd = 1")
        self.assert_refused(["check", log], "pyproject.toml", "maximum")

    def test_markdown(self):
        out = self.ok("check", V2, "--max", "cost_usd=5", "--format", "markdown").out
        self.assertIn("| pass | cost_usd | $0.673246 | max $5 |", out)


class NeverPassesTest(Gate):
    loose = ("--max", "cost_usd=1000")

    def test_no_limits(self):
        self.assert_refused(["check", V1], "no limits")

    def test_an_empty_log(self):
        self.write("home/.claude/projects/p/s.jsonl", Transcript().turn(BIG))
        self.assertEqual(self.status(self.write("empty.jsonl", ""), *self.loose), 2)
        self.assertEqual(self.status(V1, "empty.jsonl", *self.loose), 2)
        self.assertEqual(run("check", *self.loose, stdin=b"").status, 2)

    def test_a_filter_that_matches_nothing(self):
        self.assertEqual(self.status(V1, "--model", "haiku", *self.loose), 2)

    def test_an_unpriced_model(self):
        log = self.log(own_line(DOLLAR), own_line(BIG, "mystery"))
        self.assertEqual(self.status(log, *self.loose), 2)
        self.assertEqual(self.status(log, "--min", "cost_usd=0.5"), 2)
        self.assertEqual(self.status(log, "--max", "cost_usd=0.5"), 1)
        self.assertEqual(self.status(log, "--max", "output=1m"), 0)
        self.assertEqual(
            self.status(V2, "--baseline", log, "--max", "change_pct=1m"), 2
        )

    def test_too_few_sessions(self):
        self.assertEqual(
            self.status(V2, "--baseline", V1, "--max", "change_low_pct=0"), 2
        )

    def test_a_column_that_the_log_cannot_give(self):
        for limit in ("requests=1m", "change_pct=10", "limit_hits=0"):
            self.assertEqual(self.status(V1, "--max", limit), 2, limit)

    def test_a_run_cut_off_before_its_result(self):
        log = self.log(streamed("a", BIG), result("a", BIG), streamed("b", SMALL))
        for limit, status in {
            "cost_usd=9": 2,
            "output=1m": 2,
            "output=9": 1,
            "input=1m": 2,
            "turns=9": 0,
        }.items():
            self.assertEqual(self.status(log, "--max", limit), status, limit)
        export = self.write("export.jsonl", self.ok("export", log).out)
        self.assertEqual(self.status(export, *self.loose), 2)

    def test_a_run_cut_off_before_any_request(self):
        log = self.log(result("a", BIG), init("s2"))
        self.assertEqual(self.status(log, *self.loose), 2)
        self.assertEqual(self.status(log, "--by", "session", *self.loose), 2)

    def test_a_later_turn_that_logged_nothing(self):
        codex = [{"type": "thread.started", "thread_id": "t"}, {"type": "turn.started"}]
        completed = {"type": "turn.completed", "usage": {"input_tokens": 9}}
        crash = result("x", (0, 0, 0, 0), session="s2") | {
            "subtype": "error_during_execution"
        }
        for whole, cut in (
            ([init(), result("a", BIG)], [init()]),
            ([result("a", BIG)], [crash]),
            ([result("a", BIG)], ""),
            ([result("a", BIG)], '{"type":"result","usa'),
            ([*codex, completed], [*codex, {"type": "turn.failed"}]),
            (
                [own_line(BIG)],
                [{"id": "c", "object": "chat.completion.chunk", "usage": None}],
            ),
        ):
            self.write("runs/a.json", whole)
            gate = ("--price-as", "gpt-5", *self.loose)
            self.assertEqual(self.status("runs/a.json", *gate), 0)
            self.write("runs/b.json", cut)
            self.assertEqual(self.status("runs", *gate), 2, cut)

    def test_a_cut_run_beside_its_transcripts_placeholder(self):
        row = streamed("a", BIG)
        log = self.log(row, *Transcript().prompt().respond(row["message"]))
        self.assertEqual(self.status(log, *self.loose), 2)

    def test_a_result_with_no_counts(self):
        log = self.log(
            result("a", BIG),
            {"type": "result", "session_id": "s2", "total_cost_usd": 3},
        )
        self.assertEqual(self.status(log, *self.loose), 2)

    def test_a_request_that_a_date_cannot_place(self):
        self.write("logs/a.jsonl", [own_line(BIG, time=stamp())])
        self.write("logs/b.jsonl", [own_line(BIG)])
        self.assertEqual(self.status("logs", *self.loose), 0)
        self.assertEqual(self.status("logs", "--since", "2026-01-01", *self.loose), 2)
        self.assertEqual(self.status("logs", "--by", "day", *self.loose), 2)

    def test_a_file_that_could_not_be_read(self):
        self.write("logs/a.jsonl", [own_line(DOLLAR)])
        self.write("logs/b.jsonl.gz", b"\x1f\x8b broken")
        self.assertEqual(self.status("logs", *self.loose), 2)
        self.assertEqual(self.status("logs", "--max", "cost_usd=0.5"), 1)
