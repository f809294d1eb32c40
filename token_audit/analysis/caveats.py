"""The notes that say how far a tally's figures can be trusted."""

from collections.abc import Iterator
from datetime import date

from token_audit.analysis.tally import Tally
from token_audit.model.notes import Note, counted, listed
from token_audit.model.records import Happening, Kind, State
from token_audit.pricing.price import ANTHROPIC, NO_MODEL, NO_RATE, Caveat
from token_audit.pricing.table import CHECKED_THROUGH

_STALE_AFTER_DAYS = 60
_CAVEATS = {
    Caveat.REGION: "{} came through a cloud whose region is not logged; priced as "
    "global, and a regional endpoint costs 10% more.",
    Caveat.STANDARD_TIER: "{} used a speed or batch tier that this model lacks; priced "
    "at its standard rate.",
    Caveat.OVER_WINDOW: "{} exceeded the priced model's context window; priced at its "
    "usual rate.",
    Caveat.SUMMED: "{} known only from a run's totals may "
    "have been long enough for the "
    "long-context rate; priced at the usual one.",
}


def caveats_of(tally: Tally) -> list[Note]:
    return [*_unpriced(tally), *_missing(tally), *_assumed(tally)]


def untimed_note(requests: int) -> Note:
    text = f"Left out {counted(requests, 'request')} with no time"
    return Note("untimed", f"{text}, which a date cannot place.")


def _unpriced(tally: Tally) -> Iterator[Note]:
    prices = [price for price in tally.usage_at if price.problem]
    if nameless := [price for price in prices if price.problem == NO_MODEL]:
        text = f"{counted(tally.requests_at(nameless), 'request')} with no model logged"
        yield Note("unpriced", f"Unpriced: {text}. Name one with --price-as MODEL.")
    if named := [price for price in prices if price.problem != NO_MODEL]:
        models = {
            price.model + ("" if price.problem == NO_RATE else f" ({price.problem})")
            for price in named
        }
        text = (
            f"{counted(tally.requests_at(named), 'request')} "
            f"of {listed(sorted(models))}"
        )
        advice = "Add a rate with --rates FILE; see `token-audit rates --help`."
        yield Note("unpriced", f"Unpriced: {text}. {advice}")


def _missing(tally: Tally) -> Iterator[Note]:
    if cut := len(tally.cut_sessions):
        text = f"{counted(cut, 'run')} ended before the result"
        yield Note("cut off", f"{text}, so output and cost are too low.")
    if runs := tally.events[Happening.UNCOUNTED]:
        text = f"{counted(runs, 'turn')} ended with no token counts"
        yield Note("uncounted", f"{text}, so the totals are too low.")
    if partial := tally.count(state=State.PARTIAL):
        text = f"{partial:,} of {counted(tally.count(Kind.COUNTED), 'request')}"
        yield Note("partial", f"{text} logged no final output count; it may be higher.")
    if tally.untimed:
        yield untimed_note(tally.untimed)
    if tally.inheritors:
        text = (
            f"{counted(len(tally.inheritors), 'session')} "
            "began with another one's totals"
        )
        yield Note("inherited", f"{text}; only the main loop of its first turn counts.")


def _assumed(tally: Tally) -> Iterator[Note]:
    priced = {price: usage for price, usage in tally.usage_at.items() if price.rate}
    if targets := {
        p.rate.model for p in priced if p.rate and Caveat.REPRICED in p.caveats
    }:
        yield Note(
            Caveat.REPRICED, f"The logged token counts are priced as {min(targets)}."
        )
    if priced and all(Caveat.NOT_USERS in price.caveats for price in priced):
        text = (
            "No row of the --rates file matches a model in the logs, so none was used."
        )
        yield Note(Caveat.NOT_USERS, text)
    unsplit = sum(
        usage.cache_creation - usage.write_5m - usage.write_1h
        for price, usage in priced.items()
        if price.provider == ANTHROPIC and price.write_1h != price.write_5m
    )
    if unsplit:
        text = f"{counted(unsplit, 'cache_creation token')} with no logged lifetime"
        yield Note("lifetime", f"Priced {text} as 5-minute writes.")
    if derived := sum(
        u.write_1h for p, u in priced.items() if Caveat.DERIVED_1H in p.caveats
    ):
        text = f"{counted(derived, 'token')} of 1-hour writes at twice your input rate"
        yield Note(
            Caveat.DERIVED_1H, f"Priced {text}; a cache_write_1h column sets it."
        )
    for caveat, text in _CAVEATS.items():
        if prices := [price for price in priced if caveat in price.caveats]:
            yield Note(
                caveat, text.format(counted(tally.requests_at(prices), "request"))
            )
    checked = (date.fromisoformat(CHECKED_THROUGH) - date(1970, 1, 1)).days
    is_ours = any(price.rate and not price.rate.is_users for price in priced)
    if is_ours and tally.latest // 86_400_000 > checked + _STALE_AFTER_DAYS:
        text = f"Prices were last checked on {CHECKED_THROUGH}, long before these logs"
        yield Note("stale", f"{text}; upgrade, or pass --rates FILE.")
