"""Recording bookings and taking them back.

They are facts, so work out of order or on another machine is recorded as it is. Each is tried on a
copy of its job first, which shows what it changes and lets a request stand or fall as a whole.
"""

from collections.abc import Collection, Generator, Mapping
from dataclasses import dataclass, field

from google.protobuf.message import Message

from scheduler.domain import limits
from scheduler.domain.cameras.corrections import corrections_by
from scheduler.domain.commands import booking_checks as checks
from scheduler.domain.commands import station_checks
from scheduler.domain.commands.booking_notes import note_on, why_unchanged
from scheduler.domain.commands.job_changes import operation_in
from scheduler.domain.commands.lot_bookings import Entry, entries_for
from scheduler.domain.commands.parts import refuse_circle
from scheduler.domain.durations.learning import learning_from
from scheduler.domain.durations.pace import pace_of
from scheduler.domain.facts import Fact, Facts, span
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plans.starts import setup_left_s, usual_needs
from scheduler.domain.state import State
from scheduler.domain.work.hours import WorkingHours
from scheduler.domain.work.jobs import id_of
from scheduler.domain.work.remainders import good_of, scrap_of, to_make
from scheduler.domain.work.settling import add_booking, settle, take_back, take_measures
from scheduler.domain.work.timeline import (
    FINISH,
    PAUSE,
    PROGRESS,
    START,
    TOTALS,
    bookings_of,
    timeline_of,
)
from scheduler.planning.model.plan import Key, Placement
from taktsight_api.errors import BadInput, Failure, NotFound, Stale
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.job_service_pb2 import BookRequest, BookResponse, ReopenJobRequest
from taktsight_api.v1.work_pb2 import (
    SOURCE_LATER_STEP,
    SOURCE_REPORT,
    Booking,
    Job,
    Operation,
    Progress,
)

ENTRIES, ENTRIES_CHECKED = 100, 100_000
DOUBLE_TAP_S = 60
"""Within this time, the same count again is no news that the work has stood still."""

Result = BookResponse.Result


@dataclass
class Ledger:
    """One request's bookings, decided on copies of their jobs and then recorded together."""

    state: State
    now: float
    closed: Mapping[str, Job] = field(default_factory=dict)
    """The archived jobs that the request may name."""
    confirmed: bool = False
    history_until: float | None = None
    """Set where the bookings are a record of the past: the time of the newest."""
    stations: Collection[str] = ()
    """Set for an operator, who books only there."""
    ask_first: bool = False
    _doubts: list[str] = field(default_factory=list)
    _copies: dict[str, Job] = field(default_factory=dict)
    _decided: list[tuple[Key, Booking | None, list[Fact]]] = field(default_factory=list)

    def job_named(self, name: str) -> Job:
        job_id = limits.id_in(name, "jobs")
        if job_id not in self._copies:
            if (job := self.state.jobs.get(job_id) or self.closed.get(job_id)) is None:
                raise NotFound(f"there is no job {job_id}", "name")
            self._copies[job_id] = copy_of(job)
        return self._copies[job_id]

    def subject(self, name: str, operation_id: str) -> tuple[Job, Operation]:
        job = self.job_named(name)
        if job.state == Job.STATE_CANCELLED and self.history_until is None:
            raise Failure(f"job {id_of(job)} is cancelled; reopen it first", "name")
        return job, operation_in(job, operation_id)

    def entries(self, name: str, operation_id: str, given: Booking | None) -> list[Entry]:
        job, may_repeat = self.job_named(name), self.history_until is not None
        return entries_for(self.state, job, operation_id, given, may_repeat)

    def enter(
        self,
        name: str,
        operation_id: str,
        given: Booking | None,
        etag: str = "",
        report: bool = False,
    ) -> Result:
        """Books on an operation or on its lots. Without a booking, takes the last one back."""
        results = []
        for step, booking in self.entries(name, operation_id, given):
            station_checks.refuse_stale(*(subject := self.subject(name, step)), etag)
            results.append(self.book(*subject, booking, report) if booking else self.undo(*subject))
        news = [result for result in results if result.changed] or results[:1]
        return Result(changed=news[0].changed, note=" ".join(result.note for result in news))

    def checked(self, job: Job, operation: Operation, given: Booking) -> Booking:
        """The booking as it is to be stored."""
        booking = checks.tidied(self.state.site, given, self.now)
        checks.refuse_overflow(job, operation)
        if booking.live:
            # The fraction of the second only orders a job's bookings by their arrival.
            arrived = sum(len(step.progress.bookings) for step in job.operations)
            booking.time.nanos = 1000 * min(arrived + 1, 999_999)
        key, progress = (id_of(job), operation.operation_id), operation.progress
        if booking.kind in (START, Booking.KIND_STRETCH):
            booking.resource = booking.resource or self._usual_resource(key, operation)
            if not booking.resource:
                fault = f"{checks.named(job, operation)} has no place in the plan"
                raise BadInput(f"{fault}; name its resource", "resource")
            booking.needs.extend(
                given.needs or usual_needs(self.state, key, operation, booking.resource)
            )
        if booking.kind == START:
            if left_s := setup_left_s(self.state, job, operation, booking):
                booking.setup_left.seconds = left_s
            planned = self.state.plan.get(key, Placement()).operator
            booking.operator = booking.operator or progress.operator or planned
        self._refuse_foreign(job, operation, booking)
        if not (self.confirmed or self._is_doubted(job, operation, booking)):
            until = self.history_until
            checks.refuse_implausible(job, operation, booking, until or self.now, until is not None)
        return booking

    def book(self, job: Job, operation: Operation, given: Booking, report: bool = False) -> Result:
        """A `report` has come by one of the methods whose second call corrects the first."""
        booking, before = self.checked(job, operation, given), copy_of(job)
        old = operation_in(before, operation.operation_id).progress
        booking.corrects = report and booking.kind in (START, FINISH)
        _as_correction(old, booking)
        if known := self._known(old, booking, given):
            had = "was booked and taken back" if known.taken_back else "is booked already"
            return Result(note=f"Nothing has changed: that {had}.")
        if booking.live and booking.kind == START and old.finish_source == SOURCE_REPORT:
            return Result(note=why_unchanged(job, operation, booking))
        add_booking(operation.progress, booking)
        booked = self._settle(job, operation, booking)
        changed = _summaries(before) != _summaries(job) or _is_news(old, operation.progress)
        note = (
            note_on(before, job, operation) if changed else why_unchanged(job, operation, booking)
        )
        if changed or not booking.live or _awaits_its_start(old, booking):
            key = (id_of(job), operation.operation_id)
            at = booking.time.seconds
            told = [Fact(event, at) for event in self._events(key, old, operation, booked)]
            self._decided.append((key, booking if _is_latest(operation, booking) else None, told))
        else:
            self._copies[id_of(job)] = before
        return Result(changed=changed, note=note)

    def undo(self, job: Job, operation: Operation) -> Result:
        self._refuse_foreign(job, operation, Booking())
        bookings, before = bookings_of(operation.progress), copy_of(job)
        standing = [index for index, booking in enumerate(bookings) if not booking.taken_back]
        if not standing:
            return Result(note=why_unchanged(job, operation, None))
        take_back(operation.progress, index := standing[-1])
        booking = copy_of(operation.progress.bookings[index])
        name, step = key = (id_of(job), operation.operation_id)
        booked = self._settle(job, operation, booking)
        event = events.BookingTakenBack(job=name, operation=step, index=index, booked=booked)
        self._decided.append((key, None, [Fact(event)]))
        return Result(changed=True, note=note_on(before, job, operation, booking))

    def facts(self) -> Facts:
        if self._doubts:
            raise station_checks.question(list(dict.fromkeys(self._doubts)))
        state = self.state
        for key, booking, told in self._decided:
            if key[0] not in state.jobs:
                yield Fact(events.JobRestored(job=self.closed[key[0]]))
            if booking:
                yield from corrections_by(state, key, booking)
            yield from learning_from(state, key, told)

    def _refuse_foreign(self, job: Job, operation: Operation, booking: Booking) -> None:
        if self.stations:
            key = (id_of(job), operation.operation_id)
            place = operation.progress.resource or self._usual_resource(key, operation)
            station_checks.refuse_foreign(job, operation, booking, place, self.stations)

    def _is_doubted(self, job: Job, operation: Operation, booking: Booking) -> bool:
        """The doubts of all bookings are kept, so that one question covers them."""
        if not (self.ask_first or self.stations):
            return False
        doubts = list(station_checks.doubts_about_count(operation, booking))
        if booking.kind == START:
            jobs = {name: self.state.jobs[name] for name, _ in self.state.running} | self._copies
            doubts += station_checks.doubts_about_start(
                self.state, job, operation, booking, jobs.values()
            )
        self._doubts += doubts
        return bool(doubts)

    def _settle(self, job: Job, operation: Operation, booking: Booking) -> events.Booked:
        """Working time needs the calendars, which the fold does not read, so the event holds it."""
        progress = operation.progress
        timeline = timeline_of(progress.bookings, to_make(operation))
        hours, setups = WorkingHours(self.state), timeline.setups
        booked = events.Booked(
            booking=booking,
            worked=span(hours.stretches_s(operation, timeline.stretches)),
            set_up=span(hours.stretches_s(operation, setups)) if setups else None,
            pace=pace_of(self.state, job, operation, timeline),
        )
        take_measures(progress, booked)
        settle(job)
        return booked

    def _known(self, progress: Progress, booking: Booking, given: Booking) -> Booking | None:
        """The same booking, if it has come before. What was left to the default may differ."""

        def essence(one: Booking) -> tuple[object, ...]:
            totals = (getattr(one, n) if one.HasField(n) else None for n in TOTALS)
            where = given.resource and one.resource, given.operator and one.operator
            return one.kind, one.setup, one.start_time.seconds, one.reason, *where, *totals

        for other in reversed(() if booking.live else bookings_of(progress)):
            counts = other.source == SOURCE_REPORT and (self.history_until or not other.taken_back)
            at_once = other.time.seconds == booking.time.seconds
            if counts and at_once and essence(other) == essence(booking):
                return other
        return None

    def _usual_resource(self, key: Key, operation: Operation) -> str:
        """Where it runs, or else the planned resource, the only one or the last one."""
        last, planned = operation.progress.resource, self.state.plan.get(key, Placement()).resource
        only = operation.options[0].resource if len(operation.options) == 1 else ""
        return (last if operation.progress.state else "") or planned or only or last

    def _events(
        self, key: Key, old: Progress, operation: Operation, booked: events.Booked
    ) -> list[Message]:
        (job, step), booking, new = key, booked.booking, operation.progress
        outlook = new.outlook if new.HasField("outlook") else None
        if booking.kind == START:
            start = events.OperationStarted(job=job, operation=step, outlook=outlook, booked=booked)
            start.resource, start.operator = booking.resource, booking.operator
            start.source = SOURCE_REPORT
            start.needs.extend(booking.needs)
            return [start]
        totals = events.ProgressReported(job=job, operation=step, outlook=outlook)
        totals.good_quantity, totals.scrap_quantity = new.good_quantity, new.scrap_quantity
        if booking.kind != FINISH:
            totals.interrupted = booking.kind != PROGRESS and not new.state
            totals.booked.CopyFrom(booked)
            return [totals]
        finish = events.OperationFinished(job=job, operation=step, booked=booked)
        finish.source = SOURCE_REPORT
        finish.resource = new.resource or self._usual_resource(key, operation)
        totals.booked.SetInParent()
        recounted = (good_of(old), scrap_of(old)) != (good_of(new), scrap_of(new))
        return [totals, finish] if recounted else [finish]


def refuse_too_many(request: BookRequest) -> None:
    most = ENTRIES_CHECKED if request.validate_only else ENTRIES
    if len(request.entries) > most:
        raise BadInput(f"a request holds at most {most:,} bookings", "entries")


def book(
    state: State,
    request: BookRequest,
    closed: Mapping[str, Job],
    now: float,
    stations: Collection[str] = (),
) -> Generator[Fact, None, BookResponse]:
    ledger, results = _ledger_for(state, request, closed, now), []
    ledger.stations, ledger.ask_first = stations, request.ask_first
    for index, entry in enumerate(request.entries):
        try:
            booking = None if entry.undo else entry.booking
            results.append(ledger.enter(entry.name, entry.operation_id, booking, entry.etag))
        except Failure as failure:
            failure.field = f"entries[{index}].{failure.field}"
            raise
    yield from ledger.facts()
    return BookResponse(results=results, position=state.position)


def check(
    state: State, request: BookRequest, closed: Mapping[str, Job], now: float
) -> BookResponse:
    ledger, response = _ledger_for(state, request, closed, now), BookResponse()
    for entry in request.entries:
        result = response.results.add()
        try:
            given = None if entry.undo else entry.booking
            for step, booking in ledger.entries(entry.name, entry.operation_id, given):
                subject = ledger.subject(entry.name, step)
                if booking:
                    ledger.checked(*subject, booking)
        except Failure as failure:
            result.fault = str(failure)
    return response


def _ledger_for(
    state: State, request: BookRequest, closed: Mapping[str, Job], now: float
) -> Ledger:
    times = (entry.booking.time.seconds or now for entry in request.entries)
    past = (at for at in times if at <= now)
    newest_s = max(past, default=now) if request.history else None
    return Ledger(state, now, closed, request.confirmed, newest_s)


def reopen(
    state: State, request: ReopenJobRequest, closed: Mapping[str, Job], now: float
) -> Generator[Fact, None, Job]:
    ledger = Ledger(state, now, closed)
    job, notes = ledger.job_named(request.name), []
    if request.etag and request.etag != job.etag:
        raise Stale(f"job {id_of(job)} has changed since it was read", "etag")
    if job.state == Job.STATE_CANCELLED:
        if id_of(job) not in state.jobs:
            refuse_circle(state, [job], "name")
            yield Fact(events.JobRestored(job=job))
        yield Fact(events.JobReopened(job=id_of(job)))
    elif job.state != Job.STATE_FINISHED:
        notes.append(f"Nothing has changed: job {id_of(job)} is neither finished nor cancelled.")
    else:
        while all(step.progress.state == Progress.STATE_FINISHED for step in job.operations):
            steps = reversed(job.operations)
            booked = (step for step in steps if step.progress.finish_source != SOURCE_LATER_STEP)
            last = max(booked, key=lambda step: step.progress.finish_time.seconds)
            notes.append(ledger.undo(job, last).note)
        yield from ledger.facts()
    answer = copy_of(state.jobs[id_of(job)])
    answer.note = " ".join(notes)
    return answer


def _as_correction(progress: Progress, booking: Booking) -> None:
    """Pressing "finish" or "start" again is no news that it happened later."""
    if booking.kind == FINISH and progress.finish_source == SOURCE_REPORT:
        finishes = [one for one in progress.bookings if one.kind == FINISH and not one.taken_back]
        for total in TOTALS if finishes and (booking.live or booking.corrects) else ():
            if finishes[-1].HasField(total) and not booking.HasField(total):
                setattr(booking, total, getattr(finishes[-1], total))
        if booking.live:
            booking.time.seconds = progress.finish_time.seconds
    runs = progress.state == Progress.STATE_RUNNING and progress.start_source == SOURCE_REPORT
    if booking.kind == START and booking.corrects and booking.live and runs:
        booking.time.seconds = progress.start_time.seconds


def _summaries(job: Job) -> list[Progress]:
    """What a booking may change, beyond being listed."""
    summaries = [copy_of(operation.progress) for operation in job.operations]
    for summary in summaries:
        for name in ("bookings", "report_time", "outlook", "pace"):
            summary.ClearField(name)
    return summaries


def _is_news(old: Progress, new: Progress) -> bool:
    later_s = new.outlook.observe_time.seconds - old.report_time.seconds
    return old.outlook != new.outlook and later_s >= DOUBLE_TAP_S


def _is_latest(operation: Operation, booking: Booking) -> bool:
    others = (one for one in operation.progress.bookings if one.source == SOURCE_REPORT)
    return all(one.taken_back or one.time.seconds <= booking.time.seconds for one in others)


def _awaits_its_start(progress: Progress, booking: Booking) -> bool:
    """A pause of work that has not begun may have overtaken its start."""
    paused = any(one.kind == PAUSE and not one.taken_back for one in progress.bookings[-1:])
    return booking.kind == PAUSE and not progress.state and not paused
