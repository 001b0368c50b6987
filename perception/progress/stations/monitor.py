"""The camera's side of the plan: starts, pieces, finishes and estimates, frame by frame."""

import copy
from collections.abc import Sequence
from pathlib import Path

from perception.behaviour.layout import Layout
from perception.opening import is_open
from perception.people.person import Person
from perception.progress.curves.body import samples_in
from perception.progress.references.loader import ReferenceLoader
from perception.progress.stations.station import StationWatch
from perception.video.frame import Frame
from taktsight_api.v1.observation_pb2 import Briefing, Observation


class StationMonitor:
    """Keeps a `StationWatch` for each station in a camera's briefing."""

    def __init__(
        self, briefing: Briefing, references_folder: Path, *, background: bool = True
    ) -> None:
        """Without `background`, references are read and learned between frames, repeatably."""
        self._loader = ReferenceLoader(references_folder)
        self._watches: dict[str, StationWatch] = {}
        self.brief(briefing)
        if background:
            self._loader.work_in_background()

    def brief(self, briefing: Briefing) -> None:
        self._layout = Layout(briefing.camera)
        self._calendars = briefing.calendars
        watches = {}
        for station in map(copy.deepcopy, briefing.stations):  # A watch compares it with the next.
            if watch := self._watches.get(station.name):
                watch.brief(station, briefing)
            watches[station.name] = watch or StationWatch(station, briefing, self._loader)
        self._watches = watches

    def update(self, frame: Frame, people: Sequence[Person]) -> list[Observation]:
        """Call it on every frame. Starts, counts and finishes come with their `observe_time`."""
        seen = []
        for watch in self._watches.values():
            resource = watch.station.resource
            samples = samples_in(resource.zone, people, self._layout, frame.size)
            works = is_open(self._calendars, resource.calendar, frame.wall_time) is not False
            seen += watch.update(frame, samples, works)
        return seen

    def finish(self) -> list[Observation]:
        """Call it when the frames end. It closes the last cycles, and gives what is unsent."""
        return [seen for watch in self._watches.values() for seen in watch.finish()]

    @property
    def stalled_zones(self) -> frozenset[str]:
        """Those whose operation runs while its cycle makes no progress."""
        return frozenset(w.station.resource.zone for w in self._watches.values() if w.stalled)

    def captions(self) -> dict[str, str]:
        return {name: watch.caption for name, watch in self._watches.items()}

    def close(self) -> None:
        self._loader.close()
