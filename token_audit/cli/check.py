"""The CI gate: hold any numeric column of the report's CSV to a limit.

Exit status: 0 if every limit was judged and holds, 1 if one is broken, else 2.
Limits can also stand in [tool.token-audit.check] of pyproject.toml.
"""

from argparse import Namespace

from token_audit.analysis.gate import FAIL, PASS, Side, judge, side_of
from token_audit.cli.console import DONE, LIMIT_BROKEN, UNUSABLE, Console
from token_audit.cli.inputs import OWN_LOGS, Inputs, Source, named_sources, pool
from token_audit.cli.limits import settings_of
from token_audit.cli.options import Parser, add_by, add_shared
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

    def side(own: list[Source], start: int, title: str) -> Side:
        log = pool(own, logs[start : start + len(own)])
        name = own[0].name if len(own) == 1 else "total"
        found = side_of(name, inputs.fold(log), key, inputs.zone)
        inputs.require_requests(found.whole, title)
        return found

    current = side(sources, 0, "")
    baseline = side(earlier, len(sources), "the baseline") if earlier else None
    gate = judge(limits, current, baseline, key)
    console.show(gate_output(gate), options.format)
    return {PASS: DONE, FAIL: LIMIT_BROKEN}.get(gate.status, UNUSABLE)
