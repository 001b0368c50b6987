"""Checks a plan against all of the problem's rules. It shares no code with the placer."""

from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any, TypeAlias

from scheduler.planning.checks import job_rules, resource_rules
from scheduler.planning.checks.calendar import FOREVER
from scheduler.planning.checks.index import Faults, IndexedPlan
from scheduler.planning.model.plan import Plan
from scheduler.planning.model.problem import Problem

Check: TypeAlias = Callable[[IndexedPlan], Faults]

_KEY = itemgetter(2)

LASTING_RULES: tuple[Check, ...] = (
    job_rules.check_completeness,
    job_rules.check_unplaced_work,
    job_rules.check_modes,
    job_rules.check_durations,
    job_rules.check_skills,
    job_rules.check_releases,
    job_rules.check_holds,
    job_rules.check_pins,
    resource_rules.check_capacities,
    resource_rules.check_attention,
)
"""The rules that neither passing time nor a report of progress can break in a published plan."""

RULES: tuple[Check, ...] = (
    *LASTING_RULES,
    job_rules.check_running_work,
    job_rules.check_remaining_work,
    job_rules.check_the_present,
    job_rules.check_handovers,
    job_rules.check_precedences,
    job_rules.check_transfers,
    job_rules.check_max_lags,
    job_rules.check_assemblies,
    resource_rules.check_batches,
    resource_rules.check_setups,
    resource_rules.check_room_for_setups,
)


class InvalidPlan(RuntimeError):
    """A planner made a plan that breaks a rule. That is a fault of this program."""


def validate(problem: Problem, plan: Plan, rules: Iterable[Check] = RULES) -> list[str]:
    """Returns one sentence for each broken rule, and none for a valid plan."""
    return _sentences(IndexedPlan(problem, plan), rules)


def checked(problem: Problem, plan: Plan) -> Plan:
    """Returns the plan, or raises InvalidPlan."""
    _require(IndexedPlan(problem, plan))
    return plan


class RevisionValidator:
    """Validates one plan after another, at a cost that follows the size of the change.

    It finds the changes itself, by comparing jobs and placements with those of the last valid plan.
    It then checks the jobs concerned, and each resource and operator whose bookings differ.
    """

    def __init__(self) -> None:
        self._last: IndexedPlan | None = None
        self._first_starts: dict[str, int] = {}
        """Of each job's waiting work and setups."""
        self._always: set[str] = set()
        """Jobs whose validity depends on the time or on other jobs."""

    def checked(self, problem: Problem, plan: Plan) -> Plan:
        """Returns the plan, or raises InvalidPlan."""
        last, self._last = self._last, None
        if last and _same_plant(last.problem, problem):
            index = self._of_changes(last, problem, dict(plan))
        else:
            index, self._first_starts = IndexedPlan(problem, dict(plan)), {}
        _require(index)
        self._first_starts |= {
            job.name: min(work[4].setup_start or work[0] for work in waiting)
            for job, waiting, _ in index.routings
        }
        self._always = {work[2][0] for work, _ in index.running}
        self._always |= {work[2][0] for work in index.restricted if work[3].after_jobs}
        self._last = index
        return plan

    def _of_changes(self, last: IndexedPlan, problem: Problem, plan: Plan) -> IndexedPlan:
        names = self._changed_jobs(last, problem, plan)
        for name in names:
            self._first_starts.pop(name, None)
        index = IndexedPlan(problem, plan, [job for job in problem.jobs if job.name in names])
        index.strangers = {key for key in plan if key[0] in names} - index.keys()
        resources = _carry_over(last.on_resource, index.on_resource, names)
        resources |= _carry_over(last.needed, index.needed, names)
        # Whether a setup can be under way depends on the time.
        resources |= {
            w[4].resource for w in index.waiting if (w[4].setup_start or FOREVER) < problem.now
        }
        index.operators = _carry_over(last.attending, index.attending, names)
        index.setups, index.setting_up = last.setups, last.setting_up
        index.sequence(resource for resource in problem.resources if resource.name in resources)
        return index

    def _changed_jobs(self, last: IndexedPlan, problem: Problem, plan: Plan) -> set[str]:
        jobs, placed = {job.name: job for job in last.problem.jobs}, last.plan.get
        names = {job.name for job in problem.jobs if jobs.pop(job.name, None) is not job}
        names |= {key[0] for key, place in plan.items() if placed(key) is not place}
        names |= {key[0] for key in last.plan if key not in plan}
        names |= {name for name, start in self._first_starts.items() if start < problem.now}
        return names | jobs.keys() | self._always


def _same_plant(before: Problem, after: Problem) -> bool:
    same = before.resources == after.resources and before.operators == after.operators
    return same and before.now <= after.now


def _carry_over(old: dict[str, list[Any]], new: dict[str, list[Any]], jobs: set[str]) -> set[str]:
    """Adds the old bookings of all other jobs to the new ones. Returns whose bookings differ."""
    touched = new.keys() - old.keys()
    for name, bookings in old.items():
        dropped = [booking for booking in bookings if booking[2][0] in jobs]
        if sorted(dropped, key=_KEY) == sorted(new[name], key=_KEY):
            new[name] = bookings
        else:
            new[name] += (booking for booking in bookings if booking[2][0] not in jobs)
            touched.add(name)
    return touched


def _require(index: IndexedPlan) -> None:
    if faults := _sentences(index, RULES):
        raise InvalidPlan("; ".join(faults[:5]))


def _sentences(index: IndexedPlan, rules: Iterable[Check]) -> list[str]:
    return [
        f"job {job} operation {name} {text}" for rule in rules for (job, name), text in rule(index)
    ]
