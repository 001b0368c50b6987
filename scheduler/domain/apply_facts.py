"""A command's facts become records, and the state follows."""

from collections.abc import Iterable
from typing import Any

from scheduler.domain.facts import Fact
from scheduler.domain.fold import apply
from scheduler.domain.records import Record
from scheduler.domain.state import State


def record(
    state: State,
    facts: Iterable[Fact],
    actor: str,
    now: float,
    into: list[Record],
    may_go_back: bool = False,
) -> Any:
    """Gives each fact its position and applies it. Returns what the command returns.

    Recorded time `may_go_back` only if the first fact is a `ClockJumped`.
    """
    now_us = max(round(now * 1e6), 0 if may_go_back else state.recorded_us)
    pending, new = iter(facts), tuple.__new__  # Half the cost of a named tuple's constructor.
    while True:
        try:
            message, observed, prepared = next(pending)
        except StopIteration as end:
            return end.value
        observed_us = now_us if observed is None else round(observed * 1e6)
        name, data = type(message).__name__, message.SerializeToString()
        entry = new(Record, (state.position + 1, name, observed_us, now_us, actor, data))
        into.append(entry)
        if prepared:
            prepared(state, entry)
            state.position, state.recorded_us = entry.position, now_us
        else:
            apply(state, entry, message)
