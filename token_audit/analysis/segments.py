"""What fills a session's window: system, summary, useful work and headroom."""

from fractions import Fraction
from typing import NamedTuple

from token_audit.analysis.chains import Chain
from token_audit.analysis.priced import Line, PricedSession
from token_audit.analysis.rebuilds import lifetime_of
from token_audit.analysis.table import ESTIMATE, MEASURED, percent_of
from token_audit.model.doubts import AT_LEAST
from token_audit.model.records import Event, Happening, Kind, State
from token_audit.model.usage import Usage, total
from token_audit.pricing.price import ANTHROPIC
from token_audit.pricing.table import RateTable

AUTO, UNKNOWN_TRIGGER = "auto", "unknown"
_USUAL_WINDOW, _LARGE_WINDOW = 200_000, 1_000_000
_OVERSHOOT = 250_000  # a large tool result can take a compaction past the usual window
_SUMMARY_TAKES = 120_000  # a compaction is logged when its call has ended
_WINDOW_STEP = 100_000
_NEARLY_FULL = 0.75


class Window(NamedTuple):
    tokens: int
    basis: str  # stated, given or inferred


class SummaryCall(NamedTuple):
    usage: Usage
    cost: int | None
    basis: str
    is_missing: bool = False  # from the session's cost


class Segment(NamedTuple):
    number: int
    lines: list[Line]
    system: int
    system_is_measured: bool
    summary: int
    useful: int
    opener: Line | None  # its first request, if a compaction opened it
    closer: Event | None  # the compaction that closed it
    summary_call: SummaryCall | None
    size: int = 0  # see `in_window`

    @property
    def peak(self) -> int:
        return self.system + self.summary + self.useful

    @property
    def trigger(self) -> str:
        return (self.closer.trigger or UNKNOWN_TRIGGER) if self.closer else ""

    @property
    def headroom(self) -> int | None:
        return self.size - self.peak if self.closer else None


def segments_of(priced: PricedSession, main: Chain) -> list[Segment]:
    pieces = _pieces(priced, main)
    closers = [e for e, _ in priced.session.breaks if e.kind == Happening.COMPACTION]
    segments = []
    for number, (lines, closer, is_opened) in enumerate(pieces, 1):
        opener = lines[0] if lines and is_opened else None
        latest = lines[-1].request.usage.context if lines else 0
        peak = (closer.tokens_before if closer else 0) or latest
        system, is_measured = main.system(opener)
        system = min(system, peak)
        first = opener.request.usage.context if opener else 0
        summary = max(min(first, peak) - system, 0)
        useful = peak - system - summary
        segments.append(
            Segment(
                number,
                lines,
                system,
                is_measured,
                summary,
                useful,
                opener,
                closer,
                None,
            )
        )
    logged = _logged_calls(priced, closers)
    return [
        segment._replace(
            summary_call=_summary_call(segment, following, logged, priced, main)
        )
        for segment, following in zip(segments, [*segments[1:], None], strict=True)
    ]


def _pieces(
    priced: PricedSession, main: Chain
) -> list[tuple[list[Line], Event | None, bool]]:
    """Each segment's requests, its closing compaction, and whether one opened it."""
    position = {line.request.id: index for index, line in enumerate(main.lines)}
    cuts = [
        (position.get(next_request, len(main.lines)), event)
        for event, next_request in priced.session.breaks
        if event.kind == Happening.COMPACTION and event.agent == main.agent
    ]
    pieces: list[tuple[list[Line], Event | None, bool]] = []
    start, is_opened = 0, False
    for end, event in sorted(cuts, key=lambda cut: cut[0]):
        if end:  # else the log begins after it
            pieces.append((main.lines[start:end], event, is_opened))
        start, is_opened = end, True
    if start < len(main.lines):
        pieces.append((main.lines[start:], None, is_opened))
    return pieces


def _logged_calls(priced: PricedSession, closers: list[Event]) -> dict[str, list[Line]]:
    """Each logged summary call belongs to the compaction nearest in time."""
    calls: dict[str, list[Line]] = {}
    for line in priced.lines if closers else ():
        if line.request.kind == Kind.SUMMARY:
            time = line.request.time or 0
            nearest = min(closers, key=lambda event: abs((event.time or 0) - time))
            calls.setdefault(nearest.id, []).append(line)
    return calls


def _compact_turn(
    segment: Segment, following: Segment | None, lines: list[Line]
) -> list[Line]:
    """A headless /compact is a turn with no request, whose totals are the call's."""
    last = segment.lines[-1].turn if segment.lines else 0
    next_turn = following.lines[0].turn if following and following.lines else None
    own = [line for line in lines if line.turn == last + 1 != next_turn]
    return own if last and all(x.request.kind == Kind.REMAINDER for x in own) else []


def cache_end(lines: list[Line]) -> int | None:
    """When the cache that these requests left runs out, by Anthropic's rules."""
    lifetime = next(filter(None, (lifetime_of(x.request) for x in reversed(lines))), 0)
    start = lines[-1].request.start
    return (
        start + lifetime
        if start and lifetime and lines[-1].price.provider == ANTHROPIC
        else None
    )


def has_expired(lines: list[Line], time: int | None) -> bool:
    end = cache_end(lines)
    return end is not None and time is not None and time > end


def _summary_call(
    segment: Segment,
    following: Segment | None,
    logged: dict[str, list[Line]],
    priced: PricedSession,
    main: Chain,
) -> SummaryCall | None:
    if segment.closer is None:
        return None
    calls = logged.get(segment.closer.id) or _compact_turn(
        segment, following, priced.lines
    )
    if calls:
        is_priced = not any(line.price.problem for line in calls)
        is_final = all(line.request.state == State.FINAL for line in calls)
        return SummaryCall(
            total(line.request.usage for line in calls),
            sum(line.cost for line in calls) if is_priced else None,
            MEASURED if is_final else AT_LEAST,
        )
    # It reads the whole context from the cache, and writes the summary as output.
    written = segment.closer.tokens_after or (following.summary if following else 0)
    usage = Usage(cache_read=segment.peak, output=written)
    lines = segment.lines or main.lines
    price = lines[-1].price
    if has_expired(lines, segment.closer.time and segment.closer.time - _SUMMARY_TAKES):
        usage = Usage(cache_creation=segment.peak, output=written)
    # Totals that hold what came after the compaction hold its call too.
    later = (
        following.lines[:1]
        if following
        else [
            x
            for x in priced.lines[-1:]
            if x.request.kind == Kind.REMAINDER
            and (x.request.time or 0) >= (segment.closer.time or 0)
        ]
    )
    is_missing = not any(line.request.result for line in later)
    return SummaryCall(
        usage, price.cost(usage) if price.rate else None, ESTIMATE, is_missing
    )


def window_of(
    segments: list[Segment], main: Chain, table: RateTable, given: int
) -> Window:
    if given:
        return Window(given, "given")
    if stated := max(line.request.setup.window for line in main.lines):
        return Window(stated, "stated")
    last = main.lines[-1]
    if last.request.setup.model.endswith("[1m]"):
        return Window(_LARGE_WINDOW, "stated")
    largest = max(line.request.usage.context for line in main.lines)
    models = {line.request.setup.model for line in main.lines}
    allowed = max(
        (r.whole("context_window") for m in models for r in table.history(m)), default=0
    )
    if last.price.provider != ANTHROPIC:
        return Window(max(allowed, largest), "inferred")
    peak = max(segment.peak for segment in segments)
    usual = max(
        (r.whole("default_window") for r in table.history(last.request.setup.model)),
        default=0,
    )
    is_small = largest <= _USUAL_WINDOW and peak <= _OVERSHOOT
    filled_usual = any(
        s.trigger == AUTO and s.peak >= _NEARLY_FULL * _USUAL_WINDOW for s in segments
    )
    if usual and is_small and not filled_usual:
        return Window(usual, "inferred")
    # An older model that allows more mostly runs with the usual window.
    if 0 < allowed <= _USUAL_WINDOW or is_small:
        return Window(_USUAL_WINDOW, "inferred")
    forced = [s.peak for s in segments if s.trigger == AUTO and s.peak > _OVERSHOOT]
    if len(forced) > 1 and 20 * min(forced) > 19 * peak:  # the user has set a size
        return Window(-(-peak // _WINDOW_STEP) * _WINDOW_STEP, "inferred")
    return Window(max(_LARGE_WINDOW, largest), "inferred")


def in_window(segment: Segment, window: Window) -> Segment:
    """The segment with its size, and its trigger where only its peak can show it."""
    size, peak, closer = window.tokens, segment.peak, segment.closer
    if closer and not closer.trigger and peak >= _NEARLY_FULL * size:
        segment = segment._replace(closer=closer._replace(trigger=AUTO))
    filled_usual = _NEARLY_FULL * _USUAL_WINDOW <= peak <= _USUAL_WINDOW
    if window.basis == "inferred" and segment.trigger == AUTO and filled_usual:
        size = min(size, _USUAL_WINDOW)  # the session took a larger window later
    return segment._replace(size=max(size, peak))


def efficiency_of(segments: list[Segment]) -> Fraction | None:
    """Headroom counts only where the agent, not the user, chose to compact."""
    forced = sum(s.headroom or 0 for s in segments if s.trigger == AUTO)
    sizes = sum(segment.peak for segment in segments) + forced
    return percent_of(
        sizes - forced - sum(segment.summary for segment in segments), sizes
    )
