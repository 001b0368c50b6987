"""Each method of the API, and who may call it. gRPC and the console both go through here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from google.protobuf.descriptor import MethodDescriptor

from scheduler.service.api.alarms import AlarmService
from scheduler.service.api.cameras import CameraService
from scheduler.service.api.events import EventService
from scheduler.service.api.jobs import JobService
from scheduler.service.api.plans import PlanService
from scheduler.service.api.site import SiteService
from scheduler.service.transport.credentials import LOCAL, Caller, Credentials, Role
from taktsight_api.errors import Forbidden

_WRITERS = frozenset({Role.MES, Role.PLANNER})
_READERS = _WRITERS | {Role.VIEWER}
_PLANNERS, _CAMERAS = frozenset({Role.PLANNER}), frozenset({Role.CAMERA})
_OPERATORS = frozenset({Role.OPERATOR})
"""A method that they may call takes their `stations`, and keeps to them."""

ROLES = {
    "AcknowledgeAlarm": _WRITERS,
    "BatchChangeJobs": _WRITERS,
    "Book": _WRITERS | _OPERATORS,
    "CancelJob": _WRITERS,
    "CompareRevisions": _READERS,
    "ConfirmPreview": _WRITERS,
    "CreateDowntime": _WRITERS,
    "CreateJob": _WRITERS,
    "DeleteDowntime": _WRITERS,
    "EvaluateScenario": _READERS,
    "EvaluateUndo": _READERS,
    "ExplainJob": _READERS,
    "GetAlarm": _READERS,
    "GetDispatchList": _READERS | _OPERATORS,
    "GetEstimateReport": _READERS,
    "GetJob": _READERS,
    "GetPlan": _READERS,
    "GetSite": _READERS,
    "GetStationReport": _READERS,
    "HoldJob": _WRITERS,
    "ListAlarms": _READERS,
    "ListChances": _READERS,
    "ListDowntimes": _READERS,
    "ListDurations": _READERS,
    "ListEvents": _READERS,
    "ListJobs": _READERS,
    "ListRemedies": _READERS,
    "ListRevisions": _READERS,
    "ListStations": _READERS,
    "PinOperation": _WRITERS,
    "PruneObservations": _PLANNERS,
    "QuoteJob": _READERS,
    "ReopenJob": _WRITERS,
    "ReportFinish": _WRITERS | _OPERATORS,
    "ReportObservations": _CAMERAS,
    "ReportProgress": _WRITERS | _OPERATORS,
    "ReportStart": _WRITERS | _OPERATORS,
    "ResetAlarm": _WRITERS,
    "ResumeJob": _WRITERS,
    "RetireCamera": _WRITERS,
    "ShelveAlarm": _WRITERS,
    "TestLamps": _WRITERS,
    "TestWebhooks": _WRITERS,
    "UnpinOperation": _WRITERS,
    "UnshelveAlarm": _WRITERS,
    "UpdateDowntime": _WRITERS,
    "UpdateJob": _WRITERS,
    "UpdateSite": _WRITERS,
    "VerifyAlarm": _WRITERS,
    "WatchBriefing": _CAMERAS,
    "WatchEvents": _READERS,
    "WatchRevisions": _READERS,
}
"""Who may call each method. The server does not start with a method that is missing here."""


class Method(NamedTuple):
    """A method of the API, the function that serves it and the roles that may call it."""

    descriptor: MethodDescriptor
    serve: Callable[..., Any]
    roles: frozenset[Role]

    def call(self, request: Any, caller: Caller) -> Any:
        scope = {"stations": caller.stations} if caller.role == Role.OPERATOR else {}
        return self.serve(request, caller.name, **scope)


@dataclass
class Api:
    """All services together."""

    site: SiteService
    jobs: JobService
    plans: PlanService
    alarms: AlarmService
    events: EventService
    cameras: CameraService
    credentials: Credentials | None

    @cached_property
    def methods(self) -> dict[str, Method]:
        """All methods by name. A service implements each under that name in snake case."""
        services: list[Any] = [
            self.site,
            self.jobs,
            self.plans,
            self.alarms,
            self.events,
            self.cameras,
        ]
        return {
            method.name: Method(
                method, getattr(service, _snake_case(method.name)), ROLES[method.name]
            )
            for service in services
            for method in service.DESCRIPTOR.methods
        }

    def caller(self, method: Method, authorization: str) -> Caller:
        """The caller with this header, if they may call the method."""
        if self.credentials is None:
            return Caller(LOCAL, Role.PLANNER)
        caller = self.credentials.identify(authorization)
        if caller.role not in method.roles:
            roles = " or ".join(sorted(method.roles))
            raise Forbidden(f"{method.descriptor.name} needs the role {roles}")
        return caller


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()
