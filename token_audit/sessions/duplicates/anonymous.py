"""Copies among timed lines that have no id, which only their content can show.

Two busy servers log some equal lines by chance. So equal lines are copies only if, in
the time that both logs cover, one log holds every line of the other.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cached_property

from token_audit.model.names import is_nameless
from token_audit.model.records import Request

_Content = tuple[object, ...]


class _Stream:
    """The anonymous requests of one session in one file, in order of time."""

    def __init__(self, requests: list[Request], places: list[int]) -> None:
        self.requests = requests
        self.places = sorted(places, key=lambda place: requests[place].time or 0)
        self.times = [requests[place].time or 0 for place in self.places]

    @cached_property
    def contents(self) -> list[_Content]:
        """Equal lines of one log are separate requests, so each gets a number."""
        seen: Counter[_Content] = Counter()
        contents: list[_Content] = []
        for one in map(self.requests.__getitem__, self.places):
            content = (one.time, one.setup.model, one.usage.kinds)
            seen[content] += 1
            contents.append((*content, seen[content]))
        return contents

    @cached_property
    def place_of(self) -> dict[_Content, int]:
        return dict(zip(self.contents, self.places, strict=True))

    def lies_in(self, other: "_Stream") -> bool:
        began, ended = (
            max(self.times[0], other.times[0]),
            min(self.times[-1], other.times[-1]),
        )
        # A log may begin or end in the middle of a moment's lines.
        own = range(bisect_right(self.times, began), bisect_left(self.times, ended))
        own = own or range(
            bisect_left(self.times, began), bisect_right(self.times, ended)
        )
        return bool(own) and all(self.contents[at] in other.place_of for at in own)

    def take_ids_of(self, other: "_Stream") -> None:
        for content, place in self.place_of.items():
            if content in other.place_of:
                id = other.requests[other.place_of[content]].id
                self.requests[place] = self.requests[place]._replace(id=id)


def give_copies_one_id(files: list[list[Request]]) -> None:
    """Change the lists in place. The ids of the first file are the ones that stay."""
    places: dict[tuple[int, str], list[int]] = {}
    for number, requests in enumerate(files if len(files) > 1 else ()):
        for place, request in enumerate(requests):
            if request.is_anonymous and not request.short_id:  # else it has no time
                places.setdefault((number, request.session), []).append(place)
    # A line with no session is in one that is named after its file.
    alike: dict[str, list[tuple[int, _Stream]]] = {}
    for (number, session), own in places.items():
        stream = _Stream(files[number], own)
        earlier = alike.setdefault("" if is_nameless(session) else session, [])
        for other_number, other in earlier:
            overlaps = (
                stream.times[0] <= other.times[-1]
                and other.times[0] <= stream.times[-1]
            )
            if (
                other_number != number
                and overlaps
                and (stream.lies_in(other) or other.lies_in(stream))
            ):
                stream.take_ids_of(other)
        earlier.append((number, stream))
