"""What each name of the health check answers while one part is in trouble."""

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from scheduler.domain.alarms import set_fault
from scheduler.service.health import Health, Part
from scheduler.service.transport.health_checks import NEEDS
from taktsight.doctor.service import ask, check_scheduler
from tests.install.test_doctor import faults
from tests.service.harness import Running, eventually
from tests.service.test_access import fetch


@pytest.fixture
def broken(monkeypatch):
    """The parts that report trouble, beside those that have some."""
    parts, build = set(), Health.__init__

    def with_probes(health, writer):
        build(health, writer)
        for part in Part:
            health.watch(part, lambda part=part: "it is broken" * (part in parts))

    monkeypatch.setattr(Health, "__init__", with_probes)
    return parts


def test_each_part_takes_down_only_what_needs_it_and_every_check_says_why(broken, running):
    url = f"http://{running.server.http_address}"
    recording = {"AlarmService", "EventService", "JobService", "SiteService", "PlanService", ""}
    down = {Part.STORE: recording, Part.CREDENTIALS: recording, Part.PLANNER: {"PlanService", ""}}
    with grpc.insecure_channel(running.address) as channel:
        stub = HealthStub(channel)
        for part in Part:
            broken.clear(), broken.add(part)
            statuses = {name: stub.Check(HealthCheckRequest(service=name)).status for name in NEEDS}
            assert {
                name.rpartition(".")[2]
                for name, status in statuses.items()
                if status != HealthCheckResponse.SERVING
            } == {part, *down.get(part, ())}
            status, verdict = (503, "not serving") if part in down else (200, "degraded")
            assert fetch(f"{url}/health") == (status, f"{verdict}\n{part}: it is broken\n")
            [found] = faults(check_scheduler(ask(running.address), running.address, True))
            assert f"{part}: it is broken" in found
        watch = stub.Watch(HealthCheckRequest(service="outputs"))
        assert next(watch).status == HealthCheckResponse.NOT_SERVING
        eventually(lambda: 'taktsight_healthy{part="outputs"} 0' in fetch(f"{url}/metrics")[1])
        broken.clear()
        assert next(watch).status == HealthCheckResponse.SERVING
        watch.cancel()


def test_a_fault_of_credentials_that_are_no_longer_used_ends(tmp_path):
    with Running(tmp_path) as running:
        running.execute(lambda state, now: set_fault(state, "certificate_expiring", "Soon", now))
    with Running(tmp_path) as running:
        eventually(lambda: running.events("AlarmReturned"))
