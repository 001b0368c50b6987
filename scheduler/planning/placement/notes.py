"""Says why an operation has no place, misses its pin, or waits longer than it may."""

from scheduler.planning.model.plan import duration_text
from scheduler.planning.model.problem import Mode
from scheduler.planning.placement.arrays import NEVER, WAITING, Table
from scheduler.planning.placement.compiled_problem import CompiledProblem


def why_unplaced(model: CompiledProblem, times: Table, row: int) -> str:
    work, plant = model.work, model.plant
    operation, op = work.operations[row], model.shop.ops[row]
    if row in work.blocked:
        return work.blocked[row]
    for before in _links(model, row)["op"].tolist():
        if times["end"][before] == NEVER:
            return f"follows {_name(model, row, before)}, which cannot be placed"
    if operation.skill and operation.skill not in plant.crews.skilled:
        return f"no operator has the skill {operation.skill}"
    modes = work.modes[op["first_option"] : op["end_option"]]
    if not modes:
        return "no resource can run it"
    if all(shortages := [_shortage(model, mode) for mode in modes]):
        return shortages[0]
    kits = [
        [
            plant.resources[plant.resource_number[name]]
            for name in (mode.resource, *(need.resource for need in mode.needs))
        ]
        for mode in modes
    ]
    down = [[r.name for r in kit if any(o.end is None for o in r.outages)] for kit in kits]
    if all(down):
        return f"{_either([names[0] for names in down])} is down until further notice"
    if not operation.skill and not all(any(r.calendar for r in kit) for kit in kits):
        return "it would end after the year 2199"
    names = _either([" with ".join(resource.name for resource in kit) for kit in kits])
    staffed = f" with an operator for {operation.skill}" if operation.skill else ""
    if not operation.splittable:
        length = duration_text(int(op["shortest_s"]))
        return f"may not pause, and {names} is never open{staffed} for {length} at a stretch"
    return f"{names} has no open time{staffed} for it within ten years"


def why_off_pin(model: CompiledProblem, times: Table, row: int) -> str:
    work = model.work
    pin, job, operation = work.pins[row], work.jobs[work.keys[row][0]], work.operations[row]
    if pin < model.now:
        return "that time has passed"
    if job.release is not None and pin < job.release:
        return "the job is released later"
    if operation.not_before is not None and pin < operation.not_before:
        return "it may not start so early"
    for link in _links(model, row):
        if times["end"][link["op"]] + link["lag_s"] > pin:
            return f"{_name(model, row, link['op'])} is not over in time"
    mode = work.modes[times["option"][row]]
    parties = [one.resource for one in (mode, *mode.needs)] + ["its operator"] * bool(
        operation.skill
    )
    return f"{' or '.join(parties)} is closed, down or taken then"


def too_long_a_wait(model: CompiledProblem, times: Table, row: int) -> str:
    """Empty if the operation starts within its longest wait."""
    links, most_s = _links(model, row), int(model.shop.ops["max_lag_s"][row])
    rows = links["op"][links["direct"]]
    if not len(rows):
        return ""
    before = int(rows[times["end"][rows].argmax()])
    if times["start"][row] - times["end"][before] <= most_s:
        return ""
    cause = "cannot be timed to suit it"
    if model.shop.ops["state"][before] != WAITING:
        cause = "has started already"
    elif model.work.pins[before] < NEVER:
        cause = "is pinned"
    limit, name = duration_text(most_s), _name(model, row, before)
    return f"its max_lag of {limit} cannot be kept: {name} {cause}"


def _shortage(model: CompiledProblem, mode: Mode) -> str:
    plant = model.plant
    for name, amount in mode.needs:
        if amount > (capacity := plant.resources[plant.resource_number[name]].capacity):
            return f"needs {amount} of {name}, which has a capacity of {capacity}"
    return ""


def _links(model: CompiledProblem, row: int) -> Table:
    op = model.shop.ops[row]
    return model.shop.links[op["first_before"] : op["end_before"]]


def _name(model: CompiledProblem, row: int, before: int) -> str:
    job, operation = model.work.keys[before]
    return f"operation {operation}" if job == model.work.keys[row][0] else f"job {job}"


def _either(names: list[str]) -> str:
    return " or ".join(list(dict.fromkeys(names))[:5])
