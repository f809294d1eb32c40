"""The limits of `check`, from its options and from pyproject.toml."""

import os
import re
import tomllib
from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

from token_audit.analysis.columns import REPORT_COLUMNS
from token_audit.analysis.grouping import KEYS
from token_audit.analysis.judge import Limit
from token_audit.analysis.table import Unit
from token_audit.cli.options import nearest
from token_audit.cli.values import parse_amount
from token_audit.model.notes import AuditError

_NUMERIC = [name for name, column in REPORT_COLUMNS.items() if column.unit != Unit.TEXT]
_TABLE = "[tool.token-audit.check]"
_SETTINGS = ("max", "min", "baseline", "by")


class Settings(NamedTuple):
    limits: list[Limit]
    baselines: list[str]
    key: str


def settings_of(options: Namespace) -> Settings:
    """An option replaces the file's limit of the same column and direction."""
    stored = _stored_settings()
    given = [
        _limit(f"--{bound} ", bound, *text.partition("=")[::2])
        for bound in ("max", "min")
        for text in getattr(options, bound)
    ]
    replaced = {(limit.column, limit.is_max) for limit in given}
    limits = given + [
        limit for limit in stored.limits if (limit.column, limit.is_max) not in replaced
    ]
    if not limits:
        raise AuditError(
            f"no limits; try --max cost_usd=5, or {_TABLE} in pyproject.toml"
        )
    return Settings(
        limits, options.baseline or stored.baselines, options.by or stored.key
    )


def _limit(place: str, bound: str, column: str, value: object) -> Limit:
    column = column.strip()
    if column not in _NUMERIC:
        hint = nearest(column, _NUMERIC) or "`report --format csv` shows them"
        raise AuditError(f"{place}{column}: not a numeric column; {hint}")
    amount = parse_amount(str(value))
    if amount is None:
        raise AuditError(
            f"{place}{column}={value}: not a number; try {column}=5 or 20k"
        )
    return Limit(REPORT_COLUMNS[column], bound == "max", amount)


def _stored_settings() -> Settings:
    """Those of the nearest pyproject.toml, here or above."""
    here = Path.cwd()
    files = (folder / "pyproject.toml" for folder in (here, *here.parents))
    file = next(filter(os.path.isfile, files), None)
    if file is None:
        return Settings([], [], "")
    shown = os.path.relpath(file)
    try:
        table: Any = tomllib.loads(file.read_text("utf-8-sig", "replace"))
    except (OSError, ValueError) as error:
        raise AuditError(f"{shown}: {error}") from error
    _refuse_misplaced(table, shown)
    for name in ("tool", "token-audit", "check"):
        table = table.get(name, {})
        if not isinstance(table, dict):
            raise AuditError(f"{shown}: {_TABLE} must be a table")
    return _settings(table, shown)


def _refuse_misplaced(document: dict[str, Any], file: str) -> None:
    """Limits in a table of nearly the right name would be ignored in silence."""
    tools = document.get("tool")
    for prefix, holder in (
        ("", document),
        ("tool.", tools if isinstance(tools, dict) else {}),
    ):
        for name, table in holder.items():
            if re.sub("[^a-z]", "", name.lower()) != "tokenaudit":
                continue
            is_right = prefix + name == "tool.token-audit"
            others = sorted(table.keys() - {"check"}) if isinstance(table, dict) else []
            if others or not is_right:
                what = f"{others[0]} in " * is_right if others else ""
                raise AuditError(
                    f"{file}: {what}[{prefix}{name}] is not read; put it in {_TABLE}"
                )


def _settings(table: dict[str, Any], file: str) -> Settings:
    place = f"{file}: {_TABLE} "
    if unknown := sorted(table.keys() - set(_SETTINGS)):
        raise AuditError(
            f"{place}has no {unknown[0]}; write limits as max.cost_usd = 5"
        )
    limits = []
    for bound in ("max", "min"):
        stated = table.get(bound, {})
        if isinstance(stated, list):  # as on the command line
            stated = dict(str(text).partition("=")[::2] for text in stated)
        if not isinstance(stated, dict):
            raise AuditError(
                f"{place}{bound} needs a column, as in {bound}.cost_usd = 5"
            )
        limits += [_limit(f"{place}{bound}.", bound, *pair) for pair in stated.items()]
    baseline, key = table.get("baseline", ""), table.get("by", "")
    if not isinstance(baseline, str):
        raise AuditError(f"{place}baseline must be a path in quotes")
    if key and key not in KEYS:
        raise AuditError(f"{place}by must be one of {', '.join(KEYS)}")
    beside_file = os.path.join(os.path.dirname(file), baseline)
    return Settings(limits, [beside_file] if baseline else [], key or "")
