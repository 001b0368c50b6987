"""CP-SAT models of our problems: the peer in benchmarks, and the oracle in tests."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ortools.sat.python import cp_model

from scheduler.planning.model.plan import Key, Placement, Plan
from scheduler.planning.model.problem import Job, Objective, Operation, Problem

WORKERS = 2


class Outcome(NamedTuple):
    value: float | None
    """None if it found no plan."""
    optimal: bool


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
    return _solve(model, seconds, WORKERS)


def plant(
    problem: Problem,
    seconds: float,
    *,
    minutes: int,
    hint: Plan | None = None,
    workers: int = WORKERS,
) -> Outcome:
    """Weighted minutes late, net gain or minutes of makespan, for work that all waits.

    Every time must be a whole minute, and all work must fit in `minutes`. Setups must obey the
    triangle inequality. They may run in closed time here, which makes the problem a little easier.
    """
    return _solve(_Plant(problem, minutes, hint or {}).model, seconds, workers)


def _solve(model: cp_model.CpModel, seconds: float, workers: int) -> Outcome:
    """Each worker has `seconds` of CPU time, so that a busy machine takes nothing from the peer."""
    solver = cp_model.CpSolver()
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


class _Task(NamedTuple):
    key: Key
    start: Any
    end: Any
    family: str
    hinted: int


class _Plant:
    """An operation has a literal for each resource, shift pattern and length with its pauses."""

    def __init__(self, problem: Problem, minutes: int, hint: Plan) -> None:
        self.model, self._problem, self._minutes, self._hint = (
            cp_model.CpModel(),
            problem,
            minutes,
            hint,
        )
        self._resources = {resource.name: resource for resource in problem.resources}
        self._intervals: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self._users: dict[str, list[tuple[_Task, Any]]] = defaultdict(list)
        self._lengths: dict[Any, dict[int, cp_model.Domain]] = {}
        self._first: dict[tuple[Key, Key], Any] = {}
        finishes = [self._add_job(job) for job in problem.jobs]
        for (kind, name), intervals in self._intervals.items():
            capacity = self._resources[name].capacity if kind == "resource" else 1
            if capacity == 1:
                self.model.add_no_overlap(intervals)
            else:
                self.model.add_cumulative(intervals, [1] * len(intervals), capacity)
        for name in self._users:
            self._add_setups(name)
        self._add_objective(finishes)

    def _minute(self, moment: int | None) -> int:
        return max((moment or self._problem.now) - self._problem.now, 0) // 60

    def _variable(self, low: int, high: int, hinted: int) -> Any:
        variable = self.model.new_int_var(low, high, "")
        if self._hint:
            self.model.add_hint(variable, int(hinted))
        return variable

    def _add_job(self, job: Job) -> tuple[Any, int]:
        tasks = {
            operation.name: self._add_operation(job, operation) for operation in job.operations
        }
        for operation in job.operations:
            for name in operation.after:
                self.model.add(
                    tasks[operation.name].start >= tasks[name].end + operation.lag_s // 60
                )
        hinted = max(self._minute(self._hint.get(t.key, Placement()).end) for t in tasks.values())
        finish = self._variable(0, self._minutes, hinted)
        followed = {name for operation in job.operations for name in operation.after}
        self.model.add_max_equality(finish, [t.end for n, t in tasks.items() if n not in followed])
        return finish, hinted

    def _add_operation(self, job: Job, operation: Operation) -> _Task:
        place = self._hint.get((job.name, operation.name), Placement())
        began, ended = self._minute(place.start), self._minute(place.end)
        start = self._variable(self._minute(job.release), self._minutes, began)
        end = self._variable(0, self._minutes, ended)
        size = self._variable(
            min(operation.durations_s.values()) // 60, self._minutes, ended - began
        )
        self.model.add(start + size == end)
        task = _Task((job.name, operation.name), start, end, operation.family, began)
        if operation.pin:
            self.model.add(start == self._minute(operation.pin.start))
        if not any(operation.durations_s.values()):
            self.model.add(size == 0)
            return task

        def holds(kind: str, name: str, hinted: bool) -> Any:
            chosen = self._variable(0, 1, hinted)
            interval = self.model.new_optional_interval_var(start, size, end, chosen, "")
            self._intervals[kind, name].append(interval)
            return chosen

        crews: dict[Any, list[Any]] = defaultdict(list)
        hinted_crew = None
        for person in self._problem.operators:
            if operation.skill in person.skills:
                crews[person.calendar].append(
                    holds("operator", person.name, person.name == place.operator)
                )
                hinted_crew = person.calendar if person.name == place.operator else hinted_crew
        by_crew: dict[Any, list[Any]] = defaultdict(list)
        resources = []
        for name, work_s in operation.durations_s.items():
            resources.append(holds("resource", name, name == place.resource))
            self._users[name].append((task, resources[-1]))
            ways = []
            for crew in crews or [None]:
                for length, starts in self._ways(
                    name, crew, work_s // 60, operation.splittable
                ).items():
                    hinted = (name, crew, length) == (place.resource, hinted_crew, ended - began)
                    ways.append(way := self._variable(0, 1, hinted))
                    by_crew[crew].append(way)
                    self.model.add(size == length).only_enforce_if(way)
                    self.model.add_linear_expression_in_domain(start, starts).only_enforce_if(way)
            self.model.add(sum(ways) == resources[-1])
        self.model.add_exactly_one(resources)
        for crew, people in crews.items():
            self.model.add(sum(people) == sum(by_crew[crew]))
        return task

    def _ways(
        self, name: str, crew: Any, work: int, splittable: bool
    ) -> dict[int, cp_model.Domain]:
        """For each length that the work can have with its pauses, the starts that give it."""
        resource, now = self._resources[name], self._problem.now
        key = resource.calendar, resource.outages, crew, work, splittable
        if key not in self._lengths:
            reasons = np.zeros(self._minutes, int)
            for calendar in filter(None, (resource.calendar, crew)):
                reasons += 1
                for opens, closes in calendar.windows(now, now + 60 * self._minutes):
                    reasons[self._minute(opens) : self._minute(closes)] -= 1
            for outage in resource.outages:
                reasons[self._minute(outage.start) : outage.end and self._minute(outage.end)] += 1
            opened = np.flatnonzero(reasons == 0)
            starts = opened[: max(len(opened) - work + 1, 0)]
            lengths = opened[work - 1 :] + 1 - starts
            self._lengths[key] = {
                length: cp_model.Domain.from_values(starts[lengths == length].tolist())
                for length in np.unique(lengths).tolist()
                if splittable or length == work
            }
        return self._lengths[key]

    def _add_setups(self, name: str) -> None:
        resource = self._resources[name]
        setups_s = resource.setups_s
        for task, chosen in self._users[name] if setups_s else ():
            first_s = setups_s.get((resource.family, task.family), 0)
            self.model.add(task.start >= first_s // 60).only_enforce_if(chosen)
        for (a, has_a), (b, has_b) in combinations(self._users[name] if setups_s else (), 2):
            if a.family != b.family:
                if (a.key, b.key) not in self._first:
                    self._first[a.key, b.key] = self._variable(0, 1, a.hinted < b.hinted)
                first = self._first[a.key, b.key]
                for before, after, order in ((a, b, first), (b, a, ~first)):
                    setup = setups_s.get((before.family, after.family), 0) // 60
                    self.model.add(after.start >= before.end + setup).only_enforce_if(
                        has_a, has_b, order
                    )

    def _add_objective(self, finishes: list[tuple[Any, int]]) -> None:
        model, problem, terms = self.model, self._problem, []
        if problem.objective is Objective.MAKESPAN:
            last = self._variable(0, self._minutes, max(hinted for _, hinted in finishes))
            model.add_max_equality(last, [finish for finish, _ in finishes])
            model.minimize(last)
            return
        for job, (finish, hinted) in zip(problem.jobs, finishes, strict=True):
            due = self._minutes if job.due is None else self._minute(job.due)
            if problem.objective is Objective.GAIN:
                on_time = self._variable(0, 1, hinted <= due)
                model.add(finish <= due).only_enforce_if(on_time)
                terms.append(round(job.gain + job.penalty) * on_time - round(job.penalty))
            else:
                late = self._variable(0, self._minutes, max(hinted - due, 0))
                model.add_max_equality(late, [0, finish - due])
                terms.append(round(job.weight) * late)
        (model.maximize if problem.objective is Objective.GAIN else model.minimize)(sum(terms))
