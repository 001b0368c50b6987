"""Refuses a change of jobs that brings pins which cannot all be kept."""

from collections.abc import Container, Sequence

from scheduler.domain.plans.problems import problem_of
from scheduler.domain.state import State
from scheduler.domain.work.jobs import id_of
from scheduler.planning.checks.pins import clashing_pins
from taktsight_api.errors import BadInput
from taktsight_api.v1.work_pb2 import Job


def refuse_clashes(
    state: State, changed: Sequence[Job], now: float, field: str, gone: Container[str] = ()
) -> None:
    """Only a clash that the change brings is refused: facts may have made others."""
    if not any(map(has_pin, changed)):
        return
    pinned = (key[0] for key, operation in state.operations.items() if operation.HasField("pin"))
    before = {name: state.jobs[name] for name in pinned if name not in gone}
    after = before | {id_of(job): job for job in changed}
    known = set(clashing_pins(problem_of(state, int(now), before.values())))
    for clash in clashing_pins(problem_of(state, int(now), filter(has_pin, after.values()))):
        if clash not in known:
            raise BadInput(clash, field)


def has_pin(job: Job) -> bool:
    return any(operation.HasField("pin") for operation in job.operations)
