"""What is recorded when the database has lost events that it had committed."""

from scheduler.domain import alarms
from scheduler.domain.alarms.sight import restore_faults
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.field_masks import copy_of
from scheduler.domain.state import State
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.observation_pb2 import SightObservation

_CAUSE = "as after a failover to a replica that lagged"


def restored(state: State, kept: int, reached: int, now: float) -> Facts:
    yield Fact(events.LogRewound(kept_position=kept, reached_position=reached, restored=True))
    text = (
        f"The database was missing events {kept + 1} to {reached}, {_CAUSE}. "
        "They have been written again from memory, and nothing is lost"
    )
    yield from alarms.announce(state, "events_lost", text, now)


def lost(state: State, before: State, kept: int, reached: int, now: float) -> Facts:
    """Fills the lost positions, and brings back the alarms and blind cameras of `before`."""
    while state.position < reached:
        yield Fact(events.EventLost())
    yield Fact(events.LogRewound(kept_position=kept, reached_position=reached))
    for camera, sight in before.sight.items():
        if state.sight.get(camera) != sight:
            yield Fact(events.SightChanged(camera=camera, state=sight))
    for camera in sorted(before.silent_cameras - state.silent_cameras):
        yield Fact(events.SightChanged(camera=camera, state=SightObservation.STATE_SILENT))
    for name, alarm in before.alarms.items():
        known = state.alarms.get(name)
        if known is None or known.raise_time != alarm.raise_time:
            known = copy_of(alarm)
            known.name, known.group = f"alarms/{state.alarms_raised + 1}", ""
            yield Fact(events.AlarmRaised(alarm=known))
        elif known.confirm_time == alarm.confirm_time:
            continue
        if alarms.is_unanswered(alarm):
            yield Fact(events.AlarmConfirmed(name=known.name))
    yield from restore_faults(state, now)
    text = (
        f"The database has lost events {kept + 1} to {reached}, {_CAUSE}. "
        "Orders and reports from that time have to be sent again"
    )
    yield from alarms.announce(state, "events_lost", text, now)


def noticed_by(state: State, batch: ReportObservationsRequest, now: float) -> Facts:
    """A camera's acknowledged observations show a loss that no running scheduler has witnessed."""
    newest = (state.received.get(batch.camera, {}).get(batch.run) or [0])[-1]
    if batch.acknowledged_sequence <= newest:
        return
    span = [newest + 1, batch.acknowledged_sequence]
    yield Fact(events.ObservationsReceived(camera=batch.camera, run=batch.run, sequences=span))
    if all(alarm.kind != "events_lost" for alarm in state.alarms.values()):
        text = (
            f"The log lacks observations that camera {batch.camera} had delivered, {_CAUSE} or a "
            "restore. Orders, reports and alarms from that time may be missing too"
        )
        yield from alarms.announce(state, "events_lost", text, now)
