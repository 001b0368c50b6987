"""Several changes of a planner, recorded together with the plan that they were shown to give.

They may be refused half way, so they are decided on a copy of the state, and their events are then
recorded in the real one.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from scheduler.domain.commands import bookings, job_changes, site_changes
from scheduler.domain.commands.parts import parts_named_in
from scheduler.domain.facts import Fact, Facts
from scheduler.domain.plans import revisions
from scheduler.domain.plans.causes import DECIDED, Cause, cause_of
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.planning.model.plan import Proposal
from taktsight_api.errors import Failure
from taktsight_api.v1.plan_service_pb2 import EvaluateScenarioRequest


class Approved(NamedTuple):
    """A scenario's events and its plan, with the state that they were decided on."""

    position: int
    revision: int
    ended: set[str]
    """The finished and cancelled jobs that it names, which may leave for the archive."""
    records: list[Record]
    proposal: Proposal


def facts_of(
    state: State, scenario: EvaluateScenarioRequest, closed: Mapping[str, bytes], now: int
) -> Facts:
    """`closed` holds the archived jobs that it names. Each downtime needs a name."""
    if scenario.HasField("site"):
        with _in_field("site"):
            given = scenario.site
            yield from site_changes.update_site(state, given.site, given.update_mask.paths, now)
    for index, reopen in enumerate(scenario.reopens):
        with _in_field(f"reopens[{index}]"):
            yield from bookings.reopen(state, reopen, {}, now)
    yield from job_changes.facts_of(job_changes.decide_batch(state, scenario.changes, closed, now))
    for index, name in enumerate(scenario.removed_downtimes):
        with _in_field(f"removed_downtimes[{index}]"):
            yield from site_changes.delete_downtime(state, name, scenario.HasField("plan_position"))
    for index, downtime in enumerate(scenario.downtimes):
        with _in_field(f"downtimes[{index}]"):
            if downtime.name in state.downtimes:
                yield from site_changes.update_downtime(state, downtime, ["*"])
            else:
                own_id = downtime.name.removeprefix("downtimes/")
                yield from site_changes.create_downtime(state, own_id, downtime, now)
    for index, unpin in enumerate(scenario.unpins):
        with _in_field(f"unpins[{index}]"):
            yield from job_changes.unpin(state, unpin)
    for index, pin in enumerate(scenario.pins):
        with _in_field(f"pins[{index}]"):
            yield from job_changes.pin(state, pin, now)


def still_holds(state: State, approved: Approved) -> bool:
    """Whether nothing but estimates and counts has come since, and no job has closed."""
    return (
        state.revision == approved.revision
        and state.reshaped_position <= approved.position
        and approved.ended <= state.jobs.keys()
    )


def carry_out(state: State, approved: Approved) -> Facts:
    causes = []
    for record in approved.records:
        for fact in job_changes.after_cameras(state, record.message()):
            yield fact
            if cause := cause_of(state, fact.message):
                causes.append(cause)
    if causes or approved.proposal.moves:
        restored = Cause(state.position, "", "An earlier plan is brought back", DECIDED)
        event = revisions.draft(state, approved.proposal, causes or [restored])
        event.revision.confirmed = True
        yield Fact(event)


def jobs_named(scenario: EvaluateScenarioRequest) -> set[str]:
    names = [
        one.name for kind in (scenario.pins, scenario.unpins, scenario.reopens) for one in kind
    ]
    return {*map(job_changes.job_id_in, scenario.changes), *parts_named_in(scenario.changes)} | {
        name.removeprefix("jobs/") for name in names
    }


@contextmanager
def _in_field(field: str) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        failure.field = f"{field}.{failure.field.removeprefix('downtime.')}".rstrip(".")
        raise
