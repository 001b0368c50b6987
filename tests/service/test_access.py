import re
import ssl
import urllib.error
import urllib.request
from pathlib import Path

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from scheduler.service.api.methods import ROLES
from scheduler.service.transport.credentials import Credentials, Role
from scheduler.service.transport.pairing import Pairing
from taktsight_api import v1
from taktsight_api.client import Client
from taktsight_api.errors import BadInput, Forbidden, Unauthenticated, Unavailable
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.event_service_pb2 import (
    ListEventsRequest,
    PruneObservationsRequest,
    WatchEventsRequest,
)
from taktsight_api.v1.job_service_pb2 import (
    BookRequest,
    CancelJobRequest,
    CreateJobRequest,
    ListJobsRequest,
    ReportStartRequest,
)
from taktsight_api.v1.plan_service_pb2 import GetDispatchListRequest
from tests.domain.plant import job, step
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


def test_an_operator_books_at_its_station_and_can_do_nothing_else(guarded, taktsight):
    add = ("credentials", "add", "keys", "saw-tablet", "--role", "operator")
    assert "--station is needed" in taktsight(*add).stderr
    token = taktsight(*add, "--station", "saw").stdout.strip()
    with guarded.connect("mes") as mes:
        for name in ("saw", "mill"):
            mes.jobs.CreateJob(CreateJobRequest(job_id=name, job=job(name, step("cut", name))))
    with guarded.connect(token) as tablet:
        tablet.jobs.ReportStart(ReportStartRequest(name="jobs/saw", operation_id="cut"))
        assert tablet.plans.GetDispatchList(GetDispatchListRequest(resource="saw")).entries
        undo = {"name": "jobs/saw", "operation_id": "cut", "undo": True}
        for method, request in [
            (tablet.jobs.ReportStart, ReportStartRequest(name="jobs/mill", operation_id="cut")),
            (tablet.jobs.Book, BookRequest(entries=[undo], history=True)),
            (tablet.jobs.CancelJob, CancelJobRequest(name="jobs/saw")),
            (tablet.plans.GetDispatchList, GetDispatchListRequest(resource="mill")),
        ]:
            with pytest.raises(Forbidden):
                method(request)
    [started] = guarded.server.writer.log.read(types=["OperationStarted"])
    assert started.actor == "saw-tablet"

    with httpx.Client(
        base_url=f"https://{guarded.server.http_address}",
        verify=ssl.create_default_context(cafile=guarded.certificate),
        headers={"authorization": f"Bearer {token}"},
        trust_env=False,
    ) as http:
        refusals = (403, 404)  # A stream is not served over HTTP.
        allowed = {name for name in ROLES if http.post(f"/api/{name}").status_code not in refusals}
        assert allowed == {"Book", "ReportStart", "ReportProgress", "ReportFinish"}
        assert http.get("/console/station?resource=saw").json()["tasks"][0]["job"] == "saw"
        for path in (
            *("/console/station?resource=mill", "/console/station?resource=mill&elsewhere"),
            *("/console/chart", "/console/alarms", "/console/figures", "/console/resources"),
            *("/console/export/site.toml", "/console/export/plan.csv", "/metrics"),
        ):
            assert http.get(path).status_code == 403, path
        for path in ("orders", "tablets/offer", "tablets/list", "tablets/unpair"):
            assert http.post(f"/console/{path}").status_code == 403, path


def test_a_pairing_code_works_once_for_ten_minutes_and_ends_after_ten_wrong_ones(tmp_path):
    credentials, clock = Credentials(tmp_path), [0]
    credentials.add("planner", Role.PLANNER)
    pairing = Pairing(credentials, lambda: clock[0])
    used, old = pairing.offer(["saw", "mill"]), pairing.offer(["saw"])
    token = pairing.redeem(f" {used[:4]} {used[4:]}")
    tablet = Credentials(tmp_path).identify(f"Bearer {token}")
    assert tablet == ("tablet 1 at saw", Role.OPERATOR, ("saw", "mill"), True)
    with pytest.raises(Unauthenticated):
        pairing.redeem(used)
    clock[0] = 600
    guessed = pairing.offer(["saw"])
    for _ in range(10):
        assert pairing.is_open(guessed)
        with pytest.raises(Unauthenticated):
            pairing.redeem(old)
    with pytest.raises(Unauthenticated):
        pairing.redeem(guessed)
    second = credentials.identify(f"Bearer {pairing.redeem(pairing.offer(['saw']))}")
    assert second.name == "tablet 2 at saw"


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
