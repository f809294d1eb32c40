"""Records as bytes: for the way from a worker, and for the cache."""

import io
import pickle
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

from token_audit.model.records import Request, ToolCall
from token_audit.model.usage import Usage

_OUR_LAYERS = tuple(
    f"token_audit.{name}." for name in ("model", "files", "readers", "scanning")
)
_OTHER_CLASSES = {("collections", "Counter"), ("collections", "deque")}


class _Unpickler(pickle.Unpickler):
    """Builds our own records and readers, and runs nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        is_ours = module.startswith(_OUR_LAYERS)
        if is_ours and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        if (module, name) in _OTHER_CLASSES:
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"{module}.{name} is not ours")


def pack(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def unpack(packed: bytes) -> Any:
    return _Unpickler(io.BytesIO(packed)).load()


def pack_requests(requests: list[Request]) -> bytes:
    """By column, as plain values unpack several times faster than named tuples."""
    if not requests:
        return b""
    columns: dict[str, Any] = dict(
        zip(Request._fields, zip(*requests, strict=True), strict=True)
    )
    columns["usage"] = list(zip(*columns["usage"], strict=True))
    calls = list(zip(*chain.from_iterable(columns["tools"]), strict=True))
    columns["tools"] = list(map(len, columns["tools"]))
    return pack((columns, calls))


def unpack_requests(packed: bytes) -> list[Request]:
    if not packed:
        return []
    columns, calls = unpack(packed)
    columns["usage"] = _rows(Usage, columns["usage"])
    each_call = repeat(_rows(ToolCall, calls))
    columns["tools"] = map(tuple, map(islice, each_call, columns["tools"]))
    return list(_rows(Request, columns.values()))


def _rows(record: Any, columns: Any) -> Any:
    return map(partial(tuple.__new__, record), zip(*columns, strict=True))
