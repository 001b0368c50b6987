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
from scheduler.service.transport.credentials import LOCAL, Credentials, Role
from taktsight_api.errors import Forbidden

_READS = ("Get", "List", "Watch", "Compare", "Explain", "Evaluate", "Quote")


class Method(NamedTuple):
    descriptor: MethodDescriptor
    serve: Callable[[Any, str], Any]
    roles: set[Role]


@dataclass
class Api:
    site: SiteService
    jobs: JobService
    plans: PlanService
    alarms: AlarmService
    events: EventService
    cameras: CameraService
    credentials: Credentials | None

    @cached_property
    def methods(self) -> dict[str, Method]:
        """A service has a method, in snake case, for each of its descriptor's."""
        services: list[Any] = [
            self.site,
            self.jobs,
            self.plans,
            self.alarms,
            self.events,
            self.cameras,
        ]
        return {
            method.name: Method(method, getattr(service, _snake_case(method.name)), _roles(method))
            for service in services
            for method in service.DESCRIPTOR.methods
        }

    def actor(self, method: Method, authorization: str) -> str:
        """The name of the caller with this header, if they may call the method."""
        if self.credentials is None:
            return LOCAL
        caller = self.credentials.identify(authorization)
        if caller.role not in method.roles:
            roles = " or ".join(sorted(method.roles))
            raise Forbidden(f"{method.descriptor.name} needs the role {roles}")
        return caller.name


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()


def _roles(method: MethodDescriptor) -> set[Role]:
    if method.containing_service.name == "CameraService":
        return {Role.CAMERA}
    if method.name == "PruneObservations":
        return {Role.PLANNER}
    writers = {Role.MES, Role.PLANNER}
    return writers | {Role.VIEWER} if method.name.startswith(_READS) else writers
