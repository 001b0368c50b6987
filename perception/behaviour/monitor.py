"""Turns one camera's tracked people into observations: what changed, and what is anomalous."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from perception.behaviour.falls.casualties import Casualties
from perception.behaviour.falls.detector import FALL_S
from perception.behaviour.falls.memory import CasualtyMemory
from perception.behaviour.layout import Layout, Size
from perception.behaviour.movable import MovableObject
from perception.behaviour.network import PoseNetwork, shipped_network
from perception.behaviour.posture.features import STEP_S
from perception.behaviour.relations import Movables, body_relations, hand_relations, hands_of
from perception.behaviour.rules import conditions
from perception.behaviour.rules.anomalies import CONFIRMED, Anomalies
from perception.behaviour.rules.rulebook import Rulebook
from perception.behaviour.workers import Worker
from perception.people.person import Person
from perception.video.frame import Frame
from taktsight_api.v1.observation_pb2 import Briefing, Observation

BREAK_S = 1.0
"""A new track may overlap the end of the one that it continues by this long."""


@dataclass(frozen=True, slots=True)
class Caption:
    """What a rendered picture says of one track."""

    label: str
    """The pose, or the label of the track's most urgent anomaly."""
    text: str
    state: str
    """Normal, suspected or confirmed, in lower case."""


class BehaviourMonitor:
    """Follows the workers of one camera and applies its rules.

    It looks about ten times a second, however fast frames come, and reads no clock.
    """

    def __init__(self, briefing: Briefing, *, poses: PoseNetwork | None = None) -> None:
        self._network = poses or shipped_network()
        self._t = float("-inf")
        self._workers: dict[int, Worker] = {}
        self._lost: list[Worker] = []
        self._has_seen_hands = self._has_seen_body = False
        self._movables = Movables()
        self._casualties = Casualties()
        self._hidden = conditions.OutOfSight()
        self._anomalies = Anomalies()
        self.brief(briefing)

    def brief(self, briefing: Briefing) -> None:
        """Takes new zones, rules and stations."""
        self._rulebook = Rulebook(briefing)
        self._layout = Layout(briefing.camera)
        self._stations = list(briefing.stations)

    def remember_in(self, path: Path) -> None:
        """Notes in this file who is down, and recalls from it who was before a restart."""
        self._casualties.memory = CasualtyMemory(path)

    def update(
        self,
        frame: Frame,
        people: Sequence[Person],
        objects: Sequence[MovableObject] | None = (),
        stalled_zones: Collection[str] = frozenset(),
    ) -> list[Observation]:
        """`objects` is None while they are unknown: their rules then neither fire nor clear."""
        if frame.t - self._t < STEP_S:
            return []
        t, size = frame.t, frame.size
        were_seen = [worker for worker in self._workers.values() if worker.seen_t == self._t]
        self._t = t
        observations = self._follow(people, size)
        workers = self._workers.values()
        self._relate(objects or (), size)
        scene = conditions.Scene(
            t, frame.wall_time, size, self._layout, self._rulebook, workers, stalled_zones
        )
        down = self._casualties.signs(scene)
        for worker in workers:
            observations += worker.changes()
        signs = chain(
            down,
            conditions.conduct(scene),
            conditions.trespass(scene),
            conditions.unattended(scene, self._stations),
            conditions.tools_on_floor(scene, self._movables.untouched),
            self._hidden.signs(scene, [worker for worker in were_seen if worker.seen_t < t]),
        )
        unknown = self._rulebook.about_movables if objects is None else ()
        return observations + self._anomalies.update(t, dict(signs), unknown)

    def captions(self) -> dict[int, Caption]:
        """Each track's caption."""
        captions = {
            track: Caption(worker.pose, worker.sentence, "normal")
            for track, worker in self._workers.items()
        }
        for episode in sorted(self._anomalies.open(), key=lambda it: it.sign.rule.priority):
            sign = episode.sign
            if (track := self._casualties.present_track(sign.track)) in captions:
                state = "confirmed" if episode.state == CONFIRMED else "suspected"
                captions[track] = Caption(sign.label, sign.text, state)
        return captions

    def open_anomalies(self) -> list[Observation]:
        """The latest step of each anomaly that has not cleared."""
        return [episode.observation() for episode in self._anomalies.open()]

    def _follow(self, people: Sequence[Person], size: Size) -> list[Observation]:
        present = {person.track for person in people}
        gone = [self._workers.pop(track) for track in sorted(self._workers.keys() - present)]
        self._lost = [worker for worker in self._lost + gone if self._t - worker.seen_t < FALL_S]
        for person in people:
            if person.track not in self._workers:
                self._workers[person.track] = Worker(person, self._t, self._network)
            worker = self._workers[person.track]
            worker.falls.is_over_bench = self._has_seen_hands and not self._has_seen_body
            worker.see(person, self._t, self._layout, size)
            self._has_seen_hands |= worker.is_hands(size)
            self._has_seen_body |= worker.falls.has_stood
        self._bridge_breaks()
        return [worker.farewell() for worker in gone]

    def _bridge_breaks(self) -> None:
        """Passes a lost track's heights on to a new one, as a track often breaks in a fall."""
        for worker in self._workers.values():
            if self._t - worker.first_t < BREAK_S:
                for lost in chain(self._workers.values(), self._lost):
                    has_ended = lost.seen_t < worker.seen_t or lost.has_slipped
                    if has_ended and worker.could_continue(lost):
                        worker.falls.inherit(lost.falls)

    def _relate(self, objects: Sequence[MovableObject], size: Size) -> None:
        """Finds a worker's relations. A zone counts as an object only if a rule names it."""
        zones = [it for it in self._layout.zones(size) if it.name in self._rulebook.objects]
        fixed = self._layout.equipment(size) + zones
        workers = self._workers.values()
        hands = [
            hands_of(it.person, it.pose in ("bending", "squatting")) if fixed or objects else []
            for it in workers
        ]
        self._movables.update(
            objects,
            [(hand, it.px_per_m) for it, own in zip(workers, hands, strict=True) for hand in own],
        )
        for worker, own in zip(workers, hands, strict=True):
            scale, things = worker.px_per_m, fixed + self._movables.things
            worker.relate(
                hand_relations(own, worker.seen_box, scale, fixed, self._movables)
                + body_relations(worker.seen_box, worker.feet, scale, things)
            )
