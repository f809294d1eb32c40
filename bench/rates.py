"""List where our rate table differs from LiteLLM's and genai-prices': `make rates`.

It needs those two packages, which the make target puts in a throw-away environment.
"""

import json
import re
from datetime import UTC, datetime
from fractions import Fraction
from importlib.metadata import distribution, version

from genai_prices.data import providers

from token_audit.model.names import parse_model
from token_audit.pricing.litellm_file import litellm_rates
from token_audit.pricing.rate_table import RateTable

COLUMNS = ("input", "cache_read", "output")
MAKERS = (
    "anthropic",
    "openai",
    "google",
    "deepseek",
    "zai",
    "moonshotai",
    "minimax",
    "x-ai",
    "mistral",
)
SPECIALISTS = re.compile(
    "embed|audio|image|tts|realtime|search|vision|ocr|moderat|ft:|free|transcr|live"
)
# A peak hour, as our table lists the peak price of models that are cheaper off-peak.
TODAY = datetime.now(UTC).replace(hour=2)


def litellm_prices():
    file = "litellm/model_prices_and_context_window_backup.json"
    entries = json.loads(distribution("litellm").locate_file(file).read_text("utf-8"))
    for rate in litellm_rates(entries):
        if rate.text("provider"):
            yield rate.model, tuple(map(rate.number, COLUMNS))


def genai_prices():
    for provider in providers:
        for model in provider.models if provider.id in MAKERS else ():
            prices = model.get_prices(TODAY)
            listed = [getattr(prices, f"{column}_mtok", None) for column in COLUMNS]
            bases = [getattr(price, "base", price) for price in listed]
            if bases[0] and bases[2]:
                yield model.id, tuple(price and Fraction(price) for price in bases)


def shown(prices):
    return " / ".join("-" if price is None else f"{float(price):g}" for price in prices)


def compare(package, listed, table):
    print(f"{package} {version(package)} (input / cache read / output)")
    new, checked = set(), 0
    for model, theirs in listed:
        rate = table.find(model, str(TODAY.date()))
        if rate is None:
            new.add(parse_model(model).name)
            continue
        checked += 1
        ours = tuple(map(rate.number, COLUMNS))
        if any(b is not None and a != b for a, b in zip(ours, theirs, strict=True)):
            print(f"  differs  {model}: ours {shown(ours)}, theirs {shown(theirs)}")
    for name in sorted(name for name in new if not SPECIALISTS.search(name)):
        print(f"  new      {name}")
    print(f"  {checked} of their entries are in our table\n")


if __name__ == "__main__":
    compare("litellm", litellm_prices(), RateTable())
    compare("genai-prices", genai_prices(), RateTable())
