"""What every page asks once a second: the alarms, the equipment's health, and what has changed."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from google.protobuf.json_format import MessageToDict

from scheduler.domain import alarms
from scheduler.domain.alarms.answers import objection_to_reset
from scheduler.domain.alarms.sight import expected_cameras, retirable_cameras
from scheduler.domain.cameras.stations import station_statuses
from scheduler.domain.state import State
from scheduler.service.api.methods import ROLES
from scheduler.service.transport.credentials import Caller
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.observation_pb2 import SightObservation
from taktsight_api.v1.station_pb2 import (
    STATION_STATE_RUNNING,
    STATION_STATE_STANDING,
    StationStatus,
)

ALARMS_SHOWN = 200
_STATION_STATES = {STATION_STATE_RUNNING: "running", STATION_STATE_STANDING: "standing"}


def status_of(state: State, now: float, boards: dict[str, bool | None]) -> dict[str, Any]:
    pressing_first = sorted(
        state.alarms.values(), key=lambda a: (not alarms.is_unanswered(a), -a.priority)
    )
    retirable = retirable_cameras(state)
    news = Counter[str]()
    for progress in (step.progress for step in state.running.values()):
        news[progress.resource] += progress.outlook.observe_time.seconds + progress.counted_quantity
    shape = f"{state.reshaped_position}.{state.revision}"
    return {
        "now": now,
        "timezone": state.site.timezone or "UTC",
        "site": state.site.etag,
        "hasHours": bool(state.site.calendars or state.site_file.ListFields()),
        "revision": state.revision,
        "revisionPosition": state.revision_position,
        # It differs whenever the plan, the work or an estimate does.
        "work": f"{shape}.{news.total()}",
        # The same in parts: all but the estimates, and those of each resource that runs.
        "shape": shape,
        "running": news,
        "alarmsRaised": state.alarms_raised,
        "alarms": [_shown(state, alarm) for alarm in pressing_first[:ALARMS_SHOWN]],
        "moreAlarms": max(len(pressing_first) - ALARMS_SHOWN, 0),
        "cameras": [
            {"name": name, "state": _sight(state, name), "retirable": name in retirable}
            for name in sorted({*expected_cameras(state), *retirable})
        ],
        "stations": [_station(status) for status in station_statuses(state)],
        "boards": [
            {
                "name": name,
                "state": {True: "answering", False: "missing", None: "connecting"}[there],
            }
            for name, there in boards.items()
        ],
    }


def access_of(caller: Caller, has_token: bool) -> dict[str, Any]:
    """What the pages need to show a role only its own buttons."""
    return {
        "name": caller.name,
        "role": caller.role,
        "stations": caller.stations,
        "isPaired": caller.is_paired,
        "hasToken": has_token,
        "methods": [name for name, roles in ROLES.items() if caller.role in roles],
    }


def for_an_operator(status: dict[str, Any], stations: Collection[str]) -> dict[str, Any]:
    """A tablet shows every alarm, as it may be the nearest screen to a worker who is down."""
    stale = {"planner": "The plan is not up to date."} if "planner" in status["health"] else {}
    own = [station for station in status["stations"] if station["name"] in stations]
    news = {name: news for name, news in status["running"].items() if name in stations}
    return status | {"cameras": [], "boards": [], "health": stale, "stations": own, "running": news}


def _shown(state: State, alarm: Alarm) -> dict[str, Any]:
    return MessageToDict(alarm) | {
        "unanswered": alarms.is_unanswered(alarm),
        "needsLook": alarm.kind in alarms.NEEDS_A_LOOK and not alarm.verifier,
        "objection": objection_to_reset(state, alarm),
        "lasting": alarm.kind in alarms.FAULTS and bool(alarm.tracks),
    }


def _station(status: StationStatus) -> dict[str, Any]:
    return {
        "name": status.resource,
        "state": _STATION_STATES.get(status.state, "unknown"),
        "since": status.change_time.seconds if status.state else None,
        "cycleSeconds": status.cycle_seconds or None,
    }


def _sight(state: State, camera: str) -> str:
    if camera in state.silent_cameras:
        return "silent"
    if camera not in state.sight:
        return "not heard yet"
    return (
        SightObservation.State.Name(state.sight[camera])
        .removeprefix("STATE_")
        .replace("_", " ")
        .lower()
    )
