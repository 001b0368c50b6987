"""Reruns the benchmarks, one after another: python -m benchmarks [NAME...]

A name, such as `log` or `vision.speed`, keeps to those that begin with it.
"""

import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
NEED_EXTRAS = ("behaviour", "objects", "vision.speed")


def names() -> list[str]:
    """Each package that runs as a whole, and each other module that runs."""
    packages = {main.parent for main in HERE.glob("*/__main__.py")}
    modules = {
        file.with_suffix("")
        for file in HERE.rglob("[a-z]*.py")
        if file.parent not in packages and '\nif __name__ == "__main__":' in file.read_text()
    }
    return sorted(".".join(path.relative_to(HERE).parts) for path in packages | modules)


def main(wanted: list[str]) -> str | None:
    chosen = [name for name in names() if name.startswith(tuple(wanted) or "")]
    if not chosen:
        return f"The benchmarks are {', '.join(names())}."
    failed = []
    for name in chosen:
        python = HERE.parent / ".venv-extras/bin/python" if name in NEED_EXTRAS else sys.executable
        began = time.monotonic()
        if subprocess.run([python, "-m", f"benchmarks.{name}"], cwd=HERE.parent).returncode:
            failed.append(name)
        print(f"{name} took {time.monotonic() - began:.0f} s", flush=True)
    return f"Failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
