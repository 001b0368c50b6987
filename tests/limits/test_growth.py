"""Within the limits, however odd the input, planning ends in the memory that the job needs."""

import csv

from hypothesis import given
from hypothesis import strategies as st

from scheduler.planning.live.planner import LivePlanner
from scheduler.planning.model.problem import Job, Mode, Operation, Outage, Problem, Resource
from scheduler.planning.placement.arrays import NEVER
from scheduler.planning.placement.tables.calendars import ANY_TIME, write_out
from tests.limits.capped import run
from tests.tables.samples import HEAD

SHOP = """
[calendars.day]
shifts = ["Mon-Fri 08:00-16:00"]
[resources.lathe]
calendar = "day"
[resources.oven]
"""


def solve(folder, orders, site):
    (folder / "orders.csv").write_text(orders)
    (folder / "site.toml").write_text(site)
    options = "--site site.toml --now 2027-03-01 --seconds 0 --out plan.csv"
    run(folder, "solve", "orders.csv", *options.split(), cap_mib=1200)
    with (folder / "plan.csv").open() as plan:
        return {(row["job"], row["operation"]): row for row in csv.DictReader(plan)}


def test_work_beyond_the_horizon_is_left_out_with_its_reason(tmp_path):
    orders = f"{HEAD},release\nnear,1,lathe,5,\nfar,1,lathe,5,2199-01-01\n"
    orders += "".join(f"long,{number},oven,1825d,\n" for number in range(10_000))
    plan = solve(tmp_path, orders, SHOP)
    assert plan["near", "1"]["start"] == "2027-03-01T08:00:00+00:00"
    assert plan["far", "1"]["note"] == "lathe has no open time for it within ten years"
    assert plan["long", "33"]["end"].startswith("2197")
    assert plan["long", "34"]["note"] == "it would end after the year 2199"
    assert not plan["long", "9999"]["start"]


def test_a_live_plan_that_reaches_past_the_horizon_comes_to_rest():
    now = 1_803_859_200
    jobs = tuple(
        Job(f"J{n}", (Operation("1", (Mode("oven", 157_680_000),)),), due=now) for n in range(40)
    )
    live = LivePlanner(
        Problem(now, jobs, (Resource("oven"),)), {}, planner="default", tolerance_s=300
    )
    live.accept(proposal := live.repair(now))
    assert sum(move.placement.end is not None for move in proposal.moves) == 34
    assert live.repair(now + 1) is None
    assert live.improve(now + 1, 600, slices=20) is None


def test_each_machine_and_operator_may_have_a_calendar_of_its_own(tmp_path):
    site = "".join(
        f'[calendars.c{n}]\nshifts = ["Mon-Fri {8 + n // 60}:{n % 60:02}-18:00"]\n'
        f'[resources.r{n}]\ncalendar = "c{n}"\n'
        f'[operators.o{n}]\ncalendar = "c{n}"\nskills = ["s{n}"]\n'
        for n in range(316)
    )
    orders = f"{HEAD},skill\n" + "".join(f"J{n},1,r{n},5,s{315 - n}\n" for n in range(316))
    plan = solve(tmp_path, orders, site)
    for n in range(316):
        hour, minute = divmod(8 * 60 + max(n, 315 - n), 60)
        assert plan[f"J{n}", "1"]["start"] == f"2027-03-01T{hour:02}:{minute:02}:00+00:00"


def open_windows(outages):
    windows = write_out([frozenset([(None, outages)])], [ANY_TIME], 0, 10**8).windows.tolist()
    return [window for window in windows if window[0] < NEVER]


def test_all_of_a_sites_downtimes_may_be_on_one_machine():
    outages = tuple(Outage(600 * n, 600 * n + 60, "") for n in range(100_000))
    assert open_windows(outages)[:-1] == [(600 * n + 60, 600 * n + 600) for n in range(99_999)]


@given(st.lists(st.tuples(st.integers(-5, 30), st.none() | st.integers(-5, 30)), max_size=8))
def test_a_machine_is_open_exactly_while_no_downtime_covers_it(spans):
    windows = open_windows(tuple(Outage(start, end, "") for start, end in spans))
    for time in range(35):
        down = any(start <= time and (end is None or time < end) for start, end in spans)
        assert any(opens <= time < closes for opens, closes in windows) != down
