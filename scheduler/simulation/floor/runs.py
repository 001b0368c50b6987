"""An operation as it really runs, and what it shows along the way."""

from collections import deque
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from scheduler.planning.model.plan import Key, Placement
from taktsight_api.v1.work_pb2 import Operation


class Sign(IntEnum):
    """What happens at a point of an operation. At one point, they happen in this order."""

    SETUP = 0
    START = 1
    """The work begins, or another operator takes it over."""
    SET_UP = 2
    COUNT = 3
    """Somebody books the good pieces so far."""
    FIRST_BATCH = 4
    SEEN = 5
    """A camera counts the good pieces so far."""
    ESTIMATE = 6
    """A camera says how much working time is left."""
    LAST_BATCH = 7
    """The rest needs the last pieces of the step before."""
    FINISH = 8


class Mark(NamedTuple):
    """A sign, and the working time after which it comes."""

    done_s: int
    sign: Sign
    value: float = 0


@dataclass(slots=True)
class Run:
    """The state of one started operation."""

    key: Key
    operation: Operation
    place: Placement
    marks: deque[Mark]
    """Those to come."""
    done_s: int
    """Working time, which is negative during the setup."""
    since: int
    """When `done_s` was true."""
    wake: int
    """When it has to be looked at again."""
    works: bool = False
    """Its time passes whenever its resources and its operator are open."""
    operator: str = ""
    attention: int = 0
    """The percentage of that operator that it holds."""
    booked: tuple[Sign, str] | None = None
    """The last start that was reported, with its operator."""


class Happening(NamedTuple):
    """What the scheduler may be told."""

    run: Run
    sign: Sign
    value: float = 0


def attention_of(operation: Operation, in_setup: bool) -> int:
    if not operation.skill or in_setup != operation.attends_setup:
        return 0
    return 100 if in_setup else operation.attention_percent or 100
