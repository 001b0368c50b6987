"""What the drawn workers do, second by second. The scheduler learns of it only from the video."""

from dataclasses import dataclass

import numpy as np

CYCLE_S = 4.0
"""The standard time for one piece."""
SLOW_CYCLE_S = 9.0
LENGTH_S = 63.0
LESSON_CYCLES = 3
"""How many pieces the clip shows from which the stations are taught."""

ENTERS_S, STOPS_S, SLIPS_S, FALL_S = 46.5, 49.5, 54.0, 0.9


@dataclass(frozen=True)
class Shift:
    """One worker's pieces, each with the seconds that it takes."""

    begins_s: float
    cycles_s: tuple[float, ...]

    def pieces_at(self, t: float) -> float:
        """Those finished, and the share of the one in hand."""
        ends_s = self.begins_s + np.cumsum([0, *self.cycles_s])
        return float(np.interp(t, ends_s, np.arange(len(ends_s))))


@dataclass(frozen=True)
class Script:
    """A drawn film: how long it is, and what each bench makes in it."""

    length_s: float
    shifts: dict[str, Shift]
    """By station."""


LESSON = Script(
    LESSON_CYCLES * CYCLE_S,
    {bench: Shift(0, (CYCLE_S,) * LESSON_CYCLES) for bench in ("bench-1", "bench-2")},
)

TUTORIAL = Script(20.0, {"bench-1": Shift(1.0, (2.0, 2.2, 1.9, 2.1, 2.0, 2.3, 2.1, 2.0))})

STORY = Script(
    LENGTH_S,
    {
        "bench-1": Shift(1.0, (CYCLE_S,) * 2 + (SLOW_CYCLE_S,) * 5 + (CYCLE_S,)),
        "bench-2": Shift(1.5, (CYCLE_S,) * 14),
    },
)
