"""What it cost. Each LOG is a group: one gives a summary, two give before and
after, and more give a row each. The first is the baseline.
"""

from argparse import Namespace

from token_audit.analysis.report import Report, report_by, report_of_logs, report_split
from token_audit.cli.console import DONE, Console
from token_audit.cli.inputs import Inputs
from token_audit.cli.options import Parser, add_by, add_shared
from token_audit.cli.values import parse_when
from token_audit.logs.scan import Depth
from token_audit.logs.troubles import require_usage
from token_audit.model.notes import AuditError
from token_audit.render.report import report_output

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
    if options.split is not None and options.by:
        raise AuditError("--split and --by each form the groups; use one of them")
    inputs = Inputs(options, console, Depth.COUNTS)
    if options.by:
        log = inputs.pooled()
        report = report_by(options.by, inputs.fold(log), inputs.zone)
        inputs.require_requests(report.total.tally)
    elif options.split is not None:
        report = _split(inputs, options.split)
    else:
        report = _of_arguments(inputs)
    report.notes.extend(inputs.rate_notes(report.total.tally))
    console.show(report_output(report), options.format)
    return DONE


def _split(inputs: Inputs, when: str) -> Report:
    moment = parse_when("--split", when, inputs.zone)
    inputs.selection = inputs.selection._replace(needs_time=True)
    log = inputs.pooled()
    report = report_split(moment, inputs.fold(log))
    inputs.require_requests(report.total.tally)
    for entry in report.entries:
        if not entry.tally.kinds:
            raise AuditError(
                f"no request {entry.name} {when}; --by day shows the dates"
            )
    return report


def _of_arguments(inputs: Inputs) -> Report:
    sources = inputs.sources()
    logs = inputs.read(sources)
    named = []
    for source, log in zip(sources, logs, strict=True):
        require_usage(log, source.title)
        named.append((source.name, inputs.fold(log)))
    whole = logs[0].joined(*logs[1:])
    report = report_of_logs(named, inputs.fold(whole))
    # Among many groups an empty one is a row of zeros; of two, it leaves no comparison.
    for entry in report.entries if len(logs) <= 2 else [report.total]:
        inputs.require_requests(entry.tally, entry.name if len(logs) <= 2 else "")
    return report
