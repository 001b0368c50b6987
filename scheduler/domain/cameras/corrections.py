"""What a booking shows of a camera's guesses: a start that was wrong, or a cycle's pieces."""

from scheduler.domain.cameras.ratios import learn_ratio
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.domain.work.jobs import quantity_of
from scheduler.domain.work.remainders import pieces_to_count, scrap_of, to_make
from scheduler.domain.work.timeline import FINISH, PAUSE, PROGRESS, START, is_guessed
from scheduler.planning.model.plan import Key
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.work_pb2 import Booking


def corrections_by(state: State, key: Key, booking: Booking) -> Facts:
    operation, at = state.operations[key], booking.time.seconds
    progress = operation.progress
    if booking.kind == START:
        if at >= progress.finish_time.seconds:
            yield from _withdraw_guesses(state, key, booking.resource, at)
    elif quantity_of(operation) and booking.kind in (PROGRESS, PAUSE, FINISH):
        finished = booking.kind == FINISH
        if finished or booking.HasField("good"):
            good = booking.good if booking.HasField("good") else to_make(operation)
            scrap = booking.scrap if booking.HasField("scrap") else scrap_of(progress)
            yield from learn_ratio(state, key, int(good + scrap), at, finished)


def _withdraw_guesses(state: State, started: Key, resource: str, at: int) -> Facts:
    """A camera takes any work at its station for the next operation, and may have been wrong.

    One that it has counted to the end before `at` was no mistake: it only waits for its report.
    """
    if resource_named(state.site, resource).capacity > 1:
        return
    for key, other in list(state.running.items()):
        seen = other.progress
        done = seen.counted_quantity >= pieces_to_count(other) and seen.start_time.seconds < at
        if key != started and seen.resource == resource and is_guessed(seen) and not done:
            yield Fact(events.StartWithdrawn(job=key[0], operation=key[1]))
