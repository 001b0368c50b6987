"""A simulated worker whose hands go round a fixed path, as curves and as tracked people."""

import numpy as np

from perception.people.person import Person
from perception.progress.curves.body import COLUMNS, samples_in
from perception.progress.curves.curve import Curve
from perception.video.frame import Frame
from taktsight_api.v1.observation_pb2 import Briefing, Station, StationTask

CYCLE_S = 10.0
FPS = 10
EPOCH = 1_800_000_000
BENCH, AISLE = (160, 400), (500, 400)
"""Where feet stand, in a picture of 640 x 480. The zone "bench" is its left half."""

_IMAGE = np.zeros((480, 640, 3), np.uint8)
_PHASES = [0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1]
_RIGHT = [(-30, 0), (-70, -10), (-75, -60), (-20, -45), (10, -30), (-15, -85), (-40, -30), (-30, 0)]
_LEFT = [(30, 0), (25, -30), (60, -35), (70, -80), (15, -40), (50, -5), (45, -25), (30, 0)]


def person(track, phase, random, feet=BENCH, size=1.0, waves=False):
    """`waves` is another motion altogether: both arms circle above the head."""
    points = np.zeros((33, 2))
    points[0], points[[11, 12]] = (0, -190), [(22, -160), (-22, -160)]
    points[[23, 24]] = (14, -100), (-14, -100)
    for wrist, path in ((15, _LEFT), (16, _RIGHT)):
        x, y = (np.interp(phase % 1, _PHASES, axis) for axis in zip(*path, strict=True))
        turn = 6 * np.pi * phase
        points[wrist] = (45 * np.cos(turn), -225 + 20 * np.sin(turn)) if waves else (x, y - 100)
        points[wrist - 2] = (points[wrist] + points[wrist - 4]) / 2 + (0, 10)
    points = (points + random.normal(0, 1, points.shape)) * size + feet
    landmarks = np.column_stack([points, np.zeros(33), np.ones(33)]).astype(np.float32)
    return Person(track, (*points.min(0), *points.max(0)), True, landmarks, None)


def curve_of(phases, seed=0, **looks):
    """One sample a frame."""
    random = np.random.default_rng(seed)
    rows = [samples_in("", [person(1, at, random, **looks)], None, None)[1] for at in phases]
    t = np.arange(len(rows)) / FPS
    return Curve("puppet", COLUMNS, t, np.array(rows), float(t[-1]))


def work(start, end, cycle_s=CYCLE_S):
    """The phase in each frame, in cycles."""
    return np.linspace(start, end, round(abs(end - start) * cycle_s * FPS), endpoint=False)


def rest(phase, seconds):
    return np.full(round(seconds * FPS), float(phase))


def references():
    return [
        curve_of([*work(0, 1, cycle_s), 1], seed)
        for seed, cycle_s in enumerate((9, 9.5, 10, 10.5, 11), 1)
    ]


def frame_at(t):
    return Frame(_IMAGE, round(t * FPS) + 1, t, EPOCH + t)


def task(job="J1", quantity=5, recipe="gear", start_s=None, finish_s=None, done=0, tolerance_s=3):
    made = StationTask(job=job, operation="fit", recipe=recipe, quantity=quantity, pieces_done=done)
    made.duration.FromSeconds(round(quantity * CYCLE_S))
    made.tolerance.FromSeconds(tolerance_s)
    for field, seconds in ((made.start_time, start_s), (made.finish_time, finish_s)):
        if seconds is not None:
            field.FromMilliseconds(round(1000 * (EPOCH + seconds)))
    return made


def briefing(running=None, confirmed=(), open_s=None, **resource):
    station = Station(
        name="press", resource={"zone": "bench", **resource}, task=running, confirmed=confirmed
    )
    made = Briefing(stations=[station])
    for x, y in ((0, 0), (0.5, 0), (0.5, 1), (0, 1)):
        made.camera.zones["bench"].polygon.add(x=x, y=y)
    for opens, closes in open_s or ():
        made.stations[0].resource.calendar = "day"
        made.calendars["day"].periods.add(
            start_time={"seconds": EPOCH + opens}, end_time={"seconds": EPOCH + closes}
        )
    return made
