"""The systemd units."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from string import Template

import pytest
from typer.main import get_command

from taktsight.commands import build_app

UNITS = Path(__file__).parents[2] / "deploy"


def command_of(unit, folder, options=""):
    """Its ExecStart, with what systemd would put in."""
    lines = (UNITS / unit).read_text().splitlines()
    [line] = [line.partition("=")[2] for line in lines if line.startswith("ExecStart=")]
    for mark, value in {"%i": "hall", "%S": folder, "/etc/taktsight": folder}.items():
        line = line.replace(mark, str(value))
    return shlex.split(Template(line).substitute(OPTIONS=options))


@pytest.mark.parametrize("unit", sorted(path.name for path in UNITS.glob("*.service")))
def test_systemd_finds_no_fault_in_a_unit(unit, program):
    done = subprocess.run(
        [program("systemd-analyze"), "verify", UNITS / unit], capture_output=True, text=True
    )
    assert (done.returncode, [line for line in done.stderr.splitlines() if "takt" in line]) == (
        0,
        [],
    )


def test_the_schedulers_command_serves_and_stops_on_sigterm(tmp_path):
    (tmp_path / "site.toml").write_text("[resources.saw]\n")
    command = command_of("taktsight.service", tmp_path, "--listen 127.0.0.1:0 --http 127.0.0.1:0")
    path = {"PATH": f"{Path(sys.executable).parent}:/usr/bin"}
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | path, stdout=subprocess.PIPE, text=True
    ) as serve:
        said = serve.stdout.readline()
        serve.send_signal(signal.SIGTERM)
    assert (said.startswith("Serving gRPC"), serve.returncode) == (True, 0)


def test_a_cameras_command_takes_its_source_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("TAKTSIGHT_SOURCE", "clip.mp4")
    _, _, name, *arguments = command_of("taktsight-watch@.service", tmp_path)
    given = get_command(build_app()).commands[name].make_context(name, arguments).params
    assert (name, given["source"], given["camera"]) == ("watch", "clip.mp4", "hall")


def test_the_command_for_all_cameras_takes_their_sources_from_a_file(tmp_path):
    _, _, name, *arguments = command_of("taktsight-watch.service", tmp_path)
    given = get_command(build_app()).commands[name].make_context(name, arguments).params
    assert (name, Path(given["cameras"])) == ("watch", tmp_path / "cameras.toml")
