"""A whole problem in CP-SAT: routings, capacities, changeovers, batches and the objective."""

from collections import defaultdict
from itertools import permutations
from typing import Any

from ortools.sat.python import cp_model

from benchmarks.planning.cpsat.tasks import Shop, Task
from scheduler.planning.model.plan import Key, Plan
from scheduler.planning.model.problem import Job, Objective, Operation, Problem, Resource


class PlantModel:
    """All rules, for work that waits and takes time. Every time has to be a whole minute.

    A longest wait is a hard rule. A member of a batch may pause unless it is the longest, and
    work that could run in a batch overlaps no other step.
    """

    def __init__(self, problem: Problem, horizon: int) -> None:
        self._problem, self._shop = problem, Shop(problem, horizon)
        self.model, at = self._shop.model, self._shop.minutes.at
        self._tasks: dict[Key, Task] = {
            (job.name, o.name): Task(self._shop, o, max(at(job.release), at(o.not_before)))
            for job in problem.jobs
            for o in job.operations
        }
        self._finishes = {job.name: self._finish(job) for job in problem.jobs}
        for job in problem.jobs:
            for operation in job.operations:
                self._add_routing(job, operation)
        users: dict[str, list[Task]] = defaultdict(list)
        for task in self._tasks.values():
            for name in task.on:
                users[name].append(task)
        for name, tasks in users.items():
            self._add_sequence(self._shop.resources[name], tasks)
        self._add_capacities()
        self._add_objective()

    def hint(self, plan: Plan) -> None:
        values = {
            v.index: (v, n) for key, task in self._tasks.items() for v, n in task.hint(plan[key])
        }
        for variable, value in values.values():
            self.model.add_hint(variable, int(value))

    def plan(self, solver: cp_model.CpSolver) -> Plan:
        return {key: task.placement(solver) for key, task in self._tasks.items()}

    def _finish(self, job: Job) -> Any:
        followed = {name for operation in job.operations for name in operation.after}
        return self._latest(
            [self._tasks[job.name, o.name].end for o in job.operations if o.name not in followed]
        )

    def _latest(self, times: list[Any]) -> Any:
        if len(times) == 1:
            return times[0]
        self.model.add_max_equality(latest := self._shop.time(), times)
        return latest

    def _add_routing(self, job: Job, operation: Operation) -> None:
        model, task, lag = self.model, self._tasks[job.name, operation.name], operation.lag_s // 60
        befores = [self._tasks[job.name, name] for name in operation.after]
        for before in befores:
            if (transfer := before.operation.transfer) and not (task.batched or before.batched):
                model.add(task.start >= before.first_batch_done(transfer.first) + lag)
                model.add(task.last_batch_begun(transfer.last) >= before.end + lag)
            else:
                model.add(task.start >= before.end + lag)
        if befores and operation.max_lag_s is not None:
            ready = self._latest([before.end for before in befores])
            model.add(task.start <= ready + operation.max_lag_s // 60)
        for name in operation.after_jobs:
            model.add(task.start >= self._finishes[name])
        if operation.pin:
            model.add(task.start == self._shop.minutes.at(operation.pin.start))

    def _add_sequence(self, resource: Resource, tasks: list[Task]) -> None:
        """A circuit through what the resource runs hands each task the family before it."""
        model, families = self.model, self._shop.families
        if resource.batch:
            nodes = self._add_batches(resource, tasks)
        else:
            nodes = [(task, task.on[resource.name], task.setup_start) for task in tasks]
            for task in (task for task in tasks if task.batched):
                model.add(task.own_size == task.size).only_enforce_if(task.on[resource.name])
        if not resource.setups_s:
            return
        arcs = [(0, 0, model.new_bool_var(""))]
        for number, (task, runs, _) in enumerate(nodes, 1):
            first = model.new_bool_var("")
            arcs += (number, number, ~runs), (0, number, first), (number, 0, model.new_bool_var(""))
            model.add(task.family_before == families.index(resource.family)).only_enforce_if(first)
            model.add_implication(runs, ~arcs[0][2])
        for (one, (task, _, _)), (other, (after, _, since)) in permutations(enumerate(nodes, 1), 2):
            arcs.append((one, other, follows := model.new_bool_var("")))
            family = task.operation.family
            left = families.index(family) if family else task.family_before
            model.add(after.family_before == left).only_enforce_if(follows)
            model.add(since >= task.end).only_enforce_if(follows)
        model.add_circuit(arcs)

    def _add_batches(self, resource: Resource, tasks: list[Task]) -> list[tuple[Task, Any, Any]]:
        """The longest member leads a batch, and holds the resource from the first setup's start."""
        model, shop = self.model, self._shop
        leaders = [(task, model.new_bool_var(""), shop.time()) for task in tasks]
        seats = {task: [leads] for task, leads, _ in leaders}
        for leader, leads, since in leaders:
            interval = model.new_optional_interval_var(since, shop.time(), leader.end, leads, "")
            shop.loads["batch", resource.name].append((interval, 1))
            model.add(leader.own_size == leader.size).only_enforce_if(leads)
            model.add(since <= leader.setup_start)
            members = []
            for task in tasks:
                if task is not leader and task.operation.family == leader.operation.family:
                    members.append(joins := model.new_bool_var(""))
                    seats[task].append(joins)
                    for rule in (
                        task.start == leader.start,
                        task.end == leader.end,
                        task.own_size <= task.size,
                        task.family_before == leader.family_before,
                        task.setup_start >= since,
                    ):
                        model.add(rule).only_enforce_if(joins)
            model.add(sum(members) <= (resource.capacity - 1) * leads)
        for task, literals in seats.items():
            model.add(sum(literals) == task.on[resource.name])
        return leaders

    def _add_capacities(self) -> None:
        for (kind, name), loads in self._shop.loads.items():
            capacity = {"operator": 100, "batch": 1}.get(kind) or self._shop.resources[
                name
            ].capacity
            intervals, amounts = zip(*loads, strict=True)
            if 2 * min(amounts) > capacity:
                self.model.add_no_overlap(intervals)
            elif sum(amounts) > capacity:
                self.model.add_cumulative(intervals, amounts, capacity)

    def _add_objective(self) -> None:
        model, problem, terms = self.model, self._problem, []
        if problem.objective is Objective.MAKESPAN:
            model.minimize(self._latest(list(self._finishes.values())))
            return
        for job in problem.jobs:
            finish = self._finishes[job.name]
            due = self._shop.minutes.horizon if job.due is None else (job.due - problem.now) // 60
            if problem.objective is Objective.GAIN:
                model.add(finish <= due).only_enforce_if(on_time := model.new_bool_var(""))
                terms.append(round(job.gain + job.penalty) * on_time - round(job.penalty))
            elif job.due is not None:
                model.add_max_equality(late := self._shop.time(), [0, finish - due])
                terms.append(round(job.weight) * late)
        (model.maximize if problem.objective is Objective.GAIN else model.minimize)(sum(terms))
