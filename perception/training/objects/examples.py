"""Labelled pictures at the size that the model sees, and their split by blocks of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.video.frame import Image

Mask = NDArray[np.uint8]
"""From 0 outside an object to 255 inside it."""

BLOCKS = 4


class Item(NamedTuple):
    """One labelled object."""

    label: int
    box: tuple[float, float, float, float]
    """Left, top, right and bottom."""
    corner: tuple[int, int]
    """Where the mask's top left pixel lies."""
    mask: Mask
    outlined: bool
    """If not, the mask only fills the box."""


@dataclass(frozen=True)
class Example:
    """One training picture and its labelled objects."""

    name: str
    jpeg: NDArray[np.uint8]
    """Packed, so that ten thousand pictures fit in memory."""
    items: tuple[Item, ...]

    @property
    def image(self) -> Image:
        return cast(Image, cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR))


def blocks_of_time(count: int, share: float, place: float) -> list[range]:
    """A run of `share` of the pictures in each quarter of the time, at its end if `place` is 1."""
    edges = np.linspace(0, count, min(BLOCKS, max(1, count // 20)) + 1).round().astype(int).tolist()
    blocks = []
    for start, end in pairwise(edges):
        length = max(1, round((end - start) * share))
        first = start + round((end - start - length) * place)
        blocks.append(range(first, first + length))
    return blocks


def apart_from(examples: Sequence[Example], blocks: list[range], gap: int) -> list[Example]:
    """The others, less `gap` on each side of a block: neighbours in time are nearly the same."""
    return [
        example
        for i, example in enumerate(examples)
        if not any(block.start - gap <= i < block.stop + gap for block in blocks)
    ]


def split(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Pictures to learn from, and pictures to validate on.

    The only pictures of a class are never held out, unless nothing else would be.
    """
    blocks = blocks_of_time(len(examples), share=0.15, place=0.5)
    learning = apart_from(examples, blocks, gap=1)
    held_out = [examples[i] for block in blocks for i in block]
    learnt = {item.label for example in learning for item in example.items}
    needed = {it.name: it for it in examples if any(i.label not in learnt for i in it.items)}
    if spare := [it for it in held_out if it.name not in needed]:
        return learning + list(needed.values()), spare
    return learning, held_out
