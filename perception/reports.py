"""Observations and tracks as plain records, for files and terminals."""

from typing import Any

from perception.people.person import Person
from perception.video.frame import Frame
from taktsight_api.v1.observation_pb2 import (
    AnomalyObservation,
    Observation,
    SightObservation,
    StationObservation,
    WorkObservation,
)
from taktsight_api.v1.station_pb2 import STATION_STATE_RUNNING, STATION_STATE_STANDING

_SIGHT = {
    "seeing": "The camera sees",
    "stalled": "No frames arrive",
    "frozen": "The picture is frozen",
    "covered": "The camera is covered",
    "moved": "The camera has been moved",
    "ended": "The recording has ended",
    "no_objects": "The camera cannot look for objects",
    "wrong_password": "The camera refuses the user name or password",
    "untrusted": "The camera's certificate is not trusted",
    "crowded": "More people are in view than the camera can follow",
    "failed": "The camera's frames cannot be analysed",
}
_STATION = {
    STATION_STATE_RUNNING: ("running", "runs"),
    STATION_STATE_STANDING: ("standing", "stands"),
}


def describe(observation: Observation) -> dict[str, Any]:
    """An observation as a record with `track` (0 for nobody), `type`, `label` and `text`."""
    match observation.WhichOneof("detail"):
        case "worker":
            worker = observation.worker
            return _record(worker.track, worker.type, worker.label, worker.text, zone=worker.zone)
        case "anomaly":
            anomaly = observation.anomaly
            state = _word(AnomalyObservation.State.Name(anomaly.state))
            more = {"state": state, "rule": anomaly.rule, "zone": anomaly.zone}
            return _record(anomaly.track, "anomaly", anomaly.label, anomaly.text, **more)
        case "estimate":
            estimate = observation.estimate
            remaining_s = estimate.remaining.ToTimedelta().total_seconds()
            text = f"{estimate.job} {estimate.operation} has {remaining_s:.0f} s to go"
            return _record(0, "estimate", estimate.basis, text, station=estimate.resource)
        case "work":
            work = observation.work
            label = _word(WorkObservation.Kind.Name(work.kind))
            text = f"{work.job} {work.operation} {label}; pieces so far: {work.pieces}"
            text += " (assuming that a cycle is a piece)" * work.assumed
            return _record(0, "work", label, text, station=work.resource)
        case "station":
            return _describe_station(observation.station)
        case _:
            label = _word(SightObservation.State.Name(observation.sight.state))
            return _record(0, "sight", label, _SIGHT.get(label, label))


def _describe_station(station: StationObservation) -> dict[str, Any]:
    label, verb = _STATION.get(station.state, ("unknown", "shows no cycle"))
    text = f"{station.resource} {verb}"
    if station.tally.cycles:
        text += f": {station.tally.cycles} cycles of {station.tally.cycle_seconds:.3g} s"
    return _record(0, "station", label, text, station=station.resource)


def mot_line(frame: Frame, person: Person) -> str:
    """MOTChallenge's columns: frame, track, box, confidence, and no place in the world."""
    left, top, right, bottom = person.box
    box = f"{left:.1f},{top:.1f},{right - left:.1f},{bottom - top:.1f}"
    return f"{frame.number},{person.track},{box},1,-1,-1,-1\n"


def _record(track: int, kind: str, label: str, text: str, **more: str) -> dict[str, Any]:
    return {"track": track, "type": kind, "label": label, "text": text, **more}


def _word(enum_name: str) -> str:
    return enum_name.partition("_")[2].lower()
