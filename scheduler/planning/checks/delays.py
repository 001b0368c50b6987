"""Why a job ends when it does: the waits along its own critical path through a plan."""

from collections.abc import Iterator
from typing import NamedTuple

from scheduler.planning.checks.index import IndexedPlan
from scheduler.planning.checks.job_rules import first_batch_done
from scheduler.planning.checks.waits import Wait, Waits
from scheduler.planning.model.plan import Delay, Key, Plan, duration_text
from scheduler.planning.model.problem import Finished, Job, Operation, Problem, Running

_IN_A_NOTE = 2
"""Waits that a late job's note names. The others are summed up."""


class _Link(NamedTuple):
    """What lets an operation start, and when."""

    ready: int
    before: Key | None = None
    """The operation that the critical path goes on with."""
    until: int = 0
    """The time up to which that one is on the path."""
    waits: tuple[Wait, ...] = ()


class DelayExplainer:
    """Walks back along a job's critical path in a plan, and names the cause of each wait.

    No second is counted twice. For a late job, a last entry sets the waits against the time that
    its due date allows, so that all entries add up to how late it is.
    """

    def __init__(self, problem: Problem, plan: Plan) -> None:
        self._problem, self._now, self._plan = problem, problem.now, plan
        self._jobs = {job.name: job for job in problem.jobs}
        self._index = index = IndexedPlan(problem, plan)
        self._waits = Waits(index)
        self._work = {work[2]: work for work in (*index.waiting, *(w for w, _ in index.running))}
        self._operations = {(j.name, o.name): o for j in problem.jobs for o in j.operations}
        self._hurried = {
            (job, before): name
            for (job, name), operation in self._operations.items()
            if operation.max_lag_s is not None
            for before in operation.after
        }
        """For each operation, a successor that has a longest wait."""

    def delays(self, name: str) -> list[Delay]:
        """The longest first. For a job that cannot be placed in full, the reasons for that."""
        job = self._jobs[name]
        places = {o.name: p for o in job.operations if (p := self._plan.get((name, o.name)))}
        if unplaced := [
            Delay(o, "unplaced", 0, p.note) for o, p in places.items() if p.end is None
        ]:
            return unplaced
        if not places:
            return []
        last = self._last_of(job)
        found = [delay for delay in self._along_path(last) if delay.duration_s > 0]
        found.sort(key=lambda delay: -delay.duration_s)
        if job.due is not None and (late_s := last.until - job.due) > 0:
            found += self._balance(job.due, late_s - sum(delay.duration_s for delay in found))
        return found

    def late_notes(self) -> Plan:
        """The last operation of each late job, with a note of how late it is and why."""
        noted = {}
        for job in self._jobs.values():
            _, key, end, _ = self._last_of(job)
            if job.due is None or end <= job.due or key not in self._plan:
                continue
            if (delays := self.delays(job.name))[0].kind != "unplaced":
                note = f"late by {duration_text(end - job.due)}: {_summary(delays)}"
                place = self._plan[key]
                noted[key] = place._replace(note=f"{place.note}; {note}" if place.note else note)
        return noted

    def _balance(self, due: int, rest_s: int) -> Iterator[Delay]:
        """What the waits leave unexplained of the lateness, or what the due date absorbs."""
        if rest_s < 0:
            text = f"its due date allows for {duration_text(-rest_s)} of waiting"
            yield Delay("", "slack", rest_s, text)
        if (overdue_s := max(min(self._now - due, rest_s), 0)) > 0:
            yield Delay(
                "", "overdue", overdue_s, f"it is overdue by {duration_text(overdue_s)} already"
            )
        if (work_s := rest_s - overdue_s) > 0:
            text = (
                f"its own operations take {duration_text(work_s)} longer than its due date allows"
            )
            yield Delay("", "work", work_s, text)

    def _end(self, job: str, operation: Operation) -> int:
        if isinstance(operation.progress, Finished):
            return operation.progress.end
        place = self._plan.get((job, operation.name))
        return (place and place.end) or 0

    def _last_of(self, job: Job) -> _Link:
        ends = [(self._end(job.name, o), n, o.name) for n, o in enumerate(job.operations)]
        end, _, name = max(ends, default=(0, 0, ""))
        return _Link(end, (job.name, name), end)

    def _along_path(self, link: _Link) -> Iterator[Delay]:
        """In a part that the job waits for, the work counts as a wait too."""
        own, assembly = (link.before or ("", ""))[0], ""
        while (key := link.before) and key in self._work:
            until, link = link.until, self._link_of(key)
            waits = [*link.waits, *self._standstills(key, link.ready, until)]
            subject = f"operation {key[1]}"
            if key[0] == own:
                assembly = key[1]
            else:
                subject = f"it waits for job {key[0]}, whose {subject}"
                waits = [wait for wait in waits if wait.kind != "transfer"]
                since = link.until if link.before else self._now
                work_s = until - since - sum(wait.duration_s for wait in waits)
                waits.append(Wait("part", work_s, "works for {}"))
            for kind, seconds, text in waits:
                words = text.replace("{}", duration_text(seconds), 1)
                yield Delay(assembly, kind, seconds, f"{subject} {words}")

    def _link_of(self, key: Key) -> _Link:
        """The latest of all that the operation has to wait for."""
        job, operation, now = self._jobs[key[0]], self._work[key][3], self._now
        if operation.progress:
            return _Link(now)
        links = [_Link(now)]
        links += (self._after(key, self._operations[job.name, name]) for name in operation.after)
        links += (self._last_of(self._jobs[name]) for name in operation.after_jobs)
        for time, what in (
            (job.release, "the job's release"),
            (operation.not_before, "its earliest start"),
        ):
            if time is not None:
                links.append(
                    _Link(time, waits=(Wait("release", time - now, f"waits {{}} for {what}"),))
                )
        link = max(links, key=lambda link: link.ready)
        if operation.pin and operation.pin.start > link.ready:
            pin = Wait("pin", operation.pin.start - link.ready, "waits {} for its pin")
            return link._replace(ready=operation.pin.start, waits=(*link.waits, pin))
        return link

    def _after(self, key: Key, before: Operation) -> _Link:
        start, _, _, operation, place, mode = self._work[key]
        until, waits = self._end(key[0], before), []
        earlier: Key | None
        earlier = key[0], before.name
        if before.transfer and mode:
            hours = self._index.hours
            first = max(first_batch_done(hours, before, self._plan.get(earlier)), self._now)
            ahead_s = mode.duration_s - round(before.transfer.last * mode.duration_s)
            fed = hours.working(operation, place).retreat(until + operation.lag_s, ahead_s)
            until = min(max(first, fed - operation.lag_s), start - operation.lag_s, until)
            text = f"waits {{}} so as not to run out of pieces from operation {before.name}"
            if earlier in self._work and until > self._work[earlier][0]:
                open_s = self._waits.open_s(
                    before, self._plan[earlier], max(first, self._work[earlier][0]), until
                )
                waits.append(Wait("transfer", open_s, text))
            else:  # Pieces that were done earlier are enough to start with.
                earlier = None
                waits.append(Wait("transfer", max(until - self._now, 0), text))
        ready = until + operation.lag_s
        text = f"waits {{}} for the lag after operation {before.name}"
        waits.append(Wait("predecessor", max(ready - max(until, self._now), 0), text))
        return _Link(ready, earlier, max(until, self._now), tuple(waits))

    def _standstills(self, key: Key, ready: int, until: int) -> Iterator[Wait]:
        """What the operation loses between being ready and `until`."""
        start, end, _, operation, place, mode = self._work[key]
        if start == end:
            return
        yield from self._waits.shut(operation, place, ready, until)
        if isinstance(fact := operation.progress, Running):
            worked_s = self._waits.open_s(operation, place, fact.start, end)
            standards_s = [m.duration_s for m in operation.modes if m.resource == fact.resource]
            over_s = worked_s - min(standards_s, default=worked_s)
            yield Wait("overrun", max(over_s, 0), f"runs {{}} over its time on {fact.resource}")
        elif mode:
            yield from self._waits.queueing(operation, place, ready, self._idling(key))
            if not operation.transfer:
                longer_s = self._waits.open_s(operation, place, start, end) - mode.duration_s
                yield Wait(
                    "batch", longer_s, f"stays {{}} longer in {mode.resource}, for its batch"
                )
                slower_s = mode.duration_s - min(one.duration_s for one in operation.modes)
                yield Wait("speed", slower_s, f"takes {{}} longer on {mode.resource} than it could")

    def _idling(self, key: Key) -> Wait:
        """The likeliest reason why the operation waits while all that it takes is open and free."""
        _, _, _, operation, place, _ = self._work[key]
        if successor := self._hurried.get(key):
            text = f"waits {{}} so that operation {successor} can follow within its longest wait"
            return Wait("max_lag", 0, text)
        if self._index.hours.resources[place.resource].batch:
            return Wait("batch", 0, f"waits {{}} for its batch in {place.resource}")
        if self._problem.just_in_time_s is not None:
            return Wait("just_in_time", 0, "waits {} so as to start no sooner than needed")
        if not operation.splittable:
            text = f"waits {{}} for a stretch on {place.resource} that it can run without a pause"
            return Wait("closed", 0, text)
        return Wait("resource", 0, f"waits {{}} for a long enough gap on {place.resource}")


def _summary(delays: list[Delay]) -> str:
    waits = [delay for delay in delays if delay.operation]
    texts = [delay.text for delay in waits[:_IN_A_NOTE]]
    if others_s := sum(delay.duration_s for delay in waits[_IN_A_NOTE:]):
        texts.append(f"other waits take {duration_text(others_s)}")
    return "; ".join(texts + [delay.text for delay in delays if not delay.operation])
