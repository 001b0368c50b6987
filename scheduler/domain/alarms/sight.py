"""The faults of cameras that are blind or silent, and which cameras are expected to report."""

from scheduler.domain import limits
from scheduler.domain.alarms.anomalies import lose_sight
from scheduler.domain.alarms.faults import lasting, set_fault
from scheduler.domain.alarms.lifecycle import FAULTS, SEES_PEOPLE
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.plant.site import cameras_of
from scheduler.domain.state import State
from taktsight_api.errors import Failure, NotFound
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.observation_pb2 import SightObservation

_ENDED = SightObservation.STATE_ENDED
_BLIND = {
    SightObservation.STATE_STALLED: "gets no frames",
    SightObservation.STATE_FROZEN: "shows a frozen picture",
    SightObservation.STATE_COVERED: "is covered",
    SightObservation.STATE_MOVED: "has been moved",
    SightObservation.STATE_NO_OBJECTS: "cannot look for objects",
    SightObservation.STATE_CROWDED: "has more people in view than it can follow",
    SightObservation.STATE_WRONG_PASSWORD: "refuses the user name or password",
    SightObservation.STATE_UNTRUSTED: "has a certificate that is not trusted",
    SightObservation.STATE_FAILED: "cannot be analysed; see the log of `taktsight watch`",
}


def expected_cameras(state: State) -> set[str]:
    """Those whose silence is a fault: the site's, and any other whose recording has not ended."""
    heard = {name for name, sight in state.sight.items() if sight != _ENDED}
    return {*cameras_of(state.site), *heard}


def observe_sight(
    state: State, camera: str, sight: SightObservation.State.ValueType, at: float
) -> Facts:
    known = sight in (_ENDED, SightObservation.STATE_SEEING, *_BLIND)
    if known and state.sight.get(camera) != sight:
        yield Fact(events.SightChanged(camera=camera, state=sight), at)
        if sight not in SEES_PEOPLE:
            yield from lose_sight(state, camera, at, for_good=sight == _ENDED)
        yield from _show_blindness(state, camera, at)


def _show_blindness(state: State, camera: str, at: float) -> Facts:
    """Makes the camera's `camera_blind` fault agree with what it last said of itself."""
    cause = _BLIND.get(state.sight.get(camera, SightObservation.STATE_SEEING))
    text = f"Camera {camera} {cause}" if cause else ""
    if any(a.camera == camera and a.text != text for a in lasting(state, "camera_blind")):
        yield from set_fault(state, "camera_blind", "", at, camera)
    yield from set_fault(state, "camera_blind", text, at, camera)


def fall_silent(state: State, camera: str, now: float) -> Facts:
    if camera not in expected_cameras(state):
        return
    if camera not in state.silent_cameras:
        yield Fact(events.SightChanged(camera=camera, state=SightObservation.STATE_SILENT))
        yield from lose_sight(state, camera, now, for_good=False)
    yield from set_fault(state, "camera_silent", f"Camera {camera} does not report", now, camera)


def end_silence(state: State, camera: str, now: float) -> Facts:
    if camera in state.silent_cameras:
        sight = state.sight.get(camera, SightObservation.STATE_SEEING)
        yield Fact(events.SightChanged(camera=camera, state=sight))
        yield from set_fault(state, "camera_silent", "", now, camera)


def restore_faults(state: State, now: float) -> Facts:
    """Raises the faults of blind and silent cameras that a log of format 1 may have closed."""
    for camera in sorted(state.sight):
        yield from _show_blindness(state, camera, now)
    for camera in sorted(state.silent_cameras):
        yield from fall_silent(state, camera, now)


def retirable_cameras(state: State) -> set[str]:
    """Those that are not the site's, and have ended or fallen silent."""
    quiet = (state.sight.keys() - expected_cameras(state)) | state.silent_cameras
    return quiet - {*cameras_of(state.site)}


def retire(state: State, camera: str, person: str, now: float) -> Facts:
    """Forgets a camera and closes its faults. The alarms of what it saw stay open."""
    limits.refuse(limits.text_faults(person, "person", limits.NAME_LENGTH))
    limits.refuse(limits.name_faults(camera, "camera"))
    if camera in cameras_of(state.site):
        raise Failure(f"{camera} is a camera of the site; take it out of the site first", "camera")
    if camera not in retirable_cameras(state):
        if camera in state.sight:
            raise Failure(f"{camera} is not silent; stop its `watch`, and wait 10 s", "camera")
        raise NotFound(f"there is no camera {camera}", "camera")
    yield from lose_sight(state, camera, now, for_good=True)
    for alarm in list(state.alarms.values()):
        if alarm.camera == camera and alarm.kind in FAULTS:
            yield Fact(events.AlarmClosed(name=alarm.name, person=person))
    yield Fact(events.CameraRetired(camera=camera, person=person))
