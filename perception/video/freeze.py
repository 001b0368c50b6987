"""Whether a camera sends one picture again and again, also when it encodes that afresh.

A live picture always has a sensor's noise. In a still scene an encoder may leave it out of all
but its key frames, so only those tell. At constant quality, a frozen picture is encoded the same
way each time, which `FreezeDetector` sees. At a capped bit rate its quality goes up and down, so
it varies as much as a live one, and `KeyFrameRepeats` has to tell.
"""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from perception.video.frame import Image
from perception.video.pixels import shrink

FROZEN_S = 8.0
"""Longer than the usual gap between key frames."""
LONGEST_GAP_S = 120.0
_SAME_LEVELS, _RECODED_LEVELS = 0.1, 0.5
"""Mean differences: of one picture, and of a key frame that was made of that picture again."""
_MOVED_LEVELS = 20
"""In any one pixel."""
_KEY_FRAME_S = 1.5
"""Until the picture has settled after one."""
_SAMPLES = 20
_BLOCK_PX = 8
_PATCH = 400, 640
"""The most rows and columns in which key frames are compared."""
_TOP_ROWS = 32
_KEY_FRAMES = 8
_SHORT_HOLD_S, _LONG_HOLD_S = 8.0, 60.0
"""How long a still picture stays frozen after a repeat, if repeats were regular and if not."""


class FreezeDetector:
    """Measures how much each picture differs from the nearest of the latest ones."""

    def __init__(self) -> None:
        self._key_frames = KeyFrameRepeats()
        self._samples: deque[Image] = deque(maxlen=_SAMPLES)
        self._live_s = -math.inf
        self._repeated = False
        self._stillness = -math.inf, -math.inf
        """When the last long one began and ended."""
        self._patience_s = FROZEN_S

    def is_frozen(self, now_s: float, occupied: bool) -> bool:
        """Whether the picture has been the same for too long. An empty view may be for longer."""
        if now_s - self._key_frames.since_s >= FROZEN_S - 2:
            return True
        return now_s - self._live_s >= (FROZEN_S if occupied else self._patience_s)

    def see_key_frame(self, image: Image, now_s: float) -> None:
        self._key_frames.see_key_frame(image, now_s)

    def see(self, image: Image, now_s: float) -> None:
        """Takes two or three frames a second."""
        image = _without_captions(image)
        self._key_frames.see(image)
        step = max(1, image.shape[1] // 160)
        sample = np.ascontiguousarray(image[::step, ::step, 1])
        novelty = self._novelty(sample)
        self._samples.appendleft(sample)
        if novelty >= (_RECODED_LEVELS if self._repeated else _SAME_LEVELS):
            if self._repeated and now_s - self._live_s >= FROZEN_S:
                self._stillness = self._live_s, now_s
            self._live_s = now_s
        self._repeated = novelty < _SAME_LEVELS
        began_s, ended_s = self._stillness
        if self._live_s - ended_s < _KEY_FRAME_S and now_s - self._live_s > FROZEN_S - 2:
            # A lone key frame between two long stillnesses: this camera sends them rarely.
            self._patience_s = min(max(self._patience_s, 1.5 * (ended_s - began_s)), LONGEST_GAP_S)

    def _novelty(self, sample: Image) -> float:
        """The least difference from the latest pictures, as an encoder cycles through a few."""
        least = math.inf
        for before in self._samples:
            if before.shape != sample.shape:
                break
            difference = cv2.absdiff(sample, before)
            if difference.max() <= _MOVED_LEVELS:
                least = min(least, cv2.mean(difference)[0])
            if not _SAME_LEVELS <= least < math.inf:
                break
        return least


class _KeyFrame(NamedTuple):
    time_s: float
    top: Image
    """Its first rows, which are encoded before the rate control adjusts the quality."""
    patch: Image
    before: Image | None
    """The picture just before it, which the encoder had refined for longest."""


class KeyFrameRepeats:
    """Finds the two marks that a frozen source leaves in a stream of capped bit rate.

    Blocks of its key frames recur to the last bit, which noise would prevent. And between key
    frames the encoder refines the picture steadily, each time to nearly the same result.
    """

    def __init__(self) -> None:
        self.since_s = math.inf
        """The time of the first key frame that was repeated, while repeats go on."""
        self._keys: deque[_KeyFrame] = deque(maxlen=_KEY_FRAMES)
        self._scene: Image | None = None
        self._latest: Image | None = None
        self._wandered = 0.0
        self._streak, self._hold_until_s = 0, -math.inf

    def see(self, image: Image) -> None:
        """Takes a frame. Any movement shows that the camera is live, and starts the test anew."""
        scene = shrink(image, (80, 48))
        if self._scene is None or cv2.absdiff(scene, self._scene).max() > 3 * _MOVED_LEVELS:
            self._scene, self._latest, self.since_s = scene, None, math.inf
            self._keys.clear()
        patch = _patch(image)
        self._wandered += _distance(patch, self._latest)
        self._latest = patch

    def see_key_frame(self, image: Image, now_s: float) -> None:
        if self._keys and now_s - self._keys[-1].time_s < 0.8:  # Motion JPEG has nothing else.
            return
        top, patch = _patch(image[:_TOP_ROWS]), _patch(_without_captions(image))
        key = _KeyFrame(now_s, top, patch, self._latest)
        # Steps of refinement add up, whereas steps of noise cancel out.
        refined = bool(self._keys) and (
            _distance(self._keys[-1].patch, key.before) > 0.6 * self._wandered
        )
        repeated = next((it for it in self._keys if _repeats(key, it, refined)), None)
        self._streak = self._streak + 1 if repeated else 0
        if repeated:
            self.since_s = min(self.since_s, repeated.time_s)
            regular = self._streak >= _KEY_FRAMES
            self._hold_until_s = now_s + (_SHORT_HOLD_S if regular else _LONG_HOLD_S)
        elif now_s >= self._hold_until_s:
            self.since_s = math.inf
        self._keys.append(key)
        self._latest, self._wandered = key.patch, 0.0


def _repeats(key: _KeyFrame, earlier: _KeyFrame, refined: bool) -> bool:
    """Whether a key frame repeats an earlier one, by identical blocks and overall distance."""
    if key.patch.shape != earlier.patch.shape:
        return False
    share, distance = _recurring(key.patch, earlier.patch), _distance(key.before, earlier.before)
    return (
        share >= 0.6
        or _recurring(key.top, earlier.top) >= 0.75
        or (share >= 0.15 and distance < 4)
        or (refined and distance < 1)
    )


def _recurring(one: Image, other: Image) -> float:
    """The share of identical blocks. Blank ones and lettering recur in a live picture too."""
    levels = one.astype(np.float32)
    variance = _by_block(levels**2) - _by_block(levels) ** 2
    telling = (variance > 1.5) & (variance < 150)
    same = _by_block(cv2.absdiff(one, other).astype(np.float32)) == 0
    return float((same & telling).sum() / max(telling.sum(), telling.size / 6))


def _by_block(plane: np.ndarray) -> np.ndarray:
    size = [max(1, side // _BLOCK_PX) for side in plane.shape[::-1]]
    return np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_AREA))


def _distance(one: Image | None, other: Image | None) -> float:
    """The mean squared difference; infinite if the two cannot be compared."""
    if one is None or other is None or one.shape != other.shape:
        return math.inf
    return cv2.norm(one, other, cv2.NORM_L2SQR) / one.size


def _patch(image: Image) -> Image:
    rows, columns = np.minimum(image.shape[:2], _PATCH) // _BLOCK_PX * _BLOCK_PX
    return np.asarray(cv2.extractChannel(image[: rows or None, : columns or None], 1))


def _without_captions(image: Image) -> Image:
    """Leaves out the top and bottom eighths, where a camera draws a clock that never freezes."""
    margin = -(-image.shape[0] // 128) * 16
    return image[margin:-margin] if image.shape[0] > 4 * margin else image
