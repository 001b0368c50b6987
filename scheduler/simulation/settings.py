"""What may differ between two runs of one scenario."""

from enum import StrEnum
from typing import NamedTuple


class Policy(StrEnum):
    """Who decides what runs next: one of the planners, or the floor by itself."""

    DEFAULT = "default"
    SPECTRAL = "spectral"
    EDF = "edf"
    MBF = "mbf"
    DISPATCH = "dispatch"
    """No plan: a free resource takes the ready work that is due first."""


class News(StrEnum):
    """What the scheduler hears of running work."""

    NONE = "none"
    """Bookings, from which it takes no pace and learns nothing."""
    BOOKINGS = "bookings"
    """The same, with the pace and the learned durations."""
    ESTIMATES = "estimates"
    """Also a camera's estimates or, in a twin, its counts."""
    PERFECT = "perfect"
    """Its real duration, as soon as it starts."""


class Errors(StrEnum):
    """The data sets on which the estimator's errors were measured, as a camera would film them."""

    UI_PRMD = "ui-prmd"
    CRAFTS = "crafts"


class SimulationSettings(NamedTuple):
    """The planner, the news and the seed of one run."""

    planner: Policy = Policy.DEFAULT
    news: News = News.ESTIMATES
    seed: int = 0
    errors: Errors = Errors.UI_PRMD
    every_s: int | None = None
    """The planner acts at most this often. None: as the scenario says."""
    freeze_minutes: float | None = None
    """None: the site's."""
    effort: float = 1e5
    """Of each background search."""
