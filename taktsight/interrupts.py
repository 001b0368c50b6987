"""Ctrl-C ends a command with status 130 and no traceback, whenever it comes."""

import _thread
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

CLEANUP_S = 2
"""For so long after one Ctrl-C, another is ignored: it would break off the removal of drafts."""
INTERRUPTED = 130


class _InterruptHandler:
    """Raises one `KeyboardInterrupt` for a burst of Ctrl-C, and raises it again if it is lost."""

    def __init__(self) -> None:
        self.was_interrupted = False
        self._ignore_until = -math.inf

    def on_signal(self, *_: object) -> None:
        if time.monotonic() > self._ignore_until:
            self.was_interrupted, self._ignore_until = True, time.monotonic() + CLEANUP_S
            raise KeyboardInterrupt

    def on_unraisable(self, lost: "sys.UnraisableHookArgs") -> None:
        """Python drops what is raised in a finaliser or a C library's callback, and goes on."""
        if isinstance(lost.exc_value, KeyboardInterrupt):
            self._ignore_until = -math.inf
            threading.Timer(0.02, _thread.interrupt_main).start()
        elif not self.was_interrupted:
            sys.__unraisablehook__(lost)


@contextmanager
def stopped_by_ctrl_c() -> Iterator[None]:
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:  # A shell's job in the background.
        yield
        return
    handler = _InterruptHandler()
    sys.unraisablehook = handler.on_unraisable
    try:
        signal.signal(signal.SIGINT, handler.on_signal)
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception:
        # A library that is interrupted half way, above all while it loads, fails in its own way.
        if handler.was_interrupted:
            sys.exit(INTERRUPTED)
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
