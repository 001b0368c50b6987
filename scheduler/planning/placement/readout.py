"""Reads a schedule back as placements, with the reason for whatever could not be done as asked."""

import numpy as np

from scheduler.calendars import LATEST_S
from scheduler.planning.model.plan import Placement, Plan, duration_text
from scheduler.planning.placement import placer
from scheduler.planning.placement.arrays import (
    ANY,
    FINISHED,
    GONE,
    NEVER,
    PUBLISHED,
    RUNNING,
    WAITING,
    WITHHELD,
    Schedule,
    Table,
)
from scheduler.planning.placement.compiled_problem import CompiledProblem


def read_times(model: CompiledProblem, schedule: Schedule) -> Table:
    """Each operation's times and assignment, in the form in which published ones are kept."""
    ops = model.shop.ops
    slots, times = schedule.slots[: len(ops)], np.zeros(len(ops), PUBLISHED)
    setup_starts = np.empty(len(ops), np.int64)
    placer.find_setups(model.shop, schedule, setup_starts)
    times["start"], times["end"], times["setup_start"] = slots["start"], slots["end"], setup_starts
    if (too_far := (slots["end"] > LATEST_S) & (ops["state"] == WAITING)).any():
        for field in ("start", "end", "setup_start"):
            times[field][too_far] = NEVER
    for field in ("option", "operator"):
        times[field] = np.where(times["end"] < NEVER, slots[field], ANY)
    for row, fact in model.work.running.items():
        if (end := slots["end"][row]) < NEVER:
            option = model.work.option_on(row, fact.resource)
            times[row] = fact.start, end, NEVER, 0.0, option, model.running[row].operator
    return times


def open_rows(model: CompiledProblem) -> Table:
    states = model.shop.ops["state"]
    return np.flatnonzero((states != FINISHED) & (states != GONE))


def read_plan(model: CompiledProblem, times: Table, rows: Table | None = None) -> Plan:
    """The placements of these rows; by default, of all that run or wait."""
    rows = open_rows(model) if rows is None else rows
    work, plant = model.work, model.plant
    resources = np.array([*(r.name for r in plant.resources), ""], object)
    operators = np.array([*(o.name for o in plant.operators), ""], object)
    starts, ends, setups = (times[field][rows] for field in ("start", "end", "setup_start"))
    columns = (
        resources[np.append(work.options["resource"], ANY)[times["option"][rows]]].tolist(),
        starts.tolist(),
        ends.tolist(),
        np.where(setups < NEVER, setups, None).tolist(),  # type: ignore[call-overload]
        operators[times["operator"][rows]].tolist(),
    )
    plan = dict(
        zip(map(work.keys.__getitem__, rows.tolist()), map(Placement, *columns), strict=True)
    )
    off_pin = (work.pins[rows] < NEVER) & (starts != work.pins[rows])
    for row in rows[off_pin | (ends == NEVER) | (work.ops["state"][rows] != WAITING)].tolist():
        plan[work.keys[row]] = _annotated(model, times, row, plan[work.keys[row]])
    return plan


def _annotated(model: CompiledProblem, times: Table, row: int, place: Placement) -> Placement:
    work, state = model.work, model.work.ops["state"][row]
    if state == WITHHELD:
        return Placement(note=work.jobs[work.keys[row][0]].withheld)
    if state == RUNNING:
        fact = work.running[row]
        if place.end == NEVER:
            return Placement(
                note=f"started on {fact.resource}, which has no open time to finish it"
            )
        return place._replace(resource=fact.resource, operator=fact.operator or place.operator)
    if place.end == NEVER:
        return Placement(note=_why_unplaced(model, times, row))
    return place._replace(note=f"its pin cannot be kept: {_why_off_pin(model, times, row)}")


def _predecessors(model: CompiledProblem, row: int) -> list[int]:
    op = model.shop.ops[row]
    rows: list[int] = model.shop.links[op["first_before"] : op["end_before"]].tolist()
    return rows


def _why_unplaced(model: CompiledProblem, times: Table, row: int) -> str:
    operation, plant = model.work.operations[row], model.plant
    for before in _predecessors(model, row):
        if times["end"][before] == NEVER:
            return f"follows operation {model.work.keys[before][1]}, which cannot be placed"
    if operation.skill and operation.skill not in plant.skilled:
        return f"no operator has the skill {operation.skill}"
    op = model.shop.ops[row]
    options = model.shop.options["resource"][op["first_option"] : op["end_option"]]
    resources = [plant.resources[number] for number in options]
    names = " or ".join(resource.name for resource in resources[:5])
    if not resources:
        return "no resource can run it"
    if all(any(outage.end is None for outage in resource.outages) for resource in resources):
        return f"{names} is down until further notice"
    if not operation.skill and not all(resource.calendar for resource in resources):
        return "it would end after the year 2199"
    staffed = f" with an operator for {operation.skill}" if operation.skill else ""
    if not operation.splittable:
        length = duration_text(int(op["shortest_s"]))
        return f"may not pause, and {names} is never open{staffed} for {length} at a stretch"
    return f"{names} has no open time{staffed} for it within ten years"


def _why_off_pin(model: CompiledProblem, times: Table, row: int) -> str:
    work = model.work
    pin, job = work.pins[row], work.jobs[work.keys[row][0]]
    if pin < model.now:
        return "that time has passed"
    if job.release is not None and pin < job.release:
        return "the job is released later"
    for before in _predecessors(model, row):
        if times["end"][before] + work.operations[row].lag_s > pin:
            return f"operation {work.keys[before][1]} is not over in time"
    resource = model.plant.resources[work.options["resource"][times["option"][row]]].name
    who = " or its operator" if work.operations[row].skill else ""
    return f"{resource}{who} is closed, down or taken then"
