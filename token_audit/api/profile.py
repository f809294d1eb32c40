"""`profile`: where every dollar went."""

from datetime import date
from typing import Unpack

from token_audit.analysis.profile.tree import Profile, profile_of
from token_audit.api.answer import Answer
from token_audit.api.arguments import LogPath
from token_audit.api.inputs import Inputs, Keys, Options
from token_audit.api.report import grouped


def profile(
    *logs: LogPath,
    by: Keys = None,
    split: str | date | None = None,
    against: str | None = None,
    **options: Unpack[Options],
) -> Answer[Profile]:
    """A row for each part and detail of each group. Groups are as in `report`."""
    inputs = Inputs(options)
    inputs.keep(with_parts=True)
    report = grouped(inputs, inputs.arguments(logs), by, split, against)
    found = profile_of(report.entries, report.total.tally, report.notes)
    return inputs.answer(found, report.total.tally, found.notes)
