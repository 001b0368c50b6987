"""What may differ between two runs of one scenario."""

from enum import StrEnum
from typing import NamedTuple

from scheduler.planning.model.plan import Planner


class News(StrEnum):
    """What the scheduler hears of running work."""

    NONE = "none"
    """Only that an operation has ended, or has not."""
    ESTIMATES = "estimates"
    PERFECT = "perfect"
    """Its real duration, as soon as it starts."""


class Errors(StrEnum):
    """The data sets on which the estimator's errors were measured, as a camera would film them."""

    UI_PRMD = "ui-prmd"
    CRAFTS = "crafts"


class SimulationSettings(NamedTuple):
    """The planner, the news and the seed of one run."""

    planner: Planner = Planner.DEFAULT
    news: News = News.ESTIMATES
    seed: int = 0
    errors: Errors = Errors.UI_PRMD
    every_s: int | None = None
    """The planner acts at most this often. None: often enough for the site's tolerance."""
    freeze_minutes: float | None = None
    """None: the site's."""
    effort: float = 1e5
    """Of each background search."""
