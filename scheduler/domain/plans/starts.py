"""What a start leaves unsaid: the needs that the work holds, and the rest of its setup."""

from scheduler.domain.durations.history import setup_for
from scheduler.domain.plant.site import changeovers_s, resource_named
from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.jobs import id_of, need_messages, needs_in, option_on
from scheduler.domain.work.remainders import good_of
from scheduler.domain.work.timeline import has_been_set_up
from scheduler.planning.model import problem
from scheduler.planning.model.plan import Key, Placement
from taktsight_api.v1.snapshot_pb2 import LastWork
from taktsight_api.v1.work_pb2 import Booking, Job, Need, Operation, Progress, Stretch


def usual_needs(state: State, key: Key, operation: Operation, resource: str) -> list[Need]:
    """Those that it holds or is planned with, or else the first that no running work holds.

    On a resource that is not eligible it still takes its fixture.
    """
    progress, place = operation.progress, state.plan.get(key, Placement())
    options = [one for one in operation.options if one.resource == resource] or operation.options
    if not any(option.needs for option in options):
        return []
    if progress.state and progress.resource == resource:
        return list(progress.needs)
    choices = [needs_in(option.needs) for option in options]
    if place.resource and set(place.needs) in map(set, choices):
        return need_messages(place.needs)
    taken = {need.resource for other in state.running.values() for need in other.progress.needs}
    return need_messages(min(choices, key=lambda needs: len(taken.intersection(dict(needs)))))


def setup_left_s(state: State, job: Job, operation: Operation, start: Booking) -> int:
    """The setup that is due there, less the time that the plan has given it so far."""
    progress, resource, at = operation.progress, start.resource, start.time.seconds
    if not start.setup and progress.resource == resource and has_been_set_up(progress):
        return 0
    runs_here = progress.state == Progress.STATE_RUNNING and progress.resource == resource
    if runs_here and start.setup == has_been_set_up(progress):
        return progress.setup_left.seconds
    option, last = option_on(operation, resource, start.needs), state.last_work.get(resource)
    last, own_s = last or LastWork(), setup_for(state, job, operation, option) if option else 0
    if option and not option.duration.seconds:  # The setup is all of its work.
        return own_s
    machine = problem.Resource(
        resource, setups_s=changeovers_s(resource_named(state.site, resource))
    )
    whole_s = machine.changeover_s(last.family, operation.family)
    whole_s = (0 if good_of(progress) else own_s) if whole_s is None else whole_s
    place = state.plan.get((id_of(job), operation.operation_id), Placement())
    if start.setup or not whole_s or place.resource != resource or place.setup_start is None:
        return whole_s
    since, where = max(place.setup_start, last.end_s), Stretch(resource=resource, needs=start.needs)
    return max(whole_s - WorkingHours(state).worked_s(Operation(), since, at, where), 0)
