"""What the floor takes next: the published plan's order, or the earliest due date."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from typing import Protocol, TypeAlias

from scheduler.domain.plans.views import Row, in_order
from scheduler.domain.state import State
from scheduler.domain.work.jobs import is_open, needs_in, option_s
from scheduler.planning.checks.calendar import FOREVER
from scheduler.planning.model.plan import Key, Placement
from scheduler.simulation.floor.plant import Plant
from taktsight_api.v1.work_pb2 import Job, Progress

Load: TypeAlias = list[Row]
"""Work that starts together: one operation, or a batch."""


class Queues(Protocol):
    """A rule for choosing work."""

    def offers(self) -> Iterator[Load]:
        """What may start, if it is ready, on resources that have room for it."""

    def is_next_for(self, key: Key, operator: str) -> bool:
        """Whether the operator has nothing to begin before it."""


class PlannedOrder:
    """Each resource and each operator works off their part of the published plan."""

    def __init__(self, state: State, plant: Plant, running: Container[Key]) -> None:
        self._state, self._plant, self._running = state, plant, running
        self._queues: dict[str, list[Key]] = {}
        self._duties: dict[str, list[Key]] = {}
        self._revision = 0

    def offers(self) -> Iterator[Load]:
        self._read_plan()
        plan = self._state.plan
        for resource, queue in self._queues.items():
            room = self._plant.room(resource) if resource else len(queue)
            rows = [(key, plan[key]) for key in self._first(queue, room)] if room > 0 else []
            if rows and resource and self._plant.resources[resource].batch:
                yield [row for row in rows if row[1].start == rows[0][1].start]
            else:
                yield from ([row] for row in rows)

    def is_next_for(self, key: Key, operator: str) -> bool:
        return self._first(self._duties[operator], 1) == [key]

    def _read_plan(self) -> None:
        """Steps of no duration queue apart."""
        if self._revision == self._state.revision:
            return
        self._revision = self._state.revision
        self._queues, self._duties = defaultdict(list), defaultdict(list)
        for key, place in reversed(in_order(self._state.plan.items())):
            if place.start is not None and key not in self._running:
                takes_time = place.end != place.start
                self._queues[place.resource if takes_time else ""].append(key)
                self._duties[place.operator if takes_time else ""].append(key)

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


class EarliestDueDate:
    """Non-delay dispatching, with no plan: a free resource takes the ready work that is due first.

    An oven takes with it whatever is ready and of the same family.
    """

    def __init__(
        self, state: State, plant: Plant, running: Container[Key], is_ready: Callable[[Key], bool]
    ) -> None:
        self._state, self._plant, self._running, self._is_ready = state, plant, running, is_ready

    def offers(self) -> Iterator[Load]:
        state, plant = self._state, self._plant
        jobs = [(name, job) for name, job in state.jobs.items() if is_open(job)]
        jobs.sort(key=lambda pair: pair[1].due_time.seconds or FOREVER)
        ready = [
            key
            for name, job in jobs
            for step in job.operations
            if step.progress.state != Progress.STATE_FINISHED
            and (key := (name, step.operation_id)) not in self._running
            and self._is_ready(key)
        ]
        for key in ready:
            for row in self._ways(key):
                resource = row[1].resource
                if key not in self._running and (room := plant.room(resource)) > 0:
                    mates = self._mates(row, ready) if plant.resources[resource].batch else []
                    if mates:
                        yield [row, *mates][:room]
                    if key not in self._running:
                        yield [row]

    def is_next_for(self, key: Key, operator: str) -> bool:
        return True

    def _ways(self, key: Key) -> Iterator[Row]:
        operation = self._state.operations[key]
        for option in sorted(operation.options, key=option_s):
            for operator in self._plant.skilled(operation.skill) if operation.skill else [""]:
                needs = needs_in(option.needs)
                yield key, Placement(option.resource, operator=operator, needs=needs)

    def _mates(self, first: Row, ready: list[Key]) -> Load:
        operations = self._state.operations
        alike = (key for key in ready if operations[key].family == operations[first[0]].family)
        others = (key for key in alike if key != first[0] and key not in self._running)
        ways = ([row for row in self._ways(key) if row[1] == first[1]] for key in others)
        return [rows[0] for rows in ways if rows]
