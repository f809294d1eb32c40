"""One priced row per turn, or per request. The rows add up to the report."""

from argparse import Namespace

from token_audit.analysis.listing import list_turns
from token_audit.cli.console import DONE, Console
from token_audit.cli.inputs import Inputs
from token_audit.cli.options import Parser, add_shared
from token_audit.render.listing import listing_output

EXAMPLES = """
examples:
  token-audit turns run.jsonl
  token-audit turns --since 7d --requests --format csv > requests.csv
"""


def add_options(parser: Parser) -> None:
    parser.add_argument(
        "--requests", action="store_true", help="a row per request, with its rebuild"
    )
    add_shared(parser)


def run(options: Namespace, console: Console) -> int:
    inputs = Inputs(options, console)
    log = inputs.pooled()
    listing = list_turns(inputs.fold(log), inputs.zone, options.requests)
    inputs.require_requests(listing.tally)
    notes = listing.tally.notes
    console.show(listing_output(listing, notes), options.format)
    return DONE
