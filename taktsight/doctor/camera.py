"""Whether the models are there and run, and whether a camera shows something."""

import time
from collections.abc import Iterator

from perception.models.catalogue import ALL_WEIGHTS
from perception.models.store import is_at_hand
from taktsight.doctor.findings import Finding, fault, note, ok
from taktsight_api.errors import Failure

LOOK_S = 4
"""Long enough for a covered lens to be told from a passer-by."""
LEAST_FPS = 5
_FETCH = (
    "Run `taktsight models fetch`. With no internet, run it elsewhere with --to FOLDER, and name "
    "a copy of that folder in TAKTSIGHT_MODELS."
)
_REACH = (
    "Check the address, and try it in a player such as ffplay. For a webcam, check "
    "that this user is in the group video."
)


def check_models(are_needed: bool) -> Iterator[Finding]:
    try:
        missing = [weights.file for weights in ALL_WEIGHTS if not is_at_hand(weights)]
    except Failure as failure:
        yield fault(failure, _FETCH)
        return
    if missing:
        yield (fault if are_needed else note)(f"not fetched yet: {', '.join(missing)}", _FETCH)
        return
    from perception.people.tracker import PeopleTracker

    PeopleTracker()
    yield ok(f"all {len(ALL_WEIGHTS)} have their checksums, and load")


def check_camera(source: str | None, trust: str = "") -> Iterator[Finding]:
    if source is None:
        yield note("none", "Name one in --source or TAKTSIGHT_SOURCE.")
        return
    try:
        yield _look(source, trust)
    except Failure as failure:
        yield fault(failure, _REACH)


def _look(source: str, trust: str) -> Finding:
    """Checks a few seconds of a camera's frames. None is kept, and no model sees one."""
    from perception.video.capture import OPEN_TIMEOUT_S
    from perception.video.live import LiveSource
    from perception.video.sight import SightMonitor
    from taktsight_api.v1.observation_pb2 import SightObservation

    first = last = None
    with LiveSource(source, retry=False, trust=trust) as live:
        sight, deadline = SightMonitor(), time.monotonic() + 2 * OPEN_TIMEOUT_S + LOOK_S
        while not live.ended and time.monotonic() < deadline:
            if frame := live.read():
                first, last = first or frame, frame
                sight.update(frame, frame.t)
                if frame.t - first.t >= LOOK_S:
                    break
    if first is None and live.fault:
        return fault(f"{live.name}: {live.fault}", live.fault.advice)
    if first is None or last is None or last.t == first.t:
        return fault(f"{live.name} sends no frames", _REACH)
    rate = (last.number - first.number) / (last.t - first.t)
    text = f"{live.name}: {last.size[0]} x {last.size[1]} at {rate:.3g} frames a second"
    if sight.state == SightObservation.STATE_COVERED:
        return fault(f"{text}, with nothing to see", "Uncover the lens, or switch on the light.")
    if rate < LEAST_FPS - 0.1:
        return fault(f"{text}, which can miss a fall", "Set the camera to 10 frames a second.")
    return ok(text)
