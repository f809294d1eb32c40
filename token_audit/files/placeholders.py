"""Patterns such as runs/{arm}/{task}.jsonl, which take labels from a path."""

import re
from pathlib import PurePath

from token_audit.model.labels import LABEL_NAME, Labels

_PLACEHOLDER = re.compile(rf"\{{({LABEL_NAME})\}}")
_TOKEN = re.compile(rf"\*\*/|{_PLACEHOLDER.pattern}|\[!?.[^\]]*\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*", "?": "[^/]"}


def as_glob(pattern: str) -> str:
    return "/".join(
        part if part == "**" else re.sub(r"\*+", "*", _PLACEHOLDER.sub("*", part))
        for part in PurePath(pattern).as_posix().split("/")
    )


def labels_in(path: str, pattern: str) -> Labels | None:
    """None if a path that the glob matches does not fit the placeholders."""
    expression = _TOKEN.sub(_translated, PurePath(pattern).as_posix() + "/")
    found = re.fullmatch(expression, PurePath(path).as_posix() + "/", re.DOTALL)
    if found is None:
        return None
    names = filter(None, _TOKEN.findall(PurePath(pattern).as_posix()))
    pairs = set(zip(names, found.groups(), strict=True))
    # A name that stands twice must have one value.
    return tuple(sorted(pairs)) if len(pairs) == len(dict(pairs)) else None


def _translated(token: re.Match[str]) -> str:
    if token[1]:
        return "([^/]+)"
    if token[0].startswith("[") and len(token[0]) > 1:
        return "[^/]"  # the glob has already checked which character it is
    return _WILDCARDS.get(token[0]) or re.escape(token[0])
