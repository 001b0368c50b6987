"""The shop floor: it keeps to the published order, starts work as soon as it can, and takes as
long as it really takes. It shares no code with the placer.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from scheduler.calendars import DAY_S
from scheduler.domain.plans.views import in_order
from scheduler.domain.plant.site import resource_named, working_hours
from scheduler.domain.state import State
from scheduler.domain.work.jobs import predecessors, standard_s
from scheduler.planning.checks.calendar import FOREVER, Hours
from scheduler.planning.model.plan import Key, Placement
from scheduler.simulation.scenario import Scenario
from taktsight_api.v1.work_pb2 import Job, Progress

_HORIZON_S = 2 * 365 * DAY_S
"""After the last input. Work that would end later counts as never finished."""


class Run(NamedTuple):
    """One operation as it really runs."""

    key: Key
    resource: str
    operator: str
    start: int
    end: int
    work_s: int
    hours: Hours


class Floor:
    """The simulated resources and operators, which work off the published plan's queues."""

    def __init__(self, scenario: Scenario, state: State) -> None:
        self._scenario, self._state = scenario, state
        self._running: dict[Key, Run] = {}
        self._queues: dict[str, list[Key]] = {}
        self._duties: dict[str, list[Key]] = {}
        self._revision = 0
        self._load: dict[str, int] = defaultdict(int)
        self._busy_operators: set[str] = set()
        self._setups: dict[str, dict[Key | str, int]] = {}
        """By resource: the family that it is changing to, and when it will be ready."""
        self._hours: dict[tuple[str, str], Hours] = {}
        self._next_start = FOREVER

    @property
    def next_moment(self) -> int:
        return min([self._next_start, *(run.end for run in self._running.values())])

    def finishes(self, now: int) -> Iterator[Run]:
        for run in [run for run in self._running.values() if run.end <= now]:
            del self._running[run.key]
            if run.work_s:
                self._load[run.resource] -= 1
                self._busy_operators.discard(run.operator)
            yield run

    def starts(self, now: int) -> Iterator[Run]:
        """Starts what can start now. Report each run before asking for the next."""
        self._read_plan()
        self._next_start, started = FOREVER, True
        while started:
            started = False
            for resource in self._queues:
                for key in self._next_in_line(resource):
                    time = self._earliest(key, self._state.plan[key], now)
                    if time == now:
                        started = True
                        yield self._start(key, self._state.plan[key], now)
                    else:
                        self._next_start = min(self._next_start, time)

    def _read_plan(self) -> None:
        if self._revision == self._state.revision:
            return
        self._revision = self._state.revision
        self._queues, self._duties = defaultdict(list), defaultdict(list)
        for key, place in reversed(in_order(self._state.plan.items())):
            if place.start is not None and key not in self._running:
                takes_time = place.end != place.start
                self._queues[place.resource if takes_time else ""].append(key)
                self._duties[place.operator if takes_time else ""].append(key)

    def _next_in_line(self, resource: str) -> list[Key]:
        """The queued work that a resource has room for. Steps of no duration queue apart."""
        queue = self._queues[resource]
        capacity = resource_named(self._state.site, resource).capacity or 1
        return self._first(queue, capacity - self._load[resource] if resource else len(queue))

    def _first(self, queue: list[Key], count: int) -> list[Key]:
        """A queue's front is at its end. What no longer waits leaves it here."""
        found: list[Key] = []
        while queue and len(found) < count:
            key = queue.pop()
            waits = key in self._state.plan and key not in self._running
            if waits and self._state.jobs[key[0]].state == Job.STATE_OPEN:
                found.append(key)
        queue.extend(reversed(found))
        return found

    def _earliest(self, key: Key, place: Placement, now: int) -> int:
        """FOREVER while it waits for other work."""
        job, operation = self._state.jobs[key[0]], self._state.operations[key]
        work_s = standard_s(operation, place.resource)
        ready = max(now, job.release_time.seconds, operation.pin.start_time.seconds)
        if work_s:
            ready = max(ready, self._set_up(key, place.resource, now))
        for name in predecessors(job)[key[1]]:
            before = self._state.operations[key[0], name].progress
            if before.state != Progress.STATE_FINISHED:
                return FOREVER
            ready = max(ready, before.finish_time.seconds + operation.lag.seconds)
        if not work_s:
            return ready
        if place.operator and (
            place.operator in self._busy_operators
            or self._first(self._duties[place.operator], 1) != [key]
        ):
            return FOREVER
        hours = self._hours_of(place.resource, place.operator)
        return hours.opening(ready, work_s if operation.uninterrupted else 1)

    def _set_up(self, key: Key, resource: str, now: int) -> int:
        """A free resource changes over for its next work at once, and anew if that changes."""
        setups = resource_named(self._state.site, resource).setups
        operation = self._state.operations[key]
        own_s = sum(o.setup.seconds for o in operation.options if o.resource == resource)
        if not (setups or own_s):
            return now
        family, pending = operation.family, self._setups.setdefault(resource, {})
        if (purpose := key if own_s else family) not in pending:
            if resource_named(self._state.site, resource).capacity <= 1:
                pending.clear()
            last = self._state.last_work.get(resource)
            change = (last.family if last else "", family)
            listed = (60 * s.minutes for s in setups if (s.from_family, s.to_family) == change)
            pending[purpose] = self._hours_of(resource, "").advance(now, round(next(listed, own_s)))
        return pending[purpose]

    def _start(self, key: Key, place: Placement, now: int) -> Run:
        work_s = standard_s(self._state.operations[key], place.resource)
        if work_s:
            work_s = max(round(work_s * self._scenario.stretch.get(key, 1.0)), 1)
            self._load[place.resource] += 1
            self._busy_operators.add(place.operator)
            pending = self._setups.get(place.resource, {})
            if pending.pop(key, None) is None and self._load[place.resource] == 1:
                pending.clear()
        hours = self._hours_of(place.resource, place.operator)
        end = hours.advance(now, work_s)
        run = self._running[key] = Run(key, place.resource, place.operator, now, end, work_s, hours)
        return run

    def _hours_of(self, resource: str, operator: str) -> Hours:
        if (resource, operator) not in self._hours:
            inputs, outages = self._scenario.inputs, self._scenario.outages.get(resource, ())
            start, end = inputs[0].time, inputs[-1].time + _HORIZON_S
            hours = working_hours(self._state.site, resource, operator, start, end, outages)
            self._hours[resource, operator] = hours
        return self._hours[resource, operator]
