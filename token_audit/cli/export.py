"""Write usage only, with no text and no paths. Every command reads it like a log."""

import os
from argparse import Namespace

from token_audit.analysis.extract import extract
from token_audit.analysis.selection import Selection
from token_audit.cli.console import DONE, Console
from token_audit.cli.inputs import Inputs
from token_audit.cli.options import Parser, add_logs
from token_audit.logs.archive import Archive
from token_audit.logs.formats.export import export_lines
from token_audit.logs.log import Log
from token_audit.model.doubts import UNTIMED, Doubt, notes_of
from token_audit.model.notes import counted

EXAMPLES = """
examples:
  token-audit export runs > baseline.jsonl       a baseline to commit
  token-audit export -o ~/usage.jsonl            add to an archive of your logs
"""


def add_options(parser: Parser) -> None:
    purpose = "write to FILE; if it is an export already, add to it"
    parser.add_argument("-o", "--output", metavar="FILE", help=purpose)
    add_logs(parser)


def run(options: Namespace, console: Console) -> int:
    inputs = Inputs(options, console)
    log = inputs.pooled()
    if options.output and len(log.files) > 1:  # the archive may lie among the logs
        log = log.without({os.path.realpath(options.output)})
    doubts: list[Doubt] = []
    lines = _selected(log, inputs, doubts)
    if options.output in (None, "-"):
        console.write(lines, as_utf8=True)
    else:
        sessions = Archive(options.output).add(
            lines, log.origins, inputs.selection != Selection()
        )
        console.say(f"{options.output} holds {counted(sessions, 'session')}.")
    console.note(notes_of(doubts))
    return DONE


def _selected(log: Log, inputs: Inputs, doubts: list[Doubt]) -> list[str]:
    selection, sessions, untimed = inputs.selection, [], 0
    for records in log.records():
        session = log.session(records)
        part = extract(records, session, selection, log.increments(records))
        has_usage = bool(part.requests or part.results)
        sessions.append((session.id, has_usage, "".join(export_lines(part))))
        if selection.takes_session(session):
            doubts += session.doubts
            untimed += sum(selection.untimed(turn.requests) for turn in session.turns)
    if not any(has_usage for _, has_usage, _ in sessions):
        raise inputs.nothing_matches(untimed=untimed)
    if untimed:
        doubts.append(Doubt(UNTIMED, untimed))
    return [text for _, _, text in sorted(sessions) if text]
