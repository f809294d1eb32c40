"""The prices in use today, and how fresh they are.

To add or change a price, pass --rates FILE to any command. The file is a CSV
in dollars per million tokens:

  model,input,cache_creation,cache_read,output
  my-model,3,3.75,0.30,15
"""

from argparse import Namespace
from datetime import UTC, date, datetime

from token_audit.analysis.price_list import rate_row
from token_audit.cli.console import DONE, Console
from token_audit.cli.inputs import rate_table, require_model
from token_audit.cli.options import Parser, add_format, add_rates
from token_audit.model.notes import Note, counted
from token_audit.pricing.table import CHECKED_THROUGH, RateTable
from token_audit.render.price_list import rates_output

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
    table, today = rate_table(options.rates), datetime.now(UTC).date()
    models = [model for wanted in options.models for model in _matching(table, wanted)]
    rates = dict.fromkeys(
        table.find(model, str(today)) or table.history(model)[0]
        for model in models or table.models()
    )
    age = max((today - date.fromisoformat(CHECKED_THROUGH)).days, 0)
    freshness = (
        f"List prices were checked through {CHECKED_THROUGH}, "
        f"{counted(age, 'day')} ago."
    )
    rows = [rate_row(rate) for rate in rates]
    console.show(
        rates_output(rows, [Note("checked", freshness)], bool(models)), options.format
    )
    return DONE


def _matching(table: RateTable, wanted: str) -> list[str]:
    if not table.knows(wanted):
        if found := [
            model for model in table.models() if wanted.lower() in model.lower()
        ]:
            return found
        require_model(table, wanted)
    return [wanted]
