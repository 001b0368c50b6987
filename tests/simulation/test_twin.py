"""A twin from a table of bookings."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from scheduler.simulation.dates import judged
from scheduler.simulation.experiment import outcome_of_run
from scheduler.simulation.loop import simulate
from scheduler.simulation.twin.scenarios import Twin
from scheduler.tables.bookings import read_bookings
from scheduler.tables.reading import Reading
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Job
from tests.domain.plant import HOUR
from tests.simulation.test_loop import quick

MONDAY = datetime(2027, 3, 1, 8, tzinfo=UTC)


def stretches(days=9):
    """An order a day: an hour's setup, turning on one of two lathes, and packing."""
    lines = ["Order;Step;Machine;Start;End;Qty Completed;Report Type;Part"]
    for day in range(days):
        lathe, slow = f"Lathe {day % 2 + 1}", 1 + (day >= 3)
        rows = [(f"Turning - {lathe}", lathe, 0, 1, 0, "S")]
        rows += [(*rows[0][:2], 1 + n * slow, 1 + (n + 1) * slow, 10, "D") for n in range(3)]
        rows += [("Packing", "Bench", 7, 8, 30, "D")] * 2
        for step, machine, start, end, done, kind in rows:
            times = (MONDAY + timedelta(days=day, hours=hour) for hour in (start, end))
            lines.append(
                ";".join(map(str, (f"J{day}", step, machine, *times, done, kind, "shaft")))
            )
    return "\n".join(lines)


def twin_of(tmp_path, text):
    (path := tmp_path / "bookings.csv").write_text(text)
    rows, _, parts = read_bookings(path, ZoneInfo("UTC"), Reading())
    return Twin((entry for _, entry in rows), parts, Site())


def test_routings_counts_and_hours_come_from_the_bookings(tmp_path):
    twin = twin_of(tmp_path, stretches())
    turning, packing = twin.jobs["J8"].operations
    assert [option.resource for option in turning.options] == ["Lathe 1", "Lathe 2"]
    assert (turning.operation_id, turning.quantity, packing.quantity) == ("Turning", 30, 30)
    # The standard knows only the first days, when the lathes were twice as fast.
    assert turning.options[0].duration.seconds == 3 * HOUR
    course = twin.scenario(0).courses["J8", "Turning"]
    assert course == (((2 * HOUR, 10), (4 * HOUR, 20), (6 * HOUR, 30)), HOUR)
    shifts = twin.site.calendars["Lathe 1"].shifts
    assert all("08:00" <= shift[4:9] < shift[10:] <= "16:00" for shift in shifts)


def test_work_that_nobody_pauses_overnight_is_timed_in_the_hours_with_bookings(tmp_path):
    text = "job,operation,booking,time\n" + "".join(
        f"J{n},turn,start,2027-03-0{n} 08:00\nJ{n},turn,finish,2027-03-0{n} 12:00\n"
        f"K{n},turn,start,2027-03-0{n} 14:00\nK{n},turn,finish,2027-03-0{n + 1} 10:00\n"
        f"L{n},mill,start,2027-03-0{n} 13:00\nL{n},mill,finish,2027-03-0{n} 16:00\n"
        for n in (1, 2, 3)
    )
    assert twin_of(tmp_path, text).scenario(0).courses["K2", "turn"].work_s == 4 * HOUR


def test_a_twin_books_its_counts_learns_and_gives_dates(tmp_path):
    scenario = twin_of(tmp_path, stretches()).scenario(0)
    log = simulate(scenario, quick(news="estimates"))
    counted = [record.message() for record in log if record.type == "PiecesCounted"]
    assert any(count.outlook.basis == "counted" for count in counted)
    learned = [r.message().duration for r in log if r.type == "DurationLearned"]
    assert max(one.piece_seconds for one in learned) == pytest.approx(720, rel=0.1)
    outcome = outcome_of_run(scenario, quick(news="bookings"))
    assert outcome.unfinished == 0 < outcome.dates_kept_percent


def test_dates_are_held_against_a_multiple_of_the_work_that_is_kept_as_often():
    def finished(name, hours):
        operations = [{"options": [{"duration": {"seconds": HOUR}}]}]
        return Job(name=name, operations=operations, finish_time={"seconds": hours * HOUR})

    jobs = [finished("a", 2), finished("b", 8), finished("c", 20)]
    kept, saved = judged(jobs, {"a": 2 * HOUR, "b": 8 * HOUR, "c": 8 * HOUR})
    assert (round(kept), saved) == (67, 25)


def test_the_command_compares_the_planner_with_dispatching(taktsight, tmp_path):
    (tmp_path / "bookings.csv").write_text(stretches(4))
    options = "--news", "bookings", "--seeds", "1", "--format", "json"
    done = taktsight("simulate", "--from-bookings", "bookings.csv", *options)
    assert [row["planner"] for row in json.loads(done.stdout)] == ["default", "dispatch"]
    assert "4 orders with 8 operations on 3 resources" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (stretches(1), "at least two orders"),
        (stretches().replace("2027-03-09 16", "2072-03-09 16"), "check the years"),
        (stretches().replace("2027-03-09 16", "2027-03-08 16"), "ends before it starts"),
    ],
    ids=["few", "long", "backwards"],
)
def test_a_table_that_makes_no_twin_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        twin_of(tmp_path, text)
