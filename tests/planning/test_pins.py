import pytest

from scheduler.planning.checks.pins import clashing_pins
from scheduler.planning.model.problem import Operator, Pin, Resource, Running, Transfer
from tests.planning.making import at, job, minutes, problem, routed, shifts, step

ONE_OPERATOR = (Operator("turner", frozenset({"turn"})),)
WITH_SETUP = Resource("lathe", setups_s=minutes({("a", "b"): 20}))
WITH_LUNCH = Resource("lathe", calendar=shifts("08:00-12:00", "12:30-16:30"))
CREW, OVEN = Resource("crew", 4), Resource("oven", 3, batch=True)


def pinned(name, start, on="lathe", **terms):
    return job(name, on=on, pin=Pin(at(start)), **terms)


@pytest.mark.parametrize(
    ("things", "needed"),
    [
        ((pinned("A", "09:00"), pinned("B", "09:59")), "lathe"),
        ((WITH_LUNCH, pinned("A", "11:30"), pinned("B", "12:45")), "lathe"),
        ((WITH_SETUP, pinned("A", "09:00", family="a"), pinned("B", "10:10", family="b")), "lathe"),
        (
            (pinned("A", "09:00", skill="turn"), pinned("B", "09:30", "mill", skill="turn")),
            "turner",
        ),
        ((pinned("A", "09:00", needs=["jig"]), pinned("B", "09:30", "mill", needs=["jig"])), "jig"),
        (
            (
                CREW,
                pinned("A", "09:00", needs=[("crew", 3)]),
                pinned("B", "09:30", "mill", needs=[("crew", 2)]),
            ),
            "crew",
        ),
        ((OVEN, pinned("A", "09:00", "oven"), pinned("B", "09:30", "oven")), "oven"),
        (
            (
                OVEN,
                pinned("A", "09:00", "oven", family="a"),
                pinned("B", "09:00", "oven", family="b"),
            ),
            "oven",
        ),
        (
            (
                Resource("lathe", setups_s=minutes({("*", "b"): 20})),
                pinned("A", "09:00", family="a"),
                pinned("B", "10:10", family="b"),
            ),
            "lathe",
        ),
    ],
)
def test_two_pins_that_need_the_same_thing_clash_by_name(things, needed):
    assert clashing_pins(problem(*things, operators=ONE_OPERATOR)) == [
        "the pin of job B operation 1 clashes with the pin of job A operation 1: "
        f"they need {needed} at the same time"
    ]


@pytest.mark.parametrize(
    "things",
    [
        (pinned("A", "09:00"), pinned("B", "10:00")),
        (pinned("A", "09:00", "lathe|mill"), pinned("B", "09:30")),
        (Resource("lathe", 2), pinned("A", "09:00"), pinned("B", "09:00")),
        (pinned("A", "09:00"), job("B", 0, pin=Pin(at("09:30")))),
        (pinned("A", "09:00", progress=Running("lathe", 0, 0, 60)), pinned("B", "09:00")),
        (OVEN, pinned("A", "09:00", "oven"), pinned("B", "09:00", "oven")),
        (
            CREW,
            pinned("A", "09:00", needs=[("crew", 3)]),
            pinned("B", "09:00", "mill", needs=["crew"]),
        ),
        [pinned(on, "09:00", on, skill="turn", attention=50) for on in ("lathe", "mill")],
        [pinned(on, "09:00", on, skill="turn", attends_setup=True) for on in ("lathe", "mill")],
        [
            routed(
                "J",
                step("1", pin=Pin(at("09:00")), transfer=Transfer(0.1, 0.1)),
                step("2", on="mill", pin=Pin(at("09:06"))),
            )
        ],
    ],
)
def test_pins_that_can_all_hold_do_not_clash(things):
    assert clashing_pins(problem(*things, operators=ONE_OPERATOR)) == []


@pytest.mark.parametrize(("start", "clashes"), [("17:59", 1), ("18:00", 0)])
def test_pinned_work_is_handed_over_and_so_frees_its_machine_sooner(start, clashes):
    relay = tuple(
        Operator(h, frozenset({"turn"}), shifts(h)) for h in ("06:00-14:00", "14:00-22:00")
    )
    jobs = pinned("A", "06:00", minutes=720, skill="turn"), pinned("B", start)
    assert len(clashing_pins(problem(*jobs, operators=relay, now="06:00"))) == clashes


def test_the_pin_of_an_assembly_clashes_with_a_later_pin_of_its_part():
    jobs = pinned("wheel", "09:00"), pinned("bike", "09:30", "bench", after_jobs=("wheel",))
    (clash,) = clashing_pins(problem(*jobs))
    assert "job bike operation 1 clashes with the pin of job wheel operation 1" in clash


def test_one_pin_too_many_for_a_large_group_of_machines_is_found():
    machines = "|".join(f"m{n}" for n in range(30))
    assert (
        len(clashing_pins(problem(*(pinned(f"J{n}", "09:00", machines) for n in range(31))))) == 1
    )


def test_pins_against_the_routing_clash():
    steps = (
        step("1", pin=Pin(at("09:00"))),
        step("2", on="saw"),
        step("3", on="mill", pin=Pin(at("10:59"))),
    )
    (clash,) = clashing_pins(problem(routed("J", *steps)))
    assert "job J operation 3 clashes with the pin of job J operation 1" in clash
