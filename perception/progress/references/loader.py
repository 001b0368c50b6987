"""Reads references and learns new ones, off the path that frames take."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import structlog

from perception.progress.counting.cycles import can_be_counted
from perception.progress.curves.body import COLUMNS, Trail, worker_curve
from perception.progress.matching.motion import Motion
from perception.progress.references.learning import worth_keeping
from perception.progress.references.library import LEARNED, ReferenceFolder
from taktsight_api.v1.observation_pb2 import StationTask

T = TypeVar("T")

log = structlog.get_logger()


class ReferenceLoader:
    """Reads each station's references and adds learned ones, on a thread of its own if asked."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._thread: ThreadPoolExecutor | None = None
        self._latest: dict[str, tuple[object, Motion | None]] = {}
        """By station: the stamp of the references last read, and what was learned from them."""

    def work_in_background(self) -> None:
        self._thread = ThreadPoolExecutor(1, "references")

    def motion(self, station: str, recipe: str) -> Future[Motion | None]:
        """The same object for as long as the references are the same.

        None without any, and for work that cannot be counted.
        """
        return self._run(
            lambda: self._motion(station, ReferenceFolder(self._folder, station, recipe))
        )

    def learn(self, station: str, task: StationTask, trail: Trail, offset_s: float) -> None:
        """From a confirmed operation. `offset_s` leads from the trail's times to wall times."""
        if not task.HasField("start_time") or not task.HasField("finish_time"):
            return
        start_s = task.start_time.ToMicroseconds() / 1e6 - offset_s
        end_s = task.finish_time.ToMicroseconds() / 1e6 - offset_s
        samples = trail.cut(start_s, end_s)
        stored = ReferenceFolder(self._folder, station, task.recipe or task.operation)

        def learn() -> None:
            curve, known = worker_curve(*samples), stored.read()
            if known and known[0].columns != COLUMNS:
                return
            if curve and (
                pieces := worth_keeping(curve.between(start_s, end_s), task.quantity, known)
            ):
                # Unattended learning must not take away the count of a station that has one.
                if known and not can_be_counted([*known, *pieces]) and can_be_counted(known):
                    return
                stored.add(pieces, LEARNED)
                stored.prune()

        self._run(learn)

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown()

    def _motion(self, station: str, stored: ReferenceFolder) -> Motion | None:
        stamp = stored.stamp()
        if station not in self._latest or self._latest[station][0] != stamp:
            references = stored.read()
            if references and not can_be_counted(references):
                log.warning(
                    "The references differ too much to count pieces by, so the clock serves",
                    folder=str(stored.path),
                )
                references = []
            self._latest[station] = stamp, Motion.learn(references) if references else None
        return self._latest[station][1]

    def _run(self, work: Callable[[], T]) -> Future[T | None]:
        def guarded() -> T | None:
            try:
                return work()
            except OSError as error:  # The same process watches for falls, and has to go on.
                log.warning("The references cannot be read or written", cause=str(error))
                return None

        if self._thread:
            return self._thread.submit(guarded)
        done: Future[T | None] = Future()
        done.set_result(guarded())
        return done
