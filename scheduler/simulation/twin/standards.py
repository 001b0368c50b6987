"""Standard times for a twin, since bookings hold none: medians of the earliest operations."""

from collections import defaultdict
from collections.abc import Sequence
from math import exp, log
from statistics import median

from scheduler.simulation.twin.orders import Order, Step

_POWERS = (1.0, 0.5, 0.0)
"""A step's time goes with this power of the quantity: it is by the piece, mixed, or fixed."""


class Standards:
    """What a planner would have entered at one moment, from the work that was finished by then.

    A part's own operations count first, then those of the same step, then all. An order's own
    never do.
    """

    def __init__(self, orders: Sequence[Order], until: int) -> None:
        self._known: dict[tuple[str, ...], list[tuple[str, Step]]] = defaultdict(list)
        for order in orders:
            for step in (step for step in order.steps if step.end <= until):
                for group in ((order.part, step.kind), (step.kind,), ()):
                    self._known[group].append((order.name, step))
        self._powers = {
            group: min(_POWERS, key=lambda power: _scatter([step for _, step in known], power))
            for group, known in self._known.items()
            if len(group) < 2
        }

    def of(self, order: Order, step: Step) -> tuple[int, int]:
        """Its working time and its setup. With nothing to go by, they are the real ones."""
        for group in ((order.part, step.kind), (step.kind,), ()):
            if others := [one for name, one in self._known.get(group, ()) if name != order.name]:
                power = self._powers[group[-1:]]
                unit_s = exp(median(_log_unit_s(one, power) for one in others))
                setup_s = median(one.course.setup_s for one in others)
                return max(round(unit_s * (step.quantity or 1) ** power), 1), round(setup_s)
        return step.course.work_s, step.course.setup_s


def _log_unit_s(step: Step, power: float) -> float:
    return log(step.course.work_s) - power * log(step.quantity or 1)


def _scatter(steps: list[Step], power: float) -> float:
    logs = [_log_unit_s(step, power) for step in steps]
    middle = median(logs)
    return sum(abs(one - middle) for one in logs)
