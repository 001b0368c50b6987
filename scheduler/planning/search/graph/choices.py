"""Splits the pools into lanes, and lists every way in which each node can run on them.

A pool has as many lanes as its smallest amount fits into it, and larger amounts take several. One
that would need too many has none: the graph then leaves it to the placer.
"""

from typing import NamedTuple

import numpy as np

from scheduler.planning.placement.arrays import ANY, WHOLE, Row, Shop, Table, record
from scheduler.planning.placement.timing import setup_calendar, work_calendar
from scheduler.planning.search.graph.arrays import CHOICE
from taktsight_common.kernels import inlined, kernel, part

_MOST_LANES, _MOST_OF_AN_OPERATOR = 8, 3
_MOST_HOLDS = 8
_MOST_SEATINGS = 16
"""Of one option with one crew, on different lanes of their pools."""
_POOL = record(i4="first lanes capacity")


class Choices(NamedTuple):
    """The `choices` and `lanes` of a graph, and the state of each lane before the plan."""

    choices: Table
    lanes: Table
    duties: Table
    free: Table
    family: Table
    complete: bool
    """Whether every pool that can run short is one lane, so that they leave out no plan."""
    left_out: Table
    """For each pool, whether it can run short but has no lane."""


def list_choices(shop: Shop, nodes: Table) -> Choices:
    """Also gives each node its range of the choices."""
    pools = _split(shop, nodes["op"][nodes["op"] != ANY])
    choices, lanes = np.zeros(0, CHOICE), np.zeros((2, 1, 1), np.int32)
    count, widest = _fill(shop, pools, nodes, choices, lanes)
    choices = np.zeros(count, CHOICE)
    lanes = np.full((2, count, min(widest, _MOST_HOLDS)), ANY, np.int32)
    _fill(shop, pools, nodes, choices, lanes)
    free = np.full(pools["lanes"].sum(), shop.terms["now"][0])
    family = np.zeros(len(free), np.int32)
    sequenced = np.flatnonzero(shop.resources["sequenced"])
    for lane_field, name in ((free, "free"), (family, "family")):
        lane_field[pools["first"][sequenced]] = shop.resources[name][sequenced]
    for end, pool, amount in shop.occupied[["end", "pool", "amount"]].tolist():
        first, count, capacity = pools[pool].tolist()
        taken = first + np.argsort(free[first : first + count])[: -(-amount * count // capacity)]
        free[taken] = np.maximum(free[taken], end)
    left_out = shop.pools["scarce"] & (pools["lanes"] == 0)
    complete = widest <= _MOST_HOLDS and not (left_out.any() or (pools["lanes"] > 1).any())
    return Choices(choices, lanes[0], lanes[1], free, family, complete, left_out)


def _split(shop: Shop, rows: Table) -> Table:
    capacity, resources = shop.pools["capacity"].astype(np.int64), len(shop.resources)
    least = capacity.copy()
    np.minimum.at(least, shop.needs["pool"], shop.needs["amount"])
    fields = [shop.ops[name][rows] for name in ("first_operator", "end_operator", "attention")]
    sharing = np.column_stack(fields)[(fields[2] < WHOLE) & shop.ops["skilled"][rows]]
    for first, end, attention in np.unique(sharing, axis=0).tolist():
        crews = shop.roster[first:end]
        people = resources + crews[crews < len(least) - resources]
        least[people] = np.minimum(least[people], attention)
    lanes = np.where(shop.pools["scarce"], capacity // np.maximum(least, 1), 0)
    lanes[:resources][shop.resources["sequenced"]] = 1
    lanes[:resources] *= lanes[:resources] <= _MOST_LANES
    lanes[resources:] = np.minimum(lanes[resources:], _MOST_OF_AN_OPERATOR)
    pools = np.zeros(len(lanes), _POOL)
    pools["first"], pools["lanes"] = np.cumsum(lanes) - lanes, lanes
    pools["capacity"] = np.maximum(capacity, 1)
    return pools


@kernel
def _fill(shop: Shop, pools: Table, nodes: Table, choices: Table, lanes: Table) -> tuple[int, int]:
    """Returns the number of choices and the most holds of one. With no `choices` it only counts."""
    count, widest = 0, 1
    for node in nodes:
        node.first_choice = count
        if node.op == ANY:
            node.end_choice = count = count + 1
            continue
        op, was = shop.ops[node.op], shop.published[node.op]
        for number in range(op.first_option, op.end_option):
            attended = op.skilled and shop.options[number].duration_s > 0
            for at in range(
                op.first_operator, op.end_operator if attended else op.first_operator + 1
            ):
                crew, seating, seatings = shop.roster[at] + 0 if attended else ANY, 0, 1
                while seating < min(seatings, _MOST_SEATINGS):
                    row = lanes[:, count if len(choices) else 0]
                    resource_holds, holds, seatings = _seat(shop, pools, number, crew, seating, row)
                    if len(choices):
                        choice = choices[count]
                        _describe(shop, number, crew, choice)
                        choice.holds = choice.early = choice.lasting = min(holds, row.shape[1])
                        if op.attends_setup:
                            choice.lasting = min(resource_holds, row.shape[1])
                        else:
                            choice.early = min(resource_holds, row.shape[1])
                        moved = 1.0 if number != was.option else 0.5 * (crew != was.operator)
                        choice.price = node.move_cost * moved
                    count, seating, widest = count + 1, seating + 1, max(widest, holds)
        node.end_choice = count
    return count, widest


@inlined
def _describe(shop: Shop, number: int, crew: int, choice: Row) -> None:
    option = shop.options[number]
    op, resource = shop.ops[option.op], shop.resources[option.resource]
    choice.duration_s, choice.setup_s = option.duration_s, option.setup_s
    choice.option, choice.operator = number, crew
    choice.resource, choice.family = option.resource, option.family
    choice.calendar = work_calendar(shop, op, option, crew)
    choice.setup_calendar = setup_calendar(shop, op, option, crew)
    members = 0 if crew == ANY else shop.crews[crew].end_member - shop.crews[crew].first_member
    choice.relayed = members > 1 and not op.attends_setup
    choice.batches = resource.batch and option.duration_s > 0


@part
def _seat(
    shop: Shop, pools: Table, number: int, crew: int, seating: int, lanes: Table
) -> tuple[int, int, int]:
    """Writes a seating's lanes and duties. Counts the resources' holds, all, and the seatings.

    The first hold is always the main resource's, also where that has no lane.
    """
    option = shop.options[number]
    if option.duration_s == 0:
        return 0, 0, 1
    needs, holds, resource_holds, seatings = option.end_need - option.first_need, 0, 0, 1
    members = 0 if crew == ANY else shop.crews[crew].end_member - shop.crews[crew].first_member
    for at in range(needs + members):
        if at < needs:
            need = shop.needs[option.first_need + at]
            pool, amount, duty = pools[need.pool], need.amount, ANY
        else:
            member, op = (
                shop.members[shop.crews[crew].first_member + at - needs],
                shop.ops[option.op],
            )
            pool, amount = pools[member.pool], op.attention
            duty = option.calendar + member.duty if members > 1 and not op.attends_setup else ANY
        taken = min(-(-amount * pool.lanes // pool.capacity), pool.lanes)
        for turn in range(taken):
            if holds < lanes.shape[1]:
                lanes[0, holds] = pool.first + (seating // seatings + turn) % pool.lanes
                lanes[1, holds] = duty
            holds += 1
        holds, seatings = max(holds, 1), seatings * (pool.lanes if taken < pool.lanes else 1)
        resource_holds = holds if at < needs else resource_holds
    return resource_holds, holds, seatings
