"""Which parts of a confirmed operation are fit to be references."""

from collections.abc import Sequence

import numpy as np

from perception.progress.counting.cycles import find_pieces
from perception.progress.counting.repeats import clean_curves, find_repeats, is_whole
from perception.progress.curves.curve import Curve
from perception.progress.matching.motion import Motion

FROM_ONE_OPERATION = 4
"""So that one shift or one worker does not displace all the others."""
LOOKED_AT = 12
"""The operation's last pieces. It bounds the work."""
TRUSTED = 3
"""With this many references, a new one has to resemble them."""


def worth_keeping(work: Curve, quantity: int, references: Sequence[Curve]) -> list[Curve]:
    """`work` runs from the operation's start to its finish."""
    piece_s = work.duration_s / max(quantity, 1)
    work = work.between(max(work.duration_s - LOOKED_AT * piece_s, 0), work.duration_s)
    if len(work.t) < 8:
        return []
    if len(references) >= TRUSTED or (references and quantity > 1):
        pieces = find_pieces(Motion.learn(references), work)
        # An operation that holds more cycles than pieces is not what the references show.
        if len(pieces) > 1.5 * min(max(quantity, 1), LOOKED_AT):
            return []
    elif quantity > 1:
        # The finish is the one moment here that is known to lie between two cycles.
        work = work.backwards()
        curves = clean_curves(work, find_repeats(work, min(quantity, LOOKED_AT)))
        return [curve.backwards() for curve in curves[:FROM_ONE_OPERATION]]
    else:
        return [work] if is_whole(work) else []
    misfit = np.median([piece.misfit for piece in pieces] or [0])
    like_the_rest = [piece for piece in pieces if piece.misfit <= 1.5 * misfit + 0.05]
    return clean_curves(work, like_the_rest)[-FROM_ONE_OPERATION:]
