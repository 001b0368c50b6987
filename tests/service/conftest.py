import pytest

from scheduler.service import timekeeper
from tests.domain.plant import workshop
from tests.service.harness import Running
from tests.service.receivers import Receiver, serving


@pytest.fixture
def running(tmp_path):
    with Running(tmp_path, site=workshop(), http="127.0.0.1:0") as server:
        yield server


@pytest.fixture
def receiver(monkeypatch):
    with serving(Receiver()) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("CHAT_URL", f"{server.url}/private-path")
        yield server


@pytest.fixture
def no_silence(monkeypatch):
    """For tests that count alarms, and whose camera sends no heartbeats."""
    monkeypatch.setattr(timekeeper, "SILENCE_S", 10**6)
