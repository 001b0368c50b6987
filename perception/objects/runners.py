"""Two ways to run the object model: beside a live camera, or in step with a recording."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryFile
from typing import Any, NamedTuple, Protocol

import structlog

from perception.behaviour.movable import MovableObject
from perception.objects.pictures import fitted
from perception.video.frame import Frame

FIRST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 60.0
"""Before a new start. The pause doubles until a picture has been answered."""
HUNG_S = 300.0

log = structlog.get_logger()


class Inference(NamedTuple):
    """The objects that one run of the model found."""

    t: float
    """Of the frame that was looked at."""
    objects: list[MovableObject]
    """Boxes are fractions of the picture."""


class ModelRunner(Protocol):
    """Runs the object model on some of a camera's frames, and holds the latest result."""

    latest: Inference | None
    words: set[str] | None
    """What the model can find. None until it has loaded."""
    trouble: str
    """Why the model has stopped, until it answers again."""

    def offer(self, frame: Frame) -> bool:
        """Whether the frame was taken."""

    def close(self) -> None: ...


class InlineRunner:
    """Runs the model before `offer` returns, so that results depend on the frames alone."""

    def __init__(self, path: Path) -> None:
        from perception.objects.finder import ObjectDetector

        self._finder = ObjectDetector(path)
        self.latest: Inference | None = None
        self.words: set[str] | None = self._finder.card.words
        self.trouble = ""

    def offer(self, frame: Frame) -> bool:
        self.latest = Inference(frame.t, self._finder.find(frame.image))
        return True

    def close(self) -> None:
        pass


class ProcessRunner:
    """Runs the model in a child process, which has no lock in common and gets spare CPU time.

    One thread talks to the child, and starts another if it dies, hangs or its file is replaced.
    A frame is taken only while that thread waits for one, so nothing queues and nothing blocks.
    """

    def __init__(self, path: Path) -> None:
        self.latest: Inference | None = None
        self.words: set[str] | None = None
        self.trouble = ""
        self._path = path
        self._frames: SimpleQueue[Frame | None] = SimpleQueue()
        self._wants_frame = False
        self._closed = threading.Event()
        self._child: subprocess.Popen[bytes] | None = None
        self._pause_s = FIRST_PAUSE_S
        threading.Thread(target=self._supervise, name="objects", daemon=True).start()

    def offer(self, frame: Frame) -> bool:
        if not self._wants_frame:
            return False
        self._wants_frame = False
        self._frames.put(frame)
        return True

    def close(self) -> None:
        self._closed.set()
        self._frames.put(None)
        if self._child:
            self._child.kill()

    def _supervise(self) -> None:
        while not self._closed.is_set():
            try:
                self._run_child()
            except Exception as error:  # Whatever it was, a dead thread would tell nobody.
                if not self._closed.is_set():
                    self.trouble = str(error) or repr(error)
                    log.error("The object model has stopped", cause=self.trouble)
                    self._closed.wait(self._pause_s)
                    self._pause_s = min(2 * self._pause_s, LONGEST_PAUSE_S)

    def _run_child(self) -> None:
        with TemporaryFile() as errors:
            child = self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "perception.objects.child", str(self._path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"},
                process_group=0,  # Out of reach of the terminal's Ctrl-C.
                creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
            )
            try:
                give_way(child.pid)
                self._converse(child)
            except (EOFError, BrokenPipeError):
                ending = f"its process ended with status {child.wait()}"
                errors.seek(0)
                said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise ChildProcessError(f"{ending}: {said}" if said else ending) from None
            finally:
                child.kill()
                with suppress(OSError):
                    child.communicate()

    def _converse(self, child: "subprocess.Popen[bytes]") -> None:
        """Returns when it is closed, or the file has been replaced."""
        written_ns = self._path.stat().st_mtime_ns
        if self._closed.is_set():
            return
        card = _ask(child, b"")
        self.words = set(card["words"])
        while self._path.stat().st_mtime_ns == written_ns:
            self._wants_frame = True
            if (frame := self._frames.get()) is None:
                return
            image = fitted(frame.image, card["side_px"])
            found = _ask(child, f"{list(image.shape)}\n".encode() + image.tobytes())
            objects = [MovableObject(kind, tuple(box), name) for kind, box, name in found]
            self.latest, self.trouble, self._pause_s = (
                Inference(frame.t, objects),
                "",
                FIRST_PAUSE_S,
            )


def give_way(pid: int) -> None:
    """Gives a process idle priority: on Linux, any other takes the core from it at once."""
    if sys.platform != "win32":
        os.setpriority(os.PRIO_PROCESS, pid, 19)
    if sys.platform == "linux":
        with suppress(OSError):  # Some sandboxes know only one policy.
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))


def _ask(child: "subprocess.Popen[bytes]", question: bytes) -> Any:
    assert child.stdin and child.stdout
    watchdog = threading.Timer(HUNG_S, child.kill)
    watchdog.daemon = True
    watchdog.start()
    try:
        child.stdin.write(question)
        child.stdin.flush()
        if not (line := child.stdout.readline()).endswith(b"\n"):
            raise EOFError
        return json.loads(line)
    finally:
        watchdog.cancel()
