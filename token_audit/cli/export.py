"""Write usage only, with no text and no paths. Every command reads it like a log."""

from argparse import Namespace

from token_audit.api.export import export
from token_audit.cli.console import DONE, Console
from token_audit.cli.options import Parser, add_logs, logs_of, shared_options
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
    output = None if options.output == "-" else options.output
    exported = export(
        *logs_of(options, console), output=output, **shared_options(options, console)
    )
    console.end_progress()
    if output:
        console.say(f"{output} holds {counted(exported.archived, 'session')}.")
    else:
        console.write(exported.texts, as_utf8=True)
    console.note(exported.notes)
    return DONE
