"""Requests that paid again for a prefix that their chain had already cached."""

from typing import NamedTuple

from token_audit.model.names import undated
from token_audit.model.records import (
    ANTHROPIC,
    EventKind,
    Request,
    RequestKind,
    Session,
    Setup,
)
from token_audit.pricing.price import Price

SMALLEST_REBUILD = 2000
FIVE_MINUTES, ONE_HOUR = 300_000, 3_600_000
_STATED_CAUSES = (
    "model_changed",
    "tools_changed",
    "system_changed",
    "messages_changed",
)


class Rebuild(NamedTuple):
    tokens: int
    cause: str
    cost: int  # paid above the price of a read
    is_estimate: bool
    late_by: int | None  # how long after the cache's end it came, if that was all
    is_warm: bool  # it came within the cache's life


def lifetime_of(request: Request) -> int:
    """The lifetime of what a request wrote to the cache; 0 if it wrote nothing."""
    if request.usage.write_1h:
        return ONE_HOUR
    return FIVE_MINUTES if request.usage.cache_creation else 0


def gap_between(previous: Request, request: Request) -> int | None:
    """The cache's clock runs from the start of one request to that of the next."""
    began, begins = previous.start, request.start
    return None if began is None or begins is None else begins - began


def is_side_call(previous: Request, request: Request) -> bool:
    """An uncached call to another model leaves a cached chain as it was."""
    if request.usage.cache_read or request.usage.cache_creation:
        return False
    is_small = 2 * request.context < previous.context
    return request.setup.model != previous.setup.model and is_small


def find_rebuilds(
    session: Session, requests: list[Request], prices: list[Price]
) -> dict[int, Rebuild]:
    """The session's rebuilds, by position in `requests`."""
    breaks = {one.next_request: one.event.kind for one in session.breaks}
    chains: dict[str, tuple[Request, int]] = {}  # the last request, and the lifetime
    rebuilds = {}
    for position, request in enumerate(requests):
        if (kind := request.kind) != RequestKind.REQUEST and not (
            kind == RequestKind.TURN and request.result
        ):
            continue  # only a result's sum is known to follow the one before it
        written, read = request.usage.cache_creation, request.usage.cache_read
        previous, lifetime = chains.get(request.agent) or (None, 0)
        if previous and is_side_call(previous, request):
            continue
        if previous and written >= SMALLEST_REBUILD:
            if kind == RequestKind.REQUEST == previous.kind:
                held = min(previous.usage.cached, previous.context)
                tokens = min(held - read, written)
            else:
                tokens = _estimate(previous, request)
            price, broken_by = prices[position], breaks.get(request.id)
            if (
                tokens >= SMALLEST_REBUILD
                and broken_by != EventKind.COMPACTION
                and price.provider == ANTHROPIC
            ):
                rebuilds[position] = _rebuild(
                    tokens, previous, request, price, lifetime, bool(broken_by)
                )
        if written:
            lifetime = lifetime_of(request)
        chains[request.agent] = request, lifetime
    return rebuilds


def _estimate(previous: Request, turn: Request) -> int:
    """A result sums its requests, so only their average size is known."""
    held = previous.usage.cached // max(previous.calls, 1)
    size = turn.usage.cached // max(turn.calls, 1)
    written = turn.usage.cache_creation
    if turn.calls == 1 and (
        previous.calls == 1 or previous.kind == RequestKind.REQUEST
    ):
        return min(held - turn.usage.cache_read, written)  # then the sums are exact
    if turn.usage.cache_read >= max(turn.calls, 1) * held:
        return 0  # every request can have read all that was cached
    return min(written, held) if 5 * written >= 4 * held and 2 * size <= 3 * held else 0


def _rebuild(
    tokens: int,
    previous: Request,
    request: Request,
    price: Price,
    lifetime: int,
    was_cleared: bool,
) -> Rebuild:
    is_estimate = RequestKind.TURN in (request.kind, previous.kind)
    gap = gap_between(previous, request)
    late_by = None if gap is None else gap - (lifetime or lifetime_of(request))
    changed = _change(previous.setup, request.setup)
    if request.miss_reason in _STATED_CAUSES:
        cause = request.miss_reason
    elif is_estimate and request.resumed:
        cause = "resumed"  # a result's time does not say when its turn began
    elif late_by is not None and late_by > 0:
        cause = "idle"
    elif changed:
        cause = changed
    else:
        cause = "messages_changed" if was_cleared else "unknown"
    cost = tokens * max(price.per_new_token(request.usage) - price.read, 0)
    only_late = cause == "idle" and not changed
    return Rebuild(
        tokens,
        cause,
        cost,
        is_estimate,
        late_by if only_late else None,
        late_by is not None and late_by <= 0,
    )


def _change(before: Setup, now: Setup) -> str:
    """The first change that the log shows, of those that void a cache."""
    pairs = {
        "model_changed": (undated(before.model), undated(now.model)),
        "tools_changed": (before.tools_hash, now.tools_hash),
        "system_changed": (before.system_hash, now.system_hash),
        "effort_changed": (before.effort, now.effort),
        "speed_changed": (before.tier or "usual", now.tier or "usual"),
        "version_changed": (before.version, now.version),
    }
    if not (before.tools_hash and now.tools_hash):
        pairs["prefix_changed"] = (before.prefix_hash, now.prefix_hash)
    return next((cause for cause, (a, b) in pairs.items() if a and b and a != b), "")
