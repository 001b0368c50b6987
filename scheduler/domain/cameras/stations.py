"""What follows from a camera's word that a station runs or stands."""

from scheduler.domain import alarms, limits
from scheduler.domain.facts import Fact, Facts, seconds_of
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.domain.work.remainders import pieces_to_count
from scheduler.planning.model.plan import duration_text
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.observation_pb2 import SightObservation, StationObservation
from taktsight_api.v1.station_pb2 import (
    STATION_STATE_STANDING,
    STATION_STATE_UNSPECIFIED,
    StationState,
    StationStatus,
    Tally,
)

FINISH_SLACK_S = 60
"""A stop that begins up to this long after a finish is the end of that work."""


def observe_station(state: State, camera: str, seen: StationObservation, at: float) -> Facts:
    """A frozen or covered picture looks like a stop, so a blind camera reports none."""
    name, lasted_s = seen.resource, seconds_of(seen.lasted)
    if not (
        resource_named(state.site, name).camera == camera
        and seen.state in StationState.values()
        and 0 <= lasted_s < min(at, limits.DURATION_S)
        and _is_sane(seen.tally)
        and (seen.state != STATION_STATE_STANDING or _sees(state, camera))
    ):
        return
    known = state.stations.get(name) or StationStatus()
    known_state, known_s = known.state, seconds_of(known.change_time)
    overtaken = at < known_s
    if seen.state != known_state and not overtaken:
        changed = events.StationChanged(resource=name, state=seen.state)
        yield Fact(changed, max(at - lasted_s, known_s))
    if seen.HasField("tally"):
        counted = events.CyclesCounted(resource=name, tally=seen.tally)
        counted.tally.follows_on &= bool(known_state) and not overtaken
        yield Fact(counted, at)
    if overtaken:
        return
    if seen.state != STATION_STATE_STANDING:
        yield from _set_stop(state, name, "", at)
    elif seen.long_stop and not _is_expected(state, name, at - lasted_s, at):
        yield from _set_stop(
            state, name, f"{name} has stood for {duration_text(round(lasted_s))}", at
        )


def lose_stations(state: State, camera: str, at: float | None) -> Facts:
    """The camera is blind or has restarted, so it is unknown whether its stations run.

    With no `at`, that holds from each station's last tally.
    """
    for name, status in state.stations.items():
        if status.state and resource_named(state.site, name).camera == camera:
            since = at or max(map(seconds_of, (status.change_time, status.count.count_time)))
            yield Fact(events.StationChanged(resource=name, state=STATION_STATE_UNSPECIFIED), since)
            yield from _set_stop(state, name, "", since)


def station_statuses(state: State) -> list[StationStatus]:
    """Of every resource with a camera, by name. Under a silent camera the state is unknown."""
    statuses = []
    for name in sorted(name for name, one in state.site.resources.items() if one.camera):
        statuses.append(status := StationStatus(resource=name))
        status.MergeFrom(state.stations.get(name) or StationStatus())
        if state.site.resources[name].camera in state.silent_cameras:
            status.ClearField("state")
            status.ClearField("change_time")
    return statuses


def _sees(state: State, camera: str) -> bool:
    """After the end of a recording, whatever comes is from the next."""
    sight = state.sight.get(camera, SightObservation.STATE_SEEING)
    return sight in (*alarms.SEES_PEOPLE, SightObservation.STATE_ENDED)


def _is_sane(tally: Tally) -> bool:
    numbers = (value for _, value in tally.ListFields() if not isinstance(value, str))
    return all(0 <= number <= limits.DURATION_S for number in numbers)


def _set_stop(state: State, resource: str, text: str, at: float) -> Facts:
    return alarms.set_fault(state, "station_stopped", text, at, resource=resource)


def _is_expected(state: State, resource: str, since: float, at: float) -> bool:
    """Whether the stop is entered as a downtime, or came because the work was done."""
    for downtime in state.downtimes.values():
        over = downtime.HasField("end_time") and downtime.end_time.seconds <= at
        if downtime.resource == resource and downtime.start_time.seconds <= at and not over:
            return True
    if running := [step for step in state.running.values() if step.progress.resource == resource]:
        return all(
            step.progress.counted_quantity >= pieces_to_count(step)
            and not step.progress.count_assumed
            for step in running
        )
    last = state.last_work.get(resource)
    return bool(last and last.end_s >= since - FINISH_SLACK_S)
