"""Routings from a table's rows, and orders that name a part in place of their steps."""

from scheduler.domain.limits import DURATION_S, LOTS
from scheduler.domain.work.jobs import id_of, job_faults, predecessors
from scheduler.domain.work.routings import SHARED_FIELDS, route
from scheduler.tables.orders.cells import spelling
from scheduler.tables.orders.columns import set_column
from scheduler.tables.orders.jobs import JobBuilder
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Routing
from taktsight_api.v1.work_pb2 import Job, ResourceOption
from taktsight_common.faults import MAX_FAULTS_SHOWN, Fault

_OF_FIRST_STEPS = ("not_before", "after_job")


class RoutingBuilder(JobBuilder):
    """Reads each part as an order, so that its steps get the checks of orders."""

    def routings(self) -> dict[str, Routing]:
        spelled = spelling(self._site.routings)
        return {spelled(id_of(job)): _routing(job) for job in self.jobs()}

    def _job(self, job_id: str, routing: dict[str, list[int]]) -> Job:
        job = super()._job(job_id, routing)
        for step in job.operations:
            step.quantity = LOTS  # Enough for any lots and transfers. The times are for one piece.
        return job

    def _set_duration(self, option: ResourceOption, row: int, rows: list[int]) -> None:
        seconds = self._values["duration"][row] or 0
        if "base_quantity" in self._columns:
            seconds /= self._agreed("base_quantity", rows, "operation") or 1
        option.duration.FromNanoseconds(round(min(seconds, 2 * DURATION_S) * 1e9))

    def _refuse(self, fault: BadInput, rows: list[list[int]]) -> None:
        super()._refuse(BadInput(str(fault).replace("job", "part", 1), fault.field), rows)


class OrderListBuilder(JobBuilder):
    """Builds a job from each row, with the operations of the site's routing of its part."""

    def jobs(self) -> list[Job]:
        jobs, first_rows, spelled = [], dict[str, int](), spelling(self._site.routings)
        for row, job_id in enumerate(self._values["job"]):
            if self._fault_count > MAX_FAULTS_SHOWN:
                break
            if job_id and (first := first_rows.setdefault(job_id, row)) != row:
                cause = f"row {self._number(first)} has this job too; give each row its own id"
                self._fault(row, "job", Fault(cause, "several_parts"))
            elif job_id:
                jobs.append(job := self._job_without_steps(job_id, [row]))
                job.part = spelled(self._values["part"][row] or "")
                job.quantity = self._values["quantity"][row] or 0
                self._add_steps(job, row)
        self._check_together(jobs)
        self._raise_faults()
        return jobs

    def _add_steps(self, job: Job, row: int) -> None:
        if "done" in self._columns and (done := self._values["done"][row]):
            job.listing.done = done
            self._check_done(done, job.quantity, row)
        try:
            route(job, self._site)
        except BadInput as error:
            cure = "give it in --routings FILE" if error.field == "part" else ""
            fault = Fault(str(error), "routing" if cure else "value", cure)
            self._fault(row, error.field, fault if job.part else "is empty")
            return
        for step in job.operations if "family" in self._columns else ():
            step.family = self._values["family"][row] or step.family
        if not self._columns.keys().isdisjoint(_OF_FIRST_STEPS):
            self._hold_back(job, row)
        for found in job_faults(job, self._offer):
            name = found.field.removesuffix("_time").replace("name", "job")
            name = "after_job" if name.endswith("after_jobs") else name
            self._fault(row, name if name in self._columns else "part", str(found))

    def _hold_back(self, job: Job, row: int) -> None:
        after = predecessors(job)
        for name in self._columns.keys() & _OF_FIRST_STEPS:
            for step in job.operations if (value := self._values[name][row]) else ():
                if not after[step.operation_id]:
                    set_column(step, name, value)


def _routing(job: Job) -> Routing:
    routing = Routing()
    for step in job.operations:
        shared = {name: getattr(step, name) for name in SHARED_FIELDS}
        added = routing.steps.add(operation=step.operation_id, after=step.after, **shared)
        added.lag_minutes = step.lag.seconds / 60
        if step.HasField("max_lag"):
            added.max_lag_minutes = step.max_lag.seconds / 60
        for option in step.options:
            added.options.add(
                resource=option.resource,
                minutes=option.duration.ToNanoseconds() / 60e9,
                setup_minutes=option.setup.seconds / 60,
                needs=option.needs,
            )
    return routing
