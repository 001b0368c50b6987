"""A station's source of cycles: its recipe's references if it has any, or else its zone."""

from typing import NamedTuple, Self

from perception.progress.counting.crew import Crew
from perception.progress.counting.cycles import UNDER_WAY, Piece
from perception.progress.counting.zone import ZoneCounter
from perception.progress.curves.curve import Floats
from perception.progress.curves.zone_curve import ZONE_COLUMNS, ZoneCurve
from perception.progress.matching.clock import Estimate
from perception.video.frame import Image
from taktsight_api.v1.camera_pb2 import Camera
from taktsight_api.v1.site_pb2 import Resource

STALLED_AFTER_S = 3.0
"""With references: this long without progress, or a quarter of a cycle if that is longer."""
CONVINCING_S = 5.0
"""In a zone, less work than this on a cycle starts nothing before the cycle has ended."""


class Place(NamedTuple):
    """Where in the picture a station is, in fractions of it."""

    polygon: tuple[tuple[float, float], ...] | None
    line: tuple[float, float, float, float] | None

    @classmethod
    def of(cls, resource: Resource, camera: Camera) -> Self:
        zone, ends = camera.zones.get(resource.zone), resource.line
        return cls(
            tuple((corner.x, corner.y) for corner in zone.polygon) if zone else None,
            (ends[0].x, ends[0].y, ends[1].x, ends[1].y) if ends else None,
        )


class StationCounter:
    """Counts with `crew`, which matches people to references, or with the zone's own motion."""

    def __init__(self, place: Place, crew: Crew | None = None) -> None:
        self.place, self.crew = place, crew
        self._zone = ZoneCounter(place.polygon, place.line)
        by_zone = crew and crew.motion.sampling.channels.columns == ZONE_COLUMNS
        self._curve = ZoneCurve(place.polygon) if by_zone else None
        self._now_s = 0.0

    def update(self, image: Image, now_s: float, samples: dict[int, Floats | None]) -> list[Piece]:
        self._now_s = now_s
        if self._curve:
            samples = {0: self._curve.update(image, now_s)}
        if self.crew:
            return self.crew.update(now_s, samples)
        return self._zone.update(image, now_s, samples)

    def expect(self, cycle_s: float) -> None:
        self._zone.expect(cycle_s)

    def finish(self) -> list[Piece]:
        """The cycles that the end of a recording closes."""
        return self.crew.finish() if self.crew else self._zone.finish()

    @property
    def cycle_s(self) -> float | None:
        """None until a cycle is known."""
        return self.crew.motion.cycle_s if self.crew else self._zone.cycle_s

    @property
    def latest_pieces(self) -> list[Piece]:
        """The zone's, as they are believed to be after any recount."""
        return self._zone.pieces

    @property
    def idle_s(self) -> float:
        return self.crew.counter.idle_s if self.crew else self._zone.idle_s

    @property
    def stalled_after_s(self) -> float:
        if self.crew:
            return max(STALLED_AFTER_S, self.crew.motion.cycle_s / 4)
        return self._zone.stands_after_s

    @property
    def stalled(self) -> bool:
        """A known cycle makes no progress."""
        return self.cycle_s is not None and self.idle_s > self.stalled_after_s

    @property
    def moves(self) -> bool:
        """Anything moves in the zone, whether or not it repeats."""
        return not self.crew and self._zone.still_s < STALLED_AFTER_S

    @property
    def puzzled(self) -> bool:
        """It makes none while somebody is hidden or does something else, so work may go on."""
        return bool(self.crew and self.crew.puzzled)

    @property
    def began_s(self) -> float | None:
        """When the cycle in hand began, if it is well under way and going on."""
        if self.crew:
            return None if self.idle_s else self.crew.counter.began_s
        least_s = max(UNDER_WAY * (self.cycle_s or 0), CONVINCING_S)
        if least_s > (self.cycle_s or 0) or self.stalled or not (present := self.present(1)):
            return None
        return self._now_s - self.idle_s - present[1] if present[1] >= least_s else None

    def present(self, slowness: float) -> tuple[Estimate, float] | None:
        """What is left of the cycle in hand, and the time worked on it."""
        return (self.crew.counter if self.crew else self._zone).present(slowness)
