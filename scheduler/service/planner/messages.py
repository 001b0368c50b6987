"""What the service and its planner's process say to each other, pickled over a socket pair."""

from typing import Any, Literal, NamedTuple

from scheduler.domain.records import Record


class Start(NamedTuple):
    """The state to follow from. It replaces all that the process knew."""

    snapshot: bytes
    now: int
    after_crash: bool
    """Earlier processes have died, perhaps of something in this state."""


class Changes(NamedTuple):
    """Committed events. With none, only the time has changed."""

    records: list[Record]
    now: int


class Refused(NamedTuple):
    """The last draft came too late. One that is taken comes back among the changes."""


class Question(NamedTuple):
    """Asks for an `Answer` with the same number."""

    number: int
    kind: Literal[
        "forecast",
        "finishes",
        "explain",
        "chances",
        "evaluate",
        "quote",
        "remedies",
        "approve",
        "request",
    ]
    subject: Any
    now: int


class Draft(NamedTuple):
    """A serialised ScheduleRevised, for the writer to take or refuse."""

    event: bytes


class Settled(NamedTuple):
    """The published plan is right for the log up to here."""

    position: int
    set_aside: list[str]


class Failed(NamedTuple):
    """Planning has raised an error."""

    traceback: str
    recovered: bool
    """If not, the process ends."""


class Answer(NamedTuple):
    """The reply to a `Question`."""

    number: int
    value: Any
    """An exception, if the question was refused."""
