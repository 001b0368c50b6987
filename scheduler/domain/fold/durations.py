"""How events change what has been learned of durations. They hold the results, so no model runs."""

from scheduler.domain import limits
from scheduler.domain.field_masks import copy_of
from scheduler.domain.records import Record
from scheduler.domain.state import State
from taktsight_api.v1 import events_pb2 as events


def duration_learned(state: State, event: events.DurationLearned, record: Record) -> None:
    new = copy_of(event.duration)
    state.misses.pop((event.job, new.operation), None)
    if event.HasField("miss"):
        state.misses[event.job, new.operation] = event.miss
        if len(state.misses) > limits.MISSES:
            del state.misses[next(iter(state.misses))]
    if event.HasField("spreads"):
        state.spreads = event.spreads
    old = state.learned.pop(key := (new.part, new.operation, new.resource), None)
    runs = [run for run in old.runs if run.job != event.job] if old else []
    runs += [event.run] if event.HasField("run") else []
    if new.part and runs:
        new.runs.extend(runs[-limits.RUNS :])
        state.learned[key] = new
        if len(state.learned) > limits.LEARNED:
            del state.learned[next(iter(state.learned))]


STEPS = (duration_learned,)
