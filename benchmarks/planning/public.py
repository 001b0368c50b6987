"""Public instances. A gap is the percentage by which a result exceeds the best known one."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.planning.cpsat import peer
from benchmarks.planning.runs import Options, Rows, peer_on, percent_above, run, with_means
from benchmarks.reporting import DATA
from scheduler.calendars import Calendar
from scheduler.domain.plans.problems import build_problem
from scheduler.planning.model.problem import Objective, Problem
from scheduler.planning.model.workloads import MONDAY, ZONE
from scheduler.tables.fjs import read_fjs
from scheduler.tables.orders import read_orders
from scheduler.tables.site import read_site

_SHOPS, _PLANTS = DATA / "scheduling", DATA / "plants"
_MIDNIGHT = 1_799_020_800
"""4 January 2027, in UTC: the present of the orders files."""
_TWO_SHIFTS = Calendar.parse(ZONE, ["Mon-Fri 06:00-22:00"])
_DIFFERENT_HOURS = (
    _TWO_SHIFTS,
    Calendar.parse(ZONE, ["Mon-Fri 06:00-11:30", "Mon-Fri 12:00-18:00"]),
    Calendar.parse(ZONE, ["Mon-Sat 08:00-24:00"]),
)


def bare_shops(options: Options) -> Rows:
    """Job shops and flexible job shops. CP-SAT has PyJobShop's model."""
    return with_means(_shop_rows(options, None), "gap, 1 s", "CP-SAT gap")


def on_two_shifts(options: Options) -> Rows:
    """Those of up to 2,000 operations, by makespan in open time. CP-SAT has the bare shop."""
    return with_means(_shop_rows(options, _TWO_SHIFTS), "gap, 1 s", "CP-SAT gap")


def on_different_hours(options: Options) -> Rows:
    """Shops whose machines keep three kinds of hours, so that no best makespan is known."""
    for name in filter(options.wants, ("hours/la21", "hours/la40", "hours/mk06", "hours/mk10")):
        problem = _in_minutes(read_fjs(_SHOPS / f"{Path(name).name}.fjs"), _DIFFERENT_HOURS)
        theirs = options.peer(name, peer_on(problem, hinted=True))
        ours = run(problem, seconds=1).score.makespan_s // 60
        yield {"instance": name, "minutes, 1 s": ours, "CP-SAT": theirs}


def tardiness(options: Options) -> Rows:
    """The best seen is the least of the listed result, CP-SAT's, and ours in 1 s and 10 s."""

    def rows() -> Rows:
        for name, problem, listed in _plants(options, "tardiness", Objective.TARDINESS):
            theirs = options.peer(name, peer_on(problem, hinted=False))
            quick, long = (run(problem, seconds=seconds).minutes_late for seconds in (1, 10))
            best = min(listed, quick, long, theirs or listed)
            yield {
                "instance": name,
                "1 s": quick,
                "10 s": long,
                "CP-SAT": theirs,
                "listed": listed,
                "above the best seen, 1 s": percent_above(quick, best),
                "above CP-SAT, 1 s": theirs and percent_above(quick, theirs),
            }

    return with_means(rows(), "above the best seen, 1 s", "above CP-SAT, 1 s")


def workers(options: Options) -> Rows:
    return with_means(_makespan_rows(options, "workers"), "gap, 1 s", "gap, 10 s", "CP-SAT gap")


def crews(options: Options) -> Rows:
    return with_means(_makespan_rows(options, "crews"), "gap, 1 s", "gap, 10 s", "CP-SAT gap")


def _shop_rows(options: Options, calendar: Calendar | None) -> Rows:
    for known in _best_known(_SHOPS):
        name, best = known["name"], int(known["upper"])
        if not options.wants(name) or (calendar and int(known["operations"]) > 2_000):
            continue
        path = _SHOPS / f"{name}.fjs"
        theirs = options.peer(name, partial(peer.job_shop, path))
        ours = run(
            _in_minutes(read_fjs(path), [calendar]) if calendar else read_fjs(path), seconds=1
        )
        span = ours.score.makespan_s
        yield {
            "instance": name,
            "gap, 1 s": percent_above(
                calendar.open_s(MONDAY, MONDAY + span) / 60 if calendar else span, best
            ),
            "CP-SAT gap": percent_above(theirs, best),
            "wall s": ours.wall_s,
            "CPU s": ours.cpu_s,
        }


def _makespan_rows(options: Options, kind: str) -> Rows:
    for name, problem, best in _plants(options, kind, Objective.MAKESPAN):
        theirs = options.peer(name, peer_on(problem, hinted=False))
        gaps = {
            f"gap, {seconds} s": percent_above(
                run(problem, seconds=seconds).score.makespan_s / 60, best
            )
            for seconds in (1, 10)
        }
        yield {"instance": name, **gaps, "CP-SAT gap": percent_above(theirs, best)}


def _plants(
    options: Options, kind: str, objective: Objective
) -> Iterator[tuple[str, Problem, int]]:
    """Read as `taktsight solve` reads them."""
    for known in _best_known(_PLANTS):
        if known["kind"] == kind and options.wants(name := f"{kind}/{known['name']}"):
            site = _PLANTS / f"{name}.toml"
            jobs = read_orders(_PLANTS / f"{name}.csv", read_site(site if site.exists() else None))
            problem = replace(build_problem(jobs.site, jobs, _MIDNIGHT), objective=objective)
            yield name, problem, int(known["best"])


def _best_known(folder: Path) -> Iterator[dict[str, str]]:
    return csv.DictReader((folder / "best-known.csv").read_text("utf-8").splitlines())


def _in_minutes(shop: Problem, calendars: Sequence[Calendar]) -> Problem:
    """The shop from Monday morning, with a minute for each unit, and the calendars in turn."""
    jobs = tuple(
        replace(
            job,
            operations=tuple(
                replace(o, modes=tuple(m._replace(duration_s=60 * m.duration_s) for m in o.modes))
                for o in job.operations
            ),
        )
        for job in shop.jobs
    )
    resources = tuple(
        replace(resource, calendar=calendars[number % len(calendars)])
        for number, resource in enumerate(shop.resources)
    )
    return replace(shop, now=MONDAY, jobs=jobs, resources=resources)
