"""The client in the set-ups that plants have."""

import re
from contextlib import ExitStack

import pytest

from taktsight_api.client import Client
from taktsight_api.errors import Unavailable
from taktsight_api.v1.event_service_pb2 import WatchEventsRequest
from taktsight_api.v1.job_service_pb2 import ListJobsRequest
from tests.service.harness import Running
from tests.store.postgres import free_port
from tests.store.waiting import once_available


def credentials(taktsight, folder):
    created = taktsight("credentials", "create", str(folder / "keys"))
    return dict(re.findall(r"^  (\w+) +(\S+)$", created.stdout, re.MULTILINE))["viewer"]


@pytest.mark.parametrize("joined", [False, True])
def test_a_standby_with_a_certificate_of_its_own_is_reached(tmp_path, taktsight, joined):
    first, second = tmp_path / "first", tmp_path / "second"
    credentials(taktsight, second)
    token = credentials(taktsight, first)
    (second / "keys/tokens.toml").write_bytes((first / "keys/tokens.toml").read_bytes())
    files = [folder / "keys/certificate.pem" for folder in (first, second)]
    (both := tmp_path / "both.pem").write_bytes(b"".join(file.read_bytes() for file in files))
    trusted, port = both if joined else ",".join(map(str, files)), free_port()
    with ExitStack() as stack:
        with Running(first, credentials=first / "keys") as primary:
            client = stack.enter_context(
                Client(f"{primary.address},localhost:{port}", token, trusted)
            )
            client.jobs.ListJobs(ListJobsRequest())
        with Running(second, credentials=second / "keys", listen=f"127.0.0.1:{port}"):
            assert once_available(lambda: next(client.events.WatchEvents(WatchEventsRequest())))
            assert not client.jobs.ListJobs(ListJobsRequest()).jobs


def test_the_systems_authorities_are_trusted_and_its_proxy_is_not_used(
    tmp_path, taktsight, monkeypatch
):
    token = credentials(taktsight, tmp_path)
    nobody = f"127.0.0.1:{free_port()}"
    for name in ("ALL_PROXY", "all_proxy", "grpc_proxy", "https_proxy", "http_proxy"):
        monkeypatch.setenv(name, f"{'socks5' if 'all' in name.lower() else 'http'}://{nobody}")
    for name in ("no_proxy", "NO_PROXY", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"):
        monkeypatch.delenv(name, raising=False)
    with Running(tmp_path, credentials=tmp_path / "keys") as running:
        with Client(running.address, token) as client, pytest.raises(Unavailable):
            client.jobs.ListJobs(ListJobsRequest())
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "keys/certificate.pem"))
        with Client(f"{nobody},{running.address}", token) as client:
            assert not client.jobs.ListJobs(ListJobsRequest()).jobs
