"""The simulated resources and operators: when they are open, and how much of each is taken."""

from collections import Counter
from collections.abc import Iterable

from scheduler.calendars import DAY_S
from scheduler.domain.plans.problems import operators_of, resources_of
from scheduler.domain.state import State
from scheduler.domain.work.stops import operator_key
from scheduler.planning.checks.calendar import FOREVER, Hours, open_time
from scheduler.planning.model.plan import Placement
from scheduler.planning.model.problem import Need
from scheduler.simulation.scenario import Scenario

_HORIZON_S = 2 * 365 * DAY_S
"""After the last input. Work that would end later counts as never finished."""


class Plant:
    """The site as it really turns out, with the load on each of its parts."""

    def __init__(self, scenario: Scenario, state: State) -> None:
        self.resources = {resource.name: resource for resource in resources_of(state, ())}
        self.operators = {operator.name: operator for operator in operators_of(state)}
        self.load, self.attended = Counter[str](), Counter[str]()
        self._scenario = scenario
        self._hours: dict[tuple[str, tuple[Need, ...], str], Hours] = {}

    def room(self, resource: str) -> int:
        """Nothing joins a batch that has started."""
        machine, load = self.resources[resource], self.load[resource]
        return 0 if machine.batch and load else machine.capacity - load

    def has_needs_of(self, places: Iterable[Placement]) -> bool:
        wanted = Counter[str]()
        for place in places:
            wanted.update(dict(place.needs))
        return all(amount <= self.room(name) for name, amount in wanted.items())

    def take(self, place: Placement, sign: int = 1) -> None:
        for name, amount in (Need(place.resource), *place.needs):
            self.load[name] += sign * amount

    def skilled(self, skill: str) -> list[str]:
        return [name for name, operator in self.operators.items() if skill in operator.skills]

    def is_free(self, operator: str, attention: int) -> bool:
        return self.attended[operator] + attention <= 100

    def leaves(self, operator: str, now: int) -> int:
        """When the operator goes home. It is `now` for one who is not present."""
        opens, closes = next(self.hours(Placement(), operator).windows(now, FOREVER), (0, 0))
        return closes if opens == now else now

    def hours(self, place: Placement, operator: str = "") -> Hours:
        """When the place's resource and needs, and the operator, can all work."""
        if (key := (place.resource, place.needs, operator)) not in self._hours:
            inputs, outages = self._scenario.inputs, self._scenario.outages
            names = [name for name in (place.resource, *dict(place.needs)) if name]
            calendars = [self.resources[name].calendar for name in names]
            if operator:
                calendars.append(self.operators[operator].calendar)
                names.append(operator_key(operator))
            self._hours[key] = open_time(
                frozenset(filter(None, calendars)),
                tuple(outage for name in names for outage in outages.get(name, ())),
                inputs[0].time,
                inputs[-1].time + _HORIZON_S,
            )
        return self._hours[key]
