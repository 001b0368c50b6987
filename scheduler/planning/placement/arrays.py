"""A problem and a plan as the kernels see them: arrays of records that refer to rows by number.

A *lane* does one thing at a time. An operator is one lane, and a resource has one for each unit of
its capacity. A *step* is an operation with its assignment; a list of steps is all that a planner
decides, and the placer turns it into times.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Table: TypeAlias = NDArray[Any]
Row: TypeAlias = Any

NEVER = 1 << 60
"""Later than any time, and still safe to add to."""
ANY = -1
"""In a step: the placer chooses. Elsewhere: none."""

WAITING, RUNNING, FINISHED, WITHHELD, GONE = range(5)
TARDINESS, GAIN, MAKESPAN = range(3)


def record(**kinds: str) -> np.dtype[Any]:
    """A record type from the fields of each NumPy kind, such as i8="start end"."""
    fields = [(name, kind) for kind, names in kinds.items() for name in names.split()]
    return np.dtype(fields, align=True)


OPERATION = record(
    # `pin` is NEVER where there is none or it has been given up. `end` is a fact, for work that
    # does not wait. `tail_s` is the least time that its job needs afterwards. It is of no use after
    # its `deadline`, and a pin needs it to start by `needed_by`.
    i8="release lag_s pin deadline end shortest_s earliest tail_s needed_by",
    # Predecessors and successors are ranges of `links`; operators are a range of `roster`.
    i4="job first_option end_option first_before end_before first_after end_after "
    "first_operator end_operator",
    i1="state",
    b1="splittable skilled frozen",
)
"""Within a job, every operation comes after its predecessors."""

PUBLISHED = record(i8="start end setup_start", f8="move_cost", i4="option operator")
OPTION = record(i8="duration_s setup_s", i4="op resource family", f4="distance")
"""`family` is a row of that resource's setup table; `distance` is to the resource's cluster."""
JOB = record(i8="release due", f8="weight stake margin_s", i4="first_op end_op")
"""`stake` is what being late loses: gain and penalty. A job that is planned to end less than
`margin_s` before it is due is at risk."""
RESOURCE = record(i4="first_lane end_lane calendar first_setup families", b1="unlimited")
LANE = record(i8="free idle_since", i4="family calendar")
"""Work with an operator follows the calendar numbered resource.calendar + lane.calendar."""
CALENDAR = record(i8="longest_s origin", i4="first_bucket buckets shift")
"""One without buckets is always open. A bucket names the first window that ends after its start."""
WINDOW = record(i8="opens closes")
TERMS = record(i8="now", f8="flow_weight unit_cost unit_s", i4="objective", b1="live")
"""`unit_s` is a usual duration, and `unit_cost` what a usual job's loss of that time costs."""


class Shop(NamedTuple):
    """A problem's arrays. They are read-only while planning, so threads share them."""

    ops: Table
    options: Table
    links: Table
    jobs: Table
    published: Table
    resources: Table
    lanes: Table
    roster: Table
    setups_s: Table
    calendars: Table
    buckets: Table
    windows: Table
    terms: Table


STEP = record(i8="start end", i4="op option operator")
"""`start` sorts the steps, and `end` is the end that is hoped for. Neither binds the placer."""

SLOT = record(i8="start end", i4="before after family lane was_last option operator")
"""A booking, in its lane's ring of bookings."""

RULES = record(f8="work_weight guidance_s", i4="look_back placed", b1="drop_late mend reserving")
"""How the placer works, and how many steps it has placed.

- `look_back`: how many of a lane's latest bookings it looks behind for a gap. 0 keeps the order.
- `work_weight`: how many seconds of delay it accepts to save one second of work or setup.
- `drop_late`: work that would miss its deadline is left out.
- `guidance_s`: if above 0, a step takes the nearest cluster in which it ends as hoped. A unit of
  distance then counts as much as leaving so many seconds idle.
- `mend`: a step that would end later than hoped may have another assignment.
"""


class Schedule(NamedTuple):
    """A partial schedule: each lane's bookings, as a doubly linked ring.

    With n operations, slot i is operation i on its resource, slot n + i is the same on its
    operator, and slot 2n + k closes the ring of lane k: it ends when the lane is free.
    """

    slots: Table
    last: Table
    """The latest booking of each lane that is not a pin's."""
    history: Table
    """The operations placed so far, in that order."""
    rules: Table


def new_schedule(shop: Shop, *, look_back: int = 0, **rules: float) -> Schedule:
    ops, lanes = len(shop.ops), len(shop.lanes)
    schedule = Schedule(
        np.zeros(2 * ops + lanes, SLOT),
        np.zeros(lanes, np.int32),
        np.zeros(ops, np.int32),
        np.zeros(1, RULES),
    )
    for name, value in {"look_back": look_back, **rules}.items():
        schedule.rules[name] = value
    return schedule


def copied(table: Table) -> Table:
    """As bytes, which is many times faster than field by field."""
    return table.view(np.uint8).copy().view(table.dtype)


def new_steps(ops: Table) -> Table:
    """The operations in the order given, with every choice left to the placer."""
    steps = np.zeros(len(ops), STEP)
    steps["op"], steps["option"], steps["operator"], steps["end"] = ops, ANY, ANY, NEVER
    return steps
