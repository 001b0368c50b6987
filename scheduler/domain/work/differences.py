"""What a change of a job alters, field by field, in the words of an orders file."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from google.protobuf.message import Message

from scheduler.domain.facts import optional_seconds
from scheduler.domain.work.jobs import id_of, predecessors, quantity_of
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
    after = predecessors(job)
    steps = {s.operation_id: _of_step(s, after[s.operation_id], zone) for s in job.operations}
    return {"": own, **steps}


def _of_step(step: Operation, after: tuple[str, ...], zone: tzinfo) -> dict[str, str]:
    return {
        "resources": "|".join(option.resource for option in step.options),
        "duration": _spans([option.duration.seconds for option in step.options]),
        "setup": _spans([option.setup.seconds for option in step.options]),
        "quantity": _number(quantity_of(step)),
        "done": _number(good_of(step.progress)),
        "status": _PROGRESS[step.progress.state],
        "after": "|".join(after),
        "lag": _spans([step.lag.seconds]),
        "split": "no" if step.uninterrupted else "yes",
        "pin": f"{_time(step.pin, 'start_time', zone)} {step.pin.resource}".strip(),
        "family": step.family,
        "skill": step.skill,
        "recipe": step.recipe,
        "pieces_per_cycle": _number(step.pieces_per_cycle),
    }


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
