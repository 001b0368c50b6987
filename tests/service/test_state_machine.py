"""Random commands, reports, site changes, clock jumps and restarts, on the real writer and planner.

TAKTSIGHT_EXAMPLES=5000 explores with that many new random histories in place of the seeded ones.
"""

import asyncio
import math
import os
import tempfile
from contextlib import ExitStack, suppress

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from scheduler.domain import alarms, deadlines, snapshot
from scheduler.domain.cameras import observations
from scheduler.domain.commands import bookings, job_changes, reports, site_changes
from scheduler.domain.facts import span, stamp
from scheduler.domain.field_masks import copy_of
from scheduler.domain.fold import apply
from scheduler.domain.plans import revisions
from scheduler.domain.plans.problems import problem_of
from scheduler.domain.plant.site import tolerance_s
from scheduler.domain.state import State
from scheduler.planning.checks.resource_rules import check_attention, check_capacities
from scheduler.planning.checks.validator import LASTING_RULES, validate
from scheduler.planning.live.revising import SearchSettings
from scheduler.service.clock import SteppedClock
from scheduler.service.delivery.boards import alarms_at, lamps_for
from scheduler.service.delivery.live_alarms import LiveAlarms
from scheduler.service.planner.follower import Follower
from scheduler.service.writer import Writer
from scheduler.store.replay import load_state
from scheduler.store.writer import open_writer
from taktsight_api.errors import Failure
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.alarm_pb2 import Shelf
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.work_pb2 import Downtime
from tests.domain.plant import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    SQUARE,
    anomaly,
    estimate,
    job,
    put,
    sight,
    site,
    step,
    work,
)


def one_of(*values):
    return st.sampled_from(values)


JOBS, STEPS = one_of("J1", "J2", "J3"), one_of("cut", "weld")
RESOURCES = one_of("cell-1", "cell-2", "oven")
AHEAD = one_of(None, None, 0, HOUR, 7 * DAY, -DAY)
AGO = one_of(0, 0, 0, 30, 3 * HOUR, 40 * DAY, 365 * DAY)
FIELDS = {
    "resources": one_of("cell-1|cell-2", "cell-1", "cell-2|cell-1", "oven|cell-2"),
    "minutes": one_of(60, 0, 1, 30, 600),
    "family": one_of("", "a", "b"),
    "skill": one_of("", "welding"),
    "quantity": one_of(0, 4),
    "uninterrupted": st.booleans(),
    "independent": one_of(False, False, True),
    "lag": one_of(None, span(HOUR)),
}
ROUTINGS = st.dictionaries(STEPS, st.fixed_dictionaries(FIELDS), min_size=1)
OBSERVATIONS = st.one_of(
    st.builds(work, one_of("started", "counted", "finished"), JOBS, st.integers(0, 4), STEPS),
    st.builds(estimate, one_of(0, 3, 90), JOBS, STEPS),
    st.builds(anomaly, one_of("suspected", "cleared"), st.integers(1, 3)),
    st.builds(sight, one_of("seeing", "covered", "ended")),
)


@st.composite
def sites(draw):
    def calendar():
        return draw(one_of("", "day", "night"))

    setups = [{"from": "a", "to": "b", "minutes": 20}, {"from": "b", "to": "a", "minutes": 500}]
    return site(
        timezone=draw(one_of("UTC", "Europe/Berlin")),
        calendars={
            "day": {"shifts": [draw(one_of("Mon-Fri 08:00-16:00", "06:00-22:00"))]},
            "night": {"shifts": ["22:00-06:00"]},
        },
        cameras={"cam": {"zones": {"bay": SQUARE}}},
        resources={
            "cell-1": {"camera": "cam", "calendar": calendar(), "camera_finishes": True},
            "cell-2": {"calendar": calendar(), "setups": setups[: draw(st.integers(0, 2))]},
            "oven": {"capacity": draw(st.integers(1, 3))},
        },
        operators={
            name: {
                "skills": ["sawing" if number and draw(st.booleans()) else "welding"],
                "calendar": calendar(),
            }
            for number, name in enumerate(
                draw(one_of(["op-1"], ["op-1", "op-2"], ["op-2", "op-1"]))
            )
        },
        rules={"person-down": {"kind": "KIND_PERSON_DOWN", "stops_station": draw(st.booleans())}},
        planning={
            "objective": draw(one_of("tardiness", "gain", "makespan")),
            "planner": draw(one_of("default", "default", "spectral", "edf")),
            "freeze_minutes": draw(one_of(0, 120)),
            "tolerance_minutes": draw(one_of(5, 0)),
        },
    )


def assert_valid(problem, plan, *rules):
    faults = validate(problem, plan, *rules)
    assert not faults, (faults, plan)


class Scheduler(RuleBasedStateMachine):
    """Drives the planner's follower as its process does, but step by step, so that runs repeat."""

    def __init__(self):
        super().__init__()
        self.stack, self.session = ExitStack(), ExitStack()
        self.db = f"sqlite:///{self.stack.enter_context(tempfile.TemporaryDirectory())}/log.db"
        self.run = self.stack.enter_context(asyncio.Runner()).run
        self.clock, self.replayed = SteppedClock(MONDAY), State()
        self.sequence, self.unanswered_falls = 0, set()
        self.planner_is_busy = False
        self.start()

    def teardown(self):
        self.session.close()
        self.stack.close()

    def start(self):
        self.writer = Writer(self.session.enter_context(open_writer(self.db)), self.clock)
        self.live = LiveAlarms(self.writer)
        self.writer.on_commit.append(lambda records: self.news.extend(records))
        self.writer.on_reload.append(self.start_planner)
        self.start_planner()

    def start_planner(self):
        state, self.news = snapshot.load(snapshot.dump(self.writer.state)), []
        self.follower = Follower(state, self.now, SearchSettings(workers=1, effort=2_000))
        self.draft = None

    @property
    def now(self):
        return int(self.writer.now())

    def execute(self, command):
        """Whether it was accepted. A refusal must leave the writer sound."""

        async def written():
            await self.writer.execute(command)
            return True

        with suppress(Failure):
            return self.run(written())
        assert self.writer.is_sound
        return False

    def change(self, change):
        self.execute(
            lambda s, now: job_changes.facts_of(job_changes.decide_batch(s, [change], {}, now))
        )

    def see(self, observation):
        self.sequence = observation.sequence = self.sequence + 1
        batch = ReportObservationsRequest(camera="cam", run="1", observations=[observation])
        assert self.execute(lambda s, now: observations.observe(s, batch, [observation], now))

    def feed(self):
        news, self.news = self.news, []
        self.follower.take(news, self.now)

    def publish(self):
        draft, before, self.draft = self.draft, self.writer.state.revision, None
        is_fresh = draft.basis_position == self.writer.position and self.drafted_at == self.now
        assert self.execute(lambda state, _: revisions.publish(state, draft))
        self.feed()
        if self.writer.state.revision == before:
            self.follower.withdraw()
        elif is_fresh:
            assert_valid(problem_of(self.writer.state, self.now), self.writer.state.plan)

    def settle(self):
        """Passes the deadlines that are due, and lets the planner catch up."""
        for _ in range(10):
            assert self.execute(deadlines.elapse)
            if self.draft:
                self.publish()
            self.feed()
            if not self.follower.needs_repair:
                return
            self.draft, self.drafted_at = self.follower.repair(), self.now
        raise AssertionError("the plan does not settle")

    @initialize(configured=sites(), routings=st.tuples(ROUTINGS, ROUTINGS), release=AHEAD)
    def open_the_plant(self, configured, routings, release):
        self.configure(configured)
        for name, routing in zip(["J1", "J2"], routings, strict=True):
            self.define(name, routing, release, 4 * HOUR)

    @rule(configured=sites())
    def configure(self, configured):
        self.execute(lambda state, now: site_changes.update_site(state, configured, ["*"], now))

    @rule(name=JOBS, routing=ROUTINGS, release=AHEAD, due=AHEAD)
    def define(self, name, routing, release, due):
        steps = (step(operation, **fields) for operation, fields in routing.items())
        release_time = None if release is None else stamp(self.now + release)
        due = None if due is None else self.now + due
        self.change(put(job(name, *steps, due=due, release_time=release_time, gain=5)))

    @rule(number=st.integers(0, 5), field=one_of("skill", "family", "lag", "uninterrupted", "pin"))
    def take_a_value_out(self, number, field):
        """As a second import does, of the same row with one cell empty."""
        if key := self.key(number):
            changed = copy_of(self.writer.state.jobs[key[0]])
            job_changes.operation_in(changed, key[1]).ClearField(field)
            self.change(put(changed))

    @rule(name=JOBS, verb=one_of("hold", "resume", "hold", "resume", "cancel"))
    def steer(self, name, verb):
        self.change(api.JobChange(**{verb: {"name": f"jobs/{name}"}}))

    @rule(
        number=st.integers(0, 5),
        ahead=one_of(HOUR, 0, 7 * DAY, None),
        resource=one_of("cell-2", "cell-1", ""),
        starts=st.booleans(),
    )
    def pin(self, number, ahead, resource, starts):
        named = self.pick(number)
        if ahead is None:
            self.execute(lambda s, _: job_changes.unpin(s, api.UnpinOperationRequest(**named)))
        else:
            pin = {"start_time": stamp(self.now + ahead), "resource": resource}
            request = api.PinOperationRequest(**named, pin=pin)
            self.execute(lambda state, now: job_changes.pin(state, request, now))
        if starts:
            self.a_valid_plan_exists()
            self.report(reports.report_start, api.ReportStartRequest(**named))

    def report(self, command, request):
        self.execute(lambda state, now: command(state, request, now))

    def key(self, number):
        keys = list(self.writer.state.operations)
        return keys[number % len(keys)] if keys else None

    def pick(self, number):
        name, operation = self.key(number) or ("J1", "weld")
        return {"name": f"jobs/{name}", "operation_id": operation}

    @rule(
        number=st.integers(0, 5),
        ago=AGO,
        resource=st.just("") | RESOURCES,
        operator=one_of("", "", "op-2", "a visitor"),
    )
    def report_start(self, number, ago, resource, operator):
        fields = {"start_time": stamp(self.now - ago), "resource": resource, "operator": operator}
        self.report(reports.report_start, api.ReportStartRequest(**self.pick(number), **fields))

    @rule(number=st.integers(0, 5), ago=AGO, good=st.integers(0, 5), interrupted=st.booleans())
    def report_progress(self, number, ago, good, interrupted):
        fields = {"report_time": stamp(self.now - ago), "interrupted": interrupted}
        request = api.ReportProgressRequest(**self.pick(number), **fields, good_quantity=good)
        self.report(reports.report_progress, request)

    @rule(number=st.integers(0, 5), ago=AGO)
    def report_finish(self, number, ago):
        request = api.ReportFinishRequest(**self.pick(number), finish_time=stamp(self.now - ago))
        self.report(reports.report_finish, request)

    @rule(number=st.integers(0, 5))
    def take_back(self, number):
        request = api.BookRequest(entries=[{**self.pick(number), "undo": True}])
        self.execute(lambda state, now: bookings.book(state, request, {}, now))

    @rule(number=st.integers(0, 5))
    def reopen(self, number):
        request = api.ReopenJobRequest(name=self.pick(number)["name"])
        self.execute(lambda state, now: bookings.reopen(state, request, {}, now))

    @rule(resource=RESOURCES, ahead=one_of(0, HOUR, -HOUR), hours=one_of(None, 2, 20))
    def break_down_or_come_back(self, resource, ahead, hours):
        if (name := f"downtimes/{resource}") in self.writer.state.downtimes:
            self.execute(lambda state, _: site_changes.delete_downtime(state, name))
            return
        start = self.now + ahead
        end_time = hours and stamp(start + hours * HOUR)
        down = Downtime(resource=resource, start_time=stamp(start), end_time=end_time)
        self.execute(lambda state, now: site_changes.create_downtime(state, resource, down, now))

    @rule(observation=OBSERVATIONS)
    def observe(self, observation):
        self.see(observation)

    @rule(gets_up=st.booleans())
    def fall(self, gets_up):
        track = 100 + self.sequence
        self.see(anomaly("confirmed", track))
        [name] = [a.name for a in self.writer.state.alarms.values() if track in a.tracks]
        assert name not in self.unanswered_falls
        self.unanswered_falls.add(name)
        if gets_up:
            self.see(anomaly("cleared", track))

    @rule(verb=one_of("acknowledge", "shelve", "reset"), number=st.integers(0, 3))
    def answer(self, verb, number):
        names = list(self.writer.state.alarms) or ["alarms/1"]
        name, shelf = (
            names[number % len(names)],
            Shelf(reason="test", end_time=stamp(self.now + HOUR)),
        )
        rest = {"acknowledge": ["x"], "shelve": [shelf, self.now], "reset": ["x", True]}[verb]
        if self.execute(lambda state, _: getattr(alarms, verb)(state, name, *rest)):
            self.unanswered_falls.discard(name)

    @rule(seconds=one_of(15, 6 * MINUTE, HOUR, 9 * HOUR, 3 * DAY, 100 * DAY))
    def wait(self, seconds):
        self.clock.advance_to(self.clock.now() + seconds)

    @rule(seconds=one_of(365 * DAY, -365 * DAY, HOUR, -HOUR, None))
    def set_the_clock(self, seconds):
        """With no seconds, it is set right."""
        self.clock.jump(self.clock.steady() - self.clock.now() if seconds is None else seconds)
        assert self.execute(lambda *_: [])

    @rule(takes_snapshot=st.booleans())
    def restart(self, takes_snapshot):
        if takes_snapshot:
            self.run(self.writer.take_snapshot())
        self.session.close()
        self.start()

    @rule()
    def keep_the_planner_busy(self):
        """The next commands come between a draft and its publication."""
        self.planner_is_busy = 3

    @rule()
    def improve(self):
        if not self.planner_is_busy:
            self.draft, self.drafted_at = self.follower.improve(math.inf), self.now

    @invariant()
    def a_valid_plan_exists(self):
        if self.planner_is_busy:
            self.planner_is_busy -= 1
            self.feed()
            if self.follower.needs_repair and not self.draft:
                self.draft, self.drafted_at = self.follower.repair(), self.now
            if self.planner_is_busy:
                return
        self.settle()
        state = self.writer.state
        problem = problem_of(state, self.now)
        assert not self.follower.failures, self.follower.failures[0]
        assert_valid(problem, self.follower.forecast(self.now))
        # Work that starts out of turn, within the tolerance, does not change the published plan.
        assert_valid(problem, state.plan, set(LASTING_RULES) - {check_capacities, check_attention})
        waiting = (place for key, place in state.plan.items() if key not in state.running)
        missed_s = max((self.now - place.start for place in waiting if place.start), default=0)
        assert missed_s <= 2 * max(tolerance_s(state.site) + 1, deadlines.SHORTEST_STEP_S)

    @invariant()
    def live_state_equals_replay(self):
        for record in self.writer.log.read(self.replayed.position):
            apply(self.replayed, record)
        assert self.writer.state == self.replayed == load_state(self.writer.log)

    @invariant()
    def no_person_down_is_unannounced(self):
        state = self.live.state
        assert (state.alarms, state.site) == (self.writer.state.alarms, self.writer.state.site)
        assert all(alarms.is_unanswered(state.alarms[name]) for name in self.unanswered_falls)
        assert lamps_for(alarms_at(state, [])).buzzer or not self.unanswered_falls


EXAMPLES = int(os.environ.get("TAKTSIGHT_EXAMPLES", "0"))
TestScheduler = Scheduler.TestCase
TestScheduler.settings = settings(
    max_examples=EXAMPLES or 60,
    stateful_step_count=40,
    derandomize=not EXAMPLES,
    suppress_health_check=[HealthCheck.too_slow],
)
