"""What would make a job on time. Each option is tried as a scenario, so it can be confirmed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from scheduler.calendars import LATEST_S
from scheduler.domain.facts import optional_stamp, stamp
from scheduler.domain.field_masks import copy_of
from scheduler.domain.plans.causes import step_named
from scheduler.domain.plant.site import tolerance_s
from scheduler.domain.work.jobs import quantity_of
from scheduler.planning.model.plan import Placement
from scheduler.planning.model.problem import Objective, Operation
from scheduler.service.planner.previews.overtime import (
    Overtime,
    overtime_text,
    spare_hours,
    with_overtime,
)
from scheduler.service.planner.previews.trial import Basis, Preview, Trial, effects
from taktsight_api.errors import Failure, NotFound
from taktsight_api.v1.plan_service_pb2 import EvaluateScenarioRequest as Scenario
from taktsight_api.v1.plan_service_pb2 import ListRemediesResponse, Remedy
from taktsight_api.v1.site_service_pb2 import UpdateSiteRequest
from taktsight_api.v1.work_pb2 import Job

_FIRST = 100.0
"""A job that goes first gets so many times the greatest weight."""
_OVERTIMES = (1, 2, 4, 8)
"""How many further evenings or days are tried, until one of them is enough."""
_STEPS_TRIED, _MOST_LOTS = 2, 3
_EFFORT = 0.6
"""Of a preview's search, since there are a dozen."""


class _Option(NamedTuple):
    """A scenario to try, with its kind and text as in `Remedy`."""

    kind: str
    text: str
    scenario: Scenario


def remedies(basis: Basis, name: str) -> tuple[ListRemediesResponse, list[Preview]]:
    """With a preview for each remedy, in their order."""
    search = basis.search._replace(effort=_EFFORT * basis.search.effort)
    case = _Case(replace(basis, search=search), name)
    response = ListRemediesResponse(
        finish_time=optional_stamp(case.finish), target_time=stamp(case.target)
    )
    found: list[tuple[Remedy, Preview]] = []
    for ladder in case.ladders():
        helpful, last = case.climb(ladder)
        if helpful and _only_adds(helpful[0], (remedy for remedy, _ in found)):
            continue
        if helpful:
            found.append(helpful)
        elif last:
            response.tried.append(last.text)
    found.sort(key=lambda pair: case.rank(pair[0]))
    response.remedies.extend(remedy for remedy, _ in found)
    return response, [preview for _, preview in found]


class _Case:
    """One job, its place in the forecast, and the options that follow from that."""

    def __init__(self, basis: Basis, name: str) -> None:
        self._basis, self._name = basis, name
        self._present = present = Trial(basis, Scenario())
        if name not in present.before:
            raise NotFound(f"there is no open job {name}", "name")
        self._job = job = next(job for job in present.problem.jobs if job.name == name)
        if not (dates := [date for date in (job.due, job.promise) if date is not None]):
            raise Failure(f"job {name} has neither a due time nor a promise", "name")
        self.target, self.finish = min(dates), present.before[name].time
        self._places = {o.name: basis.forecast.get((name, o.name)) for o in job.operations}

    def ladders(self) -> Iterator[Iterable[_Option]]:
        """Each holds options of one kind, the mildest first."""
        waiting = [o for o in self._job.operations if not o.progress]
        yield [self._going_first()]
        by_wait = sorted(filter(_has_choice, waiting), key=self._wait_s, reverse=True)
        yield from (self._elsewhere(operation) for operation in by_wait[:_STEPS_TRIED])
        by_work = sorted(by_wait, key=lambda operation: -operation.modes[0].duration_s)
        yield from (self._in_lots(operation) for operation in by_work[:_STEPS_TRIED])
        spare = sorted(self._spare_hours(), key=len, reverse=True)
        groups = [[one] for one in spare[:_STEPS_TRIED]] + [spare] * (len(spare) > 1)
        yield from (self._overtime(group) for group in groups)

    def climb(
        self, ladder: Iterable[_Option]
    ) -> tuple[tuple[Remedy, Preview] | None, _Option | None]:
        """The first option that is enough, or else the one that helps most; and the last tried."""
        best, option = None, None
        to_beat = (self.finish or LATEST_S) - tolerance_s(self._present.state.site)
        for option in ladder:
            try:
                trial = Trial(self._basis, option.scenario)
            except Failure:
                continue
            preview = trial.preview(option.scenario, trial.searched())
            finish = preview.after[self._name].time or LATEST_S
            if finish < to_beat or finish <= self.target < (self.finish or LATEST_S):
                remedy = Remedy(
                    **option._asdict(),
                    finish_time=stamp(finish),
                    on_time=finish <= self.target,
                    effects=effects(preview, [self._name]),
                )
                best, to_beat = (remedy, preview), finish
                if remedy.on_time:
                    break
        return best, option

    def rank(self, remedy: Remedy) -> tuple[int, int, int]:
        harmed = sum(e.late_after > e.late_before or e.breaks_promise for e in remedy.effects)
        delay_s = sum(max(e.after_time.seconds - e.before_time.seconds, 0) for e in remedy.effects)
        return max(remedy.finish_time.seconds, self.target), harmed, delay_s

    def _going_first(self) -> _Option:
        jobs = self._present.problem.jobs
        if self._present.problem.objective is Objective.GAIN:
            field, value = "penalty", _FIRST * max(job.gain + job.penalty for job in jobs)
        else:
            field, value = "weight", _FIRST * max(job.weight for job in jobs)
        changed = Job()
        setattr(changed, field, value)
        text = f"Let it go first, with a {field} of {value:,.12g}"
        return _Option("first", text, self._update(changed, field))

    def _elsewhere(self, operation: Operation) -> Iterator[_Option]:
        """A search in which the step has to leave its resource finds where and when to pin it."""
        present, place = self._present, self._places[operation.name] or Placement()
        modes = tuple(mode for mode in operation.modes if mode.resource != place.resource)
        moved = replace(operation, modes=modes, pin=None)
        steps = tuple(moved if step is operation else step for step in self._job.operations)
        weight = _FIRST * max(job.weight for job in present.problem.jobs)
        pressing = replace(self._job, operations=steps, weight=weight, promise=self.target)
        jobs = tuple(pressing if job is self._job else job for job in present.problem.jobs)
        found = present.searched(replace(present.problem, jobs=jobs))[self._name, operation.name]
        if found.start is not None:
            # Work that could start at once gets the time that it takes to confirm.
            start = max(found.start, self._basis.now + tolerance_s(present.state.site))
            pin = {"start_time": stamp(start), "resource": found.resource}
            scenario = Scenario()
            scenario.pins.add(name=f"jobs/{self._name}", operation_id=operation.name, pin=pin)
            text = f"Run {step_named(self._name, operation.name)} on {found.resource}"
            yield _Option("resource", text, scenario)

    def _in_lots(self, operation: Operation) -> Iterator[_Option]:
        job = self._present.state.jobs[self._name]
        step = self._present.state.operations[self._name, operation.name]
        most = min(len(operation.durations_s), int(quantity_of(step)), _MOST_LOTS)
        for lots in () if step.lot_of or step.progress.bookings else range(2, most + 1):
            changed = copy_of(job)
            next(o for o in changed.operations if o.operation_id == operation.name).lots = lots
            text = f"Split {step_named(self._name, operation.name)} into {lots} lots"
            yield _Option("lots", text, self._update(changed, "operations"))

    def _overtime(self, spare: list[list[Overtime]]) -> Iterator[_Option]:
        """The last hours before the work is needed, since its queue is most surely there then."""
        site = self._present.state.site
        for count in _OVERTIMES:
            hours = [one for of_resource in spare for one in of_resource[-count:]]
            changed = with_overtime(site, hours)
            update = UpdateSiteRequest(site=changed)
            update.update_mask.paths.extend(["resources", "operators"])
            yield _Option("overtime", overtime_text(site, hours), Scenario(site=update))
            if count >= max(map(len, spare)):
                break

    def _spare_hours(self) -> Iterator[list[Overtime]]:
        """For each of the job's resources, those that lie before its work there is to be over."""
        problem, now = self._present.problem, self._basis.now
        calendars = {resource.name: resource.calendar for resource in problem.resources}
        shifts = {operator.name: operator.calendar for operator in problem.operators}
        places = sorted((p for p in self._places.values() if p and p.end), key=lambda p: p.end or 0)
        for resource, place in {place.resource: place for place in places}.items():
            if calendar := shifts.get(place.operator) or calendars[resource]:
                end = place.end or now
                spans = list(spare_hours(calendar, now, min(end, self.target)))
                if spans := spans or list(spare_hours(calendar, now, end)):
                    yield [Overtime(resource, place.operator, *span) for span in spans]

    def _wait_s(self, operation: Operation) -> int:
        """From when it could start to its end."""
        ends = (place.end or 0 for name in operation.after if (place := self._places[name]))
        place = self._places[operation.name] or Placement()
        return (place.end or LATEST_S) - max([self._basis.now, *ends])

    def _update(self, changed: Job, field: str) -> Scenario:
        changed.name, changed.etag = f"jobs/{self._name}", self._present.state.jobs[self._name].etag
        scenario = Scenario()
        scenario.changes.add(update={"job": changed, "update_mask": {"paths": [field]}})
        return scenario


def _only_adds(remedy: Remedy, milder: Iterable[Remedy]) -> bool:
    """Whether it asks for more overtime than one that does as much."""

    def hours(one: Remedy) -> int:
        return sum(len(entry.extra) for entry in one.scenario.site.site.resources.values())

    return any(
        other.kind == remedy.kind == "overtime"
        and hours(other) < hours(remedy)
        and (other.on_time or other.finish_time.seconds <= remedy.finish_time.seconds)
        for other in milder
    )


def _has_choice(operation: Operation) -> bool:
    return len(operation.durations_s) > 1
