"""A published plan, as facts arrive."""

import math
from dataclasses import replace
from random import Random

import pytest

from scheduler.planning.checks.scores import score
from scheduler.planning.live.planner import LivePlanner
from scheduler.planning.live.revising import SearchSettings
from scheduler.planning.model.plan import MoveKind
from scheduler.planning.model.problem import (
    Finished,
    Objective,
    Outage,
    Pin,
    Resource,
    Running,
    modes_on,
)
from scheduler.planning.model.workloads import generated_plant
from scheduler.planning.solver import solve
from tests.planning.making import PLANNERS, at, job, minutes, problem, routed, step, with_progress


class Floor:
    """A live planner whose every proposal is accepted."""

    def __init__(self, whole, published=None, planner="default"):
        self.jobs, self.plan = {one.name: one for one in whole.jobs}, dict(published or {})
        self.live = LivePlanner(
            whole, self.plan, planner=planner, tolerance_s=300, search=SearchSettings(workers=1)
        )
        self.first = self.take(self.live.repair(whole.now))

    def take(self, proposal):
        if proposal:
            self.live.accept(proposal)
            self.plan |= {move.key: move.placement for move in proposal.moves}
        return proposal

    def tell(self, now, *jobs, removed=(), resources=None):
        self.jobs |= {one.name: one for one in jobs}
        self.live.change(at(now), list(jobs), list(removed), resources)
        return self.take(self.live.repair(at(now)))

    def estimate(self, now, name, left_minutes, on="lathe", since="08:00"):
        running = Running(on, at(since), at(now), round(60 * left_minutes))
        return self.tell(now, with_progress(self.jobs[name], "1", running))

    def settle(self, now):
        proposals = []
        while not self.live.settled:
            proposals.append(self.take(self.live.improve(now, math.inf, slices=10)))
        return list(filter(None, proposals))

    def order(self):
        return "".join(key[0] for key in sorted(self.plan, key=lambda key: self.plan[key].start))


def kinds(proposal):
    return {move.key[0]: (move.kind, move.cause) for move in proposal.moves}


@pytest.mark.parametrize("planner", PLANNERS)
def test_an_overrun_retimes_what_follows_and_is_named_as_the_cause(planner):
    floor = Floor(
        problem(job("A", due="09:00"), job("B", due="10:10"), job("C", on="mill")), planner=planner
    )
    assert {move.kind for move in floor.first.moves} == {MoveKind.PLACED}
    assert floor.estimate("08:00", "A", 60) is None
    revision = floor.estimate("08:04", "A", 86)
    assert kinds(revision) == {
        "A": (MoveKind.RETIMED, "A"),
        "B": (MoveKind.RETIMED, "A"),
        "C": (MoveKind.RETIMED, "A"),
    }
    assert floor.plan["B", "1"].start == at("09:30")
    assert revision.late_jobs == ["A", "B"]
    assert revision.clustering == ("incremental" if planner == "spectral" else "unchanged")
    assert floor.estimate("08:05", "A", 55).recovered_jobs == ["A", "B"]


def test_each_of_two_overruns_is_the_cause_of_the_moves_behind_it():
    jobs = job("A", due="09:00"), job("B"), job("C", on="mill", due="09:00"), job("D", on="mill")
    floor = Floor(problem(*jobs))
    slow = [
        with_progress(floor.jobs[name], "1", Running(on, at("08:00"), at("08:00"), 5400))
        for name, on in (("A", "lathe"), ("C", "mill"))
    ]
    causes = {move.key[0]: move.cause for move in floor.tell("08:00", *slow).moves}
    assert causes == {"A": "A", "B": "A", "C": "C", "D": "C"}


def test_an_order_is_saved_by_another_machine_before_the_slow_job_is_over():
    quick = replace(step(), modes=modes_on({"lathe": 1800, "mill": 3600}))
    floor = Floor(
        problem(job("A", 30, due="08:30"), routed("B", quick, release="08:30", due="09:45"))
    )
    assert floor.plan["B", "1"].resource == "lathe"
    revision = floor.estimate("08:10", "A", 80)
    assert kinds(revision)["B"] == (MoveKind.REASSIGNED, "A")
    assert (floor.plan["B", "1"].end, revision.late_jobs) == (at("09:30"), ["A"])


def test_estimates_that_jitter_by_two_percent_give_no_revision():
    # Two percent of A is over twice the tolerance, and B has not a second to spare.
    floor = Floor(problem(job("A", 600, due="18:00"), job("B", due="19:00"), job("C")))
    floor.settle(at("08:00"))
    random = Random(1)
    for hour in range(8, 17):
        left = 60 * (18 - hour) + 12 * random.choice((-1, 1, random.uniform(-1, 1)))
        assert floor.estimate(f"{hour:02}:00", "A", left) is None
        assert floor.settle(at(f"{hour:02}:00")) == []
        assert (
            floor.live.forecast(at(f"{hour:02}:00"))["B", "1"].start != floor.plan["B", "1"].start
        )


def test_a_slip_within_the_tolerance_is_published_only_if_a_job_turns_late():
    for due, revised in (("09:00", False), ("08:41", True)):
        floor = Floor(problem(job("A", 20, due="08:30"), job("B", 20, due=due)))
        assert bool(floor.estimate("08:10", "A", 13)) == revised


def test_an_overrun_with_no_news_moves_the_plan_as_time_passes():
    floor = Floor(problem(job("A", due="09:30"), job("B")))
    floor.estimate("08:00", "A", 60)
    assert floor.tell("09:04") is None
    assert kinds(floor.tell("09:06"))["B"] == (MoveKind.RETIMED, "A")
    assert floor.plan["A", "1"].end == floor.plan["B", "1"].start == at("09:06")


def test_finished_and_cancelled_work_drops_out_without_a_move():
    floor = Floor(
        problem(routed("A", step("1"), step("2"), due="10:10"), job("B", due="11:10"), job("C"))
    )
    assert floor.tell("09:01", with_progress(floor.jobs["A"], "1", Finished(at("09:00")))) is None
    assert kinds(floor.tell("09:01", removed=["B"]))["C"] == (MoveKind.RETIMED, "B")
    assert set(floor.live.forecast(at("09:01"))) == {("A", "2"), ("C", "1")}


def test_a_start_on_another_machine_is_published_and_planned_around():
    floor = Floor(problem(job("A"), job("B", on="mill")))
    assert kinds(floor.estimate("08:00", "A", 60, on="mill"))["A"][0] == MoveKind.REASSIGNED
    assert floor.plan["B", "1"].start == at("09:00")


def test_a_rush_order_goes_first_unless_the_freeze_window_holds_the_work_ahead():
    for freeze_s, order in ((0, "RABC"), (5400, "ABRC")):
        jobs = [job(name, due=f"{12 + n}:00", pin=None) for n, name in enumerate("ABC")]
        whole = problem(*jobs, freeze_s=freeze_s)
        published = solve(whole, planner="edf")
        floor = Floor(whole, published)
        floor.tell("08:00", job("R", 30, due="08:30", weight=50))
        floor.settle(at("08:00"))
        assert floor.order() == order


def test_frozen_work_leaves_a_machine_that_is_down_for_good():
    floor = Floor(problem(job("A", on="lathe|mill"), freeze_s=3600))
    was = floor.plan["A", "1"].resource
    down = [
        Resource(n, outages=(Outage(at("08:00"), None),) * (n == was)) for n in ("lathe", "mill")
    ]
    assert kinds(floor.tell("08:00", resources=tuple(down)))["A"][0] == MoveKind.REASSIGNED


def test_a_pin_holds_while_earlier_work_reorders():
    floor = Floor(problem(job("A", 120, due="10:00"), job("B", 120, due="13:00"), job("P")))
    floor.tell("08:00", job("P", pin=Pin(at("14:00"))))
    revision = floor.tell("08:00", job("B", 120, due="10:00", weight=9))
    assert kinds(revision) == {"B": (MoveKind.REORDERED, "B"), "A": (MoveKind.REORDERED, "B")}
    assert (floor.order(), floor.plan["P", "1"].start) == ("BAP", at("14:00"))


def test_a_pin_is_given_up_for_an_overrun_and_kept_again_when_that_is_over():
    floor = Floor(problem(job("A"), job("P", pin=Pin(at("09:30")))))
    floor.estimate("08:10", "A", 120)
    assert "pin cannot be kept" in floor.plan["P", "1"].note
    floor.estimate("08:20", "A", 50)
    assert floor.plan["P", "1"][1:6] == (at("09:30"), at("10:30"), None, "", "")


def test_held_work_leaves_the_plan_and_comes_back():
    floor = Floor(problem(job("A")))
    assert kinds(floor.tell("08:00", replace(job("A"), withheld="on hold"))) == {
        "A": (MoveKind.UNPLACED, "A")
    }
    assert kinds(floor.tell("08:00", job("A"))) == {"A": (MoveKind.PLACED, "A")}


def test_a_published_setup_is_taken_to_be_under_way_but_a_new_one_is_not():
    lathe = Resource(
        "lathe",
        setups_s=minutes({("a", "b"): 30, ("a", "c"): 30}),
        family="a",
        free_since=at("06:00"),
    )
    floor = Floor(problem(lathe, job("B", family="b")))
    assert floor.plan["B", "1"].start == at("08:30")
    assert floor.tell("08:20") is None
    floor.tell("08:20", job("C", family="c"), removed=["B"])
    assert floor.plan["C", "1"].start == at("08:50")


def test_under_gain_a_job_that_an_overrun_has_lost_gives_way():
    jobs = [job(name, due=f"{9 + n:02}:10", gain=30 - n) for n, name in enumerate("ABC")]
    floor = Floor(problem(*jobs, objective=Objective.GAIN))
    assert floor.estimate("08:10", "A", 100).late_jobs == ["A", "B"]
    assert floor.order() == "ACB"


def test_a_proposal_that_is_not_accepted_changes_nothing():
    whole = problem(job("A"), job("B"))
    live = LivePlanner(whole, {}, planner="default", tolerance_s=300)
    refused = live.repair(whole.now)
    assert len(live.repair(whole.now).moves) == len(refused.moves) == 2


def test_a_planner_that_starts_again_has_nothing_to_say_about_its_own_plan():
    whole = generated_plant(200, seed=1)
    floor = Floor(whole)
    assert Floor(whole, floor.plan).first is None


def test_search_in_the_background_betters_a_poor_plan_and_then_rests():
    whole = generated_plant(40, seed=2, tightness=1.5)
    poor = solve(whole, planner="mbf")
    floor = Floor(whole, poor)
    floor.settle(whole.now)
    assert score(whole, floor.plan).tardiness_s < 0.6 * score(whole, poor).tardiness_s
    assert floor.live.improve(whole.now, 60) is None


@pytest.mark.parametrize(("wrong", "revisions"), [(12, 1), (1, 0)])
def test_many_small_gains_together_are_worth_changing_what_runs_next(wrong, revisions):
    hopeless = job("late", 1_200, on="saw", due="08:00")
    first = [job(f"A{n}", on=f"lathe {n}", due="18:00") for n in range(wrong)]
    urgent = [job(f"B{n}", on=f"lathe {n}", due="09:00") for n in range(wrong)]
    undated = [replace(one, due=at("20:00")) for one in urgent]
    poor = solve(problem(hopeless, *first, *undated), planner="edf")
    floor = Floor(whole := problem(hopeless, *first, *urgent), poor)
    assert len(floor.settle(whole.now)) == revisions
    assert score(whole, floor.plan).tardiness_s == 60 * (1_200 + 60 * (not revisions))


def test_a_trifling_gain_is_not_worth_a_revision():
    whole = problem(job("A", 61, due="17:00"), job("B", 60, due="18:00"))
    floor = Floor(whole, solve(whole, planner="edf"))
    assert (floor.first, floor.settle(whole.now), floor.order()) == (None, [], "AB")


def test_work_that_has_left_takes_up_no_room():
    floor = Floor(problem(job("first")))
    for turn in range(8):
        batch = [job(f"{turn}-{n}", 1) for n in range(100)]
        floor.tell("08:00", *batch, removed=[f"{turn - 1}-{n}" for n in range(100)])
    assert len(floor.live.forecast(at("08:00"))) == 101
    assert len(floor.live._live.model.work.keys) < 500


@pytest.mark.parametrize(("timed", "order"), [(0, "BA"), (100, "AB")])
def test_where_times_are_seen_to_vary_a_job_keeps_a_margin_before_its_due_date(timed, order):
    uncertain = routed("A", replace(step(), spread=0.8), due="09:10")
    floor = Floor(problem(uncertain, job("B", 10, due="16:00")))
    floor.live.note_timed(timed)
    floor.settle(at("08:00"))
    assert floor.order() == order


@pytest.mark.parametrize("objective", Objective)
def test_a_promise_outranks_due_dates(objective):
    promised = replace(job("P", due="08:30", gain=1), promise=at("09:00"))
    floor = Floor(problem(job("A", due="09:00", weight=5, gain=5), promised, objective=objective))
    floor.settle(at("08:00"))
    assert floor.order() == "PA"


def test_a_pin_on_the_planned_place_moves_nothing_and_starts_no_search():
    whole = generated_plant(60, seed=3)
    floor = Floor(whole, solve(whole, planner="mbf"))
    floor.live.settled = True
    for one in whole.jobs[:4]:
        last = one.operations[-1]
        pinned = replace(last, pin=Pin(floor.plan[one.name, last.name].start))
        floor.live.change(whole.now, [replace(one, operations=(*one.operations[:-1], pinned))], [])
        assert floor.live.repair(whole.now) is None and floor.live.settled


def test_a_change_far_ahead_is_quiet_and_one_of_the_next_work_is_not():
    later = job("B", release="20:00", due="23:00")
    floor = Floor(problem(job("A", due="12:00"), later))
    assert floor.tell("08:00", job("C", release="20:00", due="21:00")).quiet
    assert not floor.tell("08:00", job("R", due="09:00")).quiet
    assert floor.order() == "RACB"
