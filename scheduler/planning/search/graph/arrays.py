"""The disjunctive graph of one plan, as arrays.

A *node* is an operation. A *choice* is one way to run it: an option, an operator and the lanes that
it holds. Each lane is a ring of holds. `order` is a topological order of the nodes, and each lane
runs in that order, so an order and a choice for each node are a whole plan.
"""

from typing import Any, NamedTuple, cast

from scheduler.planning.placement.arrays import Table, copied, record

HOLD = record(
    # The lane is free again at `end`, and is needed by `latest` if nothing is to cost more.
    i8="end latest duration_s release",
    # `before` and `after` are rows on its lane. A `plain` graph needs no other arcs than these.
    u4="job_before job_after before after owner choice",
    i4="place family",
)
"""Row i is node i with its hold on its main resource, and row i + k * stride is its k-th further
hold. Row stride - 1 stands for no node, and has place -1. The last rows close the lanes' rings."""

NODE = record(
    # `handed` is when its successors may start. `rest_s` is what its job still takes.
    i8="start handed setup_s latest_start deadline rest_s max_lag_s published_start",
    # `shaping` is the part of `cost` that only guides the search.
    f8="cost shaping move_cost first_share",
    u4="job owner first_choice end_choice first_before end_before first_after end_after",
    i4="op published_option mates",
    b1="splittable frozen pinned leads ends_job leaves free priced",
)
"""A node that `ends_job` carries its job's cost, and one that `leaves` the span an estimate of its
`owner`'s. A job with several last operations ends in a further node, which has no `op`.
In a batch, it has so many `mates` before it."""

ARC = record(i8="lag_s", f8="last_share", u4="node", b1="overlaps direct")
CHOICE = record(
    i8="duration_s setup_s",
    f4="price",
    u4="calendar setup_calendar resource family",
    i4="option operator",
    # The first `early` of its holds begin with the setup, and those from `lasting` on end with it.
    i1="holds early lasting",
    b1="batches relayed",
)
SPAN = record(i8="low high floor", f8="work_price lane_price push_price")
"""Only `order[low:high]` moves and is retimed. The prices stand in for what comes after it."""


class Graph(NamedTuple):
    """One thread's plan. The arrays from `arcs` on are read-only, so threads share them."""

    holds: Table
    nodes: Table
    order: Table
    fingers: Table
    """For each lane, the hold at which it was last looked at. A search along it begins there."""
    span: Table
    spare: Table
    marked: Table
    arcs: Table
    choices: Table
    lanes: Table
    """For each choice, the lane of each of its holds; ANY for a resource that limits nothing."""
    duties: Table
    """The same for the calendar in which a member of a relay has the work; ANY for other holds."""
    jobs: Table
    terms: Table
    resources: Table
    setups_s: Table
    calendars: Table
    buckets: Table
    windows: Table
    open_before: Table
    """The open time before each window, from an arbitrary origin."""
    stride: Any
    plain: bool
    """Chains of operations that each hold one lane, with no calendar, setup or lag."""
    has_changeovers: bool
    has_overlaps: bool


def own_copy(graph: Graph) -> Graph:
    shared = Graph._fields.index("arcs")
    return Graph._make(copied(cast(Table, v)) if at < shared else v for at, v in enumerate(graph))
