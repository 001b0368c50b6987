"""The command line under a cap on memory, with the usual allowance of open files."""

import os
import subprocess
import sys

_CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv.pop(1)) << 20,) * 2)
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
from taktsight.cli import main
main()
"""


def command(*arguments, cap_mib):
    return [sys.executable, "-c", _CAPPED, str(cap_mib), *map(str, arguments)]


def environment():
    """Libraries reserve memory for each core."""
    return os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def run(folder, *arguments, cap_mib=500):
    done = subprocess.run(
        command(*arguments, cap_mib=cap_mib),
        cwd=folder,
        env=environment(),
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr[-2000:]
    return done


def refusal(folder, *arguments, **cap):
    done = run(folder, *arguments, **cap)
    assert done.returncode == 2 and len(done.stderr) < 500_000, done.stderr[:2000]
    return done.stderr
