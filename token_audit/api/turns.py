"""`turns`: a priced row for each turn or request."""

from typing import Unpack

from token_audit.analysis.report.listing import Listing, list_turns
from token_audit.api.answer import Answer
from token_audit.api.arguments import LogPath
from token_audit.api.inputs import Inputs, Options
from token_audit.api.values import sort_column


def turns(
    *logs: LogPath,
    requests: bool = False,
    sort: str | None = None,
    top: int | None = None,
    **options: Unpack[Options],
) -> Answer[Listing]:
    """A row for each turn, or with `requests` for each request."""
    inputs = Inputs(options)
    sessions = inputs.sessions(inputs.pooled(inputs.arguments(logs)))
    listing = list_turns(sessions(), inputs.zone, requests)
    if column := sort_column(sort, top, listing.columns):
        listing = listing.ranked(column, top)
    return inputs.answer(listing, listing.tally, listing.notes)
