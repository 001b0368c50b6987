"""What a job means, and what makes one acceptable."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from scheduler.domain import limits
from scheduler.domain.limits import Faults
from scheduler.domain.plant.site import speeds_of
from scheduler.planning.model.problem import Need
from taktsight_api.errors import BadInput
from taktsight_api.v1 import work_pb2
from taktsight_api.v1.site_pb2 import Resource, Site
from taktsight_api.v1.work_pb2 import Job, Operation, Progress, ResourceOption

UNDONE = "its entry was undone"
"""The reason of a cancelled job whose id may be used again."""
_GAPS = re.compile(r"[\s\u200b._-]+")
_OPTIONS_REMEMBERED = 100_000
_RANGES = {
    **dict.fromkeys(("quantity", "exact_quantity", "transfer"), (0, limits.QUANTITY)),
    "pieces_per_cycle": (1e-6, 1e6),
    "attention_percent": (1, 100),
    "lots": (0, limits.LOTS),
}


def id_of(job: Job) -> str:
    return job.name.removeprefix("jobs/")


def promise_of(job: Job) -> int | None:
    """The date that a quote or a person has given to the customer."""
    return job.promise_time.seconds if job.promised else None


def is_open(job: Job) -> bool:
    """Whether it has work to plan. A held job has."""
    return job.state not in (Job.STATE_FINISHED, Job.STATE_CANCELLED)


def unfinished_predecessors(job: Job, operation_id: str) -> list[str]:
    finished = finished_steps(job)
    return [name for name in predecessors(job)[operation_id] if name not in finished]


def finished_steps(job: Job) -> set[str]:
    return {s.operation_id for s in job.operations if s.progress.state == Progress.STATE_FINISHED}


def lot_id(operation_id: str, index: int) -> str:
    """A spreadsheet would take "20/1" or "20-1" for a date."""
    return f"{operation_id}#{index + 1}"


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
    """By operation: those that it names, or else the one listed before it.

    What follows an operation that is split follows all of its lots.
    """
    found, lots = dict[str, tuple[str, ...]](), dict[str, list[str]]()
    previous: tuple[str, ...] = ()
    for operation in job.operations[:]:
        name, whole = operation.operation_id, operation.lot_of
        if whole in lots:
            previous = found[lots[whole][0]]
        found[name] = tuple(operation.after[:]) or (() if operation.independent else previous)
        previous = (whole or name,)
        if whole:
            lots.setdefault(whole, []).append(name)
    if not lots:
        return found
    expanded = {
        after: tuple(lot for name in after for lot in lots.get(name, (name,)))
        for after in set(found.values())
    }
    return {name: expanded[after] for name, after in found.items()}


def needs_in(messages: Iterable[work_pb2.Need]) -> tuple[Need, ...]:
    return tuple(Need(need.resource, need.amount or 1) for need in messages)


def need_messages(needs: Iterable[Need]) -> list[work_pb2.Need]:
    return [work_pb2.Need(resource=resource, amount=amount) for resource, amount in needs]


def needs_text(needs: Iterable[Need]) -> str:
    """As in an orders file: "crew*3+fixture"."""
    return "+".join(name if amount == 1 else f"{name}*{amount}" for name, amount in needs)


def option_on(
    operation: Operation, resource: str, needs: Sequence[work_pb2.Need] = ()
) -> ResourceOption | None:
    """The one with these needs, or else the first on that resource."""
    options = [option for option in operation.options if option.resource == resource]
    if len(options) > 1:
        held = set(needs_in(needs))
        return next((one for one in options if set(needs_in(one.needs)) == held), options[0])
    return options[0] if options else None


def option_s(option: ResourceOption) -> int:
    """The time for the whole quantity, at the resource's speed."""
    seconds, speed = option.duration.seconds, option.speed
    return max(round(seconds / speed), 1) if speed and seconds else seconds


def set_speeds(job: Job, speeds: Mapping[str, float]) -> None:
    for operation in job.operations:
        for option in operation.options:
            option.speed = speeds.get(option.resource, 0)


def standard_s(operation: Operation, resource: str) -> int:
    """With the needs that it holds. On a resource that is not eligible, the longest time."""
    option = option_on(operation, resource, operation.progress.needs)
    return option_s(option) if option else max(map(option_s, operation.options))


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
        """Ids and resources that have been found to be well formed."""
        self.speeds = speeds_of(site)
        self.sound_options: dict[bytes, tuple[str, frozenset[Need]]] = {}
        """By its bytes, each option that has passed: its resource and its needs."""
        self.sound_needs: set[tuple[Need, ...]] = set()
        self.skills = {skill for operator in site.operators.values() for skill in operator.skills}


def job_faults(job: Job, capabilities: Capabilities) -> Faults:
    """Every fault of a job's definition, each with the path of its field."""
    name = id_of(job)
    yield from limits.name_faults(name, "name")
    for fault in definition_faults(job, capabilities):
        yield BadInput(f"job {name[: limits.NAME_LENGTH]}: {fault}", fault.field)


def definition_faults(job: Job, capabilities: Capabilities) -> Faults:
    for name in ("release_time", "due_time", "promise_time"):
        if job.HasField(name):
            yield from limits.time_faults(job, name)
    for name in ("weight", "gain", "penalty"):
        if amount := getattr(job, name):
            yield from limits.range_faults(amount, name, limits.AMOUNT)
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
    for index, operation in enumerate(operations := job.operations[:]):
        for fault in _operation_faults(operation, capabilities):
            name = operation.operation_id[: limits.NAME_LENGTH]
            yield BadInput(f"operation {name}: {fault}", f"operations[{index}].{fault.field}")
    yield from _routing_faults(job, operations)


def _operation_faults(operation: Operation, capabilities: Capabilities) -> Faults:
    if (name := operation.operation_id) not in capabilities.sound_names:
        if not (faults := list(limits.name_faults(name, "operation_id"))):
            capabilities.sound_names.add(name)
        yield from faults
    yield from _options_faults(operation.options[:], capabilities)
    for field, value in operation.ListFields():
        if (name := field.name) in _RANGES and not _RANGES[name][0] <= value <= _RANGES[name][1]:
            yield from limits.range_faults(value, name, _RANGES[name][1], _RANGES[name][0])
        elif name == "family" and value.isprintable() and len(value) <= limits.NAME_LENGTH:
            continue  # By far the commonest, and quicker this way.
        elif name not in ("operation_id", "options", "quantity"):
            yield from _value_faults(operation, name, value)
    skill = operation.skill
    if skill and skill not in capabilities.skills:
        yield BadInput(f"no operator of the site has the skill {skill!r}", "skill")


def _value_faults(operation: Operation, name: str, value: Any) -> Faults:
    match name:
        case "family" | "skill" | "recipe" | "lot_of":
            yield from limits.text_faults(value, name, limits.NAME_LENGTH)
        case "lag":
            yield from limits.duration_faults(value, name)
        case "listing":
            yield from limits.range_faults(value.done, "listing.done", limits.QUANTITY)
        case "pin":
            yield from pin_faults(operation)
        case "not_before_time":
            yield from limits.time_faults(operation, name)
        case "max_lag":
            yield from limits.duration_faults(value, name)
            if value.seconds < operation.lag.seconds:
                yield BadInput("the max_lag is shorter than the lag", name)
        case "transfer" if not quantity_of(operation):
            yield BadInput("a transfer needs the operation's quantity", name)
        case "lots" if value > 1:
            yield from _lot_faults(operation)
        case "after_jobs":
            for job_id in value:
                yield from limits.name_faults(job_id, name)


def _lot_faults(operation: Operation) -> Faults:
    lots, quantity = operation.lots, quantity_of(operation)
    if operation.lot_of:
        yield BadInput("a lot cannot be split again", "lots")
    elif quantity and lots > quantity:
        yield BadInput(f"{lots} lots are more than the quantity of {quantity:g}", "lots")
    elif len(lot_id(operation.operation_id, lots - 1)) > limits.NAME_LENGTH:
        yield BadInput("the id is too long to take the number of a lot", "lots")


def _options_faults(options: list[ResourceOption], capabilities: Capabilities) -> Faults:
    if not options:
        yield BadInput("it names no resource", "options")
    if len(options) > limits.RESOURCES:
        yield BadInput(f"it names more than the limit of {limits.RESOURCES:,} resources", "options")
        return
    sound, named = capabilities.sound_options, set()
    for index, option in enumerate(options):
        if (mode := sound.get(data := option.SerializeToString())) is None:
            mode = option.resource, frozenset(needs_in(option.needs) if option.needs else ())
            if faults := list(_option_faults(option, capabilities)):
                yield from (BadInput(str(f), f"options[{index}].{f.field}") for f in faults)
            elif len(sound) < _OPTIONS_REMEMBERED:
                sound[data] = mode
        if mode in named:
            yield BadInput(f"the resource {mode[0]!r} is named twice", f"options[{index}].resource")
        named.add(mode)


def _option_faults(option: ResourceOption, capabilities: Capabilities) -> Faults:
    resource = option.resource
    if resource not in (capabilities.resources or capabilities.sound_names):
        if not (faults := list(resource_faults(resource, capabilities.site, "resource"))):
            capabilities.sound_names.add(resource)
        yield from faults
    if option.needs:
        yield from need_faults(resource, needs_in(option.needs), capabilities, "needs")
    if not option.HasField("duration"):
        yield BadInput(f"it has no duration on {resource!r}", "duration")
    yield from limits.duration_faults(option.duration, "duration")
    if option.HasField("setup"):
        yield from limits.duration_faults(option.setup, "setup")


def need_faults(
    resource: str, needs: tuple[Need, ...], capabilities: Capabilities, field: str
) -> Faults:
    if any(need.resource == resource for need in needs):
        yield BadInput(f"it runs on {resource!r}, so that cannot be a need too", field)
    if needs not in capabilities.sound_needs:
        if not (faults := list(_faults_of_needs(needs, capabilities, field))):
            capabilities.sound_needs.add(needs)
        yield from faults


def _faults_of_needs(needs: tuple[Need, ...], capabilities: Capabilities, field: str) -> Faults:
    site = capabilities.site
    if len(needs) > limits.NEEDS:
        yield BadInput(f"it has more than the limit of {limits.NEEDS} needs", field)
        return
    if len(dict(needs)) < len(needs):
        yield BadInput("a need is named twice; give it once, with its amount", field)
    for name, amount in needs:
        entry, is_listed = site.resources.get(name) or Resource(), name in capabilities.resources
        if not is_listed and (faults := list(resource_faults(name, site, field))):
            yield from faults
        elif entry.batch:
            yield BadInput(f"{name!r} runs batches, so it cannot be a need", field)
        elif not 0 < amount <= (capacity := entry.capacity or 1):
            cure = "" if name in site.resources else "; give it a capacity in a site file"
            yield BadInput(
                f"it needs {amount} of {name!r}, whose capacity is {capacity}{cure}", field
            )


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


def _routing_faults(job: Job, operations: list[Operation]) -> Faults:
    index_of, has_lots = dict[str, int](), False
    for index, operation in enumerate(operations):
        name = operation.operation_id
        if index_of.setdefault(name, index) != index:
            yield BadInput(f"two operations are named {name}", f"operations[{index}].operation_id")
            return
        has_lots |= bool(operation.lots or operation.lot_of)
    if has_lots and (fault := next(_split_faults(job, index_of), None)):
        yield fault
        return
    follows_later_work = has_lots
    for index, operation in enumerate(operations):
        if not operation.after:
            continue
        name, field = operation.operation_id, f"operations[{index}].after"
        if operation.independent:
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
            yield BadInput(f"its predecessors form a cycle: {cycle_text(cycle)}", field)


def _split_faults(job: Job, index_of: dict[str, int]) -> Faults:
    """Adds to `index_of` the ids of the operations that have been split."""
    count, size = len(job.operations), job.ByteSize()
    for index, operation in enumerate(job.operations):
        name, whole, field = operation.operation_id, operation.lot_of, f"operations[{index}].lots"
        if whole and job.operations[index_of.setdefault(whole, index)].lot_of != whole:
            yield BadInput(f"operation {whole} is listed beside its own lots", field)
        if 1 < (lots := operation.lots) <= limits.LOTS:
            for taken in index_of.keys() & {lot_id(name, number) for number in range(lots)}:
                yield BadInput(f"a lot of operation {name} would be named like {taken}", field)
            count, size = count + lots - 1, size + (lots - 1) * operation.ByteSize()
            if count > limits.OPERATIONS_IN_JOB or size > limits.JOB_BYTES:
                yield BadInput("with its lots it is larger than the limit for a job", field)


def cycle_text(cycle: list[str]) -> str:
    return " -> ".join(cycle if len(cycle) <= 12 else [*cycle[:10], "...", cycle[-1]])
