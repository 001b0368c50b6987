"""One tracked worker: their place, pose and relations, and the changes worth reporting."""

from perception.behaviour.debounce import Debounced
from perception.behaviour.falls.detector import TALL, FallDetector
from perception.behaviour.falls.geometry import aspect_of
from perception.behaviour.layout import Layout, Size, Spot, feet_of, gap_px
from perception.behaviour.network import PoseNetwork
from perception.behaviour.posture.reader import UNKNOWN, PoseReader
from perception.behaviour.posture.skeleton import HIPS, SCALE, Skeleton, skeleton_of
from perception.behaviour.relations import Relation, most_telling
from perception.behaviour.sentences import describe, in_zone
from perception.people.person import PLAUSIBLE, Clarity, Person
from taktsight_api.v1.observation_pb2 import Observation, WorkerObservation

POSE_S, RELATION_S, ZONE_S = 0.3, 0.5, 0.5
"""How long a change must last to be reported."""
HIDDEN_S = 2.0
"""A pose and a relation outlast an occlusion of this length."""
STATURE_M = 1.7
SAME_PERSON_M = 0.3
SLIPPED = 0.6
_POSES_OF_LEGS = ("squatting", "crawling", "climbing")


class Worker:
    """One track as behaviour knows it, with its debounced zone, pose and relation."""

    def __init__(self, person: Person, t: float, network: PoseNetwork) -> None:
        self.person = person
        self.first_t, self.first_box = t, person.box
        self.seen_t, self.seen_box = t, person.box
        self.feet: Spot = (0.0, 0.0)
        self.px_per_m = max(person.box[3] - person.box[1], 1) / STATURE_M
        self.zones: tuple[str, ...] = ()
        self.relations: list[Relation] = []
        self.falls = FallDetector()
        self._reader = PoseReader(network)
        self._t = self._posed_t = t
        self._body_sightings = 0
        """Frames whose landmarks were surely a body's. Hands alone have none."""
        self._pose_now = UNKNOWN
        self._pose = Debounced(UNKNOWN)
        self._relation: Debounced[Relation | None] = Debounced(None)
        self._zone: Debounced[str] | None = None

    @property
    def track(self) -> int:
        return self.person.track

    @property
    def pose(self) -> str:
        return self._pose.value

    @property
    def zone(self) -> str:
        return self._zone.value if self._zone else ""

    @property
    def sentence(self) -> str:
        return describe(self.pose, self._relation.value, self.zone)

    def see(self, person: Person, t: float, layout: Layout, size: Size) -> None:
        elapsed_s, self._t, self.person = min(t - self._t, 1.0), t, person
        if t - self._posed_t > HIDDEN_S:
            self._pose_now = UNKNOWN
        if not person.seen:
            self.falls.miss(t, elapsed_s)
            return
        self.seen_t, self.seen_box, self.feet = t, person.box, feet_of(person, size)
        self.zones = layout.zones_at(self.feet, size)
        if person.camera_moved:
            self.falls.forget_place(person.clarity.shows_body)
        person, size = person.unsqueezed(), (round(size[0] * person.squeeze), size[1])
        skeleton = self._skeleton(person, size)
        reading = None if skeleton is None else self._reader.read(t, skeleton)
        if person.is_still_shape:
            self.falls.see_shape(elapsed_s, person, reading, size)
            self._pose_now = UNKNOWN
        elif skeleton is None or reading is None:
            self.falls.see_box(t, elapsed_s, person.box, size)
        else:
            self.falls.see_body(t, elapsed_s, person, skeleton, reading, size)
            self._body_sightings += person.clarity.shows_body
            is_seen = self._body_sightings >= 2 and self._shows(reading.pose, person.clarity)
            self._posed_t, self._pose_now = t, reading.pose if is_seen else UNKNOWN

    def _shows(self, pose: str, clarity: Clarity) -> bool:
        """Whether the parts of the body that make this pose are really seen."""
        if pose == "lying":
            return clarity.whole >= PLAUSIBLE and not self.falls.looks_upright
        if pose == "walking":
            return clarity.shows_legs or self._t - self.falls.moved_t < HIDDEN_S / 2
        return clarity.shows_legs or pose not in _POSES_OF_LEGS

    def _skeleton(self, person: Person, size: Size) -> Skeleton | None:
        if person.landmarks is None or person.world is None:
            return None
        skeleton = skeleton_of(person.landmarks, person.world)
        self.px_per_m = float(skeleton[0, SCALE])
        return None if _is_cut_off(skeleton, size) else skeleton

    def is_hands(self, size: Size) -> bool:
        """Whether this is a wide close-up that has not shown a body in a second."""
        box = self.person.unsqueezed().box
        is_close_up = aspect_of(box) > TALL and self.falls.is_close_up(box, size)
        return is_close_up and not self._body_sightings and self.seen_t - self.first_t > 1

    @property
    def has_slipped(self) -> bool:
        """Whether the track has just jumped to something far smaller, as it may in a fall."""
        return self.px_per_m < SLIPPED * self.falls.recent_px_per_m

    def could_continue(self, lost: "Worker") -> bool:
        """Whether this track began, and still is, where that one was last seen, and is as large."""
        reach_px = SAME_PERSON_M * lost.px_per_m
        left, top, right, bottom = self.seen_box
        return (
            self.first_t > lost.first_t
            and max(gap_px(it, lost.seen_box) for it in (self.first_box, self.seen_box)) < reach_px
            and max(right - left, bottom - top) > 0.5 * lost.px_per_m
        )

    def relate(self, relations: list[Relation]) -> None:
        hidden = self._posed_t < self._t <= self._posed_t + HIDDEN_S
        if not hidden:
            self.relations = relations

    def changes(self) -> list[Observation]:
        t, changes = self._t, []
        zone = self.zones[0] if self.zones else ""
        if self._zone is None:
            self._zone = Debounced(zone)
            changes.append(
                self._says("presence", "entered", f"A worker has come into view{in_zone(zone)}")
            )
        elif self._zone.propose(zone, t, ZONE_S):
            place = f"into zone {zone}" if zone else "out of every zone"
            changes.append(self._says("presence", "moved", f"A worker has moved {place}"))
        pose = "lying" if self.falls.is_down else self._pose_now
        if self._pose.propose(pose, t, HIDDEN_S / 2 if pose == UNKNOWN else POSE_S):
            changes.append(self._says("pose", pose, self.sentence))
        relation = most_telling(self.relations)
        if self._relation.propose(relation, t, RELATION_S):
            label = relation.label if relation else "apart"
            changes.append(self._says("relation", label, self.sentence))
        return changes

    def farewell(self) -> Observation:
        return self._says("presence", "left", "A worker has left the camera's view")

    def _says(self, kind: str, label: str, text: str) -> Observation:
        return Observation(
            worker=WorkerObservation(
                track=self.track, type=kind, label=label, zone=self.zone, text=text
            )
        )


def _is_cut_off(skeleton: Skeleton, size: Size) -> bool:
    """Whether no hip is in the picture, so that the body's landmarks are guesses."""
    return not any(0 <= x <= size[0] and 0 <= y <= size[1] for x, y in skeleton[HIPS, :2].tolist())
