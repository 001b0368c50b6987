"""Jobs as arrays. Rows are only added, so an operation keeps its number as others come and go."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from operator import itemgetter

import numpy as np

from scheduler.planning.model.plan import Key
from scheduler.planning.model.problem import Finished, Job, Mode, Need, Operation, Running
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
    WHOLE,
    WITHHELD,
    Table,
    joined,
)
from scheduler.planning.placement.tables.links import EDGE, Precedences
from scheduler.planning.placement.tables.resources import ResourceTables

_BEFORE_THE_START = "progress", "modes", "pin", "not_before", "withheld"


class JobTables:
    """The arrays of jobs, operations, options and precedences, and the names behind them."""

    def __init__(self, plant: ResourceTables) -> None:
        self._plant = plant
        self.ops, self.options = np.zeros(0, OPERATION), np.zeros(0, OPTION)
        self.job_table, self.published = np.zeros(0, JOB), np.zeros(0, PUBLISHED)
        self._precedences, self.benefits = Precedences(), np.zeros(0)
        self.releases = np.zeros(0, np.int64)
        self.pins = np.zeros(0, np.int64)
        """As they were asked for, also where a plan has given them up."""
        self.jobs: dict[str, Job] = {}
        self.job_number: dict[str, int] = {}
        self.keys: list[Key] = []
        self.operations: list[Operation] = []
        self.running: dict[int, Running] = {}
        self.modes: list[Mode] = []
        """Of each option. They stay when a start ends the operation's pin."""
        self.blocked: dict[int, str] = {}
        """Why single operations are not to be placed, by row."""
        self._assemblies: dict[str, set[str]] = {}
        """The jobs that have named each job as one to wait for."""
        self._relink = False

    @property
    def links(self) -> Table:
        return self._precedences.links

    def write_links(self) -> None:
        """Call this after jobs have come, gone, started or finished."""
        if self._relink:
            self._precedences.write(self.ops)
            self._relink = False

    def assemblies_of(self, parts: Iterable[str]) -> list[Job]:
        """The other jobs that wait for these, however indirectly.

        They have to be added anew whenever one of these is added or removed.
        """
        front = list(parts)
        seen, found = set(front), []
        while front:
            for name in sorted(self._assemblies.get(front.pop(), set()) - seen):
                if name in self.jobs:
                    seen.add(name)
                    front.append(name)
                    found.append(self.jobs[name])
        return found

    def rows(self, job: str) -> range:
        row = self.job_table[self.job_number[job]]
        return range(row["first_op"], row["end_op"])

    def has(self, key: Key) -> bool:
        return key[0] in self.jobs and any(self.keys[row] == key for row in self.rows(key[0]))

    def mostly_gone(self) -> bool:
        return bool(2 * np.count_nonzero(self.ops["state"] == GONE) > len(self.ops) + 200)

    def option_on(self, row: int, resource: str, needs: tuple[Need, ...] = ()) -> int:
        """The option with these needs, or else the first on the resource. ANY if there is none."""
        found = ANY
        for at in range(self.ops["first_option"][row], self.ops["end_option"][row]):
            if (mode := self.modes[at]).resource == resource:
                if mode.needs == needs or {*mode.needs} == {*needs}:
                    return at
                found = at if found == ANY else found
        return found

    def add(self, jobs: Sequence[Job], now: int) -> None:
        if not jobs:
            return
        first_op, first_job = len(self.ops), len(self.job_table)
        edges: list[int] = []
        jobs = _parts_first(jobs)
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
        ops["passes"], ops["max_lag_s"], ops["first_share"] = -NEVER // 2, NEVER, 1.0
        ops["splittable"] = [o.splittable for o in operations]
        self._add_skills(ops, operations)
        self._add_options(ops, operations)
        self.job_table = joined(self.job_table, table)
        self._add_links(np.array(edges, np.int64).reshape(-1, 2), first_op)
        self._add_further_rules(ops, operations)
        self.ops = joined(self.ops, ops)
        self.published = joined(self.published, unpublished(len(ops)))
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
        if job.withheld != old.withheld and job.name in self._assemblies:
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
                self.blocked.pop(row, None)
            self._precedences.drop_gone()
            self._relink = True
            self.job_table["end_op"][self.job_number.pop(job)] = rows.start
            del self.jobs[job]

    def _note_progress(self, job: Job) -> None:
        states, ends = self.ops["state"], self.ops["end"]
        for row in self.rows(job.name):
            progress, state = self.operations[row].progress, states[row]
            self.running.pop(row, None)
            if isinstance(progress, Running):
                states[row], self.running[row] = RUNNING, progress
            elif isinstance(progress, Finished):
                states[row], ends[row] = FINISHED, progress.end
            else:
                states[row], ends[row] = WITHHELD if job.withheld else WAITING, NEVER
            self._relink |= bool(states[row] != state)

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
            spans = [self._plant.crews.skilled.get(operations[at].skill, (0, 0)) for at in skilled]
            ops["skilled"][skilled] = True
            ops["first_operator"][skilled], ops["end_operator"][skilled] = np.array(spans).T
            staffed = [operations[at] for at in skilled]
            ops["attends_setup"][skilled] = [o.attends_setup for o in staffed]
            ops["attention"][skilled] = [WHOLE if o.attends_setup else o.attention for o in staffed]

    def _add_options(self, ops: Table, operations: list[Operation]) -> None:
        plant, eligible = self._plant, list(map(_modes, operations))
        modes = list(chain.from_iterable(eligible))
        self.modes += modes
        counts = _column(map(len, eligible))
        options = np.zeros(len(modes), OPTION)
        names = map(itemgetter(0), modes)
        options["resource"] = options["kit"] = _column(
            map(plant.resource_number.__getitem__, names)
        )
        options["duration_s"] = _column(map(itemgetter(1), modes))
        options["setup_s"] = _column(map(itemgetter(2), modes)) * (options["duration_s"] > 0)
        if any(map(itemgetter(3), modes)):
            options["kit"] = [plant.kit(mode.resource, mode.needs) for mode in modes]
            plant.write_kits()
        options["first_need"] = plant.first_needs[options["kit"]]
        options["end_need"] = plant.first_needs[options["kit"] + 1]
        owners = np.repeat(np.arange(len(ops)), counts)
        options["op"] = len(self.ops) + owners
        if any(plant.tells_families):
            options["family"] = self._families(options["resource"], operations, owners)
        ends = np.cumsum(counts)
        ops["first_option"], ops["end_option"] = len(self.options) + np.array([ends - counts, ends])
        starts = (ends - counts)[counts > 0]
        ops["shortest_s"][counts > 0] = np.minimum.reduceat(options["duration_s"], starts)
        self.options = joined(self.options, options)

    def _families(self, resources: Table, operations: list[Operation], owners: Table) -> Table:
        """Of each option. It is looked up once for each pair of a resource and a family."""
        known: dict[str, int] = {}
        families = _column(known.setdefault(o.family, len(known)) for o in operations)
        pairs, places = np.unique(
            resources * np.int64(len(known)) + families[owners], return_inverse=True
        )
        names = list(known)
        distinct = (divmod(pair, len(names)) for pair in pairs.tolist())
        numbers: Table = _column(self._plant.family(r, names[at]) for r, at in distinct)[places]
        return numbers

    def _add_links(self, pairs: Table, first_op: int) -> None:
        """From the precedences within jobs."""
        operations, edges = self.operations[first_op:], np.zeros(len(pairs), EDGE)
        edges["before"], edges["after"], edges["direct"] = *pairs.T, True
        edges["lag_s"] = _column(o.lag_s for o in operations)[edges["after"] - first_op]
        if any(o.transfer for o in operations):
            shares = np.array([o.transfer.last if o.transfer else -1.0 for o in operations])
            edges["last_share"] = shares[edges["before"] - first_op]
            edges["overlaps"] = edges["last_share"] >= 0
        self._precedences.add(edges)
        self._relink = True

    def _add_further_rules(self, ops: Table, operations: list[Operation]) -> None:
        edges = []
        for at, o in enumerate(operations):
            if o.transfer:
                ops["first_share"][at] = o.transfer.first
            if o.max_lag_s is not None:
                ops["max_lag_s"][at] = o.max_lag_s
            if o.not_before is not None:
                ops["release"][at] = max(ops["release"][at], o.not_before)
            if o.withheld or o.after_jobs:
                row = len(self.ops) + at
                for part in o.after_jobs:
                    self._assemblies.setdefault(part, set()).add(self.keys[row][0])
                if reason := o.withheld or self._missing_part(row):
                    self.blocked[row], ops["release"][at] = reason, NEVER
                    continue
                for last in chain.from_iterable(map(self._last_rows, o.after_jobs)):
                    edges.append((last, row, 0, 0.0, False, False))
        self._precedences.add(np.array(edges, EDGE))

    def _missing_part(self, row: int) -> str:
        for name in self.operations[row].after_jobs:
            if (part := self.jobs.get(name)) is None:
                return f"waits for job {name}, which is not being planned"
            if part.withheld:
                return f"waits for job {name} ({part.withheld})"
            if self.job_number[name] >= self.job_number[self.keys[row][0]]:
                return f"waits for job {name}, which waits for this one"
        return ""

    def _last_rows(self, job: str) -> list[int]:
        followed = {name for operation in self.jobs[job].operations for name in operation.after}
        return [row for row in self.rows(job) if self.keys[row][1] not in followed]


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
    table["promise"] = [NEVER if job.promise is None else job.promise for job in jobs]
    table["aim"] = np.minimum(table["due"], table["promise"])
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


def _parts_first(jobs: Sequence[Job]) -> Sequence[Job]:
    """Assemblies come last, each after its parts. Those in or behind a circle are last of all."""
    parts = {j.name: n for j in jobs if (n := [p for o in j.operations for p in o.after_jobs])}
    if not parts:
        return jobs
    sorter, rank = TopologicalSorter(parts), dict.fromkeys(parts, len(parts) + len(jobs))
    with suppress(CycleError):
        sorter.prepare()
    count = 0
    while ready := sorter.get_ready():
        count += 1
        rank.update((name, count) for name in ready if name in parts)
        sorter.done(*ready)
    return sorted(jobs, key=lambda job: rank.get(job.name, 0))


def _modes(operation: Operation) -> tuple[Mode, ...]:
    """A pin that names a resource leaves no other."""
    if operation.pin and (name := operation.pin.resource):
        return tuple(m for m in operation.modes if m.resource == name) or operation.modes
    return operation.modes


def _same(new: Operation | None, old: Operation) -> bool:
    """Apart from progress. Once work has started, what it had to wait for no longer matters."""
    if new is None or new.progress is None:
        return new == old
    transfer = new.transfer and old.transfer and new.transfer._replace(first=old.transfer.first)
    kept = {name: getattr(old, name) for name in _BEFORE_THE_START}
    return replace(new, transfer=transfer or new.transfer, **kept) == old


def _column(values: Iterable[int]) -> Table:
    return np.fromiter(values, np.int64)
