"""People who are down. Losing sight of one is no reason to think that they got up."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice

from perception.behaviour.falls.detector import FALL_S
from perception.behaviour.falls.memory import CasualtyMemory
from perception.behaviour.layout import gap_px
from perception.behaviour.rules.anomalies import Sign
from perception.behaviour.rules.conditions import Scene, Signs
from perception.behaviour.sentences import in_zone
from perception.behaviour.workers import Worker
from taktsight_api.v1.camera_pb2 import Rule

UP_S = 0.7
"""How long somebody is seen upright before they count as up."""
VACANT_S = 60.0
"""After this long unseen, somebody walking over the very spot shows that nobody lies there."""
WORK_S = 60.0
"""A rule that lets people lie for this long is taken to be for a place where they work so."""


@dataclass(slots=True)
class Casualty:
    """One stay on the floor by one person, through however many tracks."""

    sign: Sign
    since: float
    tracks: list[Worker]
    """Every track that may be this person, oldest first."""

    @property
    def last_seen(self) -> Worker:
        return max(self.tracks, key=lambda worker: worker.seen_t)

    def take(self, worker: Worker) -> None:
        worker.falls.inherit(self.last_seen.falls)
        worker.falls.is_down = True
        self.tracks.append(worker)

    def follow(self, workers: Collection[Worker]) -> None:
        """Takes on a new track that began where they lie. A helper walks in from elsewhere."""
        latest = self.last_seen
        self.tracks = [it for it in self.tracks if it is latest or it in workers]
        for worker in workers:
            is_new = worker.first_t >= min(self.since, latest.seen_t)
            takes_over = is_new and worker.seen_t > latest.seen_t and not worker.falls.is_down
            if takes_over and worker.could_continue(latest):
                self.take(worker)

    def is_duplicate(self, worker: Worker) -> bool:
        """Whether somebody else who is down is only a second track on the same body."""
        latest = self.last_seen
        side_by_side = (
            worker.falls.stood_t > latest.first_t and latest.falls.stood_t > worker.first_t
        )
        if side_by_side or worker.falls.stood_t > self.since:
            return False
        overlaps = gap_px(worker.seen_box, latest.seen_box) < 0
        return overlaps and max(worker.first_t, latest.first_t) > self.since - FALL_S

    def is_up(self, t: float) -> bool:
        seen = [worker.falls for worker in self.tracks if worker.seen_t == t]
        lies = any(falls.up_s == 0 and falls.lying_s > 0 for falls in seen)
        return not lies and any(falls.up_s >= UP_S for falls in seen)

    def is_vacant(self, t: float, workers: Collection[Worker]) -> bool:
        latest = self.last_seen
        left, top, right, bottom = latest.seen_box
        return t - latest.seen_t >= VACANT_S and any(
            worker.pose == "walking"
            and abs(2 * worker.feet[0] - left - right) < (right - left) / 2
            and abs(2 * worker.feet[1] - top - bottom) < (bottom - top) / 2
            for worker in workers
        )


class Casualties:
    """Everybody who is down before one camera. Each has an identity until they are up."""

    def __init__(self) -> None:
        self._casualties: list[Casualty] = []
        self.memory = CasualtyMemory(None)

    def signs(self, scene: Scene) -> Signs:
        for casualty in list(self._casualties):
            casualty.follow(scene.workers)
            if casualty.is_up(scene.t) or casualty.is_vacant(scene.t, scene.workers):
                self._casualties.remove(casualty)
                for worker in casualty.tracks:
                    worker.falls.is_down, worker.falls.lying_s = False, 0.0
        for worker in scene.workers:
            if not worker.falls.is_down and (sign := _sign_of(worker, scene)):
                self._add(worker, sign, scene)
        down = {it.sign.identity: it.last_seen.seen_box for it in self._casualties}
        self.memory.keep(down, scene.size, scene.wall_time)
        return ((it.sign.identity, it.sign) for it in self._casualties)

    def present_track(self, first_track: int) -> int:
        """The track under which the casualty who fell as `first_track` was last seen."""
        tracks = (it.last_seen.track for it in self._casualties if it.sign.track == first_track)
        return next(tracks, first_track)

    def _add(self, worker: Worker, sign: Sign, scene: Scene) -> None:
        if same := next((it for it in self._casualties if it.is_duplicate(worker)), None):
            same.take(worker)
            return
        identity = None
        if not (worker.falls.fell or worker.falls.has_stood):
            identity = self.memory.recall(worker.seen_box, scene.size, scene.wall_time)
        worker.falls.is_down = True
        sign = replace(sign, identity=identity or uuid.uuid4().hex)
        self._casualties.append(Casualty(sign, scene.t, [worker]))


def _sign_of(worker: Worker, scene: Scene) -> Sign | None:
    """The casualty's sign under the narrowest rule, so that one person is one anomaly."""
    falls, kind = worker.falls, Rule.KIND_PERSON_DOWN
    if not (falls.fell or falls.lying_s):
        return None
    for name, rule, zone in islice(scene.rulebook.in_force(kind, worker.zones, scene.wall_time), 1):
        is_allowed = not any(scene.rulebook.in_force(kind, worker.zones, scene.wall_time, "lying"))
        # Where people lie down to work, getting down is a fall only if it is too fast for that.
        fell = falls.fell_briskly if is_allowed or rule.seconds >= WORK_S else falls.fell
        if fell or (not is_allowed and falls.lying_s >= rule.seconds):
            text = f"A worker {'has fallen' if fell else 'is lying on the floor'}{in_zone(zone)}"
            return Sign(name, rule, worker.track, zone, "fall", text, sudden=True)
    return None
