"""The search for interchangeable resources takes no problem with a rule that it would ignore."""

from dataclasses import dataclass, replace

from scheduler.calendars import Calendar
from scheduler.planning.model.problem import Job, Mode, Operation, Outage, Pin, Problem, Resource
from scheduler.planning.search import support
from scheduler.planning.search.support import SUPPORTED, supports

CUT, SAW = Operation("cut", (Mode("saw", 60),)), Resource("saw")


def problem(operation=CUT, *resources):
    return Problem(0, (Job("J1", (operation,)),), resources or (SAW,))


def test_a_rule_that_is_not_supported_goes_to_the_general_search():
    shifts = Calendar.parse("UTC", ["08:00-16:00"])
    assert supports(problem(CUT, SAW, Resource("idle", calendar=shifts)))
    for change in ({"skill": "sawing"}, {"pin": Pin(5)}):
        assert not supports(problem(replace(CUT, **change)))
    for change in (
        {"calendar": shifts},
        {"outages": (Outage(0, 9),)},
        {"setups_s": {("a", "b"): 1}},
    ):
        assert not supports(problem(CUT, replace(SAW, **change)))


def test_so_does_a_rule_that_nobody_has_listed(monkeypatch):
    @dataclass(frozen=True, slots=True)
    class WithCuring(Operation):
        curing: int = 0

    monkeypatch.setattr(support, "Operation", WithCuring)
    monkeypatch.setitem(SUPPORTED, WithCuring, SUPPORTED[Operation])
    assert supports(problem(WithCuring("cut", (Mode("saw", 60),))))
    assert not supports(problem(WithCuring("cut", (Mode("saw", 60),), curing=10)))
