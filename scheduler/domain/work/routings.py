"""Routings: the steps of a part, from which an order for any quantity gets its operations."""

from scheduler.domain import limits
from scheduler.domain.limits import Faults
from scheduler.domain.work.jobs import Capabilities, definition_faults, set_quantity
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Routing, Site
from taktsight_api.v1.work_pb2 import Job

SHARED_FIELDS = (
    *("independent", "uninterrupted", "family", "skill", "recipe", "pieces_per_cycle"),
    *("attention_percent", "attends_setup", "transfer", "lots"),
)
"""What a step and an operation hold alike."""


def route(job: Job, site: Site) -> None:
    """Gives a job the operations that make its quantity of its part."""
    if job.part not in site.routings:
        raise BadInput(f"the part {job.part[: limits.NAME_LENGTH]!r} has no routing", "part")
    if not 0 < job.quantity <= limits.QUANTITY:
        raise BadInput(f"the quantity must be above 0 and at most {limits.QUANTITY:g}", "quantity")
    _add_operations(job, site.routings[job.part])


def routing_faults(site: Site) -> Faults:
    """A routing is sound if an order for one piece is."""
    capabilities = Capabilities(site)
    for part, routing in site.routings.items():
        field = f"routings.{part}"
        times = [m for s in routing.steps for o in s.options for m in (o.minutes, o.setup_minutes)]
        lags = [m for step in routing.steps for m in (step.lag_minutes, step.max_lag_minutes)]
        if not all(0 <= minutes < 1e12 for minutes in (*times, *lags)):
            yield BadInput(f"{field}: a time is negative or far too long", field)
            continue
        _add_operations(job := Job(quantity=1), routing)
        for fault in definition_faults(job, capabilities):
            yield BadInput(f"{field}: {fault}", field)


def _add_operations(job: Job, routing: Routing) -> None:
    for step in routing.steps:
        shared = {name: getattr(step, name) for name in SHARED_FIELDS}
        operation = job.operations.add(operation_id=step.operation, after=step.after, **shared)
        set_quantity(operation, job.quantity)
        if step.lots <= limits.LOTS:  # More are refused.
            operation.lots = min(step.lots, int(job.quantity))
        if step.HasField("max_lag_minutes"):
            operation.max_lag.seconds = _seconds(step.max_lag_minutes)
        if step.lag_minutes:
            operation.lag.seconds = _seconds(step.lag_minutes)
        for given in step.options:
            option = operation.options.add(resource=given.resource, needs=given.needs)
            option.duration.seconds = _seconds(given.minutes * job.quantity)
            if given.setup_minutes:
                option.setup.seconds = _seconds(given.setup_minutes)


def _seconds(minutes: float) -> int:
    """Any time is at least a second. Past the limit it is refused, whatever its size."""
    return max(round(min(60 * minutes, 2 * limits.DURATION_S)), int(minutes > 0))
