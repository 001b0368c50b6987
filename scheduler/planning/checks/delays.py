"""Why a job ends when it does: the waits along its own critical path through a plan."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from scheduler.planning.checks.calendar import PlanHours
from scheduler.planning.model.plan import Delay, Placement, Plan, duration_text
from scheduler.planning.model.problem import Finished, Job, Operation, Problem, Running

_NAMED = 3
_EXPECTED = ("predecessor", "release")
"""Delays that the order itself asks for."""


class _Queue:
    """The bookings of one resource or operator."""

    def __init__(self, bookings: list[tuple[int, int, str]]) -> None:
        self._bookings = sorted(bookings)
        self._starts = [start for start, _, _ in self._bookings]
        self._over = list(accumulate((end for _, end, _ in self._bookings), max))

    def busy_until(self, time: int) -> int:
        """When all that starts before `time` is over, but no later than that."""
        at = bisect_left(self._starts, time)
        return min(self._over[at - 1], time) if at else 0

    def jobs(self, start: int, end: int) -> str:
        """The last few that hold it in that span."""
        first, last = bisect_right(self._over, start), bisect_left(self._starts, end)
        named = dict.fromkeys(job for _, _, job in self._bookings[max(first, last - _NAMED) : last])
        more = last - first - _NAMED
        return ", ".join(named) + (f" and {more} more" if more > 0 else "")


class DelayExplainer:
    """Walks back along a job's critical path in a plan, and names the cause of each wait."""

    def __init__(self, problem: Problem, plan: Plan) -> None:
        self._now, self._plan = problem.now, plan
        self._jobs = {job.name: job for job in problem.jobs}
        self._resources = {resource.name: resource for resource in problem.resources}
        self._hours = PlanHours(problem, plan)
        bookings: dict[tuple[str, str], list[tuple[int, int, str]]] = defaultdict(list)
        for (job, _), place in plan.items():
            if place.start is not None and place.end is not None and place.end > place.start:
                bookings["resource", place.resource].append((place.start, place.end, job))
                if place.operator:
                    bookings["operator", place.operator].append((place.start, place.end, job))
        self._queues = {holder: _Queue(held) for holder, held in bookings.items()}

    def delays(self, name: str) -> list[Delay]:
        """The longest first. For a job that cannot be placed in full, the reasons for that."""
        job = self._jobs[name]
        places = {o.name: p for o in job.operations if (p := self._plan.get((name, o.name)))}
        if unplaced := [
            Delay(o, "unplaced", 0, p.note) for o, p in places.items() if p.end is None
        ]:
            return unplaced
        operations = {operation.name: operation for operation in job.operations}
        ends = {o.name: o.progress.end for o in job.operations if isinstance(o.progress, Finished)}
        ends |= {o: place.end or 0 for o, place in places.items()}
        found: list[Delay] = []
        at = max(reversed(places), key=ends.__getitem__, default=None)
        while at in places:
            operation, place = operations[at], places[at]
            if isinstance(operation.progress, Running):
                found += self._of_running(operation, place)
                break
            before = max(operation.after, key=ends.__getitem__, default=None)
            after = self._now if before is None else ends[before] + operation.lag_s
            ready = max(self._now, job.release or 0, after)
            found += self._of_waiting(operation, place, ready)
            found += self._of_routing(job, operation, before, places, after)
            at = before if after == ready else None
        return sorted((d for d in found if d.duration_s > 0), key=lambda d: -d.duration_s)

    def late_notes(self) -> Plan:
        """The last operation of each late job, with a note of how late it is and why."""
        noted = {}
        for job in self._jobs.values():
            keys = [key for o in job.operations if (key := (job.name, o.name)) in self._plan]
            ends = [end for key in keys if (end := self._plan[key].end) is not None]
            if job.due is not None and keys and len(ends) == len(keys) and max(ends) > job.due:
                key = max(zip(ends, range(len(keys)), keys, strict=True))[2]
                waits = [d.text for d in self.delays(job.name) if d.kind not in _EXPECTED][:2]
                why = "; ".join(waits) or "its own operations take longer than its due date allows"
                note = f"late by {duration_text(max(ends) - job.due)}: {why}"
                place = self._plan[key]
                noted[key] = place._replace(note=f"{place.note}; {note}" if place.note else note)
        return noted

    def _of_running(self, operation: Operation, place: Placement) -> Iterator[Delay]:
        assert place.start is not None and place.end is not None
        name, resource = operation.name, place.resource
        paused_s = self._closed_s(place, max(place.start, self._now), place.end)
        yield Delay(
            name,
            "closed",
            paused_s,
            f"operation {name} pauses for {duration_text(paused_s)} of closed time on {resource}",
        )
        worked_s = place.end - place.start - self._closed_s(place, place.start, place.end)
        over_s = worked_s - operation.durations_s.get(resource, worked_s)
        yield Delay(
            name,
            "overrun",
            over_s,
            f"operation {name} runs {duration_text(over_s)} over its time on {resource}",
        )

    def _of_routing(
        self,
        job: Job,
        operation: Operation,
        before: str | None,
        places: dict[str, Placement],
        after: int,
    ) -> Iterator[Delay]:
        name = operation.name
        if job.release is not None and job.release > max(after, self._now):
            wait_s = job.release - self._now
            yield Delay(
                name,
                "release",
                wait_s,
                f"operation {name} waits {duration_text(wait_s)} for the job's release",
            )
        elif before is not None and after > self._now:
            since = places[before].start if before in places else None
            wait_s = after - max(since or 0, self._now)
            lag = f" and a lag of {duration_text(operation.lag_s)}" if operation.lag_s else ""
            yield Delay(
                name,
                "predecessor",
                wait_s,
                f"operation {name} waits {duration_text(wait_s)} for operation {before}{lag}",
            )

    def _of_waiting(self, operation: Operation, place: Placement, ready: int) -> Iterator[Delay]:
        assert place.start is not None and place.end is not None
        name, start = operation.name, place.start

        def waits(kind: str, seconds: int, text: str) -> Delay:
            return Delay(
                name, kind, seconds, f"operation {name} waits {duration_text(seconds)} for {text}"
            )

        if operation.pin and operation.pin.start > ready:
            yield waits("pin", operation.pin.start - ready, "its pin")
            ready = operation.pin.start
        if place.end == start:
            return
        # The wait is cut where its resource comes free, and then where its operator does.
        holders = ("resource", place.resource), ("operator", place.operator)
        at, closed_s = ready, self._closed_s(place, ready, place.end)
        for kind, holder in holders:
            queue = self._queues.get((kind, holder))
            if queue and (free := queue.busy_until(start)) > at:
                open_s = free - at - self._closed_s(place, at, free)
                yield waits(kind, open_s, f"{holder}, which is busy with {queue.jobs(at, free)}")
                at = free
        rest_s = start - at - self._closed_s(place, at, start)
        if place.setup_start is not None:
            since = max(at, place.setup_start)
            setup_s = start - since - self._closed_s(place, since, start)
            yield waits("setup", setup_s, f"the setup of {place.resource}")
            rest_s -= setup_s
        if operation.splittable:
            yield waits("resource", rest_s, f"a long enough gap on {place.resource}")
        else:
            yield waits(
                "closed", rest_s, f"a stretch on {place.resource} that it can run without a pause"
            )
        yield Delay(
            name,
            "closed",
            closed_s,
            f"operation {name} loses {duration_text(closed_s)} while {self._closure(place, ready)}",
        )

    def _closure(self, place: Placement, since: int) -> str:
        assert place.end is not None
        for outage in self._resources[place.resource].outages:
            if outage.start < place.end and (outage.end is None or outage.end > since):
                return f"{place.resource} is down" + (
                    f" ({outage.reason})" if outage.reason else ""
                )
        away = f" or {place.operator} is off" if place.operator else ""
        return f"{place.resource} is closed{away}"

    def _closed_s(self, place: Placement, start: int, end: int) -> int:
        if end <= start or place.resource not in self._resources:
            return 0
        return end - start - self._hours.of(place.resource, place.operator).seconds(start, end)
