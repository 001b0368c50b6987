"""Drawn video of a machine with no person in view: a press, and parts on a belt."""

import cv2
import numpy as np

FPS = 30
_RANDOM = np.random.default_rng(0)
_WALL = cv2.resize(_RANDOM.integers(90, 150, (15, 20, 3), np.uint8), (160, 120))
_RAM = cv2.resize(_RANDOM.integers(0, 255, (5, 6, 3), np.uint8), (36, 30))
_NOISE = _RANDOM.integers(0, 5, (7, 120, 160, 3), np.uint8)


def press(phase, at=0):
    """A ram that goes down fast and up slowly, and a slide that moves in between."""
    image = _WALL.copy()
    down = np.interp(phase % 1, [0, 0.3, 0.8, 1], [0, 50, 0, 0])
    across = np.interp(phase % 1, [0, 0.5, 0.75, 1], [0, 0, 30, 0])
    for x, y in ((30, 10 + down), (85 + across, 75)):
        move = np.float32([[1, 0, x], [0, 1, y]])
        cv2.warpAffine(_RAM, move, (160, 120), image, borderMode=cv2.BORDER_TRANSPARENT)
    return cv2.add(image, _NOISE[at**2 % 97 % 7])


def strokes(*runs, fps=FPS):
    """Frames with their times. A run is (cycles, seconds); with no cycles it is a pause."""
    knots = np.vstack([(0, 0), np.cumsum(runs, 0)])
    for at, t_s in enumerate(np.arange(0, knots[-1, 1], 1 / fps)):
        yield float(t_s), press(np.interp(t_s, knots[:, 1], knots[:, 0]), at)


def belt(parts, travel):
    """Parts are (place along the belt, place across it, colour). `travel` is by frame."""
    for at, moved in enumerate(travel):
        image = np.full((120, 160, 3), 60, np.uint8)
        image[20:100] = 170
        for along, across, colour in parts:
            x = round(moved - along)
            cv2.rectangle(image, (x, across), (x + 14, across + 16), colour, cv2.FILLED)
        yield at / FPS, cv2.add(image, _NOISE[at**2 % 97 % 7])


def film(frames, path):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, (160, 120))
    for _, image in frames:
        writer.write(image)
    writer.release()
    return path
