"""The dated rate table, with the user's rows laid over it."""

import csv
import os
from collections.abc import Iterable
from fractions import Fraction

from token_audit.model.names import ModelId, parse_model, undated
from token_audit.model.records import VERTEX

CHECKED_THROUGH = "2026-12-21"
_CLAUDE_SEARCH_FEE = "0.01"  # the same for every model
_FILE = os.path.join(os.path.dirname(__file__), "rates.csv")
# What a user's row takes from ours unless it gives its own: all but token prices.
_INHERITED = (
    *(
        "provider",
        "context_window",
        "default_window",
        "fast_multiplier",
        "ultrafast_multiplier",
    ),
    *("batch_multiplier", "us_geo_multiplier", "regional_multiplier"),
    *("web_search", "file_search", "most_searches"),
)


class Rate:
    """One row. An empty cell means not offered or not established, never zero."""

    def __init__(self, cells: dict[str, str], is_users: bool = False) -> None:
        self.cells, self.is_users = cells, is_users
        self.model = cells["model"]

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> Fraction | None:
        return Fraction(self.cells[column]) if self.cells.get(column) else None

    def whole(self, column: str) -> int:
        return int(self.number(column) or 0)

    def ids(self) -> list[ModelId]:
        return [parse_model(id) for id in (self.model, *self.text("ids").split())]

    def holds_on(self, day: str) -> bool:
        return self.text("valid_from") <= day <= (self.text("valid_until") or day)


class RateTable:
    def __init__(self, users_rows: list[Rate] | None = None) -> None:
        with open(_FILE, encoding="utf-8", newline="") as file:
            self._packaged = [Rate(cells) for cells in csv.DictReader(file)]
        self._users = users_rows or []
        self._by_name: dict[str, list[Rate]] = {}
        for rate in self._packaged:
            for id in rate.ids():
                self._by_name.setdefault(id.name, []).append(rate)
        self._users_by_name: dict[str, list[tuple[ModelId, Rate]]] = {}
        for rate in self._users:
            for id in rate.ids():
                self._users_by_name.setdefault(self._canonical(id.name), []).append(
                    (id, rate)
                )
        self._overlaid: dict[tuple[Rate, Rate | None], Rate] = {}

    def models(self) -> list[str]:
        names: dict[ModelId, str] = {}
        for rate in (*(r for r in self._users if not r.text("exact")), *self._packaged):
            id = parse_model(rate.model)
            names.setdefault(id._replace(name=self._canonical(id.name)), rate.model)
        return list(names.values())

    def knows(self, model: str) -> bool:
        return bool(self.history(model))

    def history(self, model: str) -> list[Rate]:
        """Every row of a model, the user's first."""
        id = parse_model(model)
        return [*self._users_rows(model), *self._by_name.get(id.name, ())]

    def find(self, model: str, day: str, platform: str = "") -> Rate | None:
        """The row for a model on a UTC day. Only an exact id matches."""
        id = parse_model(model)
        rows = [rate for rate in self._by_name.get(id.name, ()) if rate.holds_on(day)]
        platform = VERTEX if id.on_vertex else platform
        ours = max(
            rows, key=lambda rate: rate.text("platform") == platform, default=None
        )
        theirs = next((r for r in self._users_rows(model) if r.holds_on(day)), None)
        if theirs is None:
            return ours
        if (theirs, ours) not in self._overlaid:
            self._overlaid[theirs, ours] = _overlay(theirs, ours)
        return self._overlaid[theirs, ours]

    def name_of(self, model: str) -> str:
        """The name under which all ids of a model meet."""
        return undated(self._canonical(parse_model(model).name))

    def _canonical(self, name: str) -> str:
        rows = self._by_name.get(name)
        return parse_model(rows[0].model).name if rows else name

    def _users_rows(self, model: str) -> list[Rate]:
        """A row that names a region or a tier is for that alone, and comes first."""
        id, logged = parse_model(model), model.lower()
        matches = [
            (own, rate)
            for own, rate in self._users_by_name.get(self._canonical(id.name), ())
            if own.region in ("", "unknown", id.region)
            and own.tier in ("", id.tier)
            and (not rate.text("exact") or rate.model.lower() == logged)
        ]
        matches.sort(
            key=lambda match: (
                match[1].model.lower() != logged,
                match[0].tier != id.tier,
                match[0].region != id.region,
                match[0].name != id.name,
            )
        )
        return list(dict.fromkeys(rate for _, rate in matches))

    def unused_rows(self, logged_models: Iterable[str]) -> list[str]:
        """The models of the user's rows that are neither in our table nor logged."""
        used = {*self._by_name, *(parse_model(model).name for model in logged_models)}
        return [
            rate.model
            for rate in self._users
            if not rate.text("source") and used.isdisjoint(id.name for id in rate.ids())
        ]

    def dearest(self, *columns: str) -> Fraction:
        """The highest price that our table has in any of these columns."""
        return max(
            rate.number(c) or Fraction(0) for rate in self._packaged for c in columns
        )


def _overlay(theirs: Rate, ours: Rate | None) -> Rate:
    inherited = {column: ours.text(column) for column in _INHERITED} if ours else {}
    id = parse_model(theirs.model)
    if not ours and id.name.startswith("claude-"):
        inherited["web_search"] = _CLAUDE_SEARCH_FEE
    # Such a price already holds its surcharge or discount.
    if id.region in ("regional", "government"):
        inherited |= {"regional_multiplier": "1", "government_multiplier": "1"}
    if id.tier:
        inherited[f"{id.tier}_multiplier"] = "1"
    given = {column: cell for column, cell in theirs.cells.items() if cell}
    return Rate(inherited | given, is_users=True)
