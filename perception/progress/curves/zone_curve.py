"""A zone's motion as a curve by the real clock, for references that show no body."""

import numpy as np

from perception.progress.curves.curve import Floats
from perception.progress.curves.zone_motion import (
    FLOW_CELLS,
    LONGEST_STEP_S,
    PICTURE_CELLS,
    Polygon,
    ZoneMotion,
)
from perception.video.frame import Image

_FLOW = [f"flow{cell}{axis}" for cell in range((FLOW_CELLS // 2) ** 2) for axis in "uv"]
_PICTURE = [f"shade{cell}" for cell in range((PICTURE_CELLS // 2) ** 2)]
ZONE_COLUMNS = (*_FLOW, *_PICTURE)


class ZoneCurve:
    """Gives a sample for every frame: flow in 5 x 5 cells, and brightness in 4 x 4."""

    def __init__(self, polygon: Polygon | None) -> None:
        self._motion = ZoneMotion(polygon)
        self._sample: Floats | None = None
        self._moved_s = -np.inf

    def update(self, image: Image, t_s: float) -> Floats | None:
        """Returns None until the zone has moved."""
        if movement := self._motion.update(image, t_s):
            flow = movement.flow.reshape(FLOW_CELLS // 2, 2, -1, 2, 2).mean((1, 3))
            shade = movement.picture.reshape(PICTURE_CELLS // 2, 2, -1, 2, 3).mean((1, 3, 4))
            self._sample, self._moved_s = np.append(flow, shade).astype(np.float64), t_s
        elif self._sample is not None and t_s - self._moved_s > LONGEST_STEP_S:
            self._sample = np.append(np.zeros(len(_FLOW)), self._sample[len(_FLOW) :])
        return self._sample
