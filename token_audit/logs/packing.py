"""A file's records as compact JSON: for the way from a worker, and for the cache."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

from token_audit.model.records import Event, ModelTotal, Request, Result, Setup
from token_audit.model.usage import Usage

_USAGE, _SETUP, _TOOLS = map(Request._fields.index, ("usage", "setup", "tools"))
# These skip the Python-level constructors, which would be most of a cached run.
_new_usage = partial(tuple.__new__, Usage)
_new_request = partial(tuple.__new__, Request)


def _dump(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), check_circular=False).encode()


def _squeezed(column: Sequence[Any]) -> object:
    """Most columns hold one value throughout."""
    return {"all": column[0]} if column.count(column[0]) == len(column) else column


def _spread(column: Any, length: int) -> Iterable[Any]:
    return repeat(column["all"], length) if isinstance(column, dict) else list(column)


def pack(requests: list[Request], events: list[Event]) -> bytes:
    if not requests:
        return _dump([0, [], [], [], events])
    columns: list[Sequence[Any]] = list(zip(*requests, strict=True))
    counts = [_squeezed(column) for column in zip(*columns[_USAGE], strict=True)]
    setups: dict[Setup, int] = {}
    columns[_SETUP] = [setups.setdefault(one, len(setups)) for one in columns[_SETUP]]
    columns[_USAGE] = [None]
    squeezed = [_squeezed(column) for column in columns]
    return _dump([len(requests), list(setups), counts, squeezed, events])


def unpack(packed: bytes) -> tuple[list[Request], list[Event]]:
    length, setups, counts, squeezed, events = json.loads(packed)
    columns = [_spread(column, length) for column in squeezed]
    if length:
        usages = zip(*(_spread(column, length) for column in counts), strict=True)
        columns[_USAGE] = map(_new_usage, usages)
        columns[_SETUP] = map(
            [Setup(*one) for one in setups].__getitem__, columns[_SETUP]
        )
        columns[_TOOLS] = [tuple(map(tuple, calls)) for calls in columns[_TOOLS]]
    requests: Iterable[Any] = map(_new_request, zip(*columns, strict=True))
    return list(requests), [Event(*event) for event in events]


def pack_results(results: list[Result]) -> str:
    return _dump(results).decode() if results else ""


def unpack_results(packed: str) -> list[Result]:
    return [
        Result(
            id,
            session,
            Usage(*usage),
            Setup(*setup),
            tuple(
                ModelTotal(model, Usage(*sums), size) for model, sums, size in totals
            ),
            *rest,
        )
        for id, session, usage, setup, totals, *rest in json.loads(packed or "[]")
    ]
