"""Scenarios with drawn overruns: that of Doulamis (2011), a generated plant, a user's orders."""

from collections.abc import Iterable
from random import Random

from scheduler.calendars import Calendar
from scheduler.domain.facts import optional_stamp, span
from scheduler.domain.work.jobs import id_of
from scheduler.planning.model import problem
from scheduler.planning.model.plan import Key
from scheduler.planning.model.problem import Objective, Problem
from scheduler.planning.model.workloads import MONDAY, doulamis_arrivals, generated_plant
from scheduler.simulation.scenario import Input, Lapse, Scenario, order
from taktsight_api.v1.site_pb2 import PlanningSettings, Site
from taktsight_api.v1.work_pb2 import Job

OVERRUNNING = 0.8
"""The share of operations that overrun, each by up to its whole standard time."""
_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def doulamis(jobs: int, resources: int, spread: float | None, seed: int) -> Scenario:
    """A job that can no longer be on time pays its penalty and takes no resource."""
    machines, arrivals = doulamis_arrivals(resources, seed=seed, jobs=jobs, spread=spread)
    messages = [job_message(job) for _, job in arrivals]
    inputs = [order(time, message) for (time, _), message in zip(arrivals, messages, strict=True)]
    for message in messages:
        latest_start = message.due_time.seconds - message.operations[0].options[0].duration.seconds
        inputs.append(Input(latest_start + 1, Lapse(id_of(message))))
    site = site_message(Problem(MONDAY, (), machines, objective=Objective.GAIN))
    return Scenario(site, sorted(inputs, key=lambda one: one.time), _overruns(messages, seed))


def plant(operations: int, seed: int) -> Scenario:
    generated = generated_plant(operations, seed=seed)
    return orders(site_message(generated), list(map(job_message, generated.jobs)), MONDAY, seed)


def orders(site: Site, jobs: list[Job], now: int, seed: int) -> Scenario:
    """A scenario in which all of these jobs are known from the start."""
    return Scenario(site, [order(now, job) for job in jobs], _overruns(jobs, seed))


def site_message(plant: Problem) -> Site:
    site = Site(planning=PlanningSettings(objective=plant.objective))

    def named(calendar: Calendar | None) -> str:
        if calendar is None:
            return ""
        shifts = [
            f"{_DAYS[day]} {str(shift.start)[:-3]}-{str(shift.end)[:-3]}"
            for shift in calendar.shifts
            for day in sorted(shift.weekdays)
        ]
        name = f"{shifts[0]} to {shifts[-1]}"
        site.timezone, site.calendars[name].shifts[:] = calendar.zone.key, shifts
        return name

    for machine in plant.resources:
        resource = site.resources[machine.name]
        resource.calendar = named(machine.calendar)
        for (before, after), seconds in machine.setups_s.items():
            resource.setups.add(from_family=before, to_family=after, minutes=seconds / 60)
    for operator in plant.operators:
        site.operators[operator.name].skills.extend(sorted(operator.skills))
        site.operators[operator.name].calendar = named(operator.calendar)
    return site


def job_message(job: problem.Job, later_s: int = 0) -> Job:
    """A generated job as the API's message, with its operations in sequence."""
    message = Job(
        name=f"jobs/{job.name}",
        release_time=optional_stamp(job.release and job.release + later_s),
        due_time=optional_stamp(job.due and job.due + later_s),
        weight=job.weight,
        gain=job.gain,
        penalty=job.penalty,
    )
    for step in job.operations:
        message.operations.add(
            operation_id=step.name,
            options=[
                {"resource": r, "duration": span(s)}
                | ({"setup": span(step.setups_s[r])} if r in step.setups_s else {})
                for r, s in step.durations_s.items()
            ],
            lag=span(step.lag_s),
            uninterrupted=not step.splittable,
            family=step.family,
            skill=step.skill,
        )
    return message


def _overruns(jobs: Iterable[Job], seed: int) -> dict[Key, float]:
    random = Random(f"overruns {seed}")
    return {
        (id_of(job), step.operation_id): 1 + (random.random() < OVERRUNNING) * random.random()
        for job in jobs
        for step in job.operations
    }
