"""The difference between two plans in the log, with its causes."""

from scheduler.domain import fold
from scheduler.domain.plans.moves import placements_in
from scheduler.domain.plans.plan_messages import differences, revision_message
from scheduler.domain.records import EVENT_TYPES
from scheduler.planning.model.plan import Key
from scheduler.store.log import EventLog
from scheduler.store.replay import load_state
from taktsight_api.v1.events_pb2 import ScheduleRevised
from taktsight_api.v1.plan_service_pb2 import Comparison


def comparison(log: EventLog, first: int, last: int) -> Comparison:
    """How the plan at one position became that at a later one."""
    state = load_state(log, first)
    before = dict(state.plan)
    result = Comparison()
    causes: dict[Key, int] = {}
    for record in log.read(first, last, EVENT_TYPES.keys() - fold.IGNORED):
        event = record.message()
        fold.apply(state, record, event)
        state.archived.clear()
        if isinstance(event, ScheduleRevised):
            result.revisions.append(revision_message(record, show_moves=False))
            positions = [0, *event.revision.cause_positions]
            moved = zip(placements_in(event.moves), event.moves.causes, strict=True)
            causes.update((key, positions[cause]) for (key, _), cause in moved)
    for move in differences(before, state.plan):
        move.cause_position = causes.get((move.after.job, move.after.operation), 0)
        result.moves.append(move)
    return result
