"""`taktsight simulate`, and the figures that it gives."""

import json

import pytest

from scheduler.planning.model.plan import Planner
from scheduler.simulation import cases
from scheduler.simulation.charts import write_results
from scheduler.simulation.experiment import Arm, mean_of
from scheduler.simulation.outcomes import Outcome
from scheduler.simulation.settings import News
from scheduler.simulation.summary import listing
from scheduler.store.writer import open_writer
from tests.simulation.test_recorded import wrong_way_round


def results(case="a", **late_by_news):
    nothing = Outcome(*[0] * len(Outcome._fields))
    return {
        Arm(case, Planner.EDF, News(news)): [nothing._replace(minutes_late=m) for m in minutes]
        for news, minutes in late_by_news.items()
    }


def rows_of(found):
    columns, rows = listing(found, "minutes_late")
    return [dict(zip(columns, row, strict=True)) for row in rows]


def test_a_margin_is_students_interval():
    assert mean_of([1, 2, 3]) == pytest.approx((2, 4.303 / 3**0.5), abs=1e-3)
    assert mean_of([7]) == (7, None)


def test_savings_are_taken_seed_by_seed_so_that_luck_cancels():
    found = results(none=[100, 500, 900], estimates=[93, 493, 893], perfect=[90, 490, 890])
    estimates = rows_of(found)[1]
    assert estimates["margin"] > 900
    assert [estimates[name] for name in ("saved", "saved_margin", "percent_of_perfect")] == [
        7,
        0,
        70,
    ]


def test_no_share_is_claimed_of_a_gain_that_may_be_luck():
    found = results(none=[100, 100, 100], estimates=[90, 90, 90], perfect=[50, 140, 95])
    assert rows_of(found)[1]["percent_of_perfect"] is None


def test_figure_3_has_both_panels(tmp_path):
    panels, found = cases.figure_3(1_000, 50), {}
    for case in (case for panel in panels.values() for case in panel.values()):
        found |= results(case.name, none=[5, 6], estimates=[3, 4])
    write_results(found, panels, "minutes_late", tmp_path / "figure.svg")
    assert all(label in (tmp_path / "figure.svg").read_text() for label in panels)


def test_own_orders_are_run_with_each_kind_of_news(taktsight, tmp_path):
    (tmp_path / "orders.csv").write_text(
        "job,operation,resources,duration,due\n"
        + "".join(f"J{n},turn,lathe,1h,2027-01-04 {7 + n:02}:00\n" for n in range(6))
    )
    options = ["--now", "2027-01-04 06:00", "--planner", "edf", "--seeds", "2", "--format", "json"]
    rows = json.loads(taktsight("simulate", "orders.csv", *options, "--plot", "late.png").stdout)
    assert [row["news"] for row in rows] == ["none", "estimates", "perfect"]
    # One machine and one order of due dates: no news can change what happens.
    assert len({row["minutes_late"] for row in rows}) == 1
    assert rows[0]["minutes_late"] > 0
    assert (tmp_path / "late.png").read_bytes().startswith(b"\x89PNG")


def test_a_log_is_shown_beside_what_another_planner_would_have_done(taktsight, tmp_path):
    url = f"sqlite:///{tmp_path / 'site.db'}"
    with open_writer(url) as writer:
        writer.append(wrong_way_round().log)
    options = ["--planner", "edf", "--news", "none", "--seeds", "1", "--format", "json"]
    rows = json.loads(taktsight("simulate", "--db", url, *options).stdout)
    assert [(row["planner"], row["minutes_late"]) for row in rows] == [
        ("as recorded", 90),
        ("edf", 0),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--plant", "10", "--sweep"], "only one of"),
        (["--now", "2027-01-04"], "go with ORDERS"),
        (["--plot", "figure.doc"], "ends in"),
        (["missing.csv"], "missing.csv"),
    ],
)
def test_a_mistake_is_named_before_any_run(taktsight, arguments, cause):
    done = taktsight("simulate", *arguments)
    assert (done.returncode, cause in done.stderr) == (2, True)
