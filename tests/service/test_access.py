import re
import ssl
import urllib.error
import urllib.request
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from scheduler.service.api.methods import ROLES
from taktsight_api import v1
from taktsight_api.client import Client
from taktsight_api.errors import BadInput, Forbidden, Unauthenticated, Unavailable
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.event_service_pb2 import (
    ListEventsRequest,
    PruneObservationsRequest,
    WatchEventsRequest,
)
from taktsight_api.v1.job_service_pb2 import CreateJobRequest, ListJobsRequest
from tests.domain.plant import job
from tests.service.harness import Running


def fetch(url, context=None, **headers):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    try:
        with urllib.request.build_opener(*handlers).open(
            urllib.request.Request(url, headers=headers)
        ) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.code, refusal.read().decode()


@pytest.fixture
def guarded(tmp_path, taktsight):
    created = taktsight("credentials", "create", "keys", "--host", "plant-pc")
    with Running(tmp_path, credentials=tmp_path / "keys", http="127.0.0.1:0") as running:
        running.tokens = dict(re.findall(r"^  (\w+) +(\S+)$", created.stdout, re.MULTILINE))
        running.certificate = tmp_path / "keys/certificate.pem"
        running.connect = lambda token: Client(
            running.address, running.tokens.get(token, token), running.certificate
        )
        yield running


@pytest.mark.parametrize("setting", ["listen", "http"])
def test_beyond_loopback_it_refuses_to_serve_without_credentials(tmp_path, setting):
    with (
        pytest.raises(BadInput, match="credentials create"),
        Running(tmp_path, **{setting: "0.0.0.0:0"}),
    ):
        pass
    assert not list(tmp_path.iterdir())


def test_the_table_of_roles_names_every_method_and_no_other():
    files = Path(v1.__file__).parent.glob("*.proto")
    methods = re.findall(r"\brpc (\w+)\(", "".join(file.read_text("utf-8") for file in files))
    assert sorted(ROLES) == sorted(methods)


def test_each_role_may_do_only_its_own_and_events_record_who(guarded):
    calls = {
        "read": lambda c: c.jobs.ListJobs(ListJobsRequest()),
        "write": lambda c: c.jobs.CreateJob(CreateJobRequest(job_id=role, job=job("x"))),
        "observe": lambda c: c.cameras.ReportObservations(
            ReportObservationsRequest(camera="c", run="r")
        ),
        "prune": lambda c: c.events.PruneObservations(PruneObservationsRequest(before_time={})),
    }
    allowed = {role: [] for role in guarded.tokens}
    for role in allowed:
        with guarded.connect(role) as client:
            for name, call in calls.items():
                try:
                    call(client)
                except Forbidden:
                    continue
                allowed[role].append(name)
    assert allowed == {
        "camera": ["observe"],
        "mes": ["read", "write"],
        "planner": ["read", "write", "prune"],
        "viewer": ["read"],
    }
    with guarded.connect("viewer") as client:
        created = client.events.ListEvents(ListEventsRequest(types=["JobCreated"])).events
    assert [event.actor for event in created] == ["mes", "planner"]


def test_without_tls_or_a_known_token_nothing_is_served(guarded, tmp_path):
    with pytest.raises(Unavailable, match="TAKTSIGHT_CERTIFICATE"):
        guarded.client.jobs.ListJobs(ListJobsRequest())
    for token in ("", "guessed"):
        with guarded.connect(token) as client, pytest.raises(Unauthenticated):
            client.jobs.ListJobs(ListJobsRequest())
    url, tls = (
        f"https://{guarded.server.http_address}/metrics",
        ssl.create_default_context(cafile=guarded.certificate),
    )
    assert fetch(url, tls)[0] == 401
    assert fetch(url, tls, Authorization=f"Bearer {guarded.tokens['viewer']}")[0] == 200
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert not any(token.encode() in stored for token in guarded.tokens.values())
    assert (tmp_path / "keys/key.pem").stat().st_mode & 0o077 == 0


def test_a_new_token_works_at_once_and_a_revoked_one_loses_its_stream(guarded, taktsight):
    token = taktsight("credentials", "add", "keys", "wall-display", "--role", "viewer").stdout
    with guarded.connect(token) as client, guarded.connect("mes") as mes:
        stream = client.events.WatchEvents(WatchEventsRequest())
        assert next(stream).caught_up
        assert taktsight("credentials", "revoke", "keys", "wall-display").returncode == 0
        mes.jobs.CreateJob(CreateJobRequest(job_id="secret", job=job("x")))
        with pytest.raises(Unauthenticated):
            for response in stream:
                assert not response.events


def test_health_and_metrics_answer_on_loopback_but_not_under_a_foreign_name(running):
    with grpc.insecure_channel(running.address) as channel:
        request = health_pb2.HealthCheckRequest(service="taktsight_api.v1.JobService")
        assert (
            health_pb2_grpc.HealthStub(channel).Check(request).status
            == health_pb2.HealthCheckResponse.SERVING
        )
    running.put(job("J1"))
    url = f"http://{running.server.http_address}"
    assert (
        'taktsight_call_seconds_count{method="BatchChangeJobs",status="OK"}'
        in fetch(f"{url}/metrics")[1]
    )
    assert fetch(f"{url}/health") == (200, "serving\n")
    assert fetch(f"{url}/metrics", Host="elsewhere.example")[0] == 400
