"""The domain with a list for a log and a number for a clock."""

from datetime import UTC, datetime

from google.protobuf.json_format import ParseDict

from scheduler.domain import deadlines
from scheduler.domain.apply_facts import record
from scheduler.domain.cameras import observations
from scheduler.domain.commands import bookings, job_changes, reports, site_changes
from scheduler.domain.facts import optional_stamp, span, stamp
from scheduler.domain.plans import revisions
from scheduler.domain.state import State
from scheduler.planning.model.plan import Move, MoveKind, Placement, Proposal
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.camera_pb2 import Rule
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.observation_pb2 import (
    AnomalyObservation,
    Observation,
    SightObservation,
    WorkObservation,
)
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Booking, Job, Operation

MONDAY = int(datetime(2027, 3, 1, 8, tzinfo=UTC).timestamp())
MINUTE, HOUR, DAY = 60, 3_600, 86_400
SQUARE = {"polygon": [{"x": 0, "y": 0}, {"x": 1, "y": 0}, {"x": 1, "y": 1}, {"x": 0, "y": 1}]}


def site(**fields):
    return ParseDict(fields, Site())


def workshop(rules=(), **station):
    """A saw, and two cells of which the camera watches the first."""
    return site(
        cameras={"cam": {"zones": {"bay": SQUARE}}},
        resources={"saw": {}, "cell-1": {"camera": "cam", "zone": "bay", **station}, "cell-2": {}},
        rules=dict(rules),
    )


def step(name, resources="cell-1", minutes=60, **fields):
    options = [{"resource": r, "duration": span(minutes * 60)} for r in resources.split("|")]
    return Operation(operation_id=name, options=options, **fields)


def job(name, *operations, due=None, **fields):
    due_time = None if due is None else stamp(due)
    operations = operations or [step("weld")]
    return Job(name=f"jobs/{name}", operations=operations, due_time=due_time, **fields)


def put(definition):
    update = {"job": definition, "update_mask": {"paths": ["*"]}, "allow_missing": True}
    return api.JobChange(update=update)


def anomaly(state, track=1, kind="PERSON_DOWN", rule="person-down", zone="bay"):
    return Observation(
        anomaly=AnomalyObservation(
            track=track,
            rule=rule,
            kind=Rule.Kind.Value(f"KIND_{kind}"),
            zone=zone,
            state=f"STATE_{state.upper()}",
            text="A worker is down",
        )
    )


def sight(state):
    return Observation(sight=SightObservation(state=f"STATE_{state.upper()}"))


def work(kind, job_id="J1", pieces=0, operation="weld"):
    seen = WorkObservation(
        kind=f"KIND_{kind.upper()}",
        resource="cell-1",
        job=job_id,
        operation=operation,
        pieces=pieces,
    )
    return Observation(work=seen)


def estimate(minutes, job_id="J1", operation="weld", at=None):
    seen = {"resource": "cell-1", "job": job_id, "operation": operation, "basis": "match"}
    seen |= {"remaining": span(minutes * 60), "lifetime": span(600)}
    return Observation(estimate=seen, observe_time=None if at is None else stamp(at))


class Plant:
    def __init__(self, configured=None, *jobs):
        self.state, self.log, self.now = State(), [], float(MONDAY)
        self._sequence = 0
        if configured:
            self.do(site_changes.update_site(self.state, configured, ()))
        if jobs:
            self.change(*map(put, jobs))

    def do(self, facts):
        """Returns the types of the events."""
        before = len(self.log)
        record(self.state, facts, "test", self.now, self.log)
        return [entry.type for entry in self.log[before:]]

    def change(self, *changes):
        archived = (entry for entry in self.state.archived if entry.kind == "job")
        closed = {entry.key: entry.data for entry in archived if entry.key not in self.state.jobs}
        decisions = job_changes.decide_batch(self.state, changes, closed, self.now)
        self.do(job_changes.facts_of(decisions))
        return [job_changes.Outcome.Name(d.outcome)[8:].lower() for d in decisions]

    def start(self, job_id="J1", operation="weld", at=None, **fields):
        request = api.ReportStartRequest(name=f"jobs/{job_id}", operation_id=operation, **fields)
        return self._report(reports.report_start, request, request.start_time, at)

    def progress(self, job_id="J1", operation="weld", at=None, **fields):
        request = api.ReportProgressRequest(name=f"jobs/{job_id}", operation_id=operation, **fields)
        return self._report(reports.report_progress, request, request.report_time, at)

    def finish(self, job_id="J1", operation="weld", at=None, **fields):
        request = api.ReportFinishRequest(name=f"jobs/{job_id}", operation_id=operation, **fields)
        return self._report(reports.report_finish, request, request.finish_time, at)

    def book(self, kind, job_id="J1", operation="weld", at=None, since=None, flags=(), **fields):
        """Returns the result."""
        entry = api.BookRequest.Entry(name=f"jobs/{job_id}", operation_id=operation, undo=True)
        if kind != "undo":
            times = {"time": optional_stamp(at), "start_time": optional_stamp(since)}
            entry.booking.CopyFrom(Booking(kind=f"KIND_{kind.upper()}", **times, **fields))
        request = api.BookRequest(entries=[entry], **dict.fromkeys(flags, True))
        return self._with_archive(bookings.book, request).results[0]

    def reopen(self, job_id="J1"):
        return self._with_archive(bookings.reopen, api.ReopenJobRequest(name=f"jobs/{job_id}"))

    def _with_archive(self, command, request):
        archived = (entry for entry in self.state.archived if entry.kind == "job")
        closed = {entry.key: Job.FromString(entry.data) for entry in archived}
        facts = command(self.state, request, closed, self.now)
        return record(self.state, facts, "test", self.now, self.log)

    def _report(self, decide, request, time, at):
        if at is not None:
            time.seconds = int(at)
        return self.do(decide(self.state, request, self.now))

    def see(self, *seen, run="run-1", camera="cam", clock_error_s=0):
        """Numbers and times the observations that have neither, as a camera would."""
        for observation in seen:
            self._sequence += 1
            observation.sequence = observation.sequence or self._sequence
            if not observation.HasField("observe_time"):
                observation.observe_time.CopyFrom(stamp(self.now + clock_error_s))
        batch = ReportObservationsRequest(
            camera=camera, run=run, observations=seen, send_time=stamp(self.now + clock_error_s)
        )
        new = observations.unseen(self.state, batch)
        types = self.do(observations.observe(self.state, batch, new, self.now))
        return [name for name in types if name != "ObservationsReceived"]

    def wait(self, seconds):
        """Lets time pass, waking the domain at each deadline that it names."""
        end, types = self.now + seconds, []
        while (due := deadlines.next_deadline(self.state, self.now)) is not None and due <= end:
            self.now = max(self.now, due)
            happened = self.do(deadlines.elapse(self.state, self.now))
            assert happened, "a deadline at which nothing happens would wake the service for ever"
            types += happened
        self.now = end
        return types

    def draft(self, places):
        moves = [Move(key, MoveKind.PLACED, Placement(*place)) for key, place in places.items()]
        return revisions.draft(self.state, Proposal(moves, [], [], "restart"), [])

    def plan(self, places):
        return self.do(revisions.publish(self.state, self.draft(places)))

    def of(self, job_id="J1", operation="weld"):
        return self.state.operations[job_id, operation].progress

    @property
    def alarm(self):
        [only] = self.state.alarms.values()
        return only
