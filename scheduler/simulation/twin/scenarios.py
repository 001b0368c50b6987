"""A shop's past orders as scenarios. Each seed deals them out anew over the real arrival times."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from random import Random
from statistics import median

from scheduler.domain.facts import span, stamp
from scheduler.domain.work.jobs import set_quantity
from scheduler.simulation.dates import content_s
from scheduler.simulation.scenario import Scenario, order
from scheduler.simulation.twin.orders import Order, history_of
from scheduler.simulation.twin.standards import Standards
from taktsight_api.errors import BadInput
from taktsight_api.v1.job_service_pb2 import BookRequest
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Job

WARM_UP = 1 / 3
"""The share of the period that sets the standards and fills the shop. Its orders are not scored."""
ALLOWANCE = 1.5
"""An order is due after about this multiple of its work content and of a shift for each step."""
SHIFT_S = 8 * 3600
TURNS, SEARCH_TURNS = 2, 6
"""The planner has so many turns in the median operation, and searches once in so many turns."""


class Twin:
    """The site and the orders that a table of bookings shows."""

    def __init__(
        self,
        entries: Iterable[BookRequest.Entry],
        parts: Mapping[str, str],
        site: Site,
        allowance: float = ALLOWANCE,
    ) -> None:
        self.site, self.orders = history_of(entries, parts, site)
        if len(self.orders) < 2:
            raise BadInput("a twin needs the finished work of at least two orders")
        first, last = (one.steps[0].start for one in (self.orders[0], self.orders[-1]))
        self.warm_until = first + round(WARM_UP * (last - first))
        self._allowance, standards = allowance, Standards(self.orders, self.warm_until)
        usual_s = median(step.course.work_s for past in self.orders for step in past.steps)
        self._every_s = max(round(usual_s / TURNS), 1)
        machines = defaultdict(set)
        for past in self.orders:
            for step in past.steps:
                machines[past.part, step.kind].add(step.resource)
        self.jobs = {past.name: _job(past, standards, machines) for past in self.orders}
        """Without their dates. Their operations are in the order of their orders' steps."""

    def description(self) -> str:
        steps = [step for past in self.orders for step in past.steps]
        scored = sum(past.steps[0].start >= self.warm_until for past in self.orders)
        return (
            f"The twin has {len(self.orders):,} orders with {len(steps):,} operations on "
            f"{len({step.resource for step in steps}):,} resources. The last {scored:,} are scored."
        )

    def scenario(self, seed: int) -> Scenario:
        random, inputs, courses = Random(f"twin {seed}"), [], {}
        early = [past for past in self.orders if past.steps[0].start < self.warm_until]
        late = self.orders[len(early) :]
        dealt = [*random.sample(early, len(early)), *random.sample(late, len(late))]
        for arrival, past in zip((one.steps[0].start for one in self.orders), dealt, strict=True):
            job = Job()
            job.CopyFrom(self.jobs[past.name])
            allowed_s = self._allowance * (content_s(job) + SHIFT_S * len(job.operations))
            job.due_time.CopyFrom(stamp(arrival + round(allowed_s * random.uniform(0.5, 1.5))))
            inputs.append(order(arrival, job))
            for operation, step in zip(job.operations, past.steps, strict=True):
                courses[past.name, operation.operation_id] = step.course
        scored = {past.name for past in late}
        every_s = self._every_s
        return Scenario(self.site, inputs, {}, {}, scored, courses, every_s, SEARCH_TURNS * every_s)


def _job(past: Order, standards: Standards, machines: Mapping[tuple[str, str], set[str]]) -> Job:
    """A step may run on any machine that has done it for this part."""
    job, seen = Job(name=f"jobs/{past.name}", part=past.part), Counter[str]()
    for step in past.steps:
        seen[step.kind] += 1
        name = step.kind if seen[step.kind] == 1 else f"{step.kind} ({seen[step.kind]})"
        operation = job.operations.add(operation_id=name)
        set_quantity(operation, step.quantity)
        work_s, setup_s = standards.of(past, step)
        for resource in sorted(machines[past.part, step.kind]):
            setup = span(setup_s) if setup_s else None
            operation.options.add(resource=resource, duration=span(work_s), setup=setup)
    return job
