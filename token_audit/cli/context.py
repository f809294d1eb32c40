"""What fills a session's context window, segment by segment.

With no LOG, it takes the latest session of the current project.
"""

import os
from argparse import Namespace
from collections.abc import Iterable

from token_audit.analysis.context import Context, context_of
from token_audit.analysis.priced import PricedSession
from token_audit.analysis.tally import Tally
from token_audit.cli.console import DONE, Console
from token_audit.cli.inputs import OWN_LOGS, Inputs
from token_audit.cli.latest import NO_CHAIN, latest
from token_audit.cli.options import Parser, add_shared
from token_audit.cli.values import parse_amount
from token_audit.model.notes import AuditError, Note, counted
from token_audit.render.context import context_output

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
    inputs, window = Inputs(options, console), _window(options.window)
    here = "" if options.session or options.project else os.getcwd()
    sources = inputs.sources(here)
    wants_latest = (
        not options.logs and sources[0].name == OWN_LOGS and not options.session
    )
    if options.watch:
        from token_audit.cli.watch import watch

        return watch(
            options, console, inputs, sources, window, here if wants_latest else ""
        )
    log = inputs.pooled(sources)
    notes, contexts = list[Note](), []
    tally, unchartable = Tally(), 0
    sessions: Iterable[PricedSession] = inputs.priced(log)
    if wants_latest:
        sessions = latest(sessions, here, notes)
    for priced in sessions:
        tally.add_session(priced)
        if priced.shown and (context := context_of(priced, inputs.pricer, window)):
            contexts.append(context)
        elif priced.shown:
            unchartable += 1
    inputs.require_requests(tally)
    if not contexts:
        raise AuditError(NO_CHAIN)
    if unchartable:
        text = (
            f"Left out {counted(unchartable, 'session')} "
            "with no main-loop request logged."
        )
        notes.append(Note("no chain", text))
    contexts.sort(key=_dearest_first)
    output = context_output(
        contexts, notes + tally.notes, options.vertical, inputs.zone
    )
    console.show(output, options.format)
    return DONE


def _window(text: str | None) -> int:
    if text is None:
        return 0
    tokens = parse_amount(text)
    if tokens is None or not 1 <= tokens <= 10**12:
        raise AuditError(f"--window {text}: not a number of tokens; try 200000 or 1m")
    return int(tokens)


def _dearest_first(context: Context) -> tuple[object, ...]:
    cost = context.compaction_cost or 0
    return -cost, -context.compactions, -(context.last_time or 0), context.session
