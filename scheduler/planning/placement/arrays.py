"""A problem and a plan as the kernels see them: arrays of records that refer to rows by number.

An *option* is a mode of an operation. A *crew* is one operator, or a relay of operators who hand
work over. A *step* is an operation with its option and crew; a list of steps is all that a planner
decides, and the placer turns it into times.

A main resource that does one thing at a time has a *lane*: its bookings in order, with the setups
between them. Whatever is shared by amounts is a *pool*, with a profile of its load over time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Table: TypeAlias = NDArray[Any]
Row: TypeAlias = Any
wide = cast(Callable[[Any], int], np.int64)
"""Widens a row's number in a kernel. A function is compiled once for each width it is given."""

NEVER = 1 << 60
"""Later than any time, and still safe to add to."""
ANY = -1
"""In a step: the placer chooses. Elsewhere: none."""
WHOLE = 100
"""The capacity of an operator, in percent of their attention."""
NO_FAMILY = 0

WAITING, RUNNING, FINISHED, WITHHELD, GONE = range(5)
TARDINESS, GAIN, MAKESPAN = range(3)


def record(**kinds: str) -> np.dtype[Any]:
    """A record type from the fields of each NumPy kind, such as i8="start end"."""
    fields = [(name, kind) for kind, names in kinds.items() for name in names.split()]
    return np.dtype(fields, align=True)


OPERATION = record(
    # `pin` is NEVER where there is none or it has been given up, and so is `max_lag_s`. `end` and
    # `passes` are facts, for work that does not wait. `tail_s` is the least time that its `owner`
    # needs afterwards. It is of no use after its `deadline`. A pin, or the longest wait after
    # work that cannot move, needs it to start by `needed_by`.
    i8="release pin max_lag_s deadline end passes shortest_s earliest tail_s needed_by",
    # The share of its work that makes the first transfer batch; 1 without a transfer.
    f8="first_share",
    # Predecessors and successors are ranges of `links`. Its crews are a range of `roster`, with
    # the relays last. `owner` is its job, or the assembly whose due date presses it more.
    i4="job owner first_option end_option first_before end_before first_after end_after "
    "first_operator end_operator attention",
    i1="state",
    # `overlapped`: it has a link that overlaps.
    b1="splittable skilled attends_setup overlapped frozen",
)
"""Every operation comes after its predecessors, also those in other jobs."""

LINK = record(i8="lag_s", f8="last_share", i4="op", b1="overlaps direct")
"""A precedence, with the operation at its other end. If it `overlaps`, the successor may start
with the first transfer batch, and the last batch takes `last_share` of its work. Only `direct`
links, which a job's routing names, count for a longest wait."""
PUBLISHED = record(i8="start end setup_start", f8="move_cost", i4="option operator", b1="leads")
"""`operator` is a crew, here and in steps and slots. Crew k is operator k, and relays follow. Work
`leads` if its resource is to run it next."""
OPTION = record(
    i8="duration_s setup_s",
    # Its `kit` numbers the main resource with the needs. Those are a range of `needs` that begins
    # with the main resource, and `calendar` is open while all of them are.
    i4="op resource family kit calendar first_need end_need",
    f4="distance",
)
"""`family` is numbered as in that resource's setup table; `distance` is to its cluster."""
NEED = record(i4="pool amount")
JOB = record(i8="release due promise aim", f8="weight stake margin_s", i4="first_op end_op")
"""`aim` is the earlier of its two dates. `stake` is what being late loses: gain and penalty. A job
that is planned to end less than `margin_s` before a date is at risk."""
RESOURCE = record(
    i8="free idle_since", i4="capacity calendar first_setup families family", b1="sequenced batch"
)
"""Resource k has lane k, which is used only if it is `sequenced`, and is `free` from that time."""
POOL = record(i4="capacity", b1="scarce")
"""Resource k has pool k, and the operators' pools follow. Only `scarce` ones are booked. Others
never run short, or are kept by their lane alone."""
CREW = record(i4="calendar first_member end_member")
"""Work with a crew follows the calendar numbered option.calendar + crew.calendar."""
MEMBER = record(i4="pool duty")
"""The work is this operator's while the calendar numbered option.calendar + `duty` is open."""
OCCUPIED = record(i8="start end", i4="pool amount")
"""What running work holds of a pool."""
CALENDAR = record(i8="longest_s origin", i4="first_bucket buckets shift")
"""One without buckets is always open. A bucket names the first window that ends after its start."""
WINDOW = record(i8="opens closes")
TERMS = record(i8="now", f8="flow_weight unit_cost unit_s", i4="objective holds", b1="live waits")
"""`unit_s` is a usual duration, and `unit_cost` what a usual job's loss of that time costs.
A schedule has room for so many `holds`. With `waits`, there are longest waits or batches."""


class Shop(NamedTuple):
    """A problem's arrays. They are read-only while planning, so threads share them."""

    ops: Table
    options: Table
    needs: Table
    links: Table
    jobs: Table
    published: Table
    resources: Table
    pools: Table
    occupied: Table
    roster: Table
    crews: Table
    members: Table
    setups_s: Table
    calendars: Table
    buckets: Table
    windows: Table
    terms: Table


STEP = record(i8="start end setup_start", i4="op option operator", b1="overdue")
"""`start` sorts the steps, and `end` is the end that is hoped for. Neither binds the placer, but
steps of one family with the same `start` on a batch resource wait for each other. An attended
setup begins no later than `setup_start` if it can. A step is `overdue` if its longest wait has been
found impossible to keep; its predecessors are not made to wait again.

A step's *turn* is when it first holds more than its lane: its start, or that of its setup. In the
order of their turns, a schedule's steps give that schedule again."""

SLOT = record(
    # `passes` is when its first transfer batch is done. `work_s` is its batch's, in a batch. The
    # holds were booked for a setup of `setup_s` from `setup_start`. `setup_by` is its step's wish.
    i8="start end passes work_s setup_start setup_s setup_by",
    # A batch's `leader` is in the ring, and the others hang from it, `mate` after `mate`.
    i4="before after family lane was_last option operator first_hold end_hold leader mate",
)
"""A booking, in its lane's ring of bookings."""
HOLD = record(i4="pool amount first end was_latest")
"""An amount of a pool, from one node of its profile to another."""
NODE = record(i8="time", i4="load before after")
"""A pool's load from this time to that of the next node."""
WAIT = record(
    # It waits for a later step: to start or end no sooner, or to last as long on that `option`.
    i8="least_start least_end least_s",
    # It made the steps from position `back` on be placed again, and `asked` that leader to wait.
    i4="position look_back back option asked lifts",
    b1="stuck alone",
)
"""What the placer has learnt about an operation from the steps after it. See `waiting`."""

RULES = record(
    f8="work_weight guidance_s",
    i8="effort",
    i4="look_back placed turn holds",
    b1="drop_late mend reserving",
)
"""How the placer works, and how many steps and holds it has placed.

`turn` is the position of the latest step, to which it returns after going back. `effort`
counts every placing.

- `look_back`: how many of a lane's latest bookings it looks behind for a gap. 0 keeps the order.
- `work_weight`: how many seconds of delay it accepts to save one second of work or setup.
- `drop_late`: work that would miss its deadline is left out.
- `guidance_s`: if above 0, a step takes the nearest cluster in which it ends as hoped. A unit of
  distance then counts as much as leaving so many seconds idle.
- `mend`: a step that would end later than hoped may have another assignment.
"""


class Schedule(NamedTuple):
    """A partial schedule: each lane's bookings as a doubly linked ring, and each pool's profile.

    With n operations, slot i is operation i, and slot n + k closes the ring of lane k: it ends
    when the lane is free.
    """

    slots: Table
    last: Table
    """The latest booking of each lane that is not a pin's."""
    holds: Table
    nodes: Table
    latest: Table
    """The node of each pool at which the latest hold starts that is not a pin's."""
    waits: Table
    history: Table
    """The steps placed so far, in that order."""
    rules: Table


def new_schedule(shop: Shop, *, look_back: int = 0, **rules: float) -> Schedule:
    ops, lanes, holds = len(shop.ops), len(shop.resources), int(shop.terms["holds"][0])
    schedule = Schedule(
        np.zeros(ops + lanes, SLOT),
        np.zeros(lanes, np.int32),
        np.zeros(holds, HOLD),
        np.zeros(2 * (holds + len(shop.pools)), NODE),
        np.zeros(len(shop.pools), np.int32),
        np.zeros(ops if shop.terms["waits"][0] else 0, WAIT),
        np.zeros(ops, STEP),
        np.zeros(1, RULES),
    )
    for name, value in {"look_back": look_back, **rules}.items():
        schedule.rules[name] = value
    return schedule


def copied(table: Table) -> Table:
    """As bytes, which is many times faster than field by field."""
    return table.view(np.uint8).copy().view(table.dtype)


def joined(first: Table, second: Table) -> Table:
    """As bytes, which is many times faster than field by field."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(first.dtype)


def new_steps(ops: Table) -> Table:
    """The operations in the order given, with every choice left to the placer."""
    steps = np.zeros(len(ops), STEP)
    steps["op"], steps["option"], steps["operator"] = ops, ANY, ANY
    steps["start"] = steps["end"] = steps["setup_start"] = NEVER
    return steps
