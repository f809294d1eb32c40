"""`explain`: what to fix first."""

from typing import Unpack

from token_audit.analysis.profile.explain import Explanation, explain_sessions
from token_audit.api.answer import Answer
from token_audit.api.arguments import LogPath, arguments_of
from token_audit.api.inputs import Inputs, Options


def explain(*logs: LogPath, **options: Unpack[Options]) -> Answer[Explanation]:
    """A row for each finding, the dearest first."""
    inputs = Inputs(options)
    sessions = inputs.sessions(inputs.pooled(arguments_of(logs)))
    found = explain_sessions(sessions, inputs.pricer, inputs.zone)
    return inputs.answer(found, found.tally, found.notes)
