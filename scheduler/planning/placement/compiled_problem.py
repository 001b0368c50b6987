"""A problem in the kernels' form, and the calls that turn steps into a finished schedule."""

from typing import NamedTuple

import numpy as np

from scheduler.calendars import DAY_S
from scheduler.planning.checks.pins import seat_pins
from scheduler.planning.model.plan import Placement, Plan
from scheduler.planning.model.problem import Objective, Problem
from scheduler.planning.placement import costs, just_in_time, placer
from scheduler.planning.placement.arrays import (
    ANY,
    GAIN,
    MAKESPAN,
    NEVER,
    TARDINESS,
    TERMS,
    WAITING,
    Row,
    Schedule,
    Shop,
    Table,
    new_schedule,
    new_steps,
)
from scheduler.planning.placement.tables.jobs import JobTables
from scheduler.planning.placement.tables.resources import Occupation, ResourceTables
from scheduler.planning.placement.tables.running import occupations

WORK_WEIGHT = 3.0
"""A second of work or setup saved is worth this many of waiting: others wait for it too."""
FAR_BACK = 256
"""A look-back that finds nearly every gap, and still keeps very long queues linear."""
_ELAPSED_A_WORKED = 4
"""A guess at a plan's length from its load. Calendars that end too soon cost a second placing."""
_SETTLINGS = 8
_NEXT = 48
"""How many operations count as the next to start, besides those within a usual duration."""
_OBJECTIVES = {Objective.TARDINESS: TARDINESS, Objective.GAIN: GAIN, Objective.MAKESPAN: MAKESPAN}
_FLOW_SHARE = 0.02
"""How much flow time counts beside the objective while searching. Plans are ranked without it."""


class Cost(NamedTuple):
    """The parts of a schedule's cost, as `costs.costs` describes them."""

    faults: float
    objective: float
    flow_s: float
    prices: float


class CompiledProblem:
    """A problem as arrays, with the calls that place steps on it and price the result."""

    def __init__(self, problem: Problem, *, live: bool = False) -> None:
        self.objective, self.freeze_s, self.now = problem.objective, problem.freeze_s, problem.now
        self.just_in_time_s = problem.just_in_time_s
        self.plant = ResourceTables(problem.resources, problem.operators, problem.now)
        self.work = JobTables(self.plant)
        self.work.add(problem.jobs, problem.now)
        self.live = live
        self.running: dict[int, Occupation] = {}
        self.seats: Plan | None = None
        """The resources and operators for each pin. None: to be worked out."""
        load_s = int(self.work.ops["shortest_s"].sum()) // max(len(problem.resources), 1)
        self.plant.reach(problem.now, problem.now + _ELAPSED_A_WORKED * load_s)
        self.refresh(problem.now)

    @property
    def drops_late(self) -> bool:
        return self.objective is Objective.GAIN

    def problem(self) -> Problem:
        jobs, plant = tuple(self.work.jobs.values()), self.plant
        return Problem(
            self.now,
            jobs,
            plant.resources,
            plant.operators,
            self.objective,
            self.freeze_s,
            self.just_in_time_s,
        )

    def refresh(self, now: int, steady_share: float = 0.0) -> None:
        """Brings `shop` up to the facts at `now`. Live, only pins published as kept are in force.

        Running work keeps its published end while its estimate stays within `steady_share` of its
        duration.
        """
        self.now, self.steady_share = now, steady_share
        work = self.work
        in_force = work.ops["state"] == WAITING
        if self.live:
            in_force &= work.published["start"] == work.pins
        work.ops["pin"], work.ops["release"] = np.where(in_force, work.pins, NEVER), work.releases
        self.plant.reach(self._since(), now)
        self._assemble()

    def hold(self, steps: Table | None) -> None:
        """Keeps work from starting before its time in `steps`, except for the next to start.

        Time that is won then stays where it is, as a buffer, and does not retime the whole plan.
        Work that was put off until it is needed stays put off while its job is on time. Without
        steps, that is all that is held.
        """
        ops = self.work.ops
        ops["release"] = self.work.releases
        if steps is not None and self.live and len(steps) > _NEXT:
            starts, rows = steps["start"], steps["op"]
            near = max(np.partition(starts, _NEXT)[_NEXT], self.now + self.shop.terms["unit_s"][0])
            held = (starts > near) & (steps["end"] < NEVER) & (ops["needed_by"][rows] == NEVER)
            held &= self.work.pins[rows] == NEVER
            ops["release"][rows[held]] = np.maximum(starts, ops["release"][rows])[held]
        if self.live and self.just_in_time_s is not None:
            self._hold_early_work(steps, self.just_in_time_s)
        costs.bound_times(self.shop)

    def restore_pins(self) -> bool:
        """Puts back in force the pins that a plan has given up. False if there were none."""
        ops = self.work.ops
        given_up = (
            (ops["state"] == WAITING)
            & (ops["pin"] != self.work.pins)
            & (self.work.pins >= self.now)
        )
        if restored := bool(given_up.any()):
            ops["pin"][given_up] = self.work.pins[given_up]
            costs.bound_times(self.shop)
        return restored

    def keep_seats(self, plan: Plan) -> None:
        """The pins that this plan keeps stay on the resources and operators that it gave them."""
        work = self.work
        for row in np.flatnonzero((work.pins < NEVER) & (work.ops["state"] == WAITING)).tolist():
            if (place := plan.get(work.keys[row])) and place.start == work.pins[row]:
                self._seats()[work.keys[row]] = place

    def assignment(self, row: int, place: Placement) -> tuple[int, int]:
        """The option and the crew of a placement. ANY stands for those that it cannot have."""
        plant, skill = self.plant, self.work.operations[row].skill
        option = self.work.option_on(row, place.resource, place.needs)
        first, is_fact = plant.operator_number.get(place.operator, ANY), row in self.work.running
        if not (first == ANY or is_fact or skill in plant.operators[first].skills):
            return option, ANY
        if not place.handovers or first == ANY:
            return option, first
        turns = [(time, plant.operator_number.get(name, ANY)) for time, name in place.handovers]
        relays = plant.crews.relays_with(skill, [first, *(operator for _, operator in turns)])
        times = {
            "option": option,
            "setup_start": place.setup_start or place.start,
            "start": place.start,
            "end": place.end,
        }
        exact = (r for r in relays if self.handovers(row, times | {"operator": r})[1:] == turns)
        return option, next(exact if option != ANY else iter(()), relays[0] if relays else first)

    def handovers(self, row: int, times: Row) -> list[tuple[int, int]]:
        """Which operator has an operation from when on, given its times and assignment."""
        span = ("setup_start", "start") if self.work.ops["attends_setup"][row] else ("start", "end")
        calendar = self.plant.kit_calendars[self.work.options["kit"][times["option"]]]
        start, end = (int(times[field]) for field in span)
        return self.plant.crews.turns(
            self.plant.calendar_tables, calendar, times["operator"], start, end
        )

    def waiting(self) -> Table:
        return np.flatnonzero(self.shop.ops["state"] == WAITING)

    def routed(self, keys: Table) -> Table:
        """Each waiting operation's key, raised to those of its waiting predecessors."""
        keys = keys.astype(np.int64)
        costs.respect_routings(self.shop, keys)
        return keys

    def in_order(self, keys: Table) -> Table:
        """Waiting operations by a key for each row, as far as routings allow; frozen ones first."""
        keys, ops = self.routed(keys), self.waiting()
        return ops[np.lexsort((keys[ops], ~self.shop.ops["frozen"][ops]))]

    def overdue(self, times: Table) -> Table:
        """By row, whether waiting work waits longer than it may at these times."""
        ops, links = self.shop.ops, self.shop.links
        found = np.zeros(len(ops), np.bool_)
        if self.shop.terms["waits"][0]:
            owners = np.repeat(np.arange(len(ops)), ops["end_before"] - ops["first_before"])
            direct = links["direct"][: len(owners)]
            ends = np.where(ops["state"] == WAITING, times["end"], ops["end"])
            ready = np.full(len(ops), -NEVER)
            np.maximum.at(ready, owners[direct], ends[links["op"][: len(owners)][direct]])
            found = (times["start"] - ready > ops["max_lag_s"]) & (times["end"] < NEVER)
        return found

    def turns_of(self, starts: Table, setup_starts: Table, options: Table) -> Table:
        """By row, when each operation first holds more than its lane."""
        if not len(early := np.flatnonzero((setup_starts < starts) & (options != ANY))):
            return starts
        shop, turns = self.shop, starts.copy()
        option = np.take(shop.options, options[early])
        holds = shop.ops["attends_setup"][early] | shop.pools["scarce"][option["resource"]]
        holds |= option["end_need"] > option["first_need"] + 1
        rows = early[holds & ~shop.resources["batch"][option["resource"]]]
        turns[rows] = setup_starts[rows]
        return turns

    def schedule(self, **rules: float) -> Schedule:
        """A schedule with the facts and the pins on it."""
        shop = self.shop
        schedule = new_schedule(shop, reserving=True)
        placer.clear(shop, schedule)
        if len(pinned := np.flatnonzero(shop.ops["pin"] != NEVER)):
            last, latest = schedule.last.copy(), schedule.latest.copy()
            placer.place(shop, schedule, self._pin_steps(pinned))
            schedule.last[:], schedule.latest[:] = last, latest
        for name, value in {"reserving": False, "placed": 0, **rules}.items():
            schedule.rules[name] = value
        return schedule

    def place(
        self, steps: Table, *, kept: float = 0, look_back: float = 0, **rules: float
    ) -> Schedule:
        """Places the steps, lengthening calendars as needed. The first `kept` keep their order."""
        while True:
            schedule = self.schedule(**rules)
            placer.place(self.shop, schedule, steps[: int(kept)])
            schedule.rules["look_back"] = look_back
            placer.place(self.shop, schedule, steps[int(kept) :])
            if not self.lengthen_calendars(schedule):
                return schedule

    def place_for_good(self, steps: Table, **rules: float) -> Schedule:
        """Also gives up the pins that these steps miss. Their work starts later."""
        while True:
            schedule = self.place(steps, **rules)
            if not len(missed := self.missed_pins(schedule)):
                return schedule
            self.shop.ops["pin"][missed] = NEVER
            costs.bound_times(self.shop)

    def finish(self, steps: Table) -> Schedule:
        """The final schedule, for steps with starts. Placing it again in order changes nothing."""
        self.hold(steps)
        schedule = self._moved_up(self._by_turn(steps), drop_late=self.drops_late)
        if self.drops_late:
            schedule = self.place_for_good(self._late_work_last(schedule), look_back=FAR_BACK)
        schedule = self._settled(schedule)
        if self.just_in_time_s is None:
            return schedule
        schedule = just_in_time.postponed(self.shop, schedule, self.just_in_time_s)
        return self._settled(schedule) if self.live else schedule

    def place_in_order(self, steps: Table) -> Schedule:
        """Steps that have no end yet come last, and go wherever they delay none of the others."""
        kept = int(np.count_nonzero(steps["end"] < NEVER))
        return self._moved_up(steps, kept=kept, look_back=FAR_BACK, work_weight=WORK_WEIGHT)

    def steps_of(self, schedule: Schedule) -> Table:
        """Returns the assignments by turn. Unplaced work comes where it can displace nothing."""
        slots, dropping = schedule.slots[: len(self.shop.ops)], schedule.rules["drop_late"][0]
        latest = np.minimum(self.shop.ops["deadline"] if dropping else NEVER, NEVER // 2)
        keys = self.routed(np.where(slots["end"] < NEVER, slots["start"], latest))
        setups = np.where(slots["end"] < NEVER, slots["setup_start"], NEVER)
        steps = new_steps(self.in_order(self.turns_of(keys, setups, slots["option"])))
        steps["start"], steps["setup_start"] = keys[steps["op"]], setups[steps["op"]]
        for field in ("end", "option", "operator"):
            steps[field] = slots[field][steps["op"]]
        steps["overdue"] = self.overdue(slots)[steps["op"]]
        return steps

    def cost(self, schedule: Schedule) -> Cost:
        return Cost(*costs.measure(self.shop, schedule))

    def rank(self, cost: Cost) -> tuple[float, float, float]:
        """Sorts plans, the best first."""
        return costs.rank(self.shop.terms.view(np.recarray)[0], cost)

    def missed_pins(self, schedule: Schedule) -> Table:
        missed = np.zeros(len(self.shop.ops), np.bool_)
        if (self.shop.ops["pin"] != NEVER).any():
            costs.find_missed_pins(self.shop, schedule, missed)
        return np.flatnonzero(missed)

    def lengthen_calendars(self, schedule: Schedule) -> bool:
        ends = schedule.slots["end"][: len(self.shop.ops)]
        if longer := self.plant.reach(
            self._since(), ends.max(initial=self.now, where=ends < NEVER)
        ):
            self._assemble()
        return longer

    def late_jobs(self, ends: Table) -> Table:
        """For each job's row, whether these ends of operations miss its due date."""
        ops, jobs = self.shop.ops, self.shop.jobs
        due = jobs["due"][ops["job"]]
        late = (ends > due) & ((ends < NEVER) | (ops["state"] == WAITING))
        return np.bincount(ops["job"][late], minlength=len(jobs)) > 0

    def _settled(self, schedule: Schedule) -> Schedule:
        count = len(self.shop.ops)
        for _ in range(_SETTLINGS):
            before, steps = schedule.slots["end"], self._by_turn(self.steps_of(schedule))
            self.hold(steps)
            schedule = self.place_in_order(steps)
            if np.array_equal(before[:count], schedule.slots["end"][:count]):
                break
        return schedule

    def _moved_up(self, steps: Table, **rules: float) -> Schedule:
        """As `place_for_good`, unless that delays work which could keep its time.

        Under some rules, work that moves up can take what a later step needs.
        """
        shop, ops = self.shop, self.work.ops
        has_pools = shop.pools["scarce"][: len(shop.resources)].any()
        if shop.terms["waits"][0] or has_pools or ops["attends_setup"].any():
            if self._keeps_times(steps, schedule := self.place(steps, **rules)):
                return schedule
            releases, timed = ops["release"].copy(), steps[steps["end"] < NEVER]
            ops["release"][timed["op"]] = np.maximum(releases[timed["op"]], timed["start"])
            unmoved = self.place(steps, **rules | {"kept": 0, "look_back": FAR_BACK})
            ops["release"] = releases
            if self._keeps_times(steps, unmoved):
                return unmoved
            if not len(self.missed_pins(schedule)):
                return schedule
        return self.place_for_good(steps, **rules)

    def _keeps_times(self, steps: Table, schedule: Schedule) -> bool:
        is_later = schedule.slots["end"][steps["op"]] > steps["end"]
        return not (is_later.any() or len(self.missed_pins(schedule)))

    def _by_turn(self, steps: Table) -> Table:
        """Sorts frozen steps too, so that work in a gap before one stays there."""
        rows = new_steps(np.arange(len(self.shop.ops)))
        for field in ("start", "setup_start", "option"):
            rows[field][steps["op"]] = steps[field]
        turns = self.routed(self.turns_of(rows["start"], rows["setup_start"], rows["option"]))
        return np.take(steps, np.lexsort((steps["op"], turns[steps["op"]])))

    def _late_work_last(self, schedule: Schedule) -> Table:
        steps, ops = self.steps_of(schedule), self.shop.ops
        lost = self.late_jobs(schedule.slots["end"][: len(ops)]) & (
            self.shop.jobs["promise"] == NEVER
        )
        lost = lost[ops["job"]] & (ops["deadline"] < NEVER)
        late = new_steps(self.in_order(np.minimum(self.shop.published["start"], NEVER // 2)))
        late = late[lost[late["op"]]]
        for field in ("option", "operator"):
            late[field] = self.shop.published[field][late["op"]]
        return np.concatenate([steps[~lost[steps["op"]]], late], dtype=steps.dtype)

    def _since(self) -> int:
        as_of = min((running.as_of for running in self.work.running.values()), default=self.now)
        return max(min(as_of, self.now), self.now - 365 * DAY_S)

    def _hold_early_work(self, steps: Table | None, buffer_s: int) -> None:
        ops, published = self.work.ops, self.work.published
        starts, ends = (
            published["start"].copy(),
            np.where(ops["state"] == WAITING, published["end"], ops["end"]),
        )
        if steps is not None:
            starts[steps["op"]], ends[steps["op"]], buffer_s = steps["start"], steps["end"], 0
        held = just_in_time.early_work(self.shop, ends, buffer_s) & (self.work.pins == NEVER)
        ops["release"][held] = np.maximum(starts, ops["release"])[held]

    def _assemble(self) -> None:
        work, plant, crews = self.work, self.plant, self.plant.crews
        ops, options = work.ops, work.options
        work.write_links()
        self.running = occupations(work, plant, self.now, self.steady_share)
        rows, running = list(self.running), self.running.values()
        ops["end"][rows] = [occupation.end for occupation in running]
        ops["passes"][rows] = [occupation.passes for occupation in running]
        options["calendar"] = plant.kit_calendars[options["kit"]]
        pools, occupied = plant.occupy(self.now, options["kit"], running)
        terms = self._terms()
        largest = (
            max(map(len, crews.operators), default=0),
            np.diff(plant.first_needs).max(initial=0),
        )
        holds = largest[0] * np.count_nonzero(ops["skilled"])
        holds += largest[1] * len(ops) * pools["scarce"][: len(plant.table)].any()
        terms["holds"] = len(occupied) + holds * (1 if self.just_in_time_s is None else 2)
        terms["waits"] = plant.table["batch"].any() or (ops["max_lag_s"] < NEVER).any()
        self.shop = Shop(
            ops, options, plant.needs, work.links, work.job_table, work.published, plant.table,
            pools, occupied, crews.roster, crews.table, crews.members, plant.setups_s,
            *plant.calendar_tables, terms,
        )  # fmt: skip
        costs.bound_times(self.shop)

    def _terms(self) -> Table:
        ops, jobs = self.work.ops, self.work.job_table
        waiting = ops["state"] == WAITING
        owners = ops["job"][waiting]
        unit_s = max(float(ops["shortest_s"][waiting].mean()), 1.0) if len(owners) else 1.0
        unit_cost, flow_share = unit_s, _FLOW_SHARE
        if len(owners) and self.objective is Objective.TARDINESS:
            unit_cost *= jobs["weight"][owners].mean() or 1.0
        elif len(owners) and self.objective is Objective.GAIN:
            unit_cost = 0.2 * np.abs(jobs["stake"][owners]).mean() or 1.0
        elif len(owners):
            flow_share = 0.5 / len(self.work.jobs)
        terms = np.zeros(1, TERMS)
        flow_weight = flow_share * unit_cost / unit_s
        objective = _OBJECTIVES[self.objective]
        terms[0] = self.now, flow_weight, unit_cost, unit_s, objective, 0, self.live, False
        if self.live and self.just_in_time_s is not None and objective != MAKESPAN:
            # Ending sooner than wanted gains nothing that would pay for moving published work.
            wanted = np.where(jobs["aim"] < NEVER, jobs["aim"] - self.just_in_time_s, -NEVER)
            jobs["release"] = np.maximum(jobs["release"], wanted)
        return terms

    def _seats(self) -> Plan:
        if self.seats is None:
            seats = seat_pins(self.problem())[0]
            self.seats = {
                s.key: Placement(
                    s.resource.name, s.start, s.end, None, s.operator, needs=s.mode.needs
                )
                for s in seats
            }
        return self.seats

    def _pin_steps(self, pinned: Table) -> Table:
        """The pinned steps by start, with resources and operators such that all pins fit."""
        work = self.work
        steps = new_steps(pinned[np.lexsort((-work.ops["shortest_s"][pinned], work.pins[pinned]))])
        for step in steps:
            row = step["op"]
            if seat := self._seats().get(work.keys[row]):
                step["option"], step["operator"] = self.assignment(row, seat)
                step["start"], step["end"] = seat.start, seat.end
        return steps
