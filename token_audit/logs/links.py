"""Checksums of a file's ids. Files that share one must be merged together."""

from array import array
from operator import attrgetter
from zlib import crc32

from token_audit.model.records import CLAUDE_CODE, Records

_id, _session = attrgetter("id"), attrgetter("session")
_short_id, _caller_log = attrgetter("short_id"), attrgetter("setup.caller_log")


def _checksums(ids: set[str]) -> "array[int]":
    return array("I", [crc32(id.encode("utf-8", "replace")) for id in ids])


def links_of(records: Records) -> bytes:
    requests = records.requests
    every = (*requests, *records.results, *records.events)
    ids = {*map(_id, every), *map(_session, every)}
    ids.update(map(_short_id, requests))
    ids.update(map(_caller_log, requests))
    ids.update(map(_session, records.doubts))
    if any(one.is_anonymous and not one.short_id for one in requests):
        ids.add("anonymous")  # their copies may be in any other file that has some
    ids.discard("")
    # Claude Code's request ids only join copies that share a session anyway.
    ids.update(
        [
            r.request_id
            for r in requests
            if r.setup.source != CLAUDE_CODE and r.request_id
        ]
    )
    return _checksums(ids).tobytes()


def has_link(links: bytes, id: str) -> bool:
    return _checksums({id})[0] in array("I", links)


def clusters_of(files: list[bytes]) -> list[list[int]]:
    """The places of the files that are linked, however indirectly."""
    leaders = list(range(len(files)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    holders: dict[int, int] = {}
    for index, own in enumerate(files):
        links = dict.fromkeys(array("I", own), index)
        for other in {holders[link] for link in holders.keys() & links.keys()}:
            leaders[leader(other)] = index
        holders.update(links)
    clusters: dict[int, list[int]] = {}
    for index, own in enumerate(files):
        # Those with no ids at all can only hold doubts, and go together.
        clusters.setdefault(leader(index) if own else -1, []).append(index)
    return list(clusters.values())
