"""The sums of one group of requests."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from itertools import compress, repeat
from operator import attrgetter, is_

from token_audit.analysis.priced import Line, Mark, PricedSession
from token_audit.analysis.table import ratio
from token_audit.model.records import CLAUDE_CODE, Happening, Kind, State
from token_audit.model.usage import NO_USAGE, Usage, total
from token_audit.pricing.price import ANTHROPIC, Costs, Price, dollars

_LOG_LIMITS = (CLAUDE_CODE, "codex")
_class_of = attrgetter("price", "request.kind", "request.state", "request.setup.source")
_price = attrgetter("price")
_usage, _turn, _rebuild = map(attrgetter, ("request.usage", "turn", "rebuild"))


class Tally:
    def __init__(self) -> None:
        self.usage_at: dict[Price, Usage] = {}
        self.lines: Counter[tuple[Price, str, str, str]] = Counter()  # by `_class_of`
        self.session_costs: Counter[str] = Counter()
        self.session_turns: dict[str, set[int]] = {}
        self.events: Counter[str] = Counter()
        self.cut_sessions: set[str] = set()
        self.inheritors: set[str] = set()
        self.rebuild_units = self.untimed = self.latest = 0
        self.rebuilds_are_estimates = False

    def add_session(self, priced: PricedSession) -> None:
        self.add(priced, priced.shown)
        self.mark(priced.marks)
        self.untimed += priced.untimed

    def add(self, priced: PricedSession, lines: list[Line]) -> None:
        if not lines:
            return
        id = priced.session.id
        classes = Counter(map(_class_of, lines))
        self.lines.update(classes)
        prices = dict.fromkeys(price for price, _, _, _ in classes)
        usages = list(map(_usage, lines))
        for price in prices:
            is_own = map(is_, map(_price, lines), repeat(price))
            usage = total(usages if len(prices) == 1 else compress(usages, is_own))
            self.usage_at[price] = self.usage_at.get(price, NO_USAGE).plus(usage)
            self.session_costs[id] += price.cost(usage)
        self.session_turns.setdefault(id, set()).update(map(_turn, lines))
        for rebuild in filter(None, map(_rebuild, lines)):
            self.rebuild_units += rebuild.cost
            self.rebuilds_are_estimates |= rebuild.is_estimate
        if any(state == State.CUT for _, _, state, _ in classes):
            self.cut_sessions.add(id)
        if priced.session.inherited:
            self.inheritors.add(id)
        self.latest = max(self.latest, lines[-1].request.time or 0)

    def mark(self, marks: Iterable[Mark]) -> None:
        for event, _ in marks:
            self.events[event.kind] += 1
            if event.kind == Happening.OPENED:
                self.cut_sessions.add(event.session)

    @classmethod
    def sum_of(cls, parts: Iterable["Tally"]) -> "Tally":
        whole = cls()
        for part in parts:
            whole.absorb(part)
        return whole

    def absorb(self, other: "Tally") -> None:
        for price, usage in other.usage_at.items():
            self.usage_at[price] = self.usage_at.get(price, NO_USAGE).plus(usage)
        for id, turns in other.session_turns.items():
            self.session_turns.setdefault(id, set()).update(turns)
        self.lines.update(other.lines)
        self.session_costs.update(other.session_costs)
        self.events.update(other.events)
        self.cut_sessions |= other.cut_sessions
        self.rebuild_units += other.rebuild_units
        self.untimed += other.untimed
        self.inheritors |= other.inheritors
        self.latest = max(self.latest, other.latest)
        self.rebuilds_are_estimates |= other.rebuilds_are_estimates

    def count(self, kinds: Iterable[str] = Kind.ALL, state: str = "") -> int:
        return sum(
            number
            for (_, kind, own_state, _), number in self.lines.items()
            if kind in kinds and state in ("", own_state)
        )

    def requests_at(self, prices: Iterable[Price]) -> int:
        """A result stands for one request, and so does a model seen only in totals."""
        wanted = set(prices)
        counts: Counter[str] = Counter()
        for (price, kind, _, _), number in self.lines.items():
            if price in wanted:
                counts[price.model] += number * (
                    kind in Kind.COUNTED or kind == Kind.TURN
                )
        return sum(max(number, 1) for number in counts.values())

    def turns_by_session(self) -> dict[str, int]:
        turns = {id: len(numbers - {0}) for id, numbers in self.session_turns.items()}
        # With nothing but subagents, their sessions stand for their turns.
        return turns if any(turns.values()) else dict.fromkeys(turns, 1)

    @property
    def turns(self) -> int:
        return sum(self.turns_by_session().values())

    @property
    def requests(self) -> int | None:
        counted = self.count(Kind.COUNTED)
        is_unknown = self.count([Kind.TURN]) or (not counted and self.count(Kind.SUMS))
        return None if is_unknown else counted

    @property
    def usage(self) -> Usage:
        return total(self.usage_at.values())

    @property
    def costs(self) -> Costs:
        each = (price.costs(usage) for price, usage in self.usage_at.items())
        return Costs(*map(sum, zip(*each, strict=True)))

    @property
    def unpriced(self) -> int:
        return self.requests_at(price for price in self.usage_at if price.problem)

    @property
    def cost(self) -> Fraction | None:
        """In dollars: the priced part, if there is one."""
        if all(price.problem for price in self.usage_at):
            return None
        return dollars(sum(self.session_costs.values()))

    @property
    def cost_per_turn(self) -> Fraction | None:
        return ratio(self.cost, self.turns)

    @property
    def is_lower_bound(self) -> bool:
        """Whether some cost is known to be missing."""
        return bool(
            self.unpriced or self.cut_sessions or self.events[Happening.UNCOUNTED]
        )

    @property
    def rebuild_cost(self) -> Fraction | None:
        """Unknown without chains of priced Claude requests."""
        can_tell = any(
            price.provider == ANTHROPIC and not price.problem
            for price, kind, _, _ in self.lines
            if kind in Kind.IN_A_CHAIN
        )
        return dollars(self.rebuild_units) if can_tell else None

    @property
    def limit_hits(self) -> int | None:
        can_tell = any(
            kind == Kind.REQUEST and source in _LOG_LIMITS
            for _, kind, _, source in self.lines
        )
        return self.events[Happening.LIMIT] or (0 if can_tell else None)

    @property
    def providers(self) -> set[str]:
        return {price.provider for price in self.usage_at}
