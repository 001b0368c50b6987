"""Gives a picture its true shape, turns it upright, and blacks out what no model may see."""

import cv2
import numpy as np

from perception.video.frame import Image
from perception.video.pixels import stretch
from taktsight_api.errors import BadInput
from taktsight_api.v1.camera_pb2 import Camera
from taktsight_common.aspects import aspect_fault, parse_aspect

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class View:
    """A camera's aspect, rotation and privacy masks. Masks are drawn on the upright picture."""

    def __init__(self, camera: Camera | None = None, aspect: str = "") -> None:
        camera = camera or Camera()
        if camera.rotation not in (0, *_TURNS):
            raise BadInput(f"rotation is {camera.rotation}; it must be 0, 90, 180 or 270")
        aspect = aspect or camera.aspect
        if aspect and (fault := aspect_fault(aspect)):
            raise BadInput(f"aspect: {fault}")
        for name, area in camera.masks.items():
            if len(area.polygon) < 3:
                raise BadInput(f"mask {name!r} needs three or more corners")
        self._aspect = parse_aspect(aspect)
        self._turn = _TURNS.get(camera.rotation)
        self._masks = [np.array([(p.x, p.y) for p in a.polygon]) for a in camera.masks.values()]

    def apply(self, image: Image) -> Image:
        """Returns the stretched, upright and masked picture. It may draw on `image` itself."""
        if self._aspect:
            image = stretch(image, self._aspect)
        if self._turn is not None:
            image = np.asarray(cv2.rotate(image, self._turn))
        for mask in self._masks:  # One at a time: filled together, an overlap would stay open.
            corners = np.rint(mask * image.shape[1::-1]).astype(np.int32)
            cv2.fillPoly(image, [corners], (0, 0, 0))
        return image
