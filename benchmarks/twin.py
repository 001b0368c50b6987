"""Dates that hold, on a real shop's bookings and in its twin.

python -m benchmarks.twin [--january] [--seeds N] [durations] [twin]

The bookings are those of Levy (2014). Settings were chosen with --january, which reads nothing
after that month and uses other seeds. Without it, the orders of the first month are not scored.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from math import inf
from statistics import fmean
from zoneinfo import ZoneInfo

from benchmarks.reporting import DATA, report
from scheduler.domain.apply_facts import record
from scheduler.domain.commands import job_changes
from scheduler.domain.commands.bookings import Ledger
from scheduler.domain.field_masks import copy_of
from scheduler.domain.records import Record
from scheduler.domain.reporting.figures import figures_of
from scheduler.domain.reporting.predictions import Verdict, factors
from scheduler.domain.state import State
from scheduler.domain.work.timeline import START
from scheduler.simulation.experiment import Arm, Case, Results, mean_of, run_all
from scheduler.simulation.scenario import Scenario, order
from scheduler.simulation.settings import News, Policy, SimulationSettings
from scheduler.simulation.twin.scenarios import Twin
from scheduler.tables.bookings import read_bookings
from scheduler.tables.reading import Reading
from taktsight.progress import progress_bar
from taktsight_api.v1.job_service_pb2 import BookRequest
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Booking

FEBRUARY = datetime(2012, 2, 1, tzinfo=UTC).timestamp()
LONG_S = 8 * 3600


def real_log(twin: Twin, entries: list[BookRequest.Entry]) -> list[Record]:
    """The shop's bookings in the order of their times, as the scheduler would have taken them."""
    state, log = State(), []
    for past in twin.orders:
        job = copy_of(twin.jobs[past.name])
        for operation in job.operations:
            operation.independent = True  # The shop overlaps its steps, and returns to them.
        decided = job_changes.decide_batch(state, [order(0, job).what], {}, 0)
        record(state, job_changes.facts_of(decided), "mes", 0, log)
    for name, step, booking in sorted(bookings(twin, entries), key=lambda b: b[2].time.seconds):
        ledger = Ledger(state, booking.time.seconds, confirmed=True, history_until=inf)
        ledger.book(*ledger.subject(name, step), booking)
        record(state, ledger.facts(), "mes", booking.time.seconds, log)
    return log


def bookings(twin: Twin, entries: list[BookRequest.Entry]) -> Iterator[tuple[str, str, Booking]]:
    """Each row, and a start where an operation's work first begins."""
    names = {
        (f"jobs/{past.name}", step.booked_as): operation.operation_id
        for past in twin.orders
        for step, operation in zip(past.steps, twin.jobs[past.name].operations, strict=True)
    }
    begun = set()
    for entry in sorted(entries, key=lambda entry: entry.booking.start_time.seconds):
        if (key := (entry.name, entry.operation_id)) in names:
            row = entry.booking
            if not (key in begun or row.setup):
                begun.add(key)
                yield (
                    key[0],
                    names[key],
                    Booking(kind=START, time=row.start_time, resource=row.resource),
                )
            yield key[0], names[key], row


def durations(twin: Twin, entries: list[BookRequest.Entry]) -> None:
    verdicts = figures_of(State(), real_log(twin, entries)).predictions.verdicts
    since = max(twin.warm_until, FEBRUARY if twin.orders[-1].steps[0].start > FEBRUARY else 0)
    scored = [verdict for verdict in verdicts if verdict.prediction.time >= since]
    rows = []
    for stage, least_s in ((0, 0), (0.25, 0), (0.25, LONG_S), (0.5, 0), (0.75, 0)):
        chosen = [one for one in scored if one.stage == stage and one.whole_s > least_s]
        held = mean_of([100 * one.in_range for one in chosen])
        rows.append(
            {
                "share made": stage,
                "operations": f"{len(chosen)}{' over 8 h' * bool(least_s)}",
                "ours": within(one.error(one.prediction.left_s) for one in chosen),
                "standard": within(one.error(one.prediction.standard_left_s) for one in chosen),
                "pace alone": within(map(by_pace_alone, chosen)) if stage else "",
                "80% range holds": f"{held.value:.0f} ± {held.margin:.0f}",
            }
        )
    report("twin-durations", rows)


def by_pace_alone(verdict: Verdict) -> float:
    return verdict.error(verdict.worked_s / verdict.prediction.share - verdict.worked_s)


def within(errors: Iterator[float]) -> str:
    return "{:.2f} / {:.2f}".format(*factors(list(errors)))


def without_queues(twin: Twin, seed: int) -> Scenario:
    """With room for all work at once, which leaves the lateness that no planner can avoid."""
    scenario = twin.scenario(seed)
    site = copy_of(scenario.site)
    for resource in site.resources.values():
        resource.capacity = 1_000
    return replace(scenario, site=site)


def closed_loop(twin: Twin, seeds: range) -> None:
    dispatching = [SimulationSettings(Policy.DISPATCH, News.NONE, seed) for seed in seeds]
    planned = [SimulationSettings(Policy.DEFAULT, news, seed) for seed in seeds for news in News]
    with progress_bar("The twin", len(planned) + len(seeds)) as show:
        results = run_all([Case("twin", twin.scenario)], dispatching + planned, show)
        results |= run_all([Case("no queues", partial(without_queues, twin))], dispatching, show)
    rivals = {
        "dispatching": Arm("twin", Policy.DISPATCH, News.NONE),
        "no pace or learning": Arm("twin", Policy.DEFAULT, News.NONE),
        "bookings": Arm("twin", Policy.DEFAULT, News.BOOKINGS),
    }
    rows = []
    for arm, outcomes in results.items():
        row = {"run": " ".join(arm)}
        for name in (
            "minutes_late",
            "dates_kept_percent",
            "lead_time_saved_percent",
            "next_changes",
            "ready_changes",
        ):
            row[name] = "{:,.0f} ± {:,.0f}".format(*mean_of([getattr(o, name) for o in outcomes]))
        rows.append(row | {f"% below {name}": below(results, r, arm) for name, r in rivals.items()})
    report("twin", rows)


def below(results: Results, rival: Arm, arm: Arm) -> str:
    """The minutes late that it saves, seed by seed, in percent of the rival's mean."""
    theirs, ours = ([one.minutes_late for one in results[key]] for key in (rival, arm))
    saved = [100 * (a - b) / fmean(theirs) for a, b in zip(theirs, ours, strict=True)]
    return "{:.0f} ± {:.0f}".format(*mean_of(saved))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["durations", "twin"])
    parser.add_argument("--january", action="store_true")
    parser.add_argument("--seeds", type=int, default=10)
    given = parser.parse_args()
    file = DATA / "factory-log/Production_Data.csv"
    rows, _, parts = read_bookings(file, ZoneInfo("UTC"), Reading())
    entries = [e for _, e in rows if not given.january or e.booking.time.seconds < FEBRUARY]
    twin, first = Twin(entries, parts, Site()), 0 if given.january else 100
    if "durations" in given.parts:
        durations(twin, entries)
    if "twin" in given.parts:
        closed_loop(twin, range(first, first + max(given.seeds, 2)))


if __name__ == "__main__":
    main()
