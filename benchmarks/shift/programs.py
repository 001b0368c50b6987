"""The plant's processes: started, killed, started again, and measured."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import psutil


class Usage(NamedTuple):
    time: float
    pid: int
    megabytes: float
    threads: int
    handles: int
    cpu_s: float


def usage_of(process: psutil.Process) -> Usage:
    with process.oneshot():
        memory, cpu_s = process.memory_info().rss / 1e6, sum(process.cpu_times()[:2])
        return Usage(
            time.time(), process.pid, memory, process.num_threads(), process.num_fds(), cpu_s
        )


class Program:
    """All of its lives write to one file."""

    process: psutil.Popen

    def __init__(self, folder: Path, name: str, command: list[Any], **variables: str) -> None:
        self.name = name
        self.ended_by_itself = 0
        self._folder, self._command = folder, list(map(str, command))
        self._output, self._variables = folder / f"{name}.log", variables
        self._wanted = False

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        with self._output.open("a") as output:
            self.process = psutil.Popen(
                self._command,
                cwd=self._folder,
                env=os.environ | self._variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # As a service is. Ctrl-C is for the benchmark.
            )
        self._wanted = True

    def kill(self) -> None:
        """Only this process: its children have to notice by themselves."""
        self._wanted = False
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self._wanted = False
        self.process.terminate()
        self.ended_by_itself += self.process.wait(60) != 0

    @contextmanager
    def killed(self) -> Iterator[None]:
        self.kill()
        yield
        self.start()

    def keep_running(self) -> None:
        """What a supervisor such as systemd does."""
        process = self.process
        if process.poll() is not None and self._wanted and process is self.process:
            self.ended_by_itself += 1
            self.start()

    @property
    def output(self) -> str:
        return self._output.read_text()

    def entries(self) -> Iterator[dict[str, Any]]:
        return (json.loads(line) for line in self.output.splitlines() if line.startswith("{"))
