"""`turns`: a priced row for each turn or request."""

from typing import Unpack

from token_audit.analysis.report.listing import Listing, list_turns
from token_audit.api.answer import Answer
from token_audit.api.arguments import LogPath, arguments_of
from token_audit.api.inputs import Inputs, Options


def turns(
    *logs: LogPath, requests: bool = False, **options: Unpack[Options]
) -> Answer[Listing]:
    """A row for each turn, or with `requests` for each request."""
    inputs = Inputs(options)
    sessions = inputs.sessions(inputs.pooled(arguments_of(logs)))
    listing = list_turns(sessions(), inputs.zone, requests)
    return inputs.answer(listing, listing.tally, listing.notes)
