"""People who are down. Losing sight of one is no reason to think that they got up."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

from perception.behaviour.falls.detector import FALL_S
from perception.behaviour.layout import gap_px
from perception.behaviour.rules.anomalies import Sign
from perception.behaviour.rules.rulebook import Rulebook
from perception.behaviour.sentences import in_zone
from perception.behaviour.workers import Worker
from taktsight_api.v1.camera_pb2 import Rule

UP_S = 0.7
"""How long somebody is seen upright before they count as up."""
VACANT_S = 60.0
"""After this long unseen, somebody walking over the very spot shows that nobody lies there."""


@dataclass(slots=True)
class Casualty:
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

    def follow(self, t: float, workers: Collection[Worker]) -> None:
        """A helper walks in from elsewhere; the casualty's own new track begins where they lie."""
        latest = self.last_seen
        self.tracks = [it for it in self.tracks if it is latest or it in workers]
        for worker in workers:
            is_new = worker.first_t >= min(self.since, latest.seen_t)
            takes_over = is_new and worker.seen_t > latest.seen_t and not worker.falls.is_down
            if takes_over and worker.could_continue(latest):
                self.take(worker)

    def is_double(self, worker: Worker) -> bool:
        """Whether somebody else who is down is only a second track on the same body."""
        latest = self.last_seen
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
    def __init__(self) -> None:
        self._casualties: list[Casualty] = []

    def signs(
        self, t: float, wall_time: float, workers: Collection[Worker], rulebook: Rulebook
    ) -> list[tuple[Hashable, Sign]]:
        for casualty in list(self._casualties):
            casualty.follow(t, workers)
            if casualty.is_up(t) or casualty.is_vacant(t, workers):
                self._casualties.remove(casualty)
                for worker in casualty.tracks:
                    worker.falls.is_down, worker.falls.lying_s = False, 0.0
        for worker in workers:
            if not worker.falls.is_down and (sign := _sign_of(worker, wall_time, rulebook)):
                if same := next((it for it in self._casualties if it.is_double(worker)), None):
                    same.take(worker)
                else:
                    worker.falls.is_down = True
                    self._casualties.append(Casualty(sign, t, [worker]))
        return [(("down", it.sign.track), it.sign) for it in self._casualties]

    def present_track(self, first_track: int) -> int:
        tracks = (it.last_seen.track for it in self._casualties if it.sign.track == first_track)
        return next(tracks, first_track)


def _sign_of(worker: Worker, wall_time: float, rulebook: Rulebook) -> Sign | None:
    falls = worker.falls
    if not (falls.fell or falls.lying_s):
        return None
    for name, rule, zone in rulebook.in_force(Rule.KIND_PERSON_DOWN, worker.zones, wall_time):
        if not falls.fell and falls.lying_s < rule.seconds:
            break  # Only the narrowest rule counts, so that one person is one anomaly.
        text = f"A worker {'has fallen' if falls.fell else 'is lying on the floor'}{in_zone(zone)}"
        return Sign(name, rule, worker.track, zone, "fall", text, sudden=True)
    return None
