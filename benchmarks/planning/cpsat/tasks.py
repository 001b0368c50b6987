"""One operation in the CP-SAT model: its modes, its pauses, its setup and its people."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import combinations, permutations
from operator import and_, or_
from typing import Any, NamedTuple

from ortools.sat.python import cp_model

from benchmarks.planning.cpsat.minutes import Minutes
from scheduler.planning.model.plan import Placement
from scheduler.planning.model.problem import Mode, Operation, Problem

_SHORT_HORIZON = 5 * 1_440
"""Up to this many minutes, each end of a shift is a possible time for a single handover."""


class Crew(NamedTuple):
    """The shift patterns that staff an operation, with one operator from each.

    Without a time for the handover they take turns, and all are held for the whole operation. With
    one, the first is held up to that minute, and the second from then on.
    """

    patterns: tuple[int, ...] = ()
    handover: int | None = None


class Way(NamedTuple):
    """A mode with a crew, the literal that chooses it, and the minutes in which it can work."""

    chosen: Any
    mode: Mode
    crew: Crew
    minutes: int


class Shop:
    """The model, and what all operations share."""

    def __init__(self, problem: Problem, horizon: int) -> None:
        self.model, self.minutes = cp_model.CpModel(), Minutes(problem.now, horizon)
        self.resources = {resource.name: resource for resource in problem.resources}
        families = {o.family for job in problem.jobs for o in job.operations}
        self.families = sorted(families | {resource.family for resource in problem.resources})
        self.skilled: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        """The operators with each skill, by shift pattern."""
        for person in problem.operators:
            for skill in person.skills:
                self.skilled[skill][self.minutes.open(person)].append(person.name)
        self.loads: dict[tuple[str, str], list[tuple[Any, int]]] = defaultdict(list)
        """The intervals and amounts that are asked of each resource and operator."""

    def time(self, earliest: int = 0) -> Any:
        return self.model.new_int_var(earliest, self.minutes.horizon, "")

    def one_of(self, count: int, when: Any) -> list[Any]:
        """So many literals, of which one is true if `when` is, and none otherwise."""
        if count == 1:
            return [when]
        literals = [self.model.new_bool_var("") for _ in range(count)]
        self.model.add(sum(literals) == when)
        return literals

    def any_of(self, exclusive: list[Any]) -> Any:
        if len(exclusive) == 1:
            return exclusive[0]
        self.model.add(sum(exclusive) == (literal := self.model.new_bool_var("")))
        return literal

    def span(
        self, start: Any, length: Any, minutes: int, work_s: int, when: Any, splittable: bool = True
    ) -> None:
        """If `when`, the span begins and ends with open minutes and holds just that much work."""
        work = -(-work_s // 60)
        if minutes == self.minutes.always or not work:
            self.model.add(length == work).only_enforce_if(when)
            return
        lengths = self.minutes.lengths(minutes, work, splittable)
        for literal, (value, starts) in zip(
            self.one_of(len(lengths), when), lengths.items(), strict=True
        ):
            self.model.add(length == value).only_enforce_if(literal)
            self.model.add_linear_expression_in_domain(start, starts).only_enforce_if(literal)

    def crews(self, skill: str) -> Iterator[Crew]:
        patterns = list(self.skilled[skill])
        for size in (1, 2, 3):
            for some in combinations(patterns, size):
                # Each member of a relay adds open time.
                if all(one & ~reduce(or_, set(some) - {one}, 0) for one in some):
                    yield Crew(some)
        for first, second in permutations(patterns, 2):
            if self.minutes.horizon <= _SHORT_HORIZON:
                yield from (Crew((first, second), at) for at in self.minutes.closings(first))

    def presence(self, crew: Crew) -> int:
        if crew.handover is None:
            return reduce(or_, crew.patterns, 0) if crew.patterns else self.minutes.always
        before = self.minutes.between(0, crew.handover)
        return crew.patterns[0] & before | crew.patterns[1] & ~before


class Task:
    """The variables of one operation."""

    def __init__(self, shop: Shop, operation: Operation, earliest: int) -> None:
        self.shop, self.operation = shop, operation
        model, modes = shop.model, operation.modes
        self.start, self.end = shop.time(earliest), shop.time(earliest)
        self.size = shop.time(min(mode.duration_s for mode in modes) // 60)
        model.add(self.start + self.size == self.end)
        mains = [shop.resources[mode.resource] for mode in modes]
        self.batched = any(main.batch for main in mains)
        self.own_size = shop.time() if self.batched else self.size
        """Shorter than `size` if a longer member sets the time of its batch."""
        self.family_before = model.new_int_var(0, len(shop.families) - 1, "")
        self.setup_start = self.setup_end = self.start
        self.held_size = self.size
        if any(mode.setup_s for mode in modes) or any(main.setups_s for main in mains):
            self.setup_start, self.setup_end, self.held_size = shop.time(), shop.time(), shop.time()
            model.add(self.setup_start + self.held_size == self.end)
            model.add(self.setup_end <= self.start)
        self.ways: list[Way] = []
        self._add_ways()
        self.on = self._add_resources()
        """A literal for each main resource."""
        self.people = self._add_operators()
        """A literal for each operator."""

    def _add_ways(self) -> None:
        shop, operation = self.shop, self.operation
        crews = list(shop.crews(operation.skill)) if operation.skill else [Crew()]
        crews += [Crew()] if operation.skill and operation.attends_setup else []
        pairs = [(mode, crew) for mode in operation.modes for crew in crews]
        literals = shop.one_of(len(pairs), shop.model.new_constant(1))
        for chosen, (mode, crew) in zip(literals, pairs, strict=True):
            parties = (shop.resources[one.resource] for one in (mode, *mode.needs))
            alone = reduce(and_, map(shop.minutes.open, parties))
            staffed = alone & shop.presence(crew)
            work, setup = (alone, staffed) if operation.attends_setup else (staffed, alone)
            self.ways.append(way := Way(chosen, mode, crew, work))
            shop.span(
                self.start, self.own_size, work, mode.duration_s, chosen, operation.splittable
            )
            self._add_setup(way, setup)

    def _add_setup(self, way: Way, minutes: int) -> None:
        """Its length follows from the family before, which the resource's sequence decides."""
        shop, operation = self.shop, self.operation
        befores: dict[int, list[int]] = defaultdict(list)
        for number, family in enumerate(shop.families):
            listed_s = shop.resources[way.mode.resource].changeover_s(family, operation.family)
            setup_s = way.mode.setup_s if listed_s is None else listed_s
            if not (operation.skill and operation.attends_setup) or bool(setup_s) == bool(
                way.crew.patterns
            ):
                befores[setup_s].append(number)
        for chosen, setup_s in zip(shop.one_of(len(befores), way.chosen), befores, strict=True):
            if len(befores[setup_s]) < len(shop.families):
                among = cp_model.Domain.from_values(befores[setup_s])
                shop.model.add_linear_expression_in_domain(
                    self.family_before, among
                ).only_enforce_if(chosen)
            if setup_s:
                shop.span(
                    self.setup_start, self.setup_end - self.setup_start, minutes, setup_s, chosen
                )
            elif self.setup_start is not self.start:
                shop.model.add(self.setup_start == self.start).only_enforce_if(chosen)

    def _add_resources(self) -> dict[str, Any]:
        shop, takers = self.shop, defaultdict(list)
        mains = defaultdict(list)
        for way in self.ways:
            mains[way.mode.resource].append(way.chosen)
            for need in way.mode.needs:
                takers[need.resource, need.amount].append(way.chosen)
        on = {name: shop.any_of(literals) for name, literals in mains.items()}
        held = [((name, 1), on[name]) for name in on if not shop.resources[name].batch]
        for (name, amount), chosen in held + [(k, shop.any_of(v)) for k, v in takers.items()]:
            interval = shop.model.new_optional_interval_var(
                self.setup_start, self.held_size, self.end, chosen, ""
            )
            shop.loads["resource", name].append((interval, amount))
        return on

    def _add_operators(self) -> dict[str, Any]:
        shop, operation, people = self.shop, self.operation, {}
        first, last = self._attended()
        amount = 100 if operation.attends_setup else operation.attention
        for pattern, names in shop.skilled[operation.skill].items():
            ways = [way for way in self.ways if pattern in way.crew.patterns]
            since, size, until = first, shop.time(), last
            if any(way.crew.handover is not None for way in ways):
                since, until = shop.time(), shop.time()
                for way in ways:
                    self._add_turn(way, pattern, since, until)
            staffed = shop.any_of([way.chosen for way in ways])
            for name, chosen in zip(names, shop.one_of(len(names), staffed), strict=True):
                interval = shop.model.new_optional_interval_var(since, size, until, chosen, "")
                shop.loads["operator", name].append((interval, amount))
                people[name] = chosen
        return people

    def _attended(self) -> tuple[Any, Any]:
        if self.operation.attends_setup:
            return self.setup_start, self.setup_end
        return self.start, self.end

    def _add_turn(self, way: Way, pattern: int, since: Any, until: Any) -> None:
        model, (first, last) = self.shop.model, self._attended()
        if (handover := way.crew.handover) is not None:
            model.add(first < handover).only_enforce_if(way.chosen)
            model.add(handover < last).only_enforce_if(way.chosen)
            first, last = (first, handover) if pattern == way.crew.patterns[0] else (handover, last)
        model.add(since == first).only_enforce_if(way.chosen)
        model.add(until == last).only_enforce_if(way.chosen)

    def first_batch_done(self, share: float) -> Any:
        done = self.shop.time()
        for way in self.ways:
            work_s = round(share * way.mode.duration_s)
            self.shop.span(self.start, done - self.start, way.minutes, work_s, way.chosen)
        return done

    def last_batch_begun(self, share: float) -> Any:
        begun = self.shop.time()
        for way in self.ways:
            work_s = round(share * way.mode.duration_s)
            self.shop.span(
                begun, self.start + self.own_size - begun, way.minutes, work_s, way.chosen
            )
        return begun

    def hint(self, place: Placement) -> Iterator[tuple[Any, int]]:
        """The values of the main decisions in a plan. The solver works out the others."""
        yield self.start, self.shop.minutes.at(place.start)
        yield self.end, self.shop.minutes.at(place.end)
        yield from ((chosen, name == place.resource) for name, chosen in self.on.items())

    def placement(self, solver: cp_model.CpSolver) -> Placement:
        moment, value = self.shop.minutes.moment, solver.value
        way = next(way for way in self.ways if value(way.chosen))
        turns = list(self._turns(way.crew, solver))
        has_setup = value(self.setup_start) < value(self.start)
        return Placement(
            way.mode.resource,
            moment(value(self.start)),
            moment(value(self.end)),
            moment(value(self.setup_start)) if has_setup else None,
            turns[0][1] if turns else "",
            needs=way.mode.needs,
            handovers=tuple((moment(minute), name) for minute, name in turns[1:]),
        )

    def _turns(self, crew: Crew, solver: cp_model.CpSolver) -> Iterator[tuple[int, str]]:
        """From which minute each operator has the operation."""
        skilled, had = self.shop.skilled[self.operation.skill], 0
        for minute in range(*map(solver.value, self._attended())):
            if crew.handover is not None:
                has = crew.patterns[minute >= crew.handover]
            else:
                has = next((one for one in (had, *crew.patterns) if one >> minute & 1), had)
            if has != had:
                yield minute, next(name for name in skilled[has] if solver.value(self.people[name]))
            had = has
