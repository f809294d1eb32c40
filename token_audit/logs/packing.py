"""A file's records in compact form: for the way from a worker, and for the cache.

Records are stored by column, as a line of JSON followed by raw 64-bit integers.
"""

import json
from array import array
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

from token_audit.model.records import Event, ModelTotal, Request, Result, Setup
from token_audit.model.usage import Usage

_USAGE, _SETUP, _TOOLS = map(Request._fields.index, ("usage", "setup", "tools"))
_TURN = Request._fields.index("turn")
_FIELDS = len(Request._fields)
# These skip the Python-level constructors, which would be most of a cached run.
_new_usage = partial(tuple.__new__, Usage)
_new_request = partial(tuple.__new__, Request)
_dump = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _squeezed(column: Sequence[Any], integers: "array[int]") -> object:
    if column and column[0] == column[-1] and column.count(column[0]) == len(column):
        return {"all": column[0]}
    if column and type(column[0]) is int:
        try:
            integers.extend(array("q", column))
        except TypeError:  # a time that is not known
            return column
        return {"from": len(integers) - len(column), "to": len(integers)}
    return column


def _spread(column: Any, length: int, integers: "array[int]") -> Iterable[Any]:
    if type(column) is list:
        return column
    if "all" in column:
        return repeat(column["all"], length)
    return integers[column["from"] : column["to"]]


def _numbered(column: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """The distinct values, and each one's place among them."""
    if column and column[0] == column[-1] and column.count(column[0]) == len(column):
        return [column[0]], [0] * len(column)
    places = {value: place for place, value in enumerate(dict.fromkeys(column))}
    return list(places), list(map(places.__getitem__, column))


def pack(requests: list[Request], events: list[Event]) -> bytes:
    if not requests:
        return _dump([0, [], [], [], 0, [], events]).encode() + b"\n"
    columns: list[Sequence[Any]] = list(zip(*requests, strict=True))
    calls = list(chain.from_iterable(columns[_TOOLS]))
    tools, tool_places = _numbered([call[:2] for call in calls])
    setups, columns[_SETUP] = _numbered(columns[_SETUP])
    turns, columns[_TURN] = _numbered(columns[_TURN])
    columns += zip(*columns[_USAGE], strict=True)
    columns += tool_places, [call[2] for call in calls]
    columns[_USAGE], columns[_TOOLS] = (), list(map(len, columns[_TOOLS]))
    integers = array("q")
    squeezed = [_squeezed(column, integers) for column in columns]
    head = _dump([len(requests), setups, turns, tools, len(calls), squeezed, events])
    return head.encode() + b"\n" + integers.tobytes()


def unpack(packed: bytes) -> tuple[list[Request], list[Event]]:
    head, _, body = packed.partition(b"\n")
    length, setups, turns, tools, call_count, squeezed, events = json.loads(
        head.decode()
    )
    if not length:
        return [], [Event(*event) for event in events]
    integers = array("q", body)
    columns = [_spread(column, length, integers) for column in squeezed[:-2]]
    columns[_USAGE] = map(_new_usage, zip(*columns[_FIELDS:], strict=True))
    columns[_SETUP] = map([Setup(*one) for one in setups].__getitem__, columns[_SETUP])
    columns[_TURN] = map(turns.__getitem__, columns[_TURN])
    if call_count:
        places, sizes = (_spread(one, call_count, integers) for one in squeezed[-2:])
        kinds = map(list(map(tuple, tools)).__getitem__, places)
        calls = map(tuple.__add__, kinds, zip(sizes))
        columns[_TOOLS] = map(tuple, map(islice, repeat(calls), columns[_TOOLS]))
    else:
        columns[_TOOLS] = repeat((), length)
    requests: Iterable[Any] = map(_new_request, zip(*columns[:_FIELDS], strict=True))
    return list(requests), [Event(*event) for event in events]


def pack_results(results: list[Result]) -> str:
    return _dump(results) if results else ""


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
