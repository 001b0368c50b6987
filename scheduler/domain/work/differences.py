"""What a change of a job alters, field by field, in the words of an orders file."""

from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo

from google.protobuf.message import Message

from scheduler.domain.facts import optional_seconds
from scheduler.domain.work.jobs import id_of, needs_in, needs_text, predecessors, quantity_of
from scheduler.domain.work.lots import joined, lots_by_step
from scheduler.domain.work.remainders import good_of
from scheduler.planning.model.plan import duration_text
from taktsight_api.v1.job_service_pb2 import Difference
from taktsight_api.v1.work_pb2 import Job, Operation

_STATES = {Job.STATE_HELD: "held", Job.STATE_CANCELLED: "cancelled"}
_PROGRESS = ("open", "started", "finished")


def differences(old: Job, new: Job, zone: tzinfo) -> Iterator[Difference]:
    before, after = _values(old, zone), _values(new, zone)
    for step in before | after:
        was, is_ = before.get(step), after.get(step)
        if was is None or is_ is None:
            changes = [("operation", step if was else "", step if is_ else "")]
        else:
            changes = [(name, was[name], is_[name]) for name in was if was[name] != is_[name]]
        for name, one, two in changes:
            yield Difference(job=id_of(new), operation=step, field=name, before=one, after=two)


def _values(job: Job, zone: tzinfo) -> dict[str, dict[str, str]]:
    """By operation. Those of the whole job come first, under no name."""
    own = {
        "part": job.part,
        "quantity": _number(job.quantity),
        "release": _time(job, "release_time", zone),
        "due": _time(job, "due_time", zone),
        "promise": _time(job, "promise_time", zone),
        "weight": f"{job.weight:.12g}" if job.HasField("weight") else "",
        "gain": _number(job.gain),
        "penalty": _number(job.penalty),
        "status": _STATES.get(job.state, "open"),
    }
    after, lots = predecessors(job), lots_by_step(job)
    whole = {step.operation_id: step.lot_of or step.operation_id for step in job.operations}
    values = {"": own}
    for step in job.operations:
        if (name := whole[step.operation_id]) not in values:
            earlier = dict.fromkeys(whole[one] for one in after[step.operation_id])
            values[name] = _of_step(joined(lots[name]) if step.lot_of else step, earlier, zone)
    return values


def _of_step(step: Operation, after: Iterable[str], zone: tzinfo) -> dict[str, str]:
    return {
        "resources": "|".join(dict.fromkeys(option.resource for option in step.options)),
        "needs": _needs(step),
        "duration": _spans([option.duration.seconds for option in step.options]),
        "setup": _spans([option.setup.seconds for option in step.options]),
        "quantity": _number(quantity_of(step)),
        "done": _number(good_of(step.progress)),
        "status": _PROGRESS[step.progress.state],
        "after": "|".join(after),
        "lag": _spans([step.lag.seconds]),
        "split": "no" if step.uninterrupted else "yes",
        "pin": f"{_time(step.pin, 'start_time', zone)} {step.pin.resource}".strip(),
        "attention": "setup" if step.attends_setup else f"{step.attention_percent or 100}%",
        "transfer": _number(step.transfer),
        "lots": _number(step.lots),
        "not_before": _time(step, "not_before_time", zone),
        "max_lag": (_spans([step.max_lag.seconds]) or "0") if step.HasField("max_lag") else "",
        "after_job": "|".join(step.after_jobs),
        "family": step.family,
        "skill": step.skill,
        "recipe": step.recipe,
        "pieces_per_cycle": _number(step.pieces_per_cycle),
    }


def _needs(step: Operation) -> str:
    """The combinations to choose from, by resource unless all have the same."""
    if not any(option.needs for option in step.options):
        return ""
    choices: dict[str, list[str]] = {}
    for option in step.options:
        choices.setdefault(option.resource, []).append(needs_text(needs_in(option.needs)) or "none")
    texts = {resource: " or ".join(own) for resource, own in choices.items()}
    alike = set(texts.values())
    return alike.pop() if len(alike) == 1 else "; ".join(f"{t} on {r}" for r, t in texts.items())


def _number(value: float) -> str:
    return f"{value:.12g}" if value else ""


def _spans(seconds: list[int]) -> str:
    """One for each resource, unless they are all alike. Exact, so that no change is hidden."""
    texts = (
        duration_text(s) if s % 60 == 0 and s < 86_400 else f"{s / 60:.9g} min"
        for s in (seconds if len(set(seconds)) > 1 else seconds[:1])
    )
    return "|".join(texts) if any(seconds) else ""


def _time(message: Message, field: str, zone: tzinfo) -> str:
    if (seconds := optional_seconds(message, field)) is None:
        return ""
    return f"{datetime.fromtimestamp(seconds, zone):%Y-%m-%d %H:%M:%S}".removesuffix(":00")
