"""Starts the work that its queues offer, and takes each run from one mark to the next."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from scheduler.domain.plans.views import Row
from scheduler.domain.state import State
from scheduler.domain.work.jobs import need_messages, option_on, option_s, quantity_of
from scheduler.domain.work.remainders import good_of
from scheduler.planning.checks.calendar import FOREVER
from scheduler.planning.model.plan import Key, Placement
from scheduler.simulation.floor.plant import Plant
from scheduler.simulation.floor.queues import EarliestDueDate, Load, PlannedOrder, Queues
from scheduler.simulation.floor.readiness import Readiness
from scheduler.simulation.floor.runs import Happening, Mark, Run, Sign, attention_of
from scheduler.simulation.scenario import Course, Scenario

Reporter = Callable[[Key, Course], Iterable[Mark]]
"""Gives the points of an operation at which the scheduler hears of it."""


class _Work(NamedTuple):
    """What an operation will really take in one place."""

    course: Course
    setup_s: int
    booked_setup: bool
    """The setup waits for the pieces, and is booked. Any other is done ahead, and unnoticed."""


class Floor:
    """The simulated resources and operators at work. Report each happening before the next."""

    def __init__(
        self, scenario: Scenario, state: State, reporter: Reporter, dispatches: bool = False
    ) -> None:
        self._scenario, self._state, self._reporter = scenario, state, reporter
        self._plant, self._readiness = Plant(scenario, state), Readiness(state)
        self._running: dict[Key, Run] = {}
        self._dispatches, self._now, self._next_start = dispatches, 0, FOREVER
        self._queues: Queues = PlannedOrder(state, self._plant, self._running)
        if dispatches:
            self._queues = EarliestDueDate(state, self._plant, self._running, self._is_ready)
        self._setups: dict[str, dict[Key | str, int]] = {}
        """By resource: what it is being set up for ahead of time, and when it will be ready."""

    @property
    def next_moment(self) -> int:
        return min([self._next_start, *(run.wake for run in self._running.values())])

    def goes_on(self, now: int) -> Iterator[Happening]:
        """Work that stands is looked at last, since it may wait for what the other work frees."""
        self._now = now
        for run in [run for run in self._running.values() if run.wake <= now and run.works]:
            yield from self._reach(run)
        for run in [run for run in self._running.values() if not run.works]:
            yield from self._resume(run)

    def starts(self, now: int) -> Iterator[Happening]:
        self._now, started = now, True
        while started:
            self._next_start, started = FOREVER, False
            for load in self._queues.offers():
                time = self._earliest(load)
                if time > now:
                    self._next_start = min(self._next_start, time)
                    continue
                started = True
                work_s = max(self._work(row).course.work_s for row in load)
                for run in [self._start(row, work_s) for row in load]:
                    yield from self._resume(run)

    def _is_ready(self, key: Key) -> bool:
        time = self._readiness.earliest_start(key)
        if time > self._now:
            self._next_start = min(self._next_start, time)
        return time <= self._now

    def _work(self, row: Row) -> _Work:
        key, place = row
        operation = self._state.operations[key]
        option = option_on(operation, place.resource, need_messages(place.needs))
        option = option or operation.options[0]
        work_s, setup_s, quantity = option_s(option), option.setup.seconds, quantity_of(operation)
        if course := self._scenario.courses.get(key):
            return _Work(course, course.setup_s, True)
        if not work_s:  # The setup is all of its work.
            work_s, setup_s = setup_s, 0
        if work_s and (machine := self._plant.resources[place.resource]).setups_s:
            last = self._state.last_work.get(place.resource)
            listed_s = machine.changeover_s(last.family if last else "", operation.family)
            setup_s = setup_s if listed_s is None else listed_s
        left = 1 - min(good_of(operation.progress) / quantity, 1) if quantity else 1
        work_s = max(round(work_s * left * self._scenario.stretch.get(key, 1.0)), min(work_s, 1))
        booked = self._dispatches or operation.attends_setup or bool(place.needs)
        return _Work(Course(((work_s, quantity),)), setup_s, booked)

    def _earliest(self, load: Load) -> int:
        """FOREVER while it waits for other work."""
        time = max(self._ready(row, row is load[0]) for row in load)
        return time if self._plant.has_needs_of(place for _, place in load) else FOREVER

    def _ready(self, row: Row, leads: bool) -> int:
        (key, place), plant = row, self._plant
        ready = max(self._now, self._readiness.earliest_start(key))
        if ready == FOREVER and key in self._scenario.courses:
            return FOREVER
        operation, (course, setup_s, booked) = self._state.operations[key], self._work(row)
        if setup_s and not booked:
            ready = max(ready, self._set_up_ahead(row, setup_s))
        if ready == FOREVER or not course.work_s:
            return ready
        in_setup = bool(booked and setup_s)
        if place.start and self._readiness.is_timed(key):
            ready = max(ready, (in_setup and place.setup_start) or place.start)
        operator = place.operator if (attention := attention_of(operation, in_setup)) else ""
        if operator and not (
            plant.is_free(operator, attention)
            and (not leads or self._queues.is_next_for(key, operator))
        ):
            return FOREVER
        whole = operation.uninterrupted and not in_setup
        return plant.hours(place, operator).opening(ready, course.work_s if whole else 1)

    def _set_up_ahead(self, row: Row, setup_s: int) -> int:
        """A free resource changes over for its next work at once, and anew if that changes."""
        key, resource = row[0], row[1].resource
        operation, pending = self._state.operations[key], self._setups.setdefault(resource, {})
        is_own = any(option.setup.seconds for option in operation.options)
        if (purpose := key if is_own else operation.family) not in pending:
            if self._plant.resources[resource].capacity <= 1:
                pending.clear()
            pending[purpose] = self._plant.hours(Placement(resource)).advance(self._now, setup_s)
        return pending[purpose]

    def _start(self, row: Row, work_s: int) -> Run:
        """In a batch, `work_s` is that of the longest."""
        (key, place), (course, setup_s, booked) = row, self._work(row)
        operation, setup_s = self._state.operations[key], setup_s if booked else 0
        marks = [Mark(work_s, Sign.FINISH)]
        if work_s:
            course = course.lasting(work_s)
            marks += self._reporter(key, course)
            marks += [Mark(0, Sign.SET_UP)] if setup_s else []
            if 0 < operation.transfer < quantity_of(operation):
                done_s = course.time_of(operation.transfer)
                marks.append(Mark(done_s, Sign.FIRST_BATCH, operation.transfer))
            if share := self._readiness.last_batch_share(key):
                marks.append(Mark(round(work_s * (1 - share)), Sign.LAST_BATCH))
            self._plant.take(place)
            pending = self._setups.get(place.resource, {})
            if pending.pop(key, None) is None and self._plant.load[place.resource] == 1:
                pending.clear()
        run = Run(key, operation, place, deque(sorted(marks)), -setup_s, self._now, self._now)
        self._running[key] = run
        return run

    def _reach(self, run: Run) -> Iterator[Happening]:
        """Brings its working time up to now, and passes the marks that it has come to."""
        if run.works:
            run.done_s += self._plant.hours(run.place, run.operator).seconds(run.since, self._now)
        run.since, run.works = self._now, False
        while run.marks and (mark := run.marks[0]).done_s <= run.done_s:
            if mark.sign == Sign.LAST_BATCH and self._fed_at(run) > self._now:
                break
            run.marks.popleft()
            if mark.sign == Sign.FIRST_BATCH:
                self._readiness.first_batches[run.key] = self._now
            elif mark.sign == Sign.FINISH:
                del self._running[run.key]
                self._release(run)
                self._plant.take(run.place, -1 if mark.done_s else 0)
            yield Happening(run, mark.sign, mark.value)

    def _resume(self, run: Run) -> Iterator[Happening]:
        """Finds it an operator if it needs one, and works out when it is next looked at."""
        now, plant, in_setup = self._now, self._plant, run.done_s < 0
        timeless = not (run.marks[-1].done_s or in_setup)
        run.wake = now if timeless else self._staff(run, attention_of(run.operation, in_setup))
        if run.wake > now:
            return
        if run.booked != (booking := (Sign.SETUP if in_setup else Sign.START, run.operator)):
            run.booked = booking
            yield Happening(run, booking[0])
        yield from self._reach(run)
        if run.marks and (left_s := run.marks[0].done_s - run.done_s) > 0:
            run.works, run.wake = True, plant.hours(run.place, run.operator).advance(now, left_s)
            run.wake = min(run.wake, plant.leaves(run.operator, now) if run.operator else FOREVER)
        elif run.marks:
            run.wake = self._fed_at(run)

    def _fed_at(self, run: Run) -> int:
        return self._readiness.has_all_pieces(run.key) if run.key in self._state.operations else 0

    def _staff(self, run: Run, attention: int) -> int:
        """Returns when it can go on. The plan's operator comes before any other with the skill."""
        now, plant, last = self._now, self._plant, run.operator
        self._release(run)
        if not attention:
            return plant.hours(run.place).opening(now, 1)
        place = self._state.plan.get(run.key, run.place) if run.booked else run.place
        planned = [place.operator, *(who for time, who in place.handovers if time <= now)][-1]
        skilled = plant.skilled(run.operation.skill)
        skilled.sort(key=lambda name: (name != last, name != planned))
        free = (name for name in skilled if plant.is_free(name, attention))
        openings = {name: plant.hours(run.place, name).opening(now, 1) for name in free}
        first = min(openings, key=openings.__getitem__, default="")
        if openings.get(first) == now:
            run.operator, run.attention = first, attention
            plant.attended[first] += attention
        return openings.get(first, FOREVER)

    def _release(self, run: Run) -> None:
        self._plant.attended[run.operator] -= run.attention
        run.operator, run.attention = "", 0
