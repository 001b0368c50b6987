"""After any commands, live state = replay = snapshot plus tail."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from scheduler.domain import alarms, snapshot
from scheduler.domain.alarms.sight import fall_silent
from scheduler.domain.cameras.briefing import brief
from scheduler.domain.commands import job_changes, site_changes
from scheduler.domain.facts import stamp
from scheduler.domain.fold import apply
from scheduler.domain.plans.causes import cause_of
from scheduler.domain.plans.problems import problem_of
from scheduler.domain.plans.views import is_late, plan_rows
from scheduler.domain.state import State
from scheduler.domain.work.jobs import is_open
from scheduler.service.api.plan_view import PlanView
from taktsight_api.errors import Failure
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.alarm_pb2 import Shelf
from taktsight_api.v1.work_pb2 import Downtime, Progress
from tests.domain.plant import (
    DAY,
    HOUR,
    Plant,
    anomaly,
    estimate,
    job,
    put,
    sight,
    step,
    work,
    workshop,
)

JOBS = st.sampled_from(["J1", "J2"])
STEPS = st.sampled_from(["cut", "weld"])
AGO = st.sampled_from([None, 0, 30, HOUR])
OBSERVATIONS = st.one_of(
    st.builds(anomaly, st.sampled_from(["suspected", "confirmed", "cleared"]), st.integers(1, 2)),
    st.builds(sight, st.sampled_from(["seeing", "covered", "ended"])),
    st.builds(
        work, st.sampled_from(["started", "counted", "finished"]), JOBS, st.integers(0, 4), STEPS
    ),
    st.builds(estimate, st.integers(0, 90), JOBS, STEPS),
)


def routing(name, steps, minutes=30):
    return job(name, *(step(s, "cell-1|cell-2", minutes, quantity=4, family=s) for s in steps))


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        rules = {"person-down": {"kind": "KIND_PERSON_DOWN", "stops_station": True}}
        jobs = routing("J1", ["cut", "weld"]), routing("J2", ["weld"])
        self.plant = Plant(workshop(rules, camera_finishes=True), *jobs)
        self.replayed, self.resumed = State(), State()

    def attempt(self, command, *arguments, **options):
        """A refusal must come before any event."""
        position = self.plant.state.position
        try:
            command(*arguments, **options)
        except Failure:
            assert self.plant.state.position == position

    def decide(self, command, *arguments):
        self.attempt(self.plant.do, command(self.plant.state, *arguments))

    @rule(
        name=JOBS, steps=st.lists(STEPS, min_size=1, unique=True), minutes=st.sampled_from([0, 30])
    )
    def define(self, name, steps, minutes):
        self.attempt(self.plant.change, put(routing(name, steps, minutes)))

    @rule(name=JOBS, verb=st.sampled_from(["hold", "resume", "hold", "resume", "cancel"]))
    def steer(self, name, verb):
        self.attempt(self.plant.change, api.JobChange(**{verb: {"name": f"jobs/{name}"}}))

    @rule(name=JOBS, operation=STEPS, hours=st.integers(0, 2))
    def pin(self, name, operation, hours):
        named = {"name": f"jobs/{name}", "operation_id": operation}
        if hours:
            pin = {"start_time": stamp(self.plant.now + hours * HOUR)}
            self.decide(job_changes.pin, api.PinOperationRequest(**named, pin=pin), self.plant.now)
        else:
            self.decide(job_changes.unpin, api.UnpinOperationRequest(**named))

    @rule(
        name=JOBS,
        operation=STEPS,
        ago=AGO,
        verb=st.sampled_from(["start", "finish"]),
        resource=st.sampled_from(["", "cell-1", "saw"]),
    )
    def report(self, name, operation, ago, verb, resource):
        at = None if ago is None else self.plant.now - ago
        self.attempt(getattr(self.plant, verb), name, operation, at, resource=resource)

    @rule(name=JOBS, operation=STEPS, ago=AGO, good=st.integers(0, 5), interrupted=st.booleans())
    def count(self, name, operation, ago, good, interrupted):
        at = None if ago is None else self.plant.now - ago
        self.attempt(
            self.plant.progress, name, operation, at, good_quantity=good, interrupted=interrupted
        )

    @rule(
        seen=st.lists(st.tuples(OBSERVATIONS, st.integers(1, 60)), max_size=5),
        run=st.sampled_from("aab"),
    )
    def observe(self, seen, run):
        for observation, sequence in seen:
            observation.sequence = sequence
        self.plant.see(*(observation for observation, _ in seen), run=run)

    @rule()
    def fall_silent(self):
        self.decide(fall_silent, "cam", self.plant.now)

    @rule(verb=st.sampled_from(["acknowledge", "shelve", "reset"]), number=st.integers(1, 3))
    def answer(self, verb, number):
        shelf = Shelf(reason="test", end_time=stamp(self.plant.now + HOUR))
        rest = {"acknowledge": ["x"], "shelve": [shelf, self.plant.now], "reset": ["x", True]}[verb]
        self.decide(getattr(alarms, verb), f"alarms/{number}", *rest)

    @rule()
    def break_down(self):
        downtime = Downtime(resource="cell-2", end_time=stamp(self.plant.now + HOUR))
        self.decide(site_changes.create_downtime, "belt", downtime, self.plant.now)

    @rule(hours=st.sampled_from([1, 48]))
    def revise(self, hours):
        start = int(self.plant.now) + hours * HOUR
        keys = [key for key, _ in plan_rows(self.plant.state)]
        self.plant.plan(dict.fromkeys(keys, ("cell-1", start, start + 600, start - 60)))

    @rule(seconds=st.sampled_from([1, 15, 600, DAY]))
    def wait(self, seconds):
        self.plant.wait(seconds)

    @rule()
    def take_a_snapshot(self):
        self.resumed = snapshot.load(snapshot.dump(self.plant.state))

    @invariant()
    def all_three_agree(self):
        live = self.plant.state
        for state in (self.replayed, self.resumed):
            for entry in self.plant.log[state.position :]:
                apply(state, entry)
                cause_of(state, entry.message())
            assert state == live
        assert self.replayed.archived == live.archived

    @invariant()
    def the_indexes_and_the_plan_follow_the_jobs(self):
        state = self.plant.state
        steps = {(name, s.operation_id): s for name, j in state.jobs.items() for s in j.operations}
        assert state.operations == steps
        open_ = {k: s.progress.state for k, s in steps.items() if is_open(state.jobs[k[0]])}
        assert set(state.running) == {k for k, s in open_.items() if s == Progress.STATE_RUNNING}
        assert set(state.plan) <= {k for k, s in open_.items() if s != Progress.STATE_FINISHED}
        assert all(
            s.progress.resource and s.progress.HasField("outlook") for s in state.running.values()
        )
        assert len(problem_of(state, int(self.plant.now)).jobs) == len({name for name, _ in open_})
        assert len(brief(state, "cam", self.plant.now).stations) == 1

    @invariant()
    def a_view_of_the_plan_shows_the_late_jobs(self):
        state = self.plant.state
        late = {n for n, job in state.jobs.items() if is_late(job, state.plan)}
        assert PlanView(state).late == late
        assert all(PlanView(state, [name]).late == late & {name} for name in state.jobs)


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=80, stateful_step_count=40)
