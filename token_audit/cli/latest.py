"""Which session `context` means when none is named."""

import os
from collections.abc import Iterable

from token_audit.analysis.priced import PricedSession
from token_audit.logs.homes import project_folders
from token_audit.model.notes import Note
from token_audit.model.records import CLAUDE_CODE, Kind

NO_CHAIN = (
    "this log shows no request of a main loop, "
    "only totals or single calls, so it has no "
    "context to chart; use a transcript, or run with "
    "--output-format stream-json --verbose"
)


def latest(
    sessions: Iterable[PricedSession], directory: str, notes: list[Note]
) -> list[PricedSession]:
    """The latest one that can be charted: of the directory's project, if it has any."""
    project = os.path.basename(directory)
    has_own_folder = bool(project_folders(directory))  # then it alone was read

    def rank(priced: PricedSession) -> tuple[bool, bool, int]:
        requests = [line.request for line in priced.shown]
        is_here = priced.session.project == project or (
            has_own_folder and requests[0].setup.source == CLAUDE_CODE
        )
        has_chain = any(one.kind == Kind.REQUEST and not one.agent for one in requests)
        return has_chain, is_here, max(one.time or 0 for one in requests)

    chosen = max(
        (priced for priced in sessions if priced.shown), key=rank, default=None
    )
    if chosen is None:
        return []
    if directory and not rank(chosen)[1]:
        notes.append(
            Note(
                "elsewhere",
                f"No session began in {project}; this is the latest of all.",
            )
        )
    return [chosen]
