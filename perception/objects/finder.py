"""Runs an object model on pictures. This module imports torch."""

from pathlib import Path

import cv2
import torch

from perception.behaviour.movable import MovableObject
from perception.objects import network
from perception.objects.pictures import fitted
from perception.video.frame import Image

CHANGE_LEVELS = 10
"""The picture has changed when the mean of any 4 x 4 pixels has, by this much of 255."""


class ObjectDetector:
    """A loaded object model, which is skipped while the picture does not change."""

    def __init__(self, path: Path) -> None:
        torch.set_num_threads(1)
        self._model, self.card = network.load(path)
        self._seen: Image | None = None
        self._objects: list[MovableObject] = []

    def find(self, image: Image) -> list[MovableObject]:
        """Boxes are fractions of the picture. One that has not changed costs next to nothing."""
        image = fitted(image, self.card.side_px)
        if self._has_changed(image):
            boxes, classes, scores, named = network.detect(self._model, self.card, image)
            sure = scores >= self.card.threshold
            fractions = boxes[sure] / (image.shape[1::-1] * 2)
            self._seen, self._objects = image, []
            for box, number, told in zip(
                fractions.tolist(), classes[sure], named[sure], strict=True
            ):
                name, kind = self.card.classes[number]
                self._objects.append(MovableObject(kind, tuple(box), name if told else ""))
        return self._objects

    def _has_changed(self, image: Image) -> bool:
        if self._seen is None or self._seen.shape != image.shape:
            return True
        change = cv2.subtract(image, self._seen, dtype=cv2.CV_16S)
        return bool(abs(cv2.blur(change, (4, 4))).max() >= CHANGE_LEVELS)
