"""Short ways to write problems. Times are on the wall clock in Berlin, on 4 January 2027."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from scheduler.calendars import Calendar
from scheduler.planning.model.problem import Job, Mode, Need, Operation, Problem, Resource
from scheduler.planning.solver import solve

BERLIN = ZoneInfo("Europe/Berlin")
PLANNERS = ("default", "spectral", "edf", "mbf")


def at(text):
    """ "13:00" is on Monday the 4th; "01-08 08:00" gives the month and day."""
    day = "2027-" if " " in text else "2027-01-04 "
    return int(datetime.fromisoformat(day + text).replace(tzinfo=BERLIN).timestamp())


def shifts(*texts, closed=()):
    return Calendar.parse("Europe/Berlin", texts, closed)


def step(name="1", minutes=60, on="lathe", setup=0, needs=(), **terms):
    """`setup` is in minutes. A need is a resource's name, or a name and an amount."""
    needs = tuple(Need(need) if isinstance(need, str) else Need(*need) for need in needs)
    modes = tuple(Mode(one, 60 * minutes, 60 * setup, needs) for one in on.split("|"))
    return Operation(name, modes, **terms)


def job(name, minutes=60, on="lathe", *, release=None, due=None, weight=1, gain=0, **terms):
    return routed(
        name, step("1", minutes, on, **terms), release=release, due=due, weight=weight, gain=gain
    )


def routed(name, *steps, release=None, due=None, **terms):
    """Each step follows the one before it, unless it names its own predecessors."""
    chained = [
        s if s.after or not n else replace(s, after=(steps[n - 1].name,))
        for n, s in enumerate(steps)
    ]
    return Job(name, tuple(chained), release and at(release), due and at(due), **terms)


def problem(*things, now="08:00", **terms):
    """From jobs and resources. A resource that is only named is always open."""
    jobs = tuple(thing for thing in things if isinstance(thing, Job))
    modes = [mode for j in jobs for o in j.operations for mode in o.modes]
    resources = {one.resource: Resource(one.resource) for m in modes for one in (m, *m.needs)}
    resources |= {thing.name: thing for thing in things if isinstance(thing, Resource)}
    return Problem(at(now), jobs, tuple(resources.values()), **terms)


def planned(*things, planner="default", **terms):
    return solve(problem(*things, **terms), planner=planner, iterations=300)


def with_progress(whole, name, progress):
    steps = (replace(o, progress=progress) if o.name == name else o for o in whole.operations)
    return replace(whole, operations=tuple(steps))


def minutes(changes):
    return {change: 60 * count for change, count in changes.items()}
