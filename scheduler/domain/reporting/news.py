"""What has changed between two states, in a few sentences for a planner who was away."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from scheduler.domain.facts import optional_seconds
from scheduler.domain.plans.views import is_late
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.domain.work.jobs import UNDONE, id_of, is_open
from scheduler.planning.model.plan import Plan
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.work_pb2 import Job

NEWS_EVENTS = (
    "AlarmRaised",
    "DowntimeRemoved",
    "DowntimeScheduled",
    "JobCreated",
    "SiteConfigured",
)
NAMED = 3
"""Of a longer list, only so many are named."""


class Standing(NamedTuple):
    """As much of a state as news are measured against."""

    due: dict[str, int | None]
    """Of each open job."""
    late: set[str]
    held: set[str]
    plan: Plan


def standing_of(state: State) -> Standing:
    jobs = {name: job for name, job in state.jobs.items() if is_open(job)}
    return Standing(
        due={name: optional_seconds(job, "due_time") for name, job in jobs.items()},
        late={name for name, job in jobs.items() if is_late(job, state.plan)},
        held={name for name, job in jobs.items() if job.state == Job.STATE_HELD},
        plan=state.plan,
    )


def created_in(records: Iterable[Record]) -> list[str]:
    return [id_of(e.job) for e in map(Record.message, records) if isinstance(e, events.JobCreated)]


def news(
    then: Standing, now: Standing, ended: Mapping[str, Job], records: Sequence[Record]
) -> list[str]:
    """The most pressing first. `ended` has the jobs that were finished or cancelled in between, and
    `records` the `NEWS_EVENTS`.
    """
    undone = {name for name, job in ended.items() if job.reason == UNDONE} - then.due.keys()
    sentences = (
        *_of_lateness(then, now),
        *_of_ends({name: job for name, job in ended.items() if name not in undone}),
        *_of_orders(then, now, set(created_in(records)) - undone),
        *_of_the_plant(records),
        *_of_moves(then.plan, now.plan),
    )
    return [f"{text[0].upper()}{text[1:]}." for text in sentences]


def _of_lateness(then: Standing, now: Standing) -> Iterator[str]:
    yield from _about(now.late - then.late, "has turned late", "have turned late")
    recovered = (then.late & now.due.keys()) - now.late - now.held
    yield from _about(recovered, "is back on time", "are back on time")


def _of_ends(ended: Mapping[str, Job]) -> Iterator[str]:
    finished = {name for name, job in ended.items() if job.state == Job.STATE_FINISHED}
    late = {name for name in finished if is_late(ended[name], {})}
    yield from _about(late, "was finished late", "were finished late")
    yield from _about(finished - late, "was finished on time", "were finished on time")
    yield from _about(ended.keys() - finished, "was cancelled", "were cancelled")


def _of_orders(then: Standing, now: Standing, created: set[str]) -> Iterator[str]:
    stayed = then.due.keys() & now.due.keys()
    redated = {name for name in stayed if then.due[name] != now.due[name]}
    yield from _about(created, "has arrived", "have arrived")
    yield from _about(redated, "has a new due date", "have new due dates")
    yield from _about(now.held - then.held, "was put on hold", "were put on hold")
    yield from _about((then.held & stayed) - now.held, "was resumed", "were resumed")


def _of_the_plant(records: Sequence[Record]) -> Iterator[str]:
    downtimes = {}
    for record in (record for record in records if record.type.startswith("Downtime")):
        match record.message():
            case events.DowntimeScheduled(downtime=downtime):
                downtimes[downtime.name] = downtime
            case events.DowntimeRemoved(name=name, undone=True):
                downtimes.pop(name, None)
    subjects = {
        (one.resource or one.operator) + (f" ({one.reason})" if one.reason else "")
        for one in downtimes.values()
    }
    if subjects:
        yield f"downtime was entered for {_some_of(subjects)}"
    counts = Counter(record.type for record in records)
    if counts["SiteConfigured"]:
        yield "the site was changed"
    if alarms := counts["AlarmRaised"]:
        yield "1 alarm was raised" if alarms == 1 else f"{alarms:,} alarms were raised"


def _of_moves(then: Plan, now: Plan) -> Iterator[str]:
    moved = {
        key[0]
        for key, place in now.items()
        if place.resource and key in then and then[key].resource not in ("", place.resource)
    }
    yield from _about(moved, "has work on another machine", "have work on other machines")


def _about(jobs: Iterable[str], of_one: str, of_several: str) -> Iterator[str]:
    match names := list(jobs):
        case [name]:
            yield f"job {name} {of_one}"
        case [_, *_]:
            yield f"{len(names):,} jobs {of_several}: {_some_of(names)}"


def _some_of(names: Iterable[str]) -> str:
    *first, last = ordered = sorted(names, key=lambda name: (len(name), name))
    if len(ordered) > NAMED + 1:
        first, last = ordered[:NAMED], f"{len(ordered) - NAMED:,} more"
    return f"{', '.join(first)} and {last}" if first else last
