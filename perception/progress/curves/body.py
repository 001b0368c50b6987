"""From the people in a picture to samples of those at a station, and a bounded record of them."""

from collections.abc import Iterable

import numpy as np

from perception.behaviour.layout import Layout, Size
from perception.people.person import Person
from perception.progress.curves.curve import Curve, Floats

# Legs are left out: behind a bench the pose model only guesses them.
_LANDMARKS = {
    "head": 0,
    "l_shoulder": 11,
    "r_shoulder": 12,
    "l_elbow": 13,
    "r_elbow": 14,
    "l_wrist": 15,
    "r_wrist": 16,
    "l_hip": 23,
    "r_hip": 24,
}
_ROWS = np.array(list(_LANDMARKS.values()))
COLUMNS = tuple(f"{point}_{axis}" for point in _LANDMARKS for axis in "xy")
TRAIL_SAMPLES = 36_000


def samples_in(
    zone: str, people: Iterable[Person], layout: Layout, size: Size
) -> dict[int, Floats | None]:
    """By track; None for somebody who is there but hidden. No zone means the whole picture."""
    return {
        person.track: _sample(person)
        for person in people
        if not zone or zone in layout.zones_of(person, size)
    }


def _sample(person: Person) -> Floats | None:
    if not person.seen or person.landmarks is None:
        return None
    sample = person.landmarks[_ROWS, :2].astype(np.float64).ravel()
    return sample if np.isfinite(sample.sum()) else None


class Posture:
    """The landmarks of whoever has been in a zone longest, centred and scaled."""

    def __init__(self) -> None:
        self._track: int | None = None
        self._seen_s = -np.inf
        self._latest = np.zeros(len(COLUMNS))

    def of(self, samples: dict[int, Floats | None], t_s: float) -> Floats:
        """Zeros once nobody has been seen for half a second."""
        if self._track not in samples:
            self._track = min(samples, default=None)
        if self._track is not None and (sample := samples[self._track]) is not None:
            points = sample.reshape(-1, 2) - sample.reshape(-1, 2).mean(0)
            self._latest, self._seen_s = (points / (np.linalg.norm(points) + 1e-9)).ravel(), t_s
        return self._latest * (t_s - self._seen_s <= 0.5)


class Trail:
    """The latest samples at a station, in memory only, from which references are cut."""

    def __init__(self, interval_s: float = 0.06, capacity: int = TRAIL_SAMPLES) -> None:
        self.interval_s = interval_s
        """Frames that follow sooner than this are passed over."""
        self._t = np.empty(capacity)
        self._tracks = np.empty(capacity, np.int64)
        self._values = np.empty((capacity, len(COLUMNS)), np.float32)
        self._added = 0
        self._last_s = -np.inf

    def add(self, t: float, samples: dict[int, Floats | None]) -> None:
        if t - self._last_s < self.interval_s:
            return
        self._last_s = t
        for track, sample in samples.items():
            if sample is not None:
                at = self._added % len(self._t)
                self._t[at], self._tracks[at], self._values[at] = t, track, sample
                self._added += 1

    def cut(self, start_s: float, end_s: float) -> tuple[Floats, Floats, Floats]:
        """A copy of the times, tracks and values in that span, in order."""
        t = self._t[: self._added]
        rows = np.flatnonzero((t >= start_s) & (t <= end_s))
        rows = rows[t[rows].argsort()]
        return t[rows], self._tracks[rows].astype(float), self._values[rows].astype(float)


def worker_curve(t: Floats, tracks: Floats, values: Floats) -> Curve | None:
    """The worker is who moves their limbs most, over the whole time. It keeps the times given.

    The other tracks fill only the time before and after, as when a lost worker is found again.
    """
    by_track = [np.flatnonzero(tracks == track) for track in np.unique(tracks)]
    by_track.sort(key=lambda rows: -_effort(values[rows]))
    chosen: list[np.ndarray] = []
    for rows in by_track:
        if all(t[rows[-1]] < t[other[0]] or t[rows[0]] > t[other[-1]] for other in chosen):
            chosen.append(rows)
    if sum(map(len, chosen)) < 3:
        return None
    rows = np.sort(np.concatenate(chosen))
    return Curve("the worker's motion", COLUMNS, t[rows], values[rows], float(t[rows[-1]]))


def _effort(values: Floats) -> float:
    points = values.reshape(len(values), -1, 2)
    shape = points - points.mean(1, keepdims=True)
    shape /= np.linalg.norm(shape, axis=(1, 2), keepdims=True) + 1e-9
    return len(values) * float(np.sqrt(shape.var(0).sum()))
