"""Past each limit of the API, a real `serve` refuses in little memory, and goes on serving."""

import subprocess
import tempfile

import grpc
import httpx
import psutil
import pytest

from taktsight_api.client import Client
from taktsight_api.errors import BadInput, Unavailable
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.job_service_pb2 import CreateJobRequest
from taktsight_api.v1.site_service_pb2 import GetSiteRequest, UpdateSiteRequest
from tests.domain.plant import job, site, step
from tests.faults.rig import Serve
from tests.limits import capped
from tests.service.harness import eventually

MIB = 2**20


class CappedServe(Serve):
    def _start(self, arguments):
        self.process = psutil.Popen(
            capped.command(*arguments, cap_mib=1000),
            cwd=tempfile.gettempdir(),
            env=capped.environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return self.process.stdout


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    with CappedServe(str(tmp_path_factory.mktemp("limits") / "log.db")) as serve:
        yield serve


@pytest.fixture
def client(serve):
    with Client(serve.address) as client:
        yield client
        client.site.GetSite(GetSiteRequest())


def raw_refusal(serve, method, data):
    """As a client in another language would get it."""
    options = [("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(serve.address, options) as channel:
        with pytest.raises(grpc.RpcError) as refusal:
            channel.unary_unary(f"/taktsight_api.v1.{method}")(data, timeout=120)
        return refusal.value.code().name, refusal.value.details()


def observations(camera, first, count):
    numbered = [{"sequence": number} for number in range(first, first + count)]
    return ReportObservationsRequest(camera=camera, run="run", observations=numbered)


def test_a_request_past_the_limit_is_refused_by_either_end(serve, client):
    with pytest.raises(BadInput, match="limit of 64 MiB"):
        client.jobs.CreateJob(CreateJobRequest(job_id="x" * 64 * MIB))
    code, _ = raw_refusal(serve, "JobService/CreateJob", bytes(64 * MIB + 1))
    assert code == "RESOURCE_EXHAUSTED"


def test_a_cameras_request_is_measured_before_it_is_parsed(serve, client):
    one = ReportObservationsRequest(observations=[{}]).SerializeToString()
    refusal = raw_refusal(serve, "CameraService/ReportObservations", one * 20_000_000)
    assert refusal == ("INVALID_ARGUMENT", "the request is larger than the limit of 4 MiB")


@pytest.mark.parametrize("data", [b"\xff\xff", b"\x7b" * 100_000], ids=["cut", "nested"])
def test_a_request_that_is_no_message_is_the_callers_fault(serve, client, data):
    code, message = raw_refusal(serve, "JobService/CreateJob", data)
    assert code == "INVALID_ARGUMENT" and "CreateJobRequest" in message


def test_a_job_past_a_limit_is_refused(client):
    wide = step("a", "|".join(f"{number:0200}" for number in range(10_000)))
    for name, definition, cause in (
        ("x" * MIB, job("x"), "longer than 200 characters"),
        ("x", job("x", *[step("a")] * 10_001), "1 to 10,000 operations"),
        ("x", job("x", *[wide] * 4), "limit of 8 MB"),
        ("x", job("x", step("a", minutes=3_000_000)), "longer than 5 years"),
        ("x", job("x", due=8 * 10**9), "years 1970 to 2199"),
    ):
        with pytest.raises(BadInput, match=cause):
            client.jobs.CreateJob(CreateJobRequest(job_id=name, job=definition))


def test_a_site_cannot_start_threads_without_end(client):
    boards = {f"b{number}": {"port": "loop://"} for number in range(101)}
    with pytest.raises(BadInput, match="limit of 100 boards"):
        client.site.UpdateSite(UpdateSiteRequest(site=site(boards=boards)))


def test_a_boards_url_cannot_empty_a_file(client, tmp_path):
    (file := tmp_path / "orders.csv").write_text("kept")
    boards = {"east": {"port": f"spy://{tmp_path}/board?file={file}"}}
    with pytest.raises(BadInput, match="may not name a file"):
        client.site.UpdateSite(UpdateSiteRequest(site=site(boards=boards)))
    assert file.read_text() == "kept"


def test_a_camera_that_runs_wild_is_slowed_and_no_other(client):
    send = client.cameras.ReportObservations
    with pytest.raises(BadInput, match="at most 10,000 observations"):
        send(observations("wild", 1, 10_001))
    taken = 0
    with pytest.raises(Unavailable, match="limit of 1,000 observations a second"):
        while taken < 10**6:
            taken += send(observations("wild", taken + 1, 10_000)).accepted
    assert taken >= 250_000
    assert send(observations("calm", 1, 10_000)).accepted == 10_000

    def is_taken_again():  # The refused batch may have been taken in part.
        try:
            return send(observations("wild", taken + 10_001, 100)).accepted
        except Unavailable:
            return 0

    assert eventually(is_taken_again) == 100


@pytest.mark.parametrize(
    ("path", "chunks", "cause"),
    [
        ("console/orders", [bytes(MIB)] * 65, "limit of 64 MiB"),
        ("api/CreateJob", [bytes(MIB)] * 5, "limit of 4 MiB"),
        ("api/CreateJob", [b'{"job":' * 100_000], "recursion"),
        ("api/CreateJob", [b'{"job": {"operations": [', b"{}," * 100_000, b"{}]}}"], "empty"),
    ],
)
def test_an_upload_of_unstated_length_is_refused_at_the_limit(serve, client, path, chunks, cause):
    console = serve.says(r"console on (\S+)")[1]
    answer = httpx.post(console + path, content=iter(chunks), timeout=120, trust_env=False)
    assert answer.status_code == 400 and cause in answer.json()["message"]


def test_more_clients_can_connect_than_the_usual_allowance_of_files(serve):
    allowed, most = serve.process.rlimit(psutil.RLIMIT_NOFILE)
    assert allowed == min(most, 65_536)
