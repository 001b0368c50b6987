"""`taktsight simulate`: planners, with and without estimates, on a simulated shop floor."""

import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scheduler.planning.model.problem import Objective
from scheduler.simulation.settings import Errors, News, Policy, SimulationSettings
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
    from_bookings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A twin of the shop that booked this table.")
    ] = None,
    allowance: Annotated[
        float | None,
        typer.Option(min=0.01, max=1_000, help="How loose a twin's due dates are. Default: 1.5."),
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
        list[Policy] | None,
        typer.Option(case_sensitive=False, help="Repeatable. Default: all; in a twin, two."),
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
    """Compare planners, with and without news of how work is going, on a simulated floor."""
    from scheduler.simulation import cases
    from scheduler.simulation.experiment import run_all
    from scheduler.simulation.summary import LOSSES, listing
    from scheduler.tables.gantt import check_picture
    from scheduler.tables.writing import check_destination, write_table

    if sum(map(bool, (orders, db, from_bookings, plant, sweep))) > 1:
        raise BadInput("give only one of ORDERS, --db, --from-bookings, --plant and --sweep")
    if (now or (site and not from_bookings)) and not orders:
        raise BadInput("--site and --now go with ORDERS, and --site also with --from-bookings")
    if allowance is not None and not (from_bookings and allowance > 0):
        raise BadInput("--allowance is a number that goes with --from-bookings")
    if out:
        check_destination(out, inputs=(orders, site, from_bookings))
    if plot:
        check_picture(plot)
    recorded, panels = None, cases.figure_3(jobs, resources) if sweep else {}
    if db:
        case, recorded = _recorded(db)
    elif from_bookings:
        case = _twin(from_bookings, site, allowance, reading)
    elif orders:
        case = _own(orders, site, now, reading)
    else:
        case = cases.plant(plant) if plant else cases.doulamis(jobs, resources)
    chosen = [one for panel in panels.values() for one in panel.values()] or [case]
    loss = LOSSES[Objective(case.scenario(seed).site.planning.objective or Objective.TARDINESS)]
    runs = [
        SimulationSettings(one, kind, number, errors, every and 60 * every, freeze)
        for one, kind in _arms(planner, news, bool(from_bookings))
        for number in range(seed, seed + seeds)
    ]
    with progress_bar("Simulating", len(chosen) * len(runs)) as show:
        results = run_all(chosen, runs, show)
    write_table(*listing(results, loss, recorded), out or sys.stdout, None if out else form)
    if plot:
        from scheduler.simulation.charts import write_results

        write_results(results, panels, loss, plot)


def _arms(
    planners: list[Policy] | None, news: list[News] | None, is_twin: bool
) -> list[tuple[Policy, News]]:
    """Only a twin books counts, and dispatching listens to no news."""
    usual = [Policy.DEFAULT, Policy.DISPATCH] if is_twin else list(Policy)
    kinds = news or [kind for kind in News if is_twin or kind is not News.BOOKINGS]
    arms = ((one, kind) for one in planners or usual for kind in kinds)
    return list(dict.fromkeys((o, News.NONE if o is Policy.DISPATCH else k) for o, k in arms))


def _twin(file: Path, site_file: Path | None, allowance: float | None, reading: Reading) -> "Case":
    from scheduler.domain.plant.site import zone_of
    from scheduler.simulation.experiment import Case
    from scheduler.simulation.twin.scenarios import ALLOWANCE, Twin
    from scheduler.tables.bookings import read_bookings
    from scheduler.tables.site import read_site
    from scheduler.tables.texts import printable

    site = read_site(site_file)
    rows, _, parts = read_bookings(file, zone_of(site), reading)
    try:
        twin = Twin((entry for _, entry in rows), parts, site, allowance or ALLOWANCE)
    except BadInput as error:
        raise BadInput(printable(f"{file}: {error}")) from None
    print(twin.description(), file=sys.stderr)
    return Case(file.name, twin.scenario)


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
