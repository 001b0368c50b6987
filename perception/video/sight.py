"""Whether a camera can see: it may be stalled, frozen, covered or moved."""

import math
import time
from collections.abc import Collection, Iterable
from typing import Protocol, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.video.frame import Frame, Image
from perception.video.freeze import FreezeDetector
from perception.video.pixels import shrink
from taktsight_api.v1.observation_pb2 import SightObservation

State: TypeAlias = SightObservation.State.ValueType
_Plane = NDArray[np.float32]

STALLED_S = 4.0
FIRST_FRAME_S = 8.0
BLIND_S = 3.0
"""How long a view stays covered or moved before it is reported, so that passers-by are not."""
RECOVERED_S = 1.0
_CHECK_EVERY_S = 0.4
_THUMBNAIL, _TILES = (128, 96), (8, 6)
_DETAIL = 0.012
"""The least relief, as a share of brightness, of a tile that shows something."""
_ALIKE = 0.55
"""The least correlation of a tile with its reference. A shift of 2-3% of the width falls below."""
_RESTOCKED_S = 60.0
"""A tile that differs for this long, while the view holds, has a new pallet in it or the like."""


class Boxed(Protocol):
    """Anybody with a box in the picture."""

    @property
    def box(self) -> tuple[float, float, float, float]: ...


class SightMonitor:
    """Compares the local contrast of each tile of the view with that of the first clear picture."""

    def __init__(self) -> None:
        self.state: State = SightObservation.STATE_UNSPECIFIED
        self._deadline_s: float | None = None
        self._checked_s = self._verdict_s = -math.inf
        self._verdict = self._view = SightObservation.STATE_SEEING
        self._freeze = FreezeDetector()
        self.reset()

    def reset(self) -> None:
        """Takes the next clear view as the one that the zones were drawn on."""
        self._reference: _Plane | None = None
        self._alike_s = np.zeros(_TILES[::-1])

    def update(
        self, frame: Frame | None, now_s: float | None = None, people: Collection[Boxed] = ()
    ) -> State | None:
        """The new state, if it has changed. Call it after every read, also an empty one."""
        now_s = time.monotonic() if now_s is None else now_s
        if frame is None:
            self._deadline_s = self._deadline_s or now_s + FIRST_FRAME_S
            state = SightObservation.STATE_STALLED if now_s >= self._deadline_s else self.state
        else:
            self._deadline_s = now_s + STALLED_S
            if frame.is_key:
                self._freeze.see_key_frame(frame.image, now_s)
            if now_s - self._checked_s >= _CHECK_EVERY_S:
                self._check(frame, now_s, people)
            frozen = self._freeze.is_frozen(now_s, occupied=bool(people))
            sees = self._view == SightObservation.STATE_SEEING
            state = SightObservation.STATE_FROZEN if frozen and sees else self._view
        changed, self.state = state != self.state, state
        return state if changed else None

    def _check(self, frame: Frame, now_s: float, people: Iterable[Boxed]) -> None:
        self._checked_s = now_s
        self._freeze.see(frame.image, now_s)
        verdict = self._judge(_relief(frame.image), _free_tiles(frame, people), now_s)
        sees = verdict == SightObservation.STATE_SEEING
        if sees != (self._verdict == SightObservation.STATE_SEEING):
            self._verdict_s = now_s
        self._verdict = verdict
        if verdict == self._view or now_s - self._verdict_s >= (RECOVERED_S if sees else BLIND_S):
            self._view, self._verdict_s = verdict, now_s

    def _judge(self, relief: _Plane, free: NDArray[np.bool_], now_s: float) -> State:
        detail = np.sqrt(_by_tile(relief**2))
        if (detail > _DETAIL).mean() < 0.05:
            return SightObservation.STATE_COVERED
        if self._reference is None:
            self._reference, self._alike_s[:] = relief, now_s
        usual = np.sqrt(_by_tile(self._reference**2))
        telling = (usual > _DETAIL) & free
        if telling.sum() < 4:
            return SightObservation.STATE_SEEING
        alike = _by_tile(relief * self._reference) > _ALIKE * detail * usual
        shown = detail > 0.2 * usual
        if (alike & shown)[telling].mean() < 0.3:
            covered = shown[telling].mean() < 0.5 and detail.mean() < 0.6 * usual.mean()
            return SightObservation.STATE_COVERED if covered else SightObservation.STATE_MOVED
        self._alike_s[alike] = now_s
        if (alike & shown)[telling].mean() > 0.6:
            stale = (now_s - self._alike_s > _RESTOCKED_S) & free
            if stale.any():
                where = cv2.resize(
                    stale.astype(np.uint8), _THUMBNAIL, interpolation=cv2.INTER_NEAREST
                )
                self._reference = np.where(where, relief, self._reference)
        return SightObservation.STATE_SEEING


def _relief(image: Image) -> _Plane:
    """Local contrast, which a change of light leaves alone. It is 0 around privacy masks."""
    grey = cv2.cvtColor(shrink(image, _THUMBNAIL), cv2.COLOR_BGR2GRAY)
    light = np.log(grey + np.float32(20))
    relief = cv2.GaussianBlur(light, (0, 0), 1.2) - cv2.blur(light, (9, 9))
    masks = cv2.erode((grey == 0).astype(np.uint8), np.ones((3, 3), np.uint8))
    return np.asarray(relief * (cv2.dilate(masks, np.ones((13, 13), np.uint8)) == 0), np.float32)


def _by_tile(plane: _Plane) -> _Plane:
    return np.asarray(cv2.resize(plane, _TILES, interpolation=cv2.INTER_AREA))


def _free_tiles(frame: Frame, people: Iterable[Boxed]) -> NDArray[np.bool_]:
    free = np.ones(_TILES[::-1], bool)
    for person in people:
        left, top, right, bottom = np.maximum(person.box, 0) / (frame.size * 2) * (_TILES * 2)
        free[round(top) : round(bottom), round(left) : round(right)] = False
    return free
