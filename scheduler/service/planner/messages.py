"""What the service and its planner's process say to each other, pickled over a socket pair."""

from typing import Any, Literal, NamedTuple

from scheduler.domain.records import Record


class Start(NamedTuple):
    snapshot: bytes
    now: int


class Changes(NamedTuple):
    """Committed events. With none, only the time has changed."""

    records: list[Record]
    now: int


class Refused(NamedTuple):
    """The last draft came too late. One that is taken comes back among the changes."""


class Question(NamedTuple):
    number: int
    kind: Literal["forecast", "finishes", "explain", "evaluate", "quote"]
    subject: Any
    now: int


class Draft(NamedTuple):
    event: bytes
    """A ScheduleRevised."""


class Settled(NamedTuple):
    """The published plan is right for the log up to here."""

    position: int


class Answer(NamedTuple):
    number: int
    value: Any
    """An exception, if the question was refused."""
