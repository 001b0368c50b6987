"""Random numbers for kernels. Each search holds its own state, so threads repeat exactly."""

import math

import numpy as np

from scheduler.planning.placement.arrays import Row
from taktsight_common.kernels import inlined


def first_state(seed: int, stream: int) -> int:
    return int(np.random.SeedSequence([seed % 2**64, stream]).generate_state(1, np.uint64)[0])


@inlined
def uniform(state: Row) -> float:
    """In [0, 1), by SplitMix64."""
    state.random += np.uint64(0x9E3779B97F4A7C15)
    bits = state.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@inlined
def below(state: Row, count: int) -> int:
    return int(uniform(state) * count)


@inlined
def exponential(state: Row, mean: float) -> float:
    return -mean * math.log(1.0 - uniform(state))
