"""A request or a tool call whose rows are still coming in."""

from typing import TYPE_CHECKING

from token_audit.files.json_records import Record
from token_audit.model.records import (
    Effect,
    OutputState,
    PrefixPart,
    Request,
    Setup,
    ToolCall,
)
from token_audit.model.usage import NO_USAGE, Usage
from token_audit.readers.shared.tool_effects import result_size

if TYPE_CHECKING:
    from token_audit.readers.shared.collector import ChainState


class PendingTime:
    """A time that a later row may still supply."""

    __slots__ = ("time",)

    def __init__(self, time: int | None) -> None:
        self.time = time


class Clock:
    """Gives a record with no time the nearest one: in its turn, else in its run."""

    def __init__(self) -> None:
        self._moment = PendingTime(None)
        self._borrowed = True

    def at(self, time: int | None) -> PendingTime:
        if time is not None:
            if self._borrowed:
                self._moment.time = time
            self._moment, self._borrowed = PendingTime(time), False
        return self._moment

    def new_turn(self) -> None:
        if self._moment.time is not None:
            self._moment, self._borrowed = PendingTime(self._moment.time), True


class OpenCall:
    """A tool call, whose result is sized when it arrives."""

    __slots__ = ("chain", "effect", "path", "size", "tool")

    def __init__(self, chain: "ChainState", tool: str, arguments: Record) -> None:
        self.chain, self.tool, self.size = chain, tool, 0
        self.effect, self.path = chain.files.effect_of(tool, arguments)

    def answer(self, content: object, failed: bool = False) -> None:
        self.size = result_size(content)
        if failed and self.path:
            self.chain.files.forget(self.path)
            self.effect = Effect.READ


class Draft:
    """A request that later rows may add to. The fields are those of `Request`."""

    def __init__(
        self, id: str, chain: "ChainState", setup: Setup, moment: PendingTime
    ) -> None:
        self.id, self.chain, self.setup, self.moment = id, chain, setup, moment
        self.kind, self.turn = chain.kind, chain.turn
        self.started = chain.asked
        self.usage = NO_USAGE
        self.state: str = OutputState.FINAL
        self.request_id = self.miss_reason = ""
        self.prompt_size = 0
        self.calls: list[OpenCall] = []
        self.stated_cost: int | None = None
        self.doubts: tuple[str, ...] = ()
        self.alternative: Usage | None = None
        self.summed = 0
        self.is_anonymous = False
        self.prefix: tuple[PrefixPart, ...] = ()
        self.skill = ""

    def add_call(self, id: str, tool: object, arguments: object) -> OpenCall | None:
        """None if an earlier row has already told of this call."""
        if call := self.chain.call(id, tool, arguments):
            self.calls.append(call)
        return call

    def doubt(self, kind: str) -> None:
        if kind not in self.doubts:
            self.doubts += (kind,)

    def offer(self, usage: Usage, state: str = OutputState.FINAL) -> bool:
        """Of a request's rows, the one with the highest output has the true counts."""
        held = self.usage
        if held is not NO_USAGE and (
            (usage.output, state == OutputState.FINAL, usage.context)
            < (held.output, self.state == OutputState.FINAL, held.context)
        ):
            return False
        self.usage, self.state = usage, state
        return True

    def finished(self) -> Request:
        time, started, chain = self.moment.time, self.started, self.chain
        return Request(
            id=self.id,
            session=chain.session,
            usage=self.usage,
            setup=self.setup,
            kind=self.kind,
            state=self.state,
            agent=chain.agent,
            turn=self.turn,
            request_id=self.request_id,
            time=time,
            started=started if time and started and started < time else None,
            prompt_size=self.prompt_size,
            calls=self.summed,
            miss_reason=self.miss_reason,
            tools=tuple(
                [ToolCall(one.tool, one.effect, one.size) for one in self.calls]
            ),
            short_id=chain.collector.short_ids.get(self.id, ""),
            stated_cost=self.stated_cost,
            doubts=self.doubts,
            alternative=self.alternative,
            is_anonymous=self.is_anonymous,
            prefix=self.prefix,
            skill=self.skill,
        )
