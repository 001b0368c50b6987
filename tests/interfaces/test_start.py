"""A command starts quickly because it loads little, which is tested in place of its time."""

import subprocess
import sys

import pytest
from typer.main import get_command

from taktsight.commands import build_app

LOADED = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
{}
"""
NUMERIC = "cv2 matplotlib numba numpy openvino scipy sklearn torch"


def loaded_by(code, *arguments, **options):
    command = [sys.executable, "-c", LOADED.format(code), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return set(done.stderr.splitlines()[-1].split())


def loaded_by_command(*arguments, **options):
    return loaded_by("from taktsight.cli import main; main()", *arguments, **options)


def test_help_loads_every_command_and_no_library_but_typer():
    added = loaded_by_command("--help") - loaded_by("import typer; typer.Typer()")
    own = {"perception", "scheduler", "taktsight", "taktsight_api", "taktsight_common", "typer"}
    packages = {name.partition(".")[0] for name in added} - sys.stdlib_module_names
    assert {name for name in packages if not name.startswith("_")} <= own
    assert "taktsight.commands.cameras.train" in added


def test_each_command_is_found_without_loading_the_others():
    for name in get_command(build_app()).commands:
        assert list(get_command(build_app(name)).commands) == [name]


@pytest.mark.parametrize("line", ["schedule", "alarms list", "site export", "import orders.csv"])
def test_a_client_loads_no_planner_database_or_server(line, nobody, tmp_path):
    loaded = loaded_by_command(*line.split(), "--server", nobody, cwd=tmp_path)
    assert "grpc" in loaded
    assert loaded.isdisjoint(f"{NUMERIC} sqlalchemy starlette xlsxwriter".split())


def test_the_server_loads_no_planner_or_model():
    assert loaded_by("import scheduler.server").isdisjoint(NUMERIC.split())
