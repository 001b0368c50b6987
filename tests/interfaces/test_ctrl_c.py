"""Long work shows progress on a terminal, and Ctrl-C stops it with nothing left behind."""

import os
import signal

import pytest

from scheduler.store.jsonlines import format_record
from scheduler.store.log import open_reader
from scheduler.store.writer import open_writer
from tests.interfaces.terminal import Terminal
from tests.store.history import fill, history
from tests.store.waiting import wait_until

INTERRUPTED = (130, -signal.SIGINT)
"""A shell shows both as 130."""

WITH_A_COMMAND = """
import signal, sys, time, typer
from taktsight import cli, commands

def press():
    signal.raise_signal(signal.SIGINT)

def build_app(*_):
    app = typer.Typer()
    app.command()(work)
    return app

commands.build_app = build_app
{}
cli.main()
"""
AWKWARD_MOMENTS = {
    "while the commands load": "commands.build_app = press",
    "in a finaliser, where Python drops it": """
class Doomed:
    def __del__(self):
        press()
def work():
    Doomed()
    for _ in range(3000):
        time.sleep(0.01)
""",
    "in a library that fails in its own way": """
def work():
    try:
        press()
    except KeyboardInterrupt:
        raise ImportError("initialisation failed")
""",
    "twice, the second time while tidying up": """
def work():
    import pathlib
    (draft := pathlib.Path("draft")).touch()
    try:
        press()
    finally:
        press()
        draft.unlink()
""",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def stop(terminal):
    terminal.press_ctrl_c()
    assert terminal.exit_status() in INTERRUPTED
    assert terminal.messages == []


@pytest.mark.parametrize("moment", AWKWARD_MOMENTS)
def test_ctrl_c_at_an_awkward_moment_ends_the_command_quietly(folder, moment):
    with Terminal(folder, program=("-c", WITH_A_COMMAND.format(AWKWARD_MOMENTS[moment]))) as run:
        assert run.exit_status() in INTERRUPTED
    assert (run.screen, list(folder.iterdir())) == ("", [])


def test_a_solve_that_is_stopped_keeps_the_earlier_plan(folder, shared):
    (folder / "plan.csv").write_text("yesterday's")
    orders = shared / "data/scheduling/ta41.fjs"
    with Terminal(folder, "solve", orders, "--seconds", 600, "--out", "plan.csv") as run:
        run.shows("Reading(?s:.*)Loading the planner")
        stop(run)
    assert [file.read_text() for file in folder.iterdir()] == ["yesterday's"]


def test_an_import_of_events_that_is_stopped_leaves_the_log_empty(folder):
    export = folder.with_name("export")
    os.mkfifo(export)
    command = "events", "import", export, "--db", "log.db"
    with Terminal(folder, *command) as run, export.open("w") as pipe:
        pipe.writelines(format_record(record) + "\n" for record in history(1_600))
        pipe.flush()
        run.shows("Importing.*1,500")
        stop(run)
    with open_reader(str(folder / "log.db")) as log:
        assert log.head() == 0


def test_a_backup_that_is_stopped_is_whole_or_absent(folder):
    db = str(folder.with_name("log.db"))
    with open_writer(db) as writer:
        fill(writer, history(30_000))
    with Terminal(folder, "backup", "copy.db", "--db", db) as run:
        run.shows("Copying")
        wait_until(lambda: any(folder.iterdir()))
        run.press_ctrl_c()
        assert run.exit_status() in (0, *INTERRUPTED)
    assert run.messages == []
    assert [file.name for file in folder.iterdir()] in ([], ["copy.db"])
    if any(folder.iterdir()):
        with open_reader(str(folder / "copy.db")) as copy:
            assert copy.head() == 30_000


def test_a_simulation_that_is_stopped_as_its_workers_start_leaves_none(folder):
    with Terminal(folder, "simulate", "--seeds", 100, "--out", "results.csv") as run:
        run.shows("Simulating")
        wait_until(lambda: sum(sum(child.cpu_times()[:2]) > 0.1 for child in run.children()))
        stop(run)
    assert list(folder.iterdir()) == []
