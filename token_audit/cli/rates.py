"""The prices in use today, and how fresh they are.

To add or change a price, pass --rates FILE to any command. The file is a CSV
in dollars per million tokens:

  model,input,cache_creation,cache_read,output
  my-model,3,3.75,0.30,15
"""

from argparse import Namespace

from token_audit.api.rates import price_list
from token_audit.cli.console import DONE, Console
from token_audit.cli.options import Parser, add_format, add_rates
from token_audit.render.price_list import price_page

EXAMPLES = """
examples:
  token-audit rates claude-sonnet-4-6 gpt-5.4
  token-audit rates opus                         all with that in their name
  token-audit rates --format csv > my-rates.csv  to edit, and pass to --rates
"""


def add_options(parser: Parser) -> None:
    parser.usage = "%(prog)s [MODEL ...] [options]"
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help="a model's id, or a piece of one"
    )
    add_format(parser)
    add_rates(parser)


def run(options: Namespace, console: Console) -> int:
    console.show(
        price_list(*options.models, rates=options.rates), price_page, options.format
    )
    return DONE
