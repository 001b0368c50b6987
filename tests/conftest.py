import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import structlog
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path_factory):
    """No test reads the user's settings, or writes to their state."""
    for name in ("DB", "SERVER", "TOKEN", "CERTIFICATE", "CREDENTIALS", "SOURCE"):
        monkeypatch.delenv(f"TAKTSIGHT_{name}", raising=False)
    monkeypatch.setenv("TAKTSIGHT_STATE", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))


@pytest.fixture(scope="session")
def shared():
    """The folder of public data that lies beside the checkout."""
    folder = Path(os.environ.get("TAKTSIGHT_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip(f"needs the shared data in {folder}; TAKTSIGHT_SHARED names another folder")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds a system program, or skips the test."""

    def find(name):
        return shutil.which(name) or pytest.skip(f"needs the program {name}")

    return find


@pytest.fixture
def nobody():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def taktsight(tmp_path):
    """Runs the command line in an empty folder, as a user would."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "taktsight", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome, report.longrepr = "failed", f"it may not skip here. {report.longrepr[2]}"
    return report


def pytest_configure():
    """A run in the background ignores Ctrl-C, and so would the programs that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # A server in this process must not log into what a command that runs beside it prints.
    structlog.configure(logger_factory=structlog.stdlib.LoggerFactory())


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="count a skipped test as failed")
