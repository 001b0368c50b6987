"""Jobs as arrays. Rows are only added, so an operation keeps its number as others come and go."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter
from itertools import chain

import numpy as np

from scheduler.planning.model.plan import Key
from scheduler.planning.model.problem import Finished, Job, Operation, Running
from scheduler.planning.placement.arrays import (
    ANY,
    FINISHED,
    GONE,
    JOB,
    NEVER,
    OPERATION,
    OPTION,
    PUBLISHED,
    RUNNING,
    WAITING,
    WITHHELD,
    Table,
)
from scheduler.planning.placement.resources import ResourceTables


class JobTables:
    """The arrays of jobs, operations, options and precedences, and the names behind them."""

    def __init__(self, plant: ResourceTables) -> None:
        self._plant = plant
        self.ops, self.options = np.zeros(0, OPERATION), np.zeros(0, OPTION)
        self.job_table, self.published = np.zeros(0, JOB), np.zeros(0, PUBLISHED)
        self.links, self.benefits = np.zeros(0, np.int32), np.zeros(0)
        self.releases = np.zeros(0, np.int64)
        self.pins = np.zeros(0, np.int64)
        """As they were asked for, also where a plan has given them up."""
        self.jobs: dict[str, Job] = {}
        self.job_number: dict[str, int] = {}
        self.keys: list[Key] = []
        self.operations: list[Operation] = []
        self.running: dict[int, Running] = {}
        self._eligible: list[Mapping[str, int]] = []
        """The resources in each row's options. They stay when a start ends the row's pin."""

    def rows(self, job: str) -> range:
        row = self.job_table[self.job_number[job]]
        return range(row["first_op"], row["end_op"])

    def has(self, key: Key) -> bool:
        return key[0] in self.jobs and any(self.keys[row] == key for row in self.rows(key[0]))

    def mostly_gone(self) -> bool:
        return bool(2 * np.count_nonzero(self.ops["state"] == GONE) > len(self.ops) + 200)

    def option_on(self, row: int, resource: str) -> int:
        """ANY if the operation cannot use the resource."""
        names = list(self._eligible[row])
        return (
            int(self.ops["first_option"][row]) + names.index(resource) if resource in names else ANY
        )

    def add(self, jobs: Sequence[Job], now: int) -> None:
        if not jobs:
            return
        first_op, first_job = len(self.ops), len(self.job_table)
        edges: list[int] = []
        for number, job in enumerate(jobs, first_job):
            self.jobs[job.name], self.job_number[job.name] = job, number
            edges += self._append_routing(job)
        operations = self.operations[first_op:]
        table = _job_rows(jobs, first_op, now)
        owners = np.repeat(np.arange(len(jobs)), table["end_op"] - table["first_op"])
        pins = np.array([o.pin.start if o.pin else NEVER for o in operations], np.int64)
        ops = np.zeros(len(operations), OPERATION)
        ops["job"], ops["end"], ops["pin"] = first_job + owners, NEVER, NEVER
        releases = np.array([-NEVER if job.release is None else job.release for job in jobs])
        ops["release"] = np.maximum(releases[owners], np.where(pins < NEVER, pins, -NEVER))
        ops["lag_s"] = [o.lag_s for o in operations]
        ops["splittable"] = [o.splittable for o in operations]
        self._add_skills(ops, operations)
        self._add_options(ops, operations)
        self._add_links(ops, np.array(edges, np.int64).reshape(-1, 2))
        self.ops, self.job_table = _joined(self.ops, ops), _joined(self.job_table, table)
        self.published = _joined(self.published, unpublished(len(ops)))
        self.pins = np.append(self.pins, pins)
        self.releases = np.append(self.releases, ops["release"])
        self.benefits = np.append(self.benefits, [job.gain or job.weight for job in jobs])
        for job in jobs:
            if job.withheld or any(o.progress for o in job.operations):
                self._note_progress(job)

    def update(self, job: Job) -> bool:
        """Takes a job whose routing and terms are as they were. False for any other."""
        old = self.jobs.get(job.name)
        if old is None or replace(job, operations=old.operations, withheld=old.withheld) != old:
            return False
        if len(job.operations) != len(old.operations):
            return False
        by_name = {operation.name: operation for operation in job.operations}
        rows = self.rows(job.name)
        if not all(_same(by_name.get(self.keys[row][1]), self.operations[row]) for row in rows):
            return False
        self.jobs[job.name] = job
        self.operations[rows.start : rows.stop] = [by_name[self.keys[row][1]] for row in rows]
        self._note_progress(job)
        return True

    def remove(self, job: str) -> None:
        if job in self.jobs:
            rows = self.rows(job)
            self.ops["state"][rows], self.ops["end"][rows] = GONE, NEVER
            for row in rows:
                self.running.pop(row, None)
            self.job_table["end_op"][self.job_number.pop(job)] = rows.start
            del self.jobs[job]

    def _note_progress(self, job: Job) -> None:
        states, ends = self.ops["state"], self.ops["end"]
        for row in self.rows(job.name):
            progress = self.operations[row].progress
            self.running.pop(row, None)
            if isinstance(progress, Running):
                states[row], self.running[row] = RUNNING, progress
            elif isinstance(progress, Finished):
                states[row], ends[row] = FINISHED, progress.end
            else:
                states[row], ends[row] = WITHHELD if job.withheld else WAITING, NEVER

    def _append_routing(self, job: Job) -> list[int]:
        """Numbers a job's operations. Returns its precedences as flat pairs: before, after."""
        rows: dict[str, int] = {}
        edges: list[int] = []
        for operation in _in_order(job.operations):
            row = rows[operation.name] = len(self.keys)
            self.keys.append((job.name, operation.name))
            self.operations.append(operation)
            for name in operation.after:
                edges += rows[name], row
        return edges

    def _add_skills(self, ops: Table, operations: list[Operation]) -> None:
        skilled = [at for at, operation in enumerate(operations) if operation.skill]
        if skilled:
            spans = [self._plant.skilled.get(operations[at].skill, (0, 0)) for at in skilled]
            ops["skilled"][skilled] = True
            ops["first_operator"][skilled], ops["end_operator"][skilled] = np.array(spans).T

    def _add_options(self, ops: Table, operations: list[Operation]) -> None:
        durations = list(map(_durations_s, operations))
        self._eligible += durations
        counts = _column(map(len, durations))
        options = np.zeros(counts.sum(), OPTION)
        names = chain.from_iterable(durations)
        options["resource"] = _column(map(self._plant.resource_number.__getitem__, names))
        options["duration_s"] = _column(chain.from_iterable(d.values() for d in durations))
        owners = np.repeat(np.arange(len(ops)), counts)
        options["op"] = len(self.ops) + owners
        if any(operation.setups_s for operation in operations):
            eligible = zip(operations, durations, strict=True)
            options["setup_s"] = [o.setups_s.get(r, 0) * (d[r] > 0) for o, d in eligible for r in d]
        if any(families := self._plant.families):
            pairs = zip(options["resource"].tolist(), owners.tolist(), strict=True)
            options["family"] = [families[r].get(operations[at].family, 0) for r, at in pairs]
        ends = np.cumsum(counts)
        ops["first_option"], ops["end_option"] = len(self.options) + np.array([ends - counts, ends])
        starts = (ends - counts)[counts > 0]
        ops["shortest_s"][counts > 0] = np.minimum.reduceat(options["duration_s"], starts)
        self.options = _joined(self.options, options)

    def _add_links(self, ops: Table, edges: Table) -> None:
        for side, (other, own) in (("before", edges.T), ("after", edges.T[::-1])):
            counts = np.bincount(own - len(self.ops), minlength=len(ops))
            ops[f"end_{side}"] = len(self.links) + np.cumsum(counts)
            ops[f"first_{side}"] = ops[f"end_{side}"] - counts
            self.links = np.append(
                self.links, other[np.argsort(own, kind="stable")].astype(np.int32)
            )


def unpublished(count: int) -> Table:
    rows = np.zeros(count, PUBLISHED)
    rows["start"] = rows["end"] = rows["setup_start"] = NEVER
    rows["option"] = rows["operator"] = ANY
    return rows


def _job_rows(jobs: Sequence[Job], first_op: int, now: int) -> Table:
    table = np.zeros(len(jobs), JOB)
    counts = np.array([len(job.operations) for job in jobs])
    table["end_op"] = first_op + np.cumsum(counts)
    table["first_op"] = table["end_op"] - counts
    table["due"] = [NEVER if job.due is None else job.due for job in jobs]
    # Flow time counts from here. It must not pass the due date, or it would look like lateness.
    starts = [now if job.release is None else max(job.release, now) for job in jobs]
    table["release"] = np.minimum(starts, table["due"])
    table["weight"] = [job.weight for job in jobs]
    table["stake"] = [job.gain + job.penalty for job in jobs]
    return table


def _in_order(operations: tuple[Operation, ...]) -> Iterable[Operation]:
    seen: set[str] = set()
    for operation in operations:
        if not seen.issuperset(operation.after):
            by_name = {o.name: o for o in operations}
            order = TopologicalSorter({o.name: o.after for o in operations}).static_order()
            return map(by_name.__getitem__, order)
        seen.add(operation.name)
    return operations


def _durations_s(operation: Operation) -> Mapping[str, int]:
    """A pin that names a resource leaves no other."""
    if operation.pin and (name := operation.pin.resource) in operation.durations_s:
        return {name: operation.durations_s[name]}
    return operation.durations_s


def _same(new: Operation | None, old: Operation) -> bool:
    """Apart from progress. Once work has started, its times and its pin no longer matter."""
    if new is None or new.progress is None:
        return new == old
    return (
        replace(
            new,
            progress=old.progress,
            modes=old.modes,
            pin=old.pin,
        )
        == old
    )


def _column(values: Iterable[int]) -> Table:
    return np.fromiter(values, np.int64)


def _joined(first: Table, second: Table) -> Table:
    """As bytes, which is many times faster than field by field."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(first.dtype)
