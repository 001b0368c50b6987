"""Runs CP-SAT on a problem, within a limit of CPU time."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

from ortools.sat.python import cp_model

from benchmarks.planning.cpsat.plant import PlantModel
from scheduler.planning.checks.validator import checked
from scheduler.planning.model.plan import Plan
from scheduler.planning.model.problem import Problem

WORKERS = 2


class Outcome(NamedTuple):
    value: float | None
    """None if it found no plan."""
    optimal: bool
    plan: Plan | None = None
    """Of a plant; the validator has accepted it."""


def job_shop(path: Path, seconds: float) -> Outcome:
    """The makespan, by PyJobShop."""
    import pyjobshop

    result = pyjobshop.solve(pyjobshop.read(path), time_limit=seconds, num_workers=WORKERS)
    found = result.objective < float("inf")
    return Outcome(result.objective if found else None, result.status.value == "Optimal")


def identical_resources(problem: Problem, seconds: float) -> Outcome:
    """The net gain of one-operation jobs: optional intervals under one cumulative constraint."""
    model, intervals, gains = cp_model.CpModel(), [], []
    for job in problem.jobs:
        assert job.release is not None and job.due is not None
        work_s = min(job.operations[0].durations_s.values())
        start = model.new_int_var(job.release - problem.now, job.due - work_s - problem.now, "")
        taken = model.new_bool_var("")
        intervals.append(model.new_optional_fixed_size_interval_var(start, work_s, taken, ""))
        gains.append(round(job.gain + job.penalty) * taken - round(job.penalty))
    model.add_cumulative(intervals, [1] * len(intervals), len(problem.resources))
    model.maximize(sum(gains))
    return _solve(model, cp_model.CpSolver(), seconds, WORKERS)


def plant(
    problem: Problem,
    seconds: float,
    *,
    minutes: int,
    hint: Plan | None = None,
    workers: int = WORKERS,
) -> Outcome:
    """Weighted minutes late, net gain or minutes of makespan, with all work within `minutes`.

    Building the model and completing the hint come on top of `seconds`.
    """
    built = PlantModel(problem, minutes)
    if hint:
        built.hint(hint)
        _complete_hint(built.model, seconds / 3, workers)
    solver = cp_model.CpSolver()
    outcome = _solve(built.model, solver, seconds, workers)
    if outcome.value is None:
        return outcome
    return outcome._replace(plan=checked(problem, built.plan(solver)))


def _complete_hint(model: cp_model.CpModel, seconds: float, workers: int) -> None:
    """CP-SAT starts from a hint at once only if every variable has a value."""
    solver = cp_model.CpSolver()
    solver.parameters.fix_variables_to_their_hinted_value = True
    solver.parameters.stop_after_first_solution = True
    if _solve(model, solver, seconds, workers).value is not None:
        model.clear_hints()
        for index, value in enumerate(solver.response_proto.solution):
            model.add_hint(model.get_int_var_from_proto_index(index), value)


def _solve(
    model: cp_model.CpModel, solver: cp_model.CpSolver, seconds: float, workers: int
) -> Outcome:
    """Each worker has `seconds` of CPU time, so that a busy machine takes nothing from the peer."""
    solver.parameters.num_workers = workers
    spent_at = time.process_time() + seconds * workers
    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(solver.solve, model)
        try:
            while wait([solving], 0.05).not_done and time.process_time() < spent_at:
                pass
        finally:
            while wait([solving], 0.01).not_done:
                solver.stop_search()
    status = solving.result()
    found = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return Outcome(round(solver.objective_value) if found else None, status == cp_model.OPTIMAL)
