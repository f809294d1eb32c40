"""The CI gate: hold any numeric column of the report's CSV to a limit.

Exit status: 0 if every limit was judged and holds, 1 if one is broken, else 2.
Limits can also stand in [tool.token-audit.check] of pyproject.toml.
"""

from argparse import Namespace
from collections.abc import Callable, Iterable

from token_audit.analysis.gate import (
    WHOLE,
    Grouper,
    check,
    completed_turns,
    request_ids,
    without_requests,
)
from token_audit.analysis.grouping import Group, group_by
from token_audit.analysis.judge import FAIL, PASS
from token_audit.analysis.priced import Part, PricedSession
from token_audit.analysis.report import tally_of
from token_audit.analysis.tally import Tally
from token_audit.cli.console import DONE, LIMIT_BROKEN, UNUSABLE, Console
from token_audit.cli.inputs import OWN_LOGS, Inputs, named_sources, pool
from token_audit.cli.limits import settings_of
from token_audit.cli.options import Parser, add_by, add_shared
from token_audit.logs.log import Log
from token_audit.logs.scan import Depth
from token_audit.model.notes import AuditError
from token_audit.render.gate import gate_output

EXAMPLES = """
examples:
  token-audit check run.jsonl --max cost_usd=5 --min cache_hit_pct=80
  token-audit check runs --baseline baseline.jsonl --max change_pct=10
  token-audit check runs --baseline baseline.jsonl --max change_low_pct=0
  token-audit check runs --by session --max cache_creation_per_turn=20k
"""


def add_options(parser: Parser) -> None:
    for option, word in (("--max", "highest"), ("--min", "lowest")):
        purpose = f"the {word} value that passes; repeatable"
        parser.add_argument(
            option, action="append", default=[], metavar="COLUMN=N", help=purpose
        )
    purpose = "what the change columns compare with; repeatable"
    parser.add_argument(
        "--baseline", action="append", default=[], metavar="LOG", help=purpose
    )
    add_by(parser, "hold to the limits each")
    add_shared(parser)


def run(options: Namespace, console: Console) -> int:
    limits, baselines, key = settings_of(options)
    inputs = Inputs(options, console, Depth.COUNTS)
    sources = inputs.sources()
    if sources[0].name == OWN_LOGS and not options.logs and console.is_piped_into():
        raise AuditError(
            "standard input is empty, so there is nothing to judge; name a LOG"
        )
    earlier = named_sources(baselines)
    logs = inputs.read(sources + earlier)
    current = pool(sources, logs[: len(sources)])
    baseline, ids = None, set[str]()
    if earlier:
        before = pool(earlier, logs[len(sources) :])
        baseline = _grouper(inputs, before, "the baseline", key, set())
        current = current.without({one.file.path for one in before.files})
        ids = request_ids(inputs.priced(before))
    name = sources[0].name if len(sources) == 1 else WHOLE
    gate = check(limits, _grouper(inputs, current, name, key, ids), baseline, key)
    console.show(gate_output(gate), options.format)
    return {PASS: DONE, FAIL: LIMIT_BROKEN}.get(gate.status, UNUSABLE)


def _grouper(
    inputs: Inputs, log: Log, name: str, key: str, baseline_ids: set[str]
) -> Grouper:
    def groups(completed: bool) -> tuple[list[Group], Tally]:
        def fold(summarise: Callable[[Iterable[PricedSession]], Part]) -> list[Part]:
            sessions = (
                without_requests(one, baseline_ids) for one in inputs.priced(log)
            )
            return [
                summarise(map(completed_turns, sessions) if completed else sessions)
            ]

        found, whole = (
            group_by(key, fold, inputs.zone) if key else ([], tally_of(fold)[0])
        )
        if not (completed or whole.kinds) and baseline_ids:
            raise AuditError(
                f"no request in {name} beside the baseline's own; capture new runs"
            )
        if not completed:
            inputs.require_requests(whole, name * (name == "the baseline"))
        return found if key else [Group(name, whole)], whole

    return groups
