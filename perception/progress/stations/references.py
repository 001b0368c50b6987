"""The references of the recipe at one station: reading them, and learning more."""

from collections import deque
from concurrent.futures import Future

from perception.progress.counting.cycles import Piece
from perception.progress.curves.body import Trail
from perception.progress.curves.curve import Floats
from perception.progress.matching.motion import Motion
from perception.progress.references.loader import ReferenceLoader
from perception.video.frame import Frame
from taktsight_api.v1.observation_pb2 import Station, StationTask

LOOK_EVERY_S = 10.0
CYCLES_KEPT = 20_000


class StationReferences:
    """Keeps `motion` up to date with the files, and learns from operations that are confirmed."""

    def __init__(self, station: str, loader: ReferenceLoader) -> None:
        self._station, self._loader = station, loader
        self.motion: Motion | None = None
        """None without references, and while they are `awaited`."""
        self.awaited = False
        self._recipe: str | None = None
        self._loading: Future[Motion | None] | None = None
        self._next_look_t = 0.0
        self._trail = Trail()
        self._known: set[tuple[str, str]] = set()
        self._confirmed: list[StationTask] = []
        self._repeats: deque[tuple[float, float]] = deque(maxlen=CYCLES_KEPT)
        """The wall time and the length of each cycle that was found with no references."""

    def brief(self, station: Station) -> None:
        if station.resource.line:
            self.motion, self._recipe, self._loading, self.awaited = None, None, None, False
            return
        confirmed = {(task.job, task.operation): task for task in station.confirmed}
        self._confirmed += [task for key, task in confirmed.items() if key not in self._known]
        self._known, task = set(confirmed), station.task
        if station.HasField("task"):
            self._trail.interval_s = max(0.06, task.duration.seconds / max(task.quantity, 1) / 1000)
            if (recipe := task.recipe or task.operation) != self._recipe:
                self._recipe, self.motion, self.awaited = recipe, None, True
                self._loading = self._loader.motion(self._station, recipe)

    def update(self, frame: Frame, samples: dict[int, Floats | None]) -> None:
        self._trail.add(frame.t, samples)
        for task in filter(self._needs_references, self._confirmed):
            self._loader.learn(self._station, task, self._trail, frame.wall_time - frame.t)
        self._confirmed.clear()
        if self._recipe is not None and not self._loading and frame.t >= self._next_look_t:
            self._loading = self._loader.motion(self._station, self._recipe)
        if self._loading and self._loading.done():
            self.motion, self._loading, self.awaited = self._loading.result(), None, False
            self._next_look_t = frame.t + LOOK_EVERY_S

    def note_repeat(self, piece: Piece, end_time: float) -> None:
        self._repeats.append((end_time, piece.worked_s))

    def _needs_references(self, task: StationTask) -> bool:
        """Not work that counts itself: it has a ratio, or its cycles filled half of its time."""
        start, end = task.start_time.seconds, task.finish_time.seconds
        repeats = [(at, worked_s) for at, worked_s in self._repeats if start < at < end + 1]
        repeated_s = sum(worked_s for _, worked_s in repeats)
        counts = len(repeats) == CYCLES_KEPT or repeated_s > (end - start) / 2
        return not (task.pieces_per_cycle or counts)
