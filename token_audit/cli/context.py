"""What fills a session's context window, segment by segment.

With no LOG, it takes the latest session of the current project.
"""

from argparse import Namespace
from functools import partial

from token_audit.api.context import context
from token_audit.api.values import parse_zone
from token_audit.cli.console import DONE, Console
from token_audit.cli.options import Parser, add_shared, logs_of, shared_options
from token_audit.render.context import context_page

EXAMPLES = """
examples:
  token-audit context --watch                    live, in a second terminal
  token-audit context ~/.claude/projects         list the sessions
  token-audit context --session 3f2a --vertical
"""


def add_options(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--watch", action="store_true", help="redraw as the log grows; v turns, q quits"
    )
    add("--vertical", action="store_true", help="draw columns in place of bars")
    add("--window", metavar="N", help="the window's size in tokens, such as 200k")
    add_shared(parser)


def run(options: Namespace, console: Console) -> int:
    if options.watch:
        from token_audit.cli.watch import watch

        return watch(options, console)
    answer = context(
        *logs_of(options, console),
        window=options.window,
        **shared_options(options, console),
    )
    page = partial(
        context_page, vertical=options.vertical, zone=parse_zone(options.timezone)
    )
    console.show(answer, page, options.format)
    return DONE
