"""A recorded log as a scenario: its orders and downtimes as they came, and the real durations."""

from collections import defaultdict
from collections.abc import Iterable

from google.protobuf.message import Message

from scheduler.domain.field_masks import copy_of
from scheduler.domain.fold import apply
from scheduler.domain.plant.site import working_hours
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.domain.work.jobs import standard_s
from scheduler.planning.model.plan import Key
from scheduler.planning.model.problem import Outage
from scheduler.simulation.scenario import Input, Scenario, order
from taktsight_api.errors import Failure
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Downtime, Job, Progress, Stretch


def scenario_of(records: Iterable[Record]) -> Scenario:
    """Only the jobs that the log has finished are scored, but all take their resources."""
    reader = _Reader()
    for record in records:
        reader.take(record)
    if not reader.finished:
        raise Failure("the log holds no finished job, so there is nothing to compare")
    outages = {name: reader.outages(name) for name in reader.downtimes}
    inputs = sorted(reader.inputs, key=lambda one: one.time)
    return Scenario(reader.site, inputs, reader.stretch, outages, reader.finished)


class _Reader:
    """Folds a log, and collects its inputs and each operation's real working time."""

    def __init__(self) -> None:
        self.site = Site()
        """The last one, and every resource, operator and calendar that there ever was."""
        self.inputs: list[Input] = []
        self.stretch: dict[Key, float] = {}
        self.finished: set[str] = set()
        self.downtimes: dict[str, dict[tuple[str, int], Downtime]] = defaultdict(dict)
        self._state = State()
        self._earlier_s: dict[Key, int] = defaultdict(int)
        """Worked before interruptions, in a log of the first release, which has no stretches."""

    def outages(self, resource: str) -> tuple[Outage, ...]:
        return tuple(
            Outage(one.start_time.seconds, one.end_time.seconds or None)
            for one in self.downtimes.get(resource, {}).values()
        )

    def take(self, record: Record) -> None:
        event, now = record.message(), record.recorded_us // 1_000_000
        at = record.observed_us // 1_000_000
        self._note_downtime(event, now)
        if given := _input_of(event, now):
            self.inputs.append(given)
        if isinstance(event, events.JobReopened):  # Its cancellation was a mistake.
            cancel = api.JobChange(cancel=api.CancelJobRequest(name=f"jobs/{event.job}"))
            self.inputs = [one for one in self.inputs if one != Input(one.time, cancel)]
        apply(self._state, record, event)
        self._state.archived.clear()
        match event:
            case events.SiteConfigured():
                self.site.MergeFrom(event.site)
                self.site.planning.CopyFrom(event.site.planning)
            case events.ProgressReported(interrupted=True) if not event.HasField("booked"):
                key = (event.job, event.operation)
                self._earlier_s[key] += self._worked_s(self._state.operations[key].progress, at)
            case events.OperationFinished() | events.ProgressReported() | events.BookingTakenBack():
                self._note_finish((event.job, event.operation))

    def _note_finish(self, key: Key) -> None:
        """One with no reported start keeps its standard time."""
        operation = self._state.operations[key]
        progress, whole_s = operation.progress, standard_s(operation, operation.progress.resource)
        self.stretch.pop(key, None)
        if whole_s and progress.HasField("start_time") and progress.HasField("finish_time"):
            parts_s = [self._worked_s(one, one.end_time.seconds) for one in progress.stretches]
            parts_s = parts_s or [self._worked_s(progress, progress.finish_time.seconds)]
            self.stretch[key] = (self._earlier_s[key] + sum(parts_s)) / whole_s
        is_finished = self._state.jobs[key[0]].state == Job.STATE_FINISHED
        (self.finished.add if is_finished else self.finished.discard)(key[0])

    def _worked_s(self, progress: Progress | Stretch, end: int) -> int:
        """Work that was done wholly outside working hours counts in full."""
        start = progress.start_time.seconds
        where = (progress.resource, progress.operator, start, end, self.outages(progress.resource))
        return working_hours(self._state.site, *where).seconds(start, end) or end - start

    def _note_downtime(self, event: Message, now: int) -> None:
        """One that is changed or removed stands as far as it had come."""
        match event:
            case events.DowntimeScheduled(downtime=Downtime(name=name)):
                pass
            case events.DowntimeRemoved(name=name):
                pass
            case _:
                return
        if old := self._state.downtimes.get(name):
            kept = self.downtimes[old.resource][name, old.start_time.seconds]
            kept.end_time.seconds = min(kept.end_time.seconds or now, now)
        if isinstance(event, events.DowntimeScheduled):
            new = copy_of(event.downtime)
            self.downtimes[new.resource][name, new.start_time.seconds] = new


def _input_of(event: Message, now: int) -> Input | None:
    match event:
        case events.JobCreated() | events.JobChanged():
            job = copy_of(event.job)
            job.ClearField("etag")
            for operation in job.operations:
                if operation.pin.manual:  # A person's answer to the plan of that day.
                    operation.ClearField("pin")
            return order(now, job, is_new=isinstance(event, events.JobCreated))
        case events.JobHeld():
            return Input(now, api.JobChange(hold=api.HoldJobRequest(name=f"jobs/{event.job}")))
        case events.JobResumed():
            return Input(now, api.JobChange(resume=api.ResumeJobRequest(name=f"jobs/{event.job}")))
        case events.JobCancelled():
            return Input(now, api.JobChange(cancel=api.CancelJobRequest(name=f"jobs/{event.job}")))
        case events.DowntimeScheduled() | events.DowntimeRemoved(expired=False):
            return Input(now, copy_of(event))
    return None
