"""What the plant's own record says of its standard times."""

import pytest

from scheduler.domain.work.overruns import Overruns
from tests.domain.plant import HOUR, Plant, job, site, workshop


def share_after(*hours, configured=None):
    plant = Plant(configured or workshop(), *(job(f"J{n}") for n in range(len(hours))))
    for number, taken in enumerate(hours):
        plant.start(f"J{number}", resource="cell-1")
        plant.now += taken * HOUR
        plant.finish(f"J{number}")
    return Overruns(plant.state).share


def test_a_plant_that_keeps_its_times_needs_no_margin():
    assert share_after() == share_after(1, 1, 0.5) == 0


def test_steady_overruns_are_learnt():
    assert share_after(*[1.5] * 97) == pytest.approx(0.485)


def test_one_forgotten_report_counts_as_no_more_than_twice_the_standard():
    assert share_after(20) == share_after(2) == 0.25


def test_a_break_is_no_overrun():
    with_break = site(
        calendars={"day": {"shifts": ["08:00-08:30", "09:30-16:00"]}},
        resources={"cell-1": {"calendar": "day"}},
    )
    assert share_after(2, configured=with_break) == 0
