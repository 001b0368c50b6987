import pytest

from scheduler.service import timekeeper
from tests.console.browsing import Tab, open_browser
from tests.domain.plant import HOUR, MONDAY, job, step, workshop
from tests.service.forked_planners import fork_planners
from tests.service.harness import Running


@pytest.fixture(scope="module")
def browser(program):
    """Playwright keeps an event loop running in this thread, in which `asyncio.run` would fail."""
    with open_browser(program("chromium")) as browser:
        yield browser


@pytest.fixture(autouse=True)
def patient_with_cameras(monkeypatch):
    """These tests' cameras send no heartbeats, and must not be missed on a slow machine."""
    monkeypatch.setattr(timekeeper, "SILENCE_S", 3600)


@pytest.fixture(autouse=True)
def quick_planners(monkeypatch):
    fork_planners(monkeypatch)


@pytest.fixture
def running(tmp_path):
    site = workshop()
    site.timezone = "Europe/Berlin"
    with Running(tmp_path, site=site, http="127.0.0.1:0") as server:
        yield server


@pytest.fixture
def busy(running):
    """J1 runs on cell-1 for an hour, and J2 waits for it there."""
    running.put(job("J1", step("weld", quantity=30)), job("long", step("weld", "cell-2", 80)))
    running.start("J1", "cell-1")
    running.start("long", "cell-2")
    running.put(job("J2", step("weld", "cell-1|cell-2", 30), due=MONDAY + 2 * HOUR))
    running.plan()
    return running


@pytest.fixture
def tab(browser, running):
    with Tab(browser, f"http://{running.server.http_address}") as tab:
        yield tab
