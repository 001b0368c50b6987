"""`taktsight simulate`: planners, with and without estimates, on a simulated shop floor."""

import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scheduler.planning.model.plan import Planner
from scheduler.planning.model.problem import Objective
from scheduler.simulation.settings import Errors, News, SimulationSettings
from taktsight.options import Format, Out, OutputFormat, Reading, SiteFile, with_reading
from taktsight.progress import progress_bar
from taktsight_api.errors import BadInput

if TYPE_CHECKING:
    from scheduler.simulation.experiment import Case
    from scheduler.simulation.outcomes import Outcome

app = typer.Typer()
_WEEK_MINUTES = 10_080


@app.command()
@with_reading
def simulate(
    orders: Annotated[
        Path | None,
        typer.Argument(
            metavar="[ORDERS]", help="Your orders. Default: the workload of Doulamis (2011)."
        ),
    ] = None,
    site: SiteFile = None,
    now: Annotated[
        str | None, typer.Option(metavar="TIME", help="When ORDERS begin. Default: the present.")
    ] = None,
    db: Annotated[
        str | None, typer.Option(metavar="URL", help="Rerun this log's orders and real durations.")
    ] = None,
    plant: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, metavar="OPERATIONS", help="A generated machine shop."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=100_000, help="Of the default workload.")] = 1_000,
    resources: Annotated[int, typer.Option(min=1, max=1_000, help="Of the default workload.")] = 50,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Vary its load and its durations, as its Figure 3 does.")
    ] = False,
    planner: Annotated[
        list[Planner] | None, typer.Option(case_sensitive=False, help="Repeatable. Default: all.")
    ] = None,
    news: Annotated[
        list[News] | None, typer.Option(case_sensitive=False, help="Repeatable. Default: all.")
    ] = None,
    errors: Annotated[
        Errors, typer.Option(case_sensitive=False, help="Whose errors the estimates have.")
    ] = Errors.UI_PRMD,
    seeds: Annotated[int, typer.Option(min=1, max=1_000, help="Runs of each combination.")] = 3,
    seed: Annotated[int, typer.Option(help="The first of them.")] = 0,
    every: Annotated[
        int | None,
        typer.Option(min=1, max=_WEEK_MINUTES, help="Minutes between the planner's turns."),
    ] = None,
    freeze: Annotated[
        int | None, typer.Option(min=0, max=_WEEK_MINUTES, help="Minutes. Default: the site's.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help=".png, .svg or .pdf.")] = None,
    out: Out = None,
    form: OutputFormat = Format.TABLE,
    *,
    reading: Reading,
) -> None:
    """Compare planners, with and without estimates, while work overruns."""
    from scheduler.simulation import cases
    from scheduler.simulation.experiment import run_all
    from scheduler.simulation.summary import LOSSES, listing
    from scheduler.tables.gantt import check_picture
    from scheduler.tables.writing import check_destination, write_table

    if sum(map(bool, (orders, db, plant, sweep))) > 1:
        raise BadInput("give only one of ORDERS, --db, --plant and --sweep")
    if (site or now) and not orders:
        raise BadInput("--site and --now go with ORDERS")
    if out:
        check_destination(out, inputs=(orders, site))
    if plot:
        check_picture(plot)
    recorded, panels = None, cases.figure_3(jobs, resources) if sweep else {}
    if db:
        case, recorded = _recorded(db)
    elif orders:
        case = _own(orders, site, now, reading)
    else:
        case = cases.plant(plant) if plant else cases.doulamis(jobs, resources)
    chosen = [one for panel in panels.values() for one in panel.values()] or [case]
    loss = LOSSES[Objective(case.scenario(seed).site.planning.objective or Objective.TARDINESS)]
    runs = [
        SimulationSettings(one, kind, number, errors, every and 60 * every, freeze)
        for one in dict.fromkeys(planner or Planner)
        for kind in dict.fromkeys(news or News)
        for number in range(seed, seed + seeds)
    ]
    with progress_bar("Simulating", len(chosen) * len(runs)) as show:
        results = run_all(chosen, runs, show)
    write_table(*listing(results, loss, recorded), out or sys.stdout, None if out else form)
    if plot:
        from scheduler.simulation.charts import write_results

        write_results(results, panels, loss, plot)


def _own(orders: Path, site_file: Path | None, now: str | None, reading: Reading) -> "Case":
    from scheduler.domain.plans.problems import build_problem
    from scheduler.domain.plant.site import zone_of
    from scheduler.planning.checks.pins import clashing_pins
    from scheduler.simulation import workloads
    from scheduler.simulation.experiment import Case
    from scheduler.tables.orders import read_orders
    from scheduler.tables.site import read_site
    from scheduler.tables.texts import printable
    from scheduler.tables.values import parse_time

    site = read_site(site_file)
    start = int(time.time()) if now is None else parse_time(now, zone_of(site), dates=reading.dates)
    jobs = read_orders(orders, site, reading)
    if not jobs:
        raise BadInput(f"{orders}: there are no orders in it")
    for clash in clashing_pins(build_problem(site, jobs, start)):
        raise BadInput(printable(f"{orders}: {clash}"))
    return Case(orders.name, partial(workloads.orders, site, jobs, start))


def _recorded(db: str) -> tuple["Case", "Outcome"]:
    from scheduler.domain.fold import IGNORED
    from scheduler.domain.records import EVENT_TYPES
    from scheduler.simulation import cases
    from scheduler.simulation.outcomes import outcome_of
    from scheduler.simulation.recorded import scenario_of
    from scheduler.store.log import open_reader

    with open_reader(db) as log, progress_bar("Reading the log", None):
        read = partial(log.read, 0, log.head(), EVENT_TYPES.keys() - IGNORED)
        scenario = scenario_of(read())
        return cases.fixed("the log", scenario), outcome_of(read(), scenario.scored)
