"""Builds jobs from a table's rows, and names the row and column of each fault."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise, repeat
from typing import Any, TypeAlias

from scheduler.domain.limits import DURATION_S, NAME_LENGTH
from scheduler.domain.work.assemblies import circle_in, circle_text
from scheduler.domain.work.jobs import (
    Capabilities,
    finished_steps,
    job_faults,
    quantity_of,
)
from scheduler.domain.work.lots import lots_by_step
from scheduler.tables.orders.cells import Cells
from scheduler.tables.orders.columns import COLUMN_OF_FIELD, OF_JOBS, Column, set_column
from scheduler.tables.orders.headings import REQUIRED
from scheduler.tables.orders.needs import RowMode, count_of_names, modes_of_row
from scheduler.tables.reading import Reading, StepOrder
from scheduler.tables.texts import fold
from scheduler.tables.values import whole_seconds
from taktsight_api.errors import BadInput
from taktsight_api.v1 import site_pb2, work_pb2
from taktsight_common.faults import MAX_FAULTS_SHOWN, BadFile, Fault
from taktsight_common.sheets import Sheet

MAX_OPTIONS = 10_000_000
"""Pairs of an operation and a resource that can run it, and the needs of each."""
MAX_LOTS = 2_000_000
"""Pairs of a lot and a way to run it."""

_NUMBERED = re.compile(r"(\D*)(\d{1,18})")
_NOT_OF_OPERATIONS = (
    *(*REQUIRED, *OF_JOBS, "part", "setup", "needs", "wait_after", "base_quantity"),
    *("unit", "setup_unit", "wait_after_unit"),
)
_RATIOS = ("pieces_per_cycle", "cycles_per_piece")

KnownJobs: TypeAlias = Callable[[str], work_pb2.Job | None]
"""Finds a job that the scheduler has. Rows may follow it, or its finished steps, unlisted."""
_Routing: TypeAlias = dict[str, list[int]]
"""A job's operations, each with the indices of its rows."""


class JobBuilder:
    """A table's values by column, and the faults found so far. Rows go by their index."""

    def __init__(
        self, sheet: Sheet, columns: dict[str, Column], site: site_pb2.Site, reading: Reading
    ) -> None:
        self._sheet, self._columns, self._offer = sheet, columns, Capabilities(site)
        self._site = site
        self.known: KnownJobs = lambda _: None
        self.notes: list[str] = []
        self._values: dict[str, list[Any]] = {}
        self._faults: dict[tuple[int, str], list[Fault]] = {}
        self._steps, cells = reading.steps, Cells(sheet, columns, site, reading)
        for name in columns:
            self._values[name], causes = cells.read(name)
            self._faults.update({(row, name): [cause] for row, cause in causes.items()})
        self._unreadable, self._fault_count = set(self._faults), len(self._faults)
        self._of_job = [name for name in columns if name in OF_JOBS]
        self._of_operation = [name for name in columns if name not in _NOT_OF_OPERATIONS]
        needs = self._values.get("needs") or repeat(None)
        choices = list(zip(self._values.get("resources", ()), needs, strict=False))
        counts = Counter(choices)
        if sum(rows * count_of_names(*choice) for choice, rows in counts.items()) > MAX_OPTIONS:
            raise BadInput(f"{sheet.name}: names more than the limit of {MAX_OPTIONS:,} resources")
        modes = {choice: modes_of_row(*choice, site) for choice in counts}
        self._modes = list(map(modes.__getitem__, choices))
        self.new_resources: list[str] = []
        if site.resources and reading.add_resources:
            every = {mode for of_a_row in modes.values() for mode in of_a_row}
            named = {name for main, held in every for name in (main, *dict(held))}
            self.new_resources = sorted(named - self._offer.resources)
            self._offer.resources |= named

    def jobs(self) -> list[work_pb2.Job]:
        """Raises `BadFile`, and stops early once there are more faults than that shows."""
        routings: dict[str, _Routing] = {}
        ids = zip(self._values["job"], self._values["operation"], strict=True)
        for row, (job_id, operation_id) in enumerate(ids):
            if job_id and operation_id:
                routings.setdefault(job_id, {}).setdefault(operation_id, []).append(row)
        self._check_spellings(routings)
        jobs = []
        for job_id, routing in routings.items():
            if self._fault_count > MAX_FAULTS_SHOWN:
                break
            if "after" not in self._columns:  # Otherwise the file states each job's structure.
                routing = self._ordered(routing)
                self._check_repeats(routing)
                self._check_parts(routing)
            if not (self._steps or self.notes):
                self._note_backward_steps(job_id, routing)
            jobs.append(job := self._job(job_id, routing))
            for fault in job_faults(job, self._offer):
                self._refuse(fault, list(routing.values()))
        self._check_together(jobs)
        self._raise_faults()
        return jobs

    def _check_together(self, jobs: list[work_pb2.Job]) -> None:
        if "after_job" in self._columns:
            self._check_assemblies(jobs)
        if "lots" in self._columns or "resources" not in self._columns:
            sizes = (s.lots * len(s.options) for job in jobs for s in job.operations if s.lots)
            if sum(sizes) > MAX_LOTS:
                raise BadInput(f"{self._sheet.name}: has more than the limit of {MAX_LOTS:,} lots")

    def _check_assemblies(self, jobs: list[work_pb2.Job]) -> None:
        job_ids, parts = self._values["job"], self._values["after_job"]
        listed, known, rows = set(job_ids), cache(self.known), dict[tuple[str, str], int]()
        for row, (job_id, named) in enumerate(zip(job_ids, parts, strict=True)):
            for part in named or ():
                rows.setdefault((job_id, part), row)
                if self._fault_count <= MAX_FAULTS_SHOWN and not (part in listed or known(part)):
                    cause = f"job {job_id} waits for job {part[:NAME_LENGTH]}, which does not exist"
                    self._fault(row, "after_job", cause)
        if circle := circle_in(jobs, {}):
            self._fault(rows[circle[0], circle[1]], "after_job", circle_text(circle))

    def _refuse(self, fault: BadInput, rows: list[list[int]]) -> None:
        found = Fault(str(fault))
        if (
            fault.field.endswith(("].resource", ".needs"))
            and "the site has no resource" in found.cause
        ):
            found = Fault(found.cause, "new_resource", "if it is new, give --add-resources", "add")
        self._fault(*self._place(fault.field, rows), found)

    def _raise_faults(self) -> None:
        if self._faults:
            sheet, columns = self._sheet, self._columns
            raise BadFile(
                replace(
                    fault,
                    file=sheet.name,
                    sheet=sheet.tab,
                    row=self._number(row),
                    column=columns[name].heading,
                )
                for row, name in sorted(self._faults, key=lambda f: (f[0], columns[f[1]].index))
                for fault in dict.fromkeys(self._faults[row, name])
            )

    def assumes_minutes(self) -> bool:
        if (column := self._columns.get("duration")) is None:
            return False
        texts = (cells[column.index] for _, cells in self._sheet.rows)
        bare = (re.fullmatch(r"[\d.,]+", getattr(text, "shown", text)) for text in texts)
        return not (column.unit_s or "unit" in self._columns) and any(bare)

    def _ordered(self, routing: _Routing) -> _Routing:
        """OP10, OP100, OP20 was sorted as text, and the user has to say which order holds."""
        names = list(routing)
        is_doubtful = not self._steps and len(set(map(len, names))) > 1 and names == sorted(names)
        if not (is_doubtful or self._steps == StepOrder.NUMBER):
            return routing
        found = [step for name in names if (step := _NUMBERED.fullmatch(name))]
        if len(found) < len(names) or len({step[1] for step in found}) > 1:
            return routing
        by_number = [step[0] for step in sorted(found, key=lambda step: int(step[2]))]
        if is_doubtful and by_number != names:
            name = next(one for one, two in zip(names, by_number, strict=True) if one != two)
            cause = f"{name!r} stands before a lower number, as if the rows were sorted as text"
            cure = "sort them, or give --steps number or --steps row"
            fault = Fault(cause, "step_order", cure, "steps", choices=tuple(StepOrder))
            self._fault(routing[name][0], "operation", fault)
        return {name: routing[name] for name in by_number}

    def _note_backward_steps(self, job_id: str, routing: _Routing) -> None:
        """Rows decide the routing, so a sheet that was sorted by machine puts step 20 before 10."""
        after = self._values.get("after")
        for one, two in pairwise(routing):
            is_backward = one.isdecimal() and two.isdecimal() and int(one[:99]) > int(two[:99])
            if is_backward and not (after and any(after[row] is not None for row in routing[two])):
                doubt = f"job {job_id} runs operation {one} before {two}, as its rows have it"
                self.notes = [f"{doubt}. If that is not meant, sort the rows"]
                return

    def _check_repeats(self, routing: _Routing) -> None:
        """A word such as "deburr" that comes back after other steps may be a second step."""
        of_job: list[int] = []
        for name, rows in routing.items():
            if len(rows) == 1 or any(map(str.isdecimal, name)):
                continue
            of_job = of_job or sorted(row for others in routing.values() for row in others)
            span = of_job[(at := bisect_left(of_job, rows[0])) : at + len(rows)]
            if span != rows and len({self._values["resources"][row] for row in rows}) > 1:
                again = next(row for row, close in zip(rows, span, strict=True) if row != close)
                cause = (
                    f"{name!r} is in row {self._number(rows[0])} too, with other steps between; "
                    "give a second step its own id, or put the rows of a choice together"
                )
                self._fault(again, "operation", Fault(cause, "repeated_step"))

    def _check_parts(self, routing: _Routing) -> None:
        if (parts := self._values.get("part")) is None:
            return
        named = sorted(row for rows in routing.values() for row in rows if parts[row])
        if change := next((two for one, two in pairwise(named) if parts[one] != parts[two]), None):
            heading = self._columns["part"].heading
            cause = f"the job is for another part in row {self._number(named[0])}"
            cure = f"give each part its own job, or keep them one job with --ignore {heading!r}"
            self._fault(change, "part", Fault(cause, "several_parts", cure, "ignore", heading))

    def _check_spellings(self, routings: dict[str, _Routing]) -> None:
        """A slip of the shift key must not cut a job in two, or add an operation to it."""
        folded = {name: fold(name) for name in {name for r in routings.values() for name in r}}
        has_twins = len(set(folded.values())) < len(folded)
        jobs: dict[str, str] = {}
        for job_id, routing in routings.items():
            twin = jobs.setdefault(fold(job_id), job_id)
            # Two jobs that each have an operation "10" are plainly two.
            if twin != job_id and routing.keys().isdisjoint(routings[twin]):
                self._also_written(next(iter(routing.values()))[0], "job", job_id, twin)
            operations: dict[str, str] = {}
            for name, rows in routing.items() if has_twins else ():
                if (twin := operations.setdefault(folded[name], name)) != name:
                    self._also_written(rows[0], "operation", name, twin)

    def _also_written(self, row: int, column: str, name: str, twin: str) -> None:
        cause = f"{name!r} is also written {twin!r}; write it one way, or give it another id"
        self._fault(row, column, cause)

    def _job_without_steps(self, job_id: str, rows: list[int]) -> work_pb2.Job:
        job = work_pb2.Job(name=f"jobs/{job_id}")
        for name in self._of_job:
            if (value := self._agreed(name, rows, "job")) is None:
                continue
            if name in ("release", "due", "promise"):
                getattr(job, f"{name}_time").seconds = value
                job.promised |= name == "promise"
            elif name == "order_status":
                job.listing.status = value
            elif name != "sub_assembly":  # It only has to agree: each is a job of its own.
                setattr(job, name, value)
        return job

    def _job(self, job_id: str, routing: _Routing) -> work_pb2.Job:
        all_rows = sorted(row for rows in routing.values() for row in rows)
        job, setups = self._job_without_steps(job_id, all_rows), self._values.get("setup")
        for operation_id, rows in routing.items():
            operation = job.operations.add(operation_id=operation_id)
            add_option = operation.options.add
            for (resource, needs), row in self._options(rows).items():
                self._set_duration(option := add_option(resource=resource), row, rows)
                for name, amount in needs:
                    option.needs.add(resource=name, amount=amount)
                if setups and setups[row]:
                    option.setup.seconds = setups[row]
            for name in self._of_operation:
                if (value := self._agreed(name, rows, "operation")) is not None:
                    if name in _RATIOS and operation.pieces_per_cycle:
                        self._fault(rows[0], name, f"give only one of {' and '.join(_RATIOS)}")
                    set_column(operation, name, value)
            if "done" in self._columns and operation.listing.done:
                self._check_done(operation.listing.done, quantity_of(operation), rows[0])
        if "wait_after" in self._columns:
            for rows, following in zip(routing.values(), job.operations[1:], strict=False):
                if wait_s := self._agreed("wait_after", rows, "operation"):
                    following.lag.seconds += wait_s
        if "after" in self._columns:
            self._drop_finished_predecessors(job_id, job, routing)
        return job

    def _check_done(self, done: float, quantity: float, row: int) -> None:
        if not quantity:
            self._fault(row, "done", "a count of pieces done needs the quantity beside it")
        elif done > 2 * quantity:
            self._fault(row, "done", f"{done:g} is more than twice the quantity of {quantity:g}")

    def _drop_finished_predecessors(self, job_id: str, job: work_pb2.Job, listed: _Routing) -> None:
        if steps := [step for step in job.operations if not listed.keys() >= set(step.after)]:
            finished = finished_steps(known := self.known(job_id) or work_pb2.Job())
            for name, lots in lots_by_step(known).items():
                finished |= {name} if all(lot.operation_id in finished for lot in lots) else set()
            for step in steps:
                step.after[:] = [n for n in step.after if n in listed or n not in finished]
                step.independent = not step.after

    def _set_duration(self, option: work_pb2.ResourceOption, row: int, rows: list[int]) -> None:
        """For the whole quantity, which may stand on any of the operation's rows."""
        seconds = self._values["duration"][row] or 0
        if not self._columns["duration"].per_piece:
            option.duration.seconds = seconds
            return
        counted = "quantity" in self._columns
        if (pieces := self._agreed("quantity", rows, "operation") if counted else None) is None:
            cause = "the duration is for one piece, so the operation needs a quantity"
            self._fault(row, "quantity" if counted else "duration", cause)
        # Past the limit it is refused, whatever its size.
        option.duration.seconds = whole_seconds(min(seconds * (pieces or 0), 2 * DURATION_S))

    def _options(self, rows: list[int]) -> dict[RowMode, int]:
        """The row that names each of an operation's modes."""
        if len(rows) == 1:
            return dict.fromkeys(self._modes[rows[0]], rows[0])
        options: dict[RowMode, int] = {}
        for row in rows:
            for mode in self._modes[row] if (row, "needs") not in self._unreadable else ():
                if (first := options.setdefault(mode, row)) != row:
                    self._fault(
                        row,
                        "resources",
                        f"row {self._number(first)} has this operation on {mode[0]!r} already; "
                        "a step that is done twice needs two operation ids",
                    )
        return options

    def _agreed(self, name: str, rows: list[int], owner: str) -> Any:
        """The value that any of the rows gives, if none gives another."""
        values, first = self._values[name], None
        if len(rows) == 1:
            return values[rows[0]]
        for row in rows:
            if values[row] is None:
                continue
            if first is None:
                first = row
            elif values[row] != values[first]:
                here, there = (
                    self._sheet.rows[r][1][self._columns[name].index] for r in (row, first)
                )
                self._fault(
                    row,
                    name,
                    f"{here[:100]!r} disagrees with {there[:100]!r} in row {self._number(first)}, "
                    f"of the same {owner}",
                )
        return None if first is None else values[first]

    def _place(self, field: str, operations: list[list[int]]) -> tuple[int, str]:
        """The row and column that gave a field such as `operations[2].options[0].duration`."""
        indices = dict(re.findall(r"(\w+)\[(\d+)\]", field))
        names = (COLUMN_OF_FIELD.get(word, word) for word in re.findall(r"[a-z_]+", field))
        known = [name for name in names if name in self._columns]
        name = (
            "pin" if "pin" in known else known[-1] if known else "operation" if indices else "job"
        )
        if "operations" not in indices:
            rows = operations[0] if name == "job" else sorted(r for o in operations for r in o)
        elif "options" not in indices:
            rows = operations[int(indices["operations"])]
        else:
            rows = operations[int(indices["operations"])]
            rows = [list(self._options(rows).values())[int(indices["options"])]]
        return next((row for row in rows if self._values[name][row] is not None), rows[0]), name

    def _fault(self, row: int, name: str, fault: Fault | str) -> None:
        if (row, name) not in self._unreadable:
            listed = self._faults.setdefault((row, name), [])
            listed.append(Fault(fault) if isinstance(fault, str) else fault)
            self._fault_count += 1

    def _number(self, row: int) -> int:
        return self._sheet.rows[row][0]
