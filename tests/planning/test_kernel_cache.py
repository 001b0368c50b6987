"""Kernels run whatever state their cache is in."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
from taktsight_common.kernels import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), len(double.stats.cache_hits))
"""


@pytest.fixture
def run(tmp_path):
    """Runs a program whose own folder and home can hold no cache, not even for root."""
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "__pycache__").touch()
    env = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    env |= {"HOME": str(tmp_path / "program.py"), "TMPDIR": str(tmp_path)}
    command = [sys.executable, tmp_path / "program.py"]
    return lambda: subprocess.check_output(command, env=env, text=True).split()


def test_with_no_home_the_cache_is_temporary_and_survives_damage(run, tmp_path):
    assert run() == ["42", "0"]
    for file in tmp_path.rglob("*.nb?"):
        file.write_bytes(b"half a file")
    assert run() == ["42", "0"]
    assert run() == ["42", "1"]


def test_a_temporary_folder_that_others_can_write_is_not_used(run, tmp_path):
    planted = tmp_path / f"taktsight-kernels-{os.getuid()}"
    planted.mkdir()
    planted.chmod(0o777)
    assert run() == ["42", "0"]
    assert not list(planted.iterdir())
