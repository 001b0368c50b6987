"""One execution from its start: samples in, an estimate out."""

from collections.abc import Callable, Sequence

import numpy as np

from perception.progress.curves.curve import Curve, Floats
from perception.progress.curves.features import Sampler
from perception.progress.matching.alignment import Alignment
from perception.progress.matching.clock import Estimate, plain_clock, smooth_clock
from perception.progress.matching.curvature import CurvatureMatcher
from perception.progress.matching.matcher import Evidence, Matcher
from perception.progress.matching.motion import Motion
from perception.progress.matching.weighing import weigh

MAX_CYCLES = 100
"""An execution this many times longer than the references is not theirs, and is not matched."""


class Execution:
    """Matches one execution to a recipe's references as its samples come."""

    def __init__(self, motion: Motion, seed: int = 0) -> None:
        self._motion = motion
        self._sampler = Sampler(motion.sampling)
        self._alignment = Alignment(motion)
        self._matcher = Matcher(self._alignment, seed)
        self._elapsed_s = 0.0

    def feed(self, t: Floats, values: Floats, elapsed_s: float) -> None:
        """Takes the samples since the last call."""
        self._elapsed_s = elapsed_s
        if elapsed_s <= MAX_CYCLES * self._motion.cycle_s:
            for posture in self._motion.project(self._sampler.feed(t, values, elapsed_s)):
                self._alignment.advance(posture)

    def evidence(self) -> Evidence | None:
        if not self._alignment.steps or self._elapsed_s > MAX_CYCLES * self._motion.cycle_s:
            return None
        return self._matcher.match(self._elapsed_s - self._sampler.time_s)

    def estimate(self) -> Estimate:
        if evidence := self.evidence():
            return weigh(evidence)
        return smooth_clock(self._motion.durations_s, self._elapsed_s)


def estimator(references: Sequence[Curve], method: str = "default") -> Callable[[Curve], Estimate]:
    """Learns from the references once, for any number of partial curves."""
    columns = references[0].columns
    if method == "clock":
        durations_s = np.array([curve.duration_s for curve in references])
        return lambda partial: plain_clock(durations_s, partial.select(columns).duration_s)
    if method == "curvature":
        matcher = CurvatureMatcher(references)
        return lambda partial: matcher.estimate(partial.select(columns))
    motion = Motion.learn(references)

    def estimate(partial: Curve) -> Estimate:
        execution = Execution(motion)
        execution.feed(partial.t, partial.select(columns).values, partial.duration_s)
        return execution.estimate()

    return estimate
