"""The process that holds torch. It ends when its input does, so it cannot outlive the camera.

It writes lines of JSON: first the model's card, then the objects of each picture. A picture comes
as a line with its shape, and then its bytes.
"""

import json
import math
import os
import sys
from dataclasses import astuple
from pathlib import Path

import numpy as np

from perception.objects.card import read_card
from taktsight_api.errors import Failure


def serve(path: Path) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a library prints must not be taken for an answer.
    read_card(path)
    from perception.objects.finder import ObjectDetector

    finder = ObjectDetector(path)
    card = {"side_px": finder.card.side_px, "words": sorted(finder.card.words)}
    print(json.dumps(card), file=answers, flush=True)
    while line := sys.stdin.buffer.readline():
        shape = json.loads(line)
        image = np.frombuffer(sys.stdin.buffer.read(math.prod(shape)), np.uint8).reshape(shape)
        print(json.dumps([astuple(it) for it in finder.find(image)]), file=answers, flush=True)


if __name__ == "__main__":
    try:
        serve(Path(sys.argv[1]))
    except Failure as failure:
        sys.exit(str(failure))
