"""Careless pipelines: `check` passes only if a limit holds wherever the truth lies."""

import os
import random

from tests.builders import (
    BIG,
    BOTH,
    HAIKU,
    SMALL,
    SONNET,
    Transcript,
    init,
    own_line,
    result,
    sessions,
    stamp,
    streamed,
)
from tests.support import SAMPLES, Case, jsonl, needs_posix, run

CHANGE = ("--baseline", "base", "--max", "change_pct=10")
DOLLAR = (0, 0, 0, 200_000)


def headless(name, counts, **ending):
    return [
        init(name),
        streamed(name, counts, name),
        result(name, counts, session=name) | ending,
    ]


class Gate(Case):
    def status(self, *arguments):
        return run("check", *arguments).status

    def runs(self, folder, *runs):
        for number, rows in enumerate(runs):
            self.write(f"{folder}/{number}.jsonl", rows)


class FailedTurnTest(Gate):
    def setUp(self):
        super().setUp()
        self.runs("base", *(headless(f"b{n}", BIG) for n in range(3)))

    def test_runs_that_all_die_early(self):
        for ending in ({"is_error": True}, {"subtype": "error_during_execution"}):
            self.runs("runs", *(headless(f"r{n}", SMALL, **ending) for n in range(3)))
            self.assert_has(self.row("runs"), failed_turns=3)
            self.assertIn("3 turns ended in an error", self.notes("report", "runs"))
            self.assertEqual(self.status("runs", *CHANGE), 2)
            self.assertEqual(self.status("runs", "--max", "cost_per_turn_usd=1"), 2)
            self.assertEqual(self.status("runs", "--max", "cost_usd=1"), 0)
            self.assertEqual(self.status("runs", *CHANGE, "--max", "failed_turns=3"), 0)
            self.assertEqual(self.status("runs", *CHANGE, "--max", "failed_turns=2"), 1)

    def test_the_completed_turns_must_hold_alone(self):
        died = headless("x", (1, 0, 0, 1), is_error=True)
        for completed, status in ((BIG, 0), (BOTH, 2)):
            self.runs("runs", died, headless("r", completed))
            self.assertEqual(self.status("runs", *CHANGE), status)

    def test_as_many_failures_as_in_the_baseline_are_like_work(self):
        self.runs("base", *(headless(f"b{n}", BIG, is_error=True) for n in range(3)))
        self.runs("runs", headless("r", BIG, is_error=True))
        self.assertEqual(self.status("runs", *CHANGE), 0)

    def test_a_run_that_fails_before_any_request(self):
        self.runs(
            "runs",
            headless("r", BIG),
            [result("x", (0, 0, 0, 0), {}, "x") | {"is_error": True}],
        )
        self.assert_has(self.row("runs"), turns=1, failed_turns=1)
        self.assertEqual(
            self.status("runs", "--by", "session", "--max", "failed_turns=0"), 1
        )

    def test_transcripts_cannot_tell(self):
        self.assert_has(self.row(self.log(*Transcript().turn(BIG))), failed_turns="")


class GroupTest(Gate):
    def test_a_new_subagent_cannot_hide_in_a_group_of_its_own(self):
        self.runs("base", Transcript("b").turn(BIG))
        helper = Transcript("r", "a", SONNET, at=1).turn((100, 0, 0, 600))
        self.runs("runs", Transcript("r").turn(BIG) + helper)
        for key in ("model", "agent"):
            outcome = run("check", "runs", *CHANGE, "--by", key)
            self.assertEqual(outcome.status, 1)
            self.assertIn("Broken by the whole", outcome.out)
            self.assertIn("New since the baseline", outcome.out)

    def test_a_model_meets_its_namesake_under_any_id(self):
        self.runs("base", [own_line(SMALL), own_line(DOLLAR, SONNET)])
        self.runs(
            "runs",
            [own_line(BIG, f"{HAIKU}-20251001"), own_line(DOLLAR, SONNET)],
        )
        self.assertEqual(self.status("runs", *CHANGE), 0)
        outcome = run("check", "runs", *CHANGE, "--by", "model")
        self.assertEqual((outcome.status, "New since" in outcome.out), (1, False))

    def test_the_worst_group_for_a_minimum_is_the_lowest(self):
        log = self.log(*sessions("s", [500, 100, 300]))
        (row,) = self.rows("check", log, "--by", "session", "--min", "output=50")
        self.assert_has(row, group="s1", value=100)

    def test_a_limit_hit_in_an_hour_with_no_request(self):
        for after in (2 * 3600, 9 * 3600, 3 * 86_400):
            log = Transcript().turn(BIG)
            log.add({"type": "system", "error": {"status": 429}}, after)
            for key in ("window", "day"):
                gate = (self.log(*log), "--by", key, "--max")
                self.assertEqual(self.status(*gate, "limit_hits=0"), 1)
                self.assertEqual(self.status(*gate, "cost_per_turn_usd=1"), 0)


class BaselineTest(Gate):
    def test_its_own_requests_are_never_checked(self):
        self.runs("runs", headless("old", DOLLAR))
        self.ok("export", "runs", "-o", "runs/base.jsonl")
        gate = ("runs", "--baseline", "runs/base.jsonl", "--max", "change_pct=10")
        self.assert_refused(["check", *gate], "beside the baseline's own")
        self.write("runs/new.jsonl", headless("new", (0, 0, 0, 236_000)))
        outcome = run("check", *gate)
        self.assertEqual(outcome.status, 1)
        self.assertIn("change_pct 18 max 10", outcome.prose)
        self.assertIn("Checked 1 session and 1 turn, against 1 session", outcome.prose)

    def test_one_that_was_not_read_in_full_judges_no_change(self):
        self.runs("base", headless("b", BIG))
        self.write("base/x.jsonl.gz", b"\x1f\x8b broken")
        for counts in (SMALL, BOTH):
            self.runs("runs", headless("r", counts))
            self.assertEqual(self.status("runs", *CHANGE), 2)
        self.assertEqual(
            self.status("runs", "--baseline", "base", "--max", "cost_usd=1"), 0
        )

    def test_one_that_was_cut_can_only_have_cost_more(self):
        self.runs("base", headless("b", BIG)[:-1])
        for counts, status in ((SMALL, 0), (BOTH, 2)):
            self.runs("runs", headless("r", counts))
            self.assertEqual(self.status("runs", *CHANGE), status)

    def test_an_estimate_of_what_it_lacks_can_excuse_a_small_rise(self):
        # $1 a turn. The unlogged summary call read at least $0.02 of context.
        self.runs("base", Transcript("b").turn(DOLLAR).compact(200_000).turn(DOLLAR))
        for output, status in ((219_000, 0), (220_200, 2), (400_000, 1)):
            self.runs("runs", headless("r", (0, 0, 0, output)))
            self.assertEqual(self.status("runs", *CHANGE), status)

    def test_its_own_doubts_leave_with_its_requests(self):
        self.runs("base", headless("b", BIG)[:-1])
        self.runs("runs", headless("b", BIG)[:-1], headless("r", SMALL))
        gate = ("runs", "--max", "cost_usd=1")
        self.assertEqual(self.status(*gate), 2)
        self.assertEqual(self.status(*gate, "--baseline", "base"), 0)

    def test_a_bare_result_with_subagents_serves(self):
        self.runs("base", [result("b", BIG, BOTH, "b")])
        for totals, status in ((BOTH, 0), (tuple(2 * n for n in BOTH), 1)):
            self.runs("runs", [result("r", BIG, totals, "r")])
            self.assertEqual(self.status("runs", *CHANGE), status)


class MissingUsageTest(Gate):
    loose = ("--max", "cost_usd=1")

    def test_a_cut_line_that_held_a_result(self):
        dear = jsonl([result("x", (0, 0, 0, 1_600_000), session="x")])[:150] + "\n"
        whole = jsonl(headless("a", BIG))
        for text in (whole + dear, dear + whole, whole.replace("\n", "\n" + dear, 2)):
            self.assertEqual(self.status(self.write("log.jsonl", text), *self.loose), 2)
            self.assertEqual(self.status("log.jsonl", "--min", "cost_usd=0.01"), 0)

    def test_damage_that_a_later_total_covers(self):
        start, row, end = map(jsonl, zip(headless("a", BIG)))
        log = self.write("log.jsonl", start + row[:200] + "\n" + end)
        self.assert_totals(log, BIG, cost_bound="")
        self.assertEqual(self.status(log, *self.loose), 0)

    def test_a_cut_tool_result_held_no_usage(self):
        text = jsonl(Transcript().turn(BIG, "Read"))[:-120]
        self.assertEqual(self.status(self.write("log.jsonl", text), *self.loose), 0)

    def test_an_export_carries_its_doubts_until_a_later_one_mends_them(self):
        for broken in ("", jsonl(headless("b", BIG)[:2]) + '{"type":"res'):
            self.runs("runs", headless("a", BIG), broken)
            archive = f"all-{len(broken)}.jsonl"
            self.ok("export", "runs", "-o", archive)
            self.assertEqual(self.status(archive, *self.loose), 2)
            self.ok("export", "runs/0.jsonl", "-o", archive)
            self.assertEqual(self.status(archive, *self.loose), 2)
            self.runs("runs", headless("a", BIG), headless("b", BIG))
            self.assertEqual(self.status(archive, "runs", *self.loose), 0)
            self.ok("export", "runs", "-o", archive)
            self.assertEqual(self.status(archive, *self.loose), 0)

    def test_an_estimate_of_what_is_missing_must_fit_too(self):
        for limit, status in (("16", 1), ("17", 2), ("20.5", 2), ("20.6", 0)):
            outcome = run(
                "check", SAMPLES / "compaction.jsonl", "--max", f"cost_usd={limit}"
            )
            self.assertEqual(outcome.status, status, limit)
        outcome = run("check", SAMPLES / "compaction.jsonl", "--max", "cost_usd=17")
        self.assertIn("about $20.56", outcome.prose)

    def test_counts_in_an_unknown_format_beside_good_ones(self):
        self.runs("runs", headless("a", BIG), [{"stats": {"tokensSpent": 5}}])
        self.assertEqual(self.status("runs", *self.loose), 2)

    def test_an_unpriced_model_gets_its_row_to_add(self):
        outcome = run(
            "check", self.log(own_line(BIG), own_line(BIG, "mystery")), *self.loose
        )
        self.assertIn("`mystery,?,?,?,?`", outcome.prose)

    def test_no_harm_to_runs_that_break_a_limit_makes_them_pass(self):
        self.runs("base", *(headless(f"b{n}", SMALL) for n in range(3)))
        limits = (
            "change_pct=100",
            "cost_per_turn_usd=0.01",
            "cost_usd=0.03",
            "cache_read=59k",
            "output_per_turn=599",
        )
        for seed in range(150):
            chance, gate = random.Random(seed), ("--baseline", "base", "--max")
            runs = [jsonl(headless(f"r{n}", BIG)) for n in range(3)]
            limit = chance.choice(limits)
            is_total = limit.startswith(("cost_usd", "cache_read"))
            for number in chance.sample(range(3), chance.randint(1, 3)):
                lines = runs[number].splitlines(keepends=True)
                harmed = [
                    "",
                    lines[0],
                    lines[0] + lines[1],
                    runs[number][: chance.randrange(1, len(runs[number]) - 2)],
                ]
                # A run that failed early did spend less, so a total rightly passes.
                harmed += (
                    []
                    if is_total
                    else [jsonl(headless(f"r{number}", (1, 0, 0, 1), is_error=True))]
                )
                runs[number] = chance.choice(harmed)
            self.runs("runs", *runs)
            self.assertNotEqual(self.status("runs", *gate, limit), 0, (seed, limit))


class SettingsTest(Gate):
    def test_limits_in_a_wrong_table_are_an_error(self):
        for table in (
            "tool.token_audit.check",
            "tool.token-audit",
            "token-audit.check",
            "tool.token-audit.checks",
        ):
            self.write("pyproject.toml", f"[{table}]\nmax.cost_usd = 0")
            gate = ["check", self.log(own_line(BIG)), "--max", "turns=9"]
            self.assert_refused(gate, "[tool.token-audit.check]")


class ArchiveTest(Gate):
    add = ("-o", "all.jsonl")

    def test_like_files_are_all_kept_or_refused(self):
        for day in range(3):
            self.write(f"logs/{day}.jsonl", [own_line(BIG), own_line(SMALL)])
            self.ok("export", "logs", *self.add)
        self.assert_has(self.row("all.jsonl"), requests=6)
        later = self.write("later.jsonl", [own_line(BIG), own_line(SMALL)])
        self.assert_refused(["export", later, *self.add], "log a time or an id")

    def test_a_trimmed_log_is_refused_unless_it_has_times(self):
        for outputs in (range(1, 11), [5] * 10):
            lines = [own_line((0, 0, 0, output)) for output in outputs]
            archive = ("-o", f"all-{outputs[0]}.jsonl")
            self.ok("export", self.log(*lines[:8]), *archive)
            self.assert_refused(
                ["export", self.log(*lines[4:]), *archive], "log a time"
            )
        lines = [own_line(BIG, time=stamp(at)) for at in range(10)]
        for part in (lines[:8], lines[4:]):
            self.ok("export", self.log(*part), *self.add)
        self.assert_has(self.row("all.jsonl"), requests=10)

    def test_a_log_that_grows_or_starts_afresh_is_added(self):
        for lines in ([BIG], [BIG, BIG], [SMALL]):
            self.ok("export", self.log(*map(own_line, lines)), *self.add)
        self.assert_has(self.row("all.jsonl"), requests=3)

    @needs_posix
    def test_a_read_only_archive_is_left_alone_and_an_owner_is_kept(self):
        self.ok("export", self.log(*headless("a", BIG)), *self.add)
        owner = 1234 if os.geteuid() == 0 else os.geteuid()
        os.chown("all.jsonl", owner, -1)
        self.ok("export", self.log(*headless("b", BIG)), *self.add)
        self.assertEqual(os.stat("all.jsonl").st_uid, owner)
        os.chmod("all.jsonl", 0o444)
        self.assert_refused(
            ["export", self.log(*headless("c", BIG)), *self.add], "read-only"
        )
        self.assert_has(self.row("all.jsonl"), sessions=2)
