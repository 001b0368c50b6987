"""Reads a schedule back as placements, with the reason for whatever could not be done as asked."""

from collections.abc import Sequence

import numpy as np

from scheduler.calendars import LATEST_S
from scheduler.planning.model.plan import Placement, Plan
from scheduler.planning.placement import notes, placer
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
    times["operator"][ops["attends_setup"] & (setup_starts == NEVER)] = ANY
    for row, fact in model.work.running.items():
        if (end := slots["end"][row]) < NEVER:
            option = model.work.option_on(row, fact.resource, fact.needs)
            times[row] = fact.start, end, NEVER, 0.0, option, model.running[row].crew, False
    return times


def open_rows(model: CompiledProblem) -> Table:
    states = model.shop.ops["state"]
    return np.flatnonzero((states != FINISHED) & (states != GONE))


def read_plan(model: CompiledProblem, times: Table, rows: Table | None = None) -> Plan:
    """The placements of these rows; by default, of all that run or wait."""
    rows = open_rows(model) if rows is None else rows
    work, plant = model.work, model.plant
    resources = np.array([*(r.name for r in plant.resources), ""], object)
    operators = np.array(
        [*(plant.operators[crew[0]].name for crew in plant.crews.operators), ""], object
    )
    starts, ends, setups = (times[field][rows] for field in ("start", "end", "setup_start"))
    options = times["option"][rows]
    columns = [
        resources[np.append(work.options["resource"], ANY)[options]].tolist(),
        starts.tolist(),
        ends.tolist(),
        np.where(setups < NEVER, setups, None).tolist(),  # type: ignore[call-overload]
        operators[times["operator"][rows]].tolist(),
    ]
    if len(plant.needs) > len(plant.resources):
        columns += (
            [""] * len(rows),
            [() if o == ANY else work.modes[o].needs for o in options.tolist()],
        )
    plan = dict(
        zip(map(work.keys.__getitem__, rows.tolist()), map(Placement, *columns), strict=True)
    )
    special = (work.pins[rows] < NEVER) & (starts != work.pins[rows])
    special |= times["operator"][rows] >= len(plant.operators)
    special |= work.ops["max_lag_s"][rows] < NEVER
    for row in rows[special | (ends == NEVER) | (work.ops["state"][rows] != WAITING)].tolist():
        plan[work.keys[row]] = _annotated(model, times, row, plan[work.keys[row]])
    return plan


def _annotated(model: CompiledProblem, times: Table, row: int, place: Placement) -> Placement:
    work, state = model.work, model.work.ops["state"][row]
    if state == WITHHELD:
        return Placement(note=work.jobs[work.keys[row][0]].withheld)
    if state == RUNNING:
        return _running(model, row, place)
    if place.end == NEVER:
        return Placement(note=notes.why_unplaced(model, times, row))
    if times["operator"][row] >= len(model.plant.operators):
        place = _with_turns(model, place, model.handovers(row, times[row]))
    said = []
    if NEVER > work.pins[row] != place.start:
        said.append(f"its pin cannot be kept: {notes.why_off_pin(model, times, row)}")
    if work.ops["max_lag_s"][row] < NEVER:
        said.append(notes.too_long_a_wait(model, times, row))
    return place._replace(note="; ".join(filter(None, said)))


def _running(model: CompiledProblem, row: int, place: Placement) -> Placement:
    fact = model.work.running[row]
    if place.end == NEVER:
        return Placement(note=f"started on {fact.resource}, which has no open time to finish it")
    if turns := model.running[row].turns:
        place = _with_turns(model, place, turns)
    operator = fact.operator or place.operator
    return place._replace(resource=fact.resource, operator=operator, needs=fact.needs)


def _with_turns(
    model: CompiledProblem, place: Placement, turns: Sequence[tuple[int, int]]
) -> Placement:
    named = [(time, model.plant.operators[operator].name) for time, operator in turns]
    return place._replace(operator=named[0][1], handovers=tuple(named[1:]))
