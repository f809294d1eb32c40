"""The part of a session that the filters take, in a form that can be stored."""

from token_audit.analysis.selection import Selection
from token_audit.model.records import Happening, Records, Session


def extract(
    records: Records, session: Session, selection: Selection, stands_alone: bool
) -> Records:
    if not selection.takes_session(session):
        return Records([], [], [])
    every = [(turn, one) for turn in session.turns for one in turn.requests]
    taken = [(turn, one) for turn, one in every if selection.takes(one)]
    if (
        len(taken) == len(every)
        and stands_alone
        and (every or not selection.needs_time)
    ):
        return records
    # A running total means nothing without the results before it, so what is stored
    # here is what each result added.
    keys = {
        turn.number: next(
            (r.turn for r in turn.requests if r.turn), turn.requests[0].id
        )
        for turn in session.turns
    }
    requests = [
        one._replace(turn=keys[turn.number] if turn.number else "")
        for turn, one in taken
    ]
    ids = {"", *(request.id for request in requests)}
    events = [
        event
        for event in session.events
        if (event.after in ids and bool(requests))
        or (event.kind != Happening.COMPACTION and selection.covers(event.time))
    ]
    return Records(requests, [], events)
