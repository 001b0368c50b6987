"""Keeps who is down in a file, so that a camera's restart does not make them a second alarm."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import structlog

from perception.behaviour.layout import Size
from perception.people.boxes import Floats, iou
from perception.people.person import Box
from taktsight_common.files import replacing

log = structlog.get_logger()

RECALL_S = 120.0
"""After this long unwatched, whoever lies in the same place may be somebody else."""
_SAME_PLACE_IOU = 0.5
_SAVE_EVERY_S = 5.0


class CasualtyMemory:
    """The identities and places of the people who were down when the last run ended.

    In doubt it recalls nobody, so that the alarm sounds again.
    """

    def __init__(self, path: Path | None) -> None:
        self._path, self._saved_time = path, -math.inf
        self._saved: set[str] = set()
        self._earlier: dict[str, Floats] = {}
        self._earlier_time = 0.0
        if path:
            with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
                kept = json.loads(path.read_bytes())
                self._earlier_time = float(kept["time"])
                self._earlier = {k: np.array(v, float).reshape(4) for k, v in kept["down"].items()}

    def recall(self, box: Box, size: Size, wall_time: float) -> str | None:
        """The identity of somebody who lay in this place a moment ago. Each is given once."""
        if 0 <= wall_time - self._earlier_time <= RECALL_S:
            for identity, place in self._earlier.items():
                if iou(place[None], np.divide([box], size * 2))[0, 0] > _SAME_PLACE_IOU:
                    del self._earlier[identity]
                    return identity
        return None

    def keep(self, down: Mapping[str, Box], size: Size, wall_time: float) -> None:
        """Writes who is down now, when that changes and every few seconds while anybody is."""
        is_due = down and abs(wall_time - self._saved_time) >= _SAVE_EVERY_S
        if not self._path or not (is_due or down.keys() != self._saved):
            return
        self._saved, self._saved_time = set(down), wall_time
        places = {identity: np.divide(box, size * 2).tolist() for identity, box in down.items()}
        try:
            with replacing(self._path) as draft:
                draft.write_text(json.dumps({"time": wall_time, "down": places}))
        except OSError as error:
            log.warning("Cannot note who is down; a restart would sound again", cause=str(error))
