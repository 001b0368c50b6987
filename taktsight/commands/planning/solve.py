"""`taktsight solve`: orders in, plan out, with no server."""

import gc
import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from scheduler.planning.model.plan import Plan, Planner, duration_text
from scheduler.planning.model.problem import Objective, Problem
from taktsight.options import AddResources, Reading, RoutingsFile, SiteFile, with_reading
from taktsight.progress import progress_bar
from taktsight_api.errors import BadInput, Failure

app = typer.Typer()
_LISTED = 10


@app.command()
@with_reading
def solve(
    orders: Annotated[
        Path,
        typer.Argument(metavar="ORDERS", help="A CSV file, a workbook, or a job shop instance."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The plan: .csv, .xlsx or .json. Default: print it."),
    ] = None,
    gantt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also a picture: .png, .svg or .pdf.")
    ] = None,
    site: SiteFile = None,
    routings: RoutingsFile = None,
    add_resources: AddResources = False,
    now: Annotated[
        str | None, typer.Option(metavar="TIME", help="The earliest start. Default: the present.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, help="Wall time for planning.")] = 1.0,
    seed: int = 0,
    iterations: Annotated[
        int | None,
        typer.Option(
            min=0, help="A limit on effort in place of --seconds, so that a seed repeats."
        ),
    ] = None,
    objective: Annotated[
        Objective | None,
        typer.Option(
            case_sensitive=False,
            help="Default: the site's, or tardiness; for an instance, makespan.",
        ),
    ] = None,
    planner: Annotated[Planner, typer.Option(case_sensitive=False)] = Planner.DEFAULT,
    *,
    reading: Reading,
) -> None:
    """Plan a file of orders."""
    from scheduler.planning.checks.delays import DelayExplainer
    from scheduler.planning.checks.pins import clashing_pins
    from scheduler.tables.gantt import check_picture, write_gantt
    from scheduler.tables.plans import check_destination, write_plan
    from scheduler.tables.texts import printable

    if not math.isfinite(seconds):
        raise BadInput("--seconds must be a number of seconds")
    if out:
        check_destination(out, inputs=(orders, site, routings))
    if gantt:
        check_picture(gantt)
    # A large file makes millions of objects that all stay, and each collection would walk them.
    gc.set_threshold(200_000)
    with progress_bar("Reading", None):
        problem, zone = _read(
            orders, routings, site, now, replace(reading, add_resources=add_resources)
        )
    problem = replace(problem, objective=objective or problem.objective)
    if clashes := clashing_pins(problem):
        raise BadInput("\n".join(printable(f"{orders}: {clash}") for clash in clashes))
    plan = _plan(problem, planner, seconds, seed, iterations)
    held = {job.name for job in problem.jobs if job.withheld}
    notes = ((key, place.note) for key, place in plan.items() if place.note and key[0] not in held)
    faults = [printable(f"job {job} operation {name}: {note}") for (job, name), note in notes]
    with progress_bar("Writing", None, shown=bool(out)):
        late = DelayExplainer(problem, plan).late_notes()
        plan |= late
        keys = ((job.name, operation.name) for job in problem.jobs for operation in job.operations)
        write_plan(((key, plan[key]) for key in keys if key in plan), out or sys.stdout, zone)
    if gantt:
        with progress_bar("Drawing", None):
            write_gantt(problem, plan, {job for job, _ in late}, gantt, zone)
    print(_summary(problem, plan, len(late), zone), file=sys.stdout if out else sys.stderr)
    if faults:
        more = [f"and {len(faults) - _LISTED} more; see the notes"] if len(faults) > _LISTED else []
        raise Failure(
            "\n".join(["not everything could be planned as asked", *faults[:_LISTED], *more])
        )


def _read(
    orders: Path, routings: Path | None, site_file: Path | None, now: str | None, reading: Reading
) -> tuple[Problem, ZoneInfo | None]:
    from scheduler.tables.fjs import is_instance, read_fjs

    if is_instance(orders):
        if site_file or now or routings:
            raise BadInput(
                f"{orders}: an instance has its own resources and times; "
                "leave out --site, --now and --routings"
            )
        return read_fjs(orders), None
    from scheduler.domain.plans.problems import build_problem
    from scheduler.domain.plant.site import zone_of
    from scheduler.tables.orders import order_note, read_orders
    from scheduler.tables.site import read_site
    from scheduler.tables.values import parse_time

    site = read_site(site_file)
    zone = zone_of(site)
    start = int(time.time()) if now is None else parse_time(now, zone, dates=reading.dates)
    jobs = read_orders(orders, site, reading, routings)
    if note := order_note(jobs):
        print(note, file=sys.stderr)
    return build_problem(jobs.site, jobs, start), zone


def _plan(
    problem: Problem, planner: Planner, seconds: float, seed: int, iterations: int | None
) -> Plan:
    from scheduler.planning import solver

    with progress_bar("Loading the planner (compiled on first use)", None):
        solver.load_kernels()
    with progress_bar("Planning", 100) as show:
        return solver.solve(
            problem,
            planner=planner,
            seconds=seconds,
            seed=seed,
            iterations=iterations,
            on_progress=lambda share: show(round(100 * share)),
        )


def _summary(problem: Problem, plan: Plan, late: int, zone: ZoneInfo | None) -> str:
    from scheduler.planning.checks.scores import score

    result, placed = score(problem, plan), sum(p.end is not None for p in plan.values())
    parts = [f"Planned {placed} of {len(plan)} operations", f"late jobs: {late}"]
    if problem.objective is Objective.GAIN:
        parts.append(f"net gain: {result.net_gain:,.10g}")
    elif problem.objective is Objective.TARDINESS:
        parts.append(f"weighted tardiness: {result.tardiness_s / 60:,.0f} min")
    parts.append(f"makespan: {duration_text(result.makespan_s) if zone else result.makespan_s}")
    return "; ".join(parts)
