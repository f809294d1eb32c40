"""Why it cost what it did: findings ranked by dollars, each with its advice."""

from argparse import Namespace

from token_audit.api.explain import explain
from token_audit.cli.console import DONE, Console
from token_audit.cli.options import Parser, add_shared, logs_of, shared_options
from token_audit.render.explain import explain_page

EXAMPLES = """
examples:
  token-audit explain --since 30d
  token-audit explain run.jsonl --format csv     every finding, however small
"""


def add_options(parser: Parser) -> None:
    add_shared(parser)


def run(options: Namespace, console: Console) -> int:
    answer = explain(*logs_of(options, console), **shared_options(options, console))
    console.show(answer, explain_page, options.format)
    return DONE
