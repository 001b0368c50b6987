"""What a job means, and what makes one acceptable."""

import math
import re
import unicodedata
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from scheduler.domain import limits
from scheduler.domain.limits import Faults
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Job, Operation, Progress

_GAPS = re.compile(r"[\s\u200b._-]+")


def id_of(job: Job) -> str:
    return job.name.removeprefix("jobs/")


def is_open(job: Job) -> bool:
    """Whether it has work to plan. A held job has."""
    return job.state not in (Job.STATE_FINISHED, Job.STATE_CANCELLED)


def finished_steps(job: Job) -> set[str]:
    return {s.operation_id for s in job.operations if s.progress.state == Progress.STATE_FINISHED}


def is_booked(operation: Operation) -> bool:
    progress = operation.progress
    return bool(
        progress.state or progress.HasField("report_time") or progress.HasField("start_time")
    )


@lru_cache(maxsize=2 * limits.RESOURCES)
def likeness(name: str) -> str:
    """The same for `CNC 1`, `cnc-1` and `CNC1`, but not for `M1-1` and `M11`."""
    spaced = _GAPS.sub(" ", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced) or name


def predecessors(job: Job) -> dict[str, tuple[str, ...]]:
    """By operation: those that it names, or else the one listed before it."""
    found = {}
    previous: tuple[str, ...] = ()
    for operation in job.operations:
        name = operation.operation_id
        found[name] = tuple(operation.after) or (() if operation.independent else previous)
        previous = (name,)
    return found


def standard_s(operation: Operation, resource: str) -> int:
    """The time for the whole quantity. On a resource that is not eligible, the longest one."""
    for option in operation.options:
        if option.resource == resource:
            return option.duration.seconds
    return max(option.duration.seconds for option in operation.options)


def quantity_of(operation: Operation) -> float:
    """The good quantity to make, which may be a fraction; 0 if it is not counted."""
    return operation.exact_quantity or operation.quantity


def set_quantity(operation: Operation, quantity: float) -> None:
    operation.quantity = math.ceil(quantity)
    operation.exact_quantity = quantity if quantity % 1 else 0


def left_s(whole_s: int, quantity: float, good: float) -> int:
    """The share of `whole_s` for the good pieces that are still to be made, rounded up."""
    if not quantity:
        return whole_s
    return math.ceil(round(whole_s * max(quantity - good, 0) / quantity, 6))


class Capabilities:
    """The resources and skills of a site, gathered once for all the jobs that are checked."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.resources = set(site.resources)
        self.sound_names: set[str] = set()
        """Of resources that a site without any has been found to accept."""
        self.skills = {skill for operator in site.operators.values() for skill in operator.skills}


def job_faults(job: Job, capabilities: Capabilities) -> Faults:
    """Every fault of a job's definition, each with the path of its field."""
    name = id_of(job)
    yield from limits.name_faults(name, "name")
    for fault in definition_faults(job, capabilities):
        yield BadInput(f"job {name[: limits.NAME_LENGTH]}: {fault}", fault.field)


def definition_faults(job: Job, capabilities: Capabilities) -> Faults:
    yield from limits.time_faults(job, "release_time")
    yield from limits.time_faults(job, "due_time")
    for amount in ("weight", "gain", "penalty"):
        yield from limits.range_faults(getattr(job, amount), amount, limits.AMOUNT)
    if job.quantity:
        yield from limits.range_faults(job.quantity, "quantity", limits.QUANTITY)
    if job.part:
        yield from limits.text_faults(job.part, "part")
    if job.HasField("listing"):
        yield from limits.range_faults(job.listing.done, "listing.done", limits.QUANTITY)
    if not 0 < len(job.operations) <= limits.OPERATIONS_IN_JOB:
        yield BadInput(f"it needs 1 to {limits.OPERATIONS_IN_JOB:,} operations", "operations")
        return
    if job.ByteSize() > limits.JOB_BYTES:
        yield BadInput(
            f"it is larger than the limit of {limits.JOB_BYTES // 10**6} MB", "operations"
        )
        return
    for index, operation in enumerate(job.operations):
        for fault in _operation_faults(operation, capabilities):
            name = operation.operation_id[: limits.NAME_LENGTH]
            yield BadInput(f"operation {name}: {fault}", f"operations[{index}].{fault.field}")
    yield from _routing_faults(job)


def _operation_faults(operation: Operation, capabilities: Capabilities) -> Faults:
    yield from limits.name_faults(operation.operation_id, "operation_id")
    yield from _option_faults(operation, capabilities)
    for word in ("family", "skill", "recipe"):
        if text := getattr(operation, word):
            yield from limits.text_faults(text, word, limits.NAME_LENGTH)
    if operation.HasField("lag"):
        yield from limits.duration_faults(operation.lag, "lag")
    if operation.quantity:
        yield from limits.range_faults(operation.quantity, "quantity", limits.QUANTITY)
    if exact := operation.exact_quantity:
        yield from limits.range_faults(exact, "exact_quantity", limits.QUANTITY)
    if operation.HasField("listing"):
        yield from limits.range_faults(operation.listing.done, "listing.done", limits.QUANTITY)
    if ratio := operation.pieces_per_cycle:
        yield from limits.range_faults(ratio, "pieces_per_cycle", 1e6, least=1e-6)
    skill = operation.skill
    if skill and skill not in capabilities.skills:
        yield BadInput(f"no operator of the site has the skill {skill!r}", "skill")
    if operation.HasField("pin"):
        yield from pin_faults(operation)


def _option_faults(operation: Operation, capabilities: Capabilities) -> Faults:
    if not operation.options:
        yield BadInput("it names no resource", "options")
    if len(operation.options) > limits.RESOURCES:
        yield BadInput(f"it names more than the limit of {limits.RESOURCES:,} resources", "options")
        return
    named = set()
    for index, option in enumerate(operation.options):
        resource, field = option.resource, f"options[{index}]"
        if resource not in capabilities.resources and resource not in capabilities.sound_names:
            faults = list(resource_faults(resource, capabilities.site, f"{field}.resource"))
            if not faults:
                capabilities.sound_names.add(resource)
            yield from faults
        if resource in named:
            yield BadInput(f"the resource {resource!r} is named twice", f"{field}.resource")
        named.add(resource)
        if not option.HasField("duration"):
            yield BadInput(f"it has no duration on {resource!r}", f"{field}.duration")
        yield from limits.duration_faults(option.duration, f"{field}.duration")
        if option.HasField("setup"):
            yield from limits.duration_faults(option.setup, f"{field}.setup")


def resource_faults(resource: str, site: Site, field: str) -> Faults:
    if not site.resources:
        yield from limits.name_faults(resource, field)
    elif resource not in site.resources:
        wanted = likeness(resource[: limits.NAME_LENGTH])
        alike = [name for name in site.resources if likeness(name) == wanted]
        hint = f"; it has {alike[0]!r}" if alike else ""
        yield BadInput(f"the site has no resource {resource[: limits.NAME_LENGTH]!r}{hint}", field)


def pin_faults(operation: Operation) -> Faults:
    pin = operation.pin
    if not pin.HasField("start_time"):
        yield BadInput("the pin has no start time", "pin.start_time")
    yield from limits.time_faults(pin, "start_time", "pin.")
    if pin.resource and all(option.resource != pin.resource for option in operation.options):
        yield BadInput(f"it is pinned to {pin.resource!r}, which cannot run it", "pin.resource")


def _routing_faults(job: Job) -> Faults:
    index_of: dict[str, int] = {}
    for index, operation in enumerate(job.operations):
        name = operation.operation_id
        if index_of.setdefault(name, index) != index:
            yield BadInput(f"two operations are named {name}", f"operations[{index}].operation_id")
            return
    follows_later_work = False
    for index, operation in enumerate(job.operations):
        name, field = operation.operation_id, f"operations[{index}].after"
        if operation.after and operation.independent:
            yield BadInput(f"operation {name} is independent, yet names predecessors", field)
        for earlier in operation.after:
            if earlier not in index_of:
                stray = earlier[: limits.NAME_LENGTH]
                yield BadInput(f"operation {name} follows {stray!r}, which is not in it", field)
            follows_later_work |= index_of.get(earlier, -1) >= index
    if follows_later_work:
        try:
            TopologicalSorter(predecessors(job)).prepare()
        except CycleError as error:
            cycle = error.args[1]
            field = f"operations[{min(index_of[name] for name in cycle)}].after"
            shown = cycle if len(cycle) <= 12 else [*cycle[:10], "...", cycle[-1]]
            yield BadInput(f"its predecessors form a cycle: {' -> '.join(shown)}", field)
