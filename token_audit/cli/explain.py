"""Why it cost what it did: findings ranked by dollars, each with its advice."""

from argparse import Namespace

from token_audit.analysis.explain import explain
from token_audit.cli.console import DONE, Console
from token_audit.cli.inputs import Inputs
from token_audit.cli.options import Parser, add_shared
from token_audit.render.explain import explain_output

EXAMPLES = """
examples:
  token-audit explain --since 30d
  token-audit explain run.jsonl --format csv     every finding, however small
"""


def add_options(parser: Parser) -> None:
    add_shared(parser)


def run(options: Namespace, console: Console) -> int:
    inputs = Inputs(options, console)
    log = inputs.pooled()
    explanation = explain(inputs.fold(log), inputs.zone)
    inputs.require_requests(explanation.tally)
    console.show(explain_output(explanation), options.format)
    return DONE
