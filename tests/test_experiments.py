"""The paired verdict, and outcomes. A run's cost is its count of output tokens."""

import json

from bench.paired import simulate
from tests.builders import own_line
from tests.support import Case, run

PATTERNS = ("old/{task}/{run}.jsonl", "new/{task}/{run}.jsonl")
BY_ARM = ("{arm}/{task}/{run}.jsonl", "--by", "arm", "--against", "old")


class Experiment(Case):
    def arm(self, name, **tasks):
        for task, outputs in tasks.items():
            for number, output in enumerate(outputs, 1):
                line = own_line((0, 0, 0, output), session=f"{name}-{task}-{number}")
                self.write(f"{name}/{task}/{number}.jsonl", [line])

    def paired(self):
        return self.rows("report", *PATTERNS, "--pair", "task")[1]

    def check(self, *limits):
        return run(
            "check", PATTERNS[1], "--baseline", PATTERNS[0], "--pair", "task", *limits
        )


class PairTest(Experiment):
    def assert_interval(self, row, low, high):
        self.assertAlmostEqual(float(row["change_low_pct"]), low, delta=0.02)
        self.assertAlmostEqual(float(row["change_high_pct"]), high, delta=0.02)

    def test_two_runs_a_task_add_the_tasks_own_variances(self):
        self.arm("old", a=(90, 110), b=(890, 910))
        self.arm("new", a=(45, 55), b=(445, 455))
        # Four equal terms of (10 / 1,000)^2: an error of 0.02, and t(4) = 2.7764.
        row = self.paired()
        self.assert_has(row, change_pct=-50, verdict="lower", pairs=2)
        self.assert_interval(row, -52.701, -47.145)

    def test_tasks_with_unequal_runs_pool_their_degrees_of_freedom(self):
        self.arm("old", a=(70, 100, 130), b=(880, 920))
        self.arm("new", a=(35, 50, 65), b=(440, 460))
        # On each side 0.0003 on 2 degrees and 0.0004 on 1: t(196 / 41) = 2.6066.
        self.assert_interval(self.paired(), -54.646, -44.878)

    def test_the_verdict_turns_at_no_change(self):
        self.arm("old", a=[1000] * 3)
        for output, verdict in (
            (999, "lower"),
            (1000, "no clear change"),
            (1001, "higher"),
        ):
            self.arm("new", a=[output] * 3)
            self.assert_has(self.paired(), verdict=verdict)

    def test_one_run_a_task_leaves_out_a_task_at_a_time(self):
        self.arm("old", a=[100], b=[100], c=[100])
        self.arm("new", a=[100], b=[100], c=[130])
        # The logs of 1.15, 1.15 and 1 give an error of 0.093175, and t(2) = 4.3027.
        self.assert_interval(self.paired(), -26.331, 64.248)
        text = self.ok("report", *PATTERNS, "--pair", "task").prose
        self.assertIn("new is cheaper on 0 and old on 1", text)
        # With 29 runs: (2.090 + 0.860) x (1 + 3/58) x 0.093175 x (3/29)^0.5 < ln 1.1.
        self.assertRegex(
            text, "To find 10% takes about 2[89], and 5% takes about 9. runs"
        )

    def test_every_task_weighs_the_same_on_both_sides(self):
        self.arm("old", cheap=[10] * 5, dear=[90])
        self.arm("new", cheap=[10], dear=[90] * 5)
        self.assert_has(self.paired(), change_pct=0, verdict="too few sessions")
        text = self.ok("report", *BY_ARM[:3], "--pair", "task").prose
        self.assertRegex(text, r"per turn, unpaired .* per turn, paired \S+ \S+ 0.0%")
        self.assertIn("From new to old, cost per turn", text)

    def test_a_task_on_one_side_is_named_and_stops_the_gate(self):
        self.arm("old", a=[100], dropped=[900])
        self.arm("new", a=[100])
        self.assertIn("dropped", self.notes("report", *PATTERNS, "--pair", "task"))
        self.assertEqual(self.check("--max", "change_pct=10").status, 2)

    def test_a_failed_gate_names_the_task_also_against_an_export(self):
        self.arm("old", steady=[100], culprit=[100])
        self.arm("new", steady=[100], culprit=[300])
        self.write("baseline.jsonl", self.ok("export", PATTERNS[0]).out)
        self.write(
            "pyproject.toml",
            "[tool.token-audit.check]\nbaseline='baseline.jsonl'\npair='task'",
        )
        outcome = run("check", PATTERNS[1], "--max", "change_pct=10")
        self.assertEqual(outcome.status, 1)
        self.assertRegex(outcome.out, r"change\n +culprit .* \+200.0%")

    def test_like_folders_get_the_command(self):
        self.arm("old", a=[1], b=[1])
        self.arm("new", a=[1], b=[1])
        self.arm("other", c=[1], d=[1])
        command = "token-audit report 'old/{task}' 'new/{task}' --pair task"
        self.assertIn(command, self.notes("report", "old", "new"))
        self.assertNotIn("--pair", self.notes("report", "old", "other"))

    def test_false_alarms_are_rare_and_a_detectable_change_is_found(self):
        for runs in (1, 2, 5):
            alarms, found = simulate(runs, 400)
            self.assertLess(alarms, 0.08)
            self.assertTrue(0.68 < found < 0.92, found)


class OutcomeTest(Experiment):
    ROWS = (
        ("old", 1, True),
        ("old", 2, True),
        ("old", 3, True),
        ("new", 1, True),
        ("new", 2, False),
        ("new", 3, True),
    )

    def setUp(self):
        super().setUp()
        self.arm("old", a=(200_000, 202_000, 198_000))  # $1 each
        self.arm("new", a=(100_000, 101_000, 99_000))

    def table(self, rows=ROWS, header="arm,run,passed"):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        return self.write("outcomes.csv", "\n".join(lines))

    def assert_rates(self, file):
        old, new = self.rows("report", *BY_ARM, "--outcomes", file)
        self.assert_has(old, pass_pct=100, cost_per_pass_usd="1.000000")
        self.assert_has(new, pass_pct="66.6667", cost_per_pass_usd="0.750000")

    def test_the_verdict_says_that_the_cheaper_side_passes_less(self):
        self.assert_rates(self.table())
        text = self.ok("report", *BY_ARM, "--outcomes", "outcomes.csv").prose
        self.assertRegex(text, r"Verdict: lower \([^)]*\), but new.* less often: 66.7%")

    def test_the_file_as_people_save_it(self):
        sheet = "Results;;;\r\n\r\nNote;Arm;Run;Success\r\n" + "".join(
            f'"a; b";{arm};0{number};{word}\r\n'
            for (arm, number, _), word in zip(
                self.ROWS, ("PASS", "yes", "1", "TRUE", "Fail", "WAHR"), strict=True
            )
        )
        self.assert_rates(self.write("sheet.csv", sheet.encode("utf-16")))
        rows = [{"session": f"{arm}-a-{n}", "passed": ok} for arm, n, ok in self.ROWS]
        self.assert_rates(self.write("rows.ndjson", rows))
        self.assert_rates(self.write("rows.json", json.dumps(rows, indent=2)))

    def test_a_run_with_none_or_two_is_named_and_unjudged(self):
        def gate(rows):
            return run(
                "check",
                "{arm}/a/{run}.jsonl",
                "--outcomes",
                self.table(rows),
                "--min",
                "pass_pct=80",
            )

        self.assertEqual(gate(self.ROWS).status, 0)
        for rows in (self.ROWS[1:], self.ROWS[:1] + self.ROWS):
            outcome = gate(rows)
            self.assertEqual(outcome.status, 2)
            self.assertIn("arm=old run=1", outcome.prose)
        self.assertEqual(gate([(*row[:2], "no") for row in self.ROWS]).status, 1)

    def test_a_run_that_left_no_log_stops_the_gate_and_another_arm_does_not(self):
        gate = (
            "check",
            "new/a/{run}.jsonl",
            "--label",
            "arm=new",
            "--outcomes",
            self.table(),
            "--min",
            "pass_pct=60",
        )
        self.assertEqual(run(*gate).status, 0)
        (self.folder / "new/a/2.jsonl").unlink()
        outcome = run(*gate)
        self.assertEqual(outcome.status, 2)
        self.assertIn("no run in the logs, on line 6", outcome.prose)

    def test_a_run_that_failed_before_any_request_counts(self):
        died = {
            "type": "result",
            "subtype": "success",
            "is_error": True,
            "session_id": "x",
            "usage": {},
        }
        self.write("new/a/4.jsonl", [died])
        file = self.table([*self.ROWS, ("new", 4, False)])
        self.assert_has(
            self.rows("report", *BY_ARM, "--outcomes", file)[1], pass_pct=50
        )

    def test_a_bad_file_names_its_line(self):
        arguments = ["report", *BY_ARM, "--outcomes"]
        self.assert_refused(
            [*arguments, self.table([("old", 1, "maybe")])], "outcomes.csv:2", "maybe"
        )
        self.assert_refused([*arguments, self.table(header="a,b,c")], "no header")
        self.assert_refused(
            [*arguments, self.write("o.json", '{"passed": true}\n{"pas')], "o.json:2"
        )
