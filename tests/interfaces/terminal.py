"""A command at a terminal, with a finger on Ctrl-C."""

import os
import pty
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

from tests.store.waiting import PATIENCE_S, wait_until

HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
_CONTROL = re.compile(r"\x1b\[[\d;?]*\w")


class Terminal:
    """Standard error is the screen. Standard output goes to the file `output` beside the folder."""

    def __init__(self, folder, *arguments, program=("-m", "taktsight")):
        self._shown = b""
        self.output = folder.with_name(f"{folder.name}-output")
        screen, its_end = pty.openpty()
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, *program, *map(str, arguments)],
                cwd=folder,
                env=os.environ | {"TERM": "xterm", "NO_COLOR": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=its_end,
                process_group=0,
                # A test run that a shell has put in the background ignores Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        os.close(its_end)
        self._reader = threading.Thread(target=self._read, args=(screen,), daemon=True)
        self._reader.start()

    @property
    def screen(self):
        return self._shown.decode(errors="replace")

    @property
    def messages(self):
        """The lines that are not progress bars."""
        lines = re.split(r"[\r\n]+", _CONTROL.sub("", self.screen))
        return [line for line in lines if line.strip() and not re.search(r"[\d-]:[\d-]{2}:", line)]

    def shows(self, pattern):
        wait_until(lambda: re.search(pattern, self.screen) or not self._reader.is_alive())
        assert re.search(pattern, self.screen), self.screen

    def press_ctrl_c(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGINT)

    def exit_status(self):
        """Once every process that it started has let go of the terminal, with the cursor back."""
        status = self.process.wait(PATIENCE_S)
        self._reader.join(PATIENCE_S)
        assert not self._reader.is_alive(), "a process is left behind"
        assert self.screen.rfind(SHOW_CURSOR) >= self.screen.rfind(HIDE_CURSOR)
        return status

    def children(self):
        return psutil.Process(self.process.pid).children()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None or self._reader.is_alive():
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def _read(self, screen):
        with os.fdopen(screen, "rb", buffering=0) as stream, suppress(OSError):
            while more := stream.read(4096):
                self._shown += more
