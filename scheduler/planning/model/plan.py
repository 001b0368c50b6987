"""What planning gives back."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from scheduler.planning.model.problem import Need

Key: TypeAlias = tuple[str, str]
"""An operation: its job's name and its own."""


class Planner(StrEnum):
    """The methods by which a plan can be made."""

    DEFAULT = "default"
    """The best of the plans built in one pass, improved by search."""
    SPECTRAL = "spectral"
    """Spectral clustering with placement-aware rounding."""
    EDF = "edf"
    """Earliest Deadline First."""
    MBF = "mbf"
    """Maximum Benefit First."""


class Placement(NamedTuple):
    """Where and when one operation runs.

    Work that cannot be placed has no resource and no times, and its reason in `note`.
    """

    resource: str = ""
    start: int | None = None
    end: int | None = None
    setup_start: int | None = None
    """None where no setup comes first."""
    operator: str = ""
    """Who attends it first."""
    note: str = ""
    needs: tuple[Need, ...] = ()
    handovers: tuple[tuple[int, str], ...] = ()
    """Each time at which another operator takes over, and who."""


Plan: TypeAlias = dict[Key, Placement]
"""Every operation that runs or waits."""


class MoveKind(StrEnum):
    """How an operation's place differs from that in the plan before."""

    PLACED = "placed"
    RETIMED = "retimed"
    REORDERED = "reordered"
    REASSIGNED = "reassigned"
    UNPLACED = "unplaced"


def kind_of_move(old: Placement | None, new: Placement, reordered: bool) -> MoveKind:
    if new.start is None:
        return MoveKind.UNPLACED
    if old is None or old.start is None:
        return MoveKind.PLACED
    if (new.resource, new.operator, new.needs) != (old.resource, old.operator, old.needs):
        return MoveKind.REASSIGNED
    return MoveKind.REORDERED if reordered else MoveKind.RETIMED


class Move(NamedTuple):
    """One operation's new place in a revision."""

    key: Key
    kind: MoveKind
    placement: Placement
    cause: str = ""
    """The job whose change set it off, where one did."""


@dataclass(frozen=True, slots=True)
class Proposal:
    """Moves that turn the published plan into one that the validator has accepted."""

    moves: list[Move]
    late_jobs: list[str]
    """Late now, and not in the published plan."""
    recovered_jobs: list[str]
    clustering: str
    """How the clustering followed the changes: "incremental", "restart" or "unchanged"."""
    quiet: bool = False
    """Nobody has to act on it yet."""


class Delay(NamedTuple):
    """One reason why a job ends as late as it does."""

    operation: str
    kind: str
    duration_s: int
    text: str


def duration_text(seconds: int) -> str:
    """As people say it: "45 s", "20 min", "1 h 30 min", "3 d 4 h"."""
    if seconds < 120:
        return f"{seconds} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    parts = (hours // 24, "d", hours % 24, "h") if hours >= 48 else (hours, "h", minutes, "min")
    return " ".join(f"{count} {unit}" for count, unit in (parts[:2], parts[2:]) if count)
