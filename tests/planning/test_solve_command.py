"""`taktsight solve`, as a user runs it."""

import csv

import pytest

SITE = """
timezone = "Europe/Berlin"
[calendars.day]
shifts = ["Mon-Fri 08:00-16:00"]
[resources.lathe]
calendar = "day"
"""
NOW = ("--now", "2027-01-08 08:00")


@pytest.fixture
def solve(taktsight, tmp_path):
    def run(orders, *options, name="orders.csv"):
        (tmp_path / name).write_text(orders)
        (tmp_path / "site.toml").write_text(SITE)
        done = taktsight("solve", name, "--out", "plan.csv", *options)
        plan = tmp_path / "plan.csv"
        lines = plan.read_text("utf-8-sig").splitlines() if plan.exists() else []
        return done, list(csv.DictReader(lines))

    return run


def test_late_work_is_planned_in_the_sites_time_and_says_why(solve):
    orders = "job,operation,resources,duration,due\nJ,turn,lathe,10h,2027-01-08\n"
    done, (row,) = solve(orders, "--site", "site.toml", *NOW, "--seconds", "600")
    assert done.returncode == 0
    assert (row["start"], row["end"]) == ("2027-01-08T08:00:00+01:00", "2027-01-11T10:00:00+01:00")
    assert row["note"] == (
        "late by 2 d 10 h: operation turn loses 2 d 16 h while lathe is closed; "
        "its due date allows for 6 h of waiting"
    )
    assert "late jobs: 1" in done.stdout


def test_work_that_cannot_be_placed_is_reported_and_the_rest_is_written(solve):
    orders = "job,operation,resources,duration,split\nA,1,lathe,10h,no\nB,1,lathe,1h,\n"
    done, (long, short) = solve(orders, "--site", "site.toml", *NOW)
    assert done.returncode == 1
    assert "job A operation 1: may not pause" in done.stderr
    assert (long["start"], long["end"], short["end"]) == ("", "", "2027-01-08T09:00:00+01:00")


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        (
            "A,1,lathe,60,,2027-01-08 14:00\nB,1,lathe,60,,2027-01-08 14:30",
            "job B operation 1 clashes",
        ),
        ("A,cut,lathe,60,weld,\nA,weld,lathe,60,cut,", "weld"),
        ("A,1,lahte,60,,", "lahte"),
        ("A,1,lathe,-5,,", "-5"),
    ],
)
def test_a_clash_a_cycle_an_unknown_resource_and_a_negative_duration_are_refused(
    solve, rows, named
):
    done, plan = solve(
        f"job,operation,resources,duration,after,pin\n{rows}\n", "--site", "site.toml", *NOW
    )
    assert (done.returncode, plan) == (2, [])
    assert named in done.stderr and "orders.csv" in done.stderr


def test_a_job_shop_file_is_planned_for_makespan_in_its_own_units(solve):
    done, plan = solve("2 2 1\n2 1 1 3 1 2 2\n2 1 2 4 1 1 1\n", name="tiny.fjs")
    assert done.returncode == 0
    assert [[row[c] for c in ("job", "operation", "resource", "start", "end")] for row in plan] == [
        list("11103"),
        list("12246"),
        list("21204"),
        list("22145"),
    ]


def test_the_orders_are_never_overwritten_by_their_plan(solve):
    done, rows = solve("job,operation,resources,duration\nA,1,lathe,5\n", name="plan.csv")
    assert (done.returncode, rows[0]["duration"]) == (2, "5")


def test_orders_by_part_are_planned_from_where_they_stand(solve, tmp_path):
    (tmp_path / "routings.csv").write_text(
        "part,operation,resources,duration\nchair,saw,saw,20\nchair,glue,bench,60\npin,1,lathe,2\n"
    )
    orders = "job,part,quantity,done,status\nA,chair,3,,\nB,pin,100,40,\nC,pin,1,,finished\n"
    done, rows = solve(orders + "D,pin,1,,held\n", "--routings", "routings.csv", *NOW)
    assert done.returncode == 0, done.stderr
    assert [(row["job"], row["start"][11:16], row["end"][11:16]) for row in rows] == [
        ("A", "08:00", "09:00"),
        ("A", "09:00", "12:00"),
        ("B", "08:00", "10:00"),
        ("D", "", ""),
    ]
