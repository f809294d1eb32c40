"""What it cost. Each LOG is a group: one gives a summary, two give before and
after, and more give a row each. The first is the baseline.
"""

from argparse import Namespace

from token_audit.api.report import report
from token_audit.cli.console import DONE, Console
from token_audit.cli.options import Parser, add_by, add_shared, logs_of, shared_options
from token_audit.render.report import report_page

EXAMPLES = """
examples:
  token-audit report old=runs/monday new=runs/tuesday
  token-audit report --split 2026-08-03      your own logs, before and after
  token-audit report --by model --since 30d --format csv
"""


def add_options(parser: Parser) -> None:
    parser.add_argument(
        "--split", metavar="WHEN", help="compare before WHEN with after it"
    )
    add_by(parser, "a row for each")
    add_shared(parser, "[NAME=]LOG")


def run(options: Namespace, console: Console) -> int:
    answer = report(
        *logs_of(options, console),
        by=options.by,
        split=options.split,
        **shared_options(options, console),
    )
    console.show(answer, report_page, options.format)
    return DONE
