"""What is left of a running operation, and when that will be over."""

from scheduler.domain.facts import span, stamp
from scheduler.domain.plant.site import calendar_named, resource_named
from scheduler.domain.work.jobs import left_s, standard_s
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Operation, Outlook


def by_the_standard(operation: Operation, resource: str, good: int, at: int) -> Outlook:
    remaining_s = left_s(standard_s(operation, resource), operation.quantity, good)
    basis = "reported" if good else "standard"
    return Outlook(observe_time=stamp(at), remaining=span(remaining_s), basis=basis)


def is_by_the_standard(outlook: Outlook) -> bool:
    return outlook.basis in ("standard", "reported")


def expected_end(outlook: Outlook, resource: str, site: Site) -> int | None:
    """None if the resource's calendar has not that much open time."""
    calendar = calendar_named(site, resource_named(site, resource).calendar)
    at, remaining_s = outlook.observe_time.seconds, outlook.remaining.seconds
    return calendar.advance(at, remaining_s) if calendar else at + remaining_s
