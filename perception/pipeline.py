"""From a frame to what the scheduler hears of it: people, progress, objects, behaviour."""

from pathlib import Path

from perception.behaviour.monitor import BehaviourMonitor
from perception.behaviour.network import PoseNetwork
from perception.objects.monitor import ObjectMonitor
from perception.people.person import Person
from perception.people.tracker import PeopleTracker
from perception.people.tracking.lifecycle import MAX_PEOPLE
from perception.progress.references.library import default_folder
from perception.progress.stations.monitor import StationMonitor
from perception.video.frame import Frame
from taktsight_api.v1.observation_pb2 import Briefing, Observation


class Pipeline:
    """All that one camera knows. It reads no clock, and never looks at a later frame."""

    def __init__(
        self,
        briefing: Briefing,
        tracker: PeopleTracker | None = None,
        *,
        poses: PoseNetwork | None = None,
        references: Path | None = None,
        live: bool = False,
    ) -> None:
        """When `live`, slow work goes on beside the frames. Otherwise a run repeats exactly."""
        self.briefing = briefing
        self.behaviour = BehaviourMonitor(briefing, poses=poses)
        self.tracker = tracker or PeopleTracker()
        self.objects = ObjectMonitor(briefing, background=live)
        self.stations = StationMonitor(briefing, references or default_folder(), background=live)
        self.people: list[Person] = []
        """Those of the latest frame."""

    def brief(self, briefing: Briefing) -> None:
        """Takes new zones, rules and tasks."""
        self.briefing = briefing
        self.stations.brief(briefing)
        self.objects.brief(briefing)
        self.behaviour.brief(briefing)

    @property
    def is_crowded(self) -> bool:
        """Whether a further person would not be followed."""
        return len(self.people) >= MAX_PEOPLE

    def update(self, frame: Frame) -> list[Observation]:
        self.people = self.tracker.update(frame)
        progress = self.stations.update(frame, self.people)
        objects, stalled = self.objects.update(frame), self.stations.stalled_zones
        observations = self.behaviour.update(frame, self.people, objects, stalled) + progress
        for observation in observations:
            if not observation.HasField("observe_time"):
                observation.observe_time.FromNanoseconds(round(frame.wall_time * 1e9))
        return observations

    def finish(self) -> list[Observation]:
        """Call it when the frames end: it gives the last cycles, and the counts not yet sent."""
        return self.stations.finish()

    def close(self) -> None:
        self.tracker.close()
        self.objects.close()
        self.stations.close()
