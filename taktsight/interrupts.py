"""Ctrl-C ends a command with status 130 and no traceback, wherever it strikes."""

import _thread
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

TIDYING_S = 2
"""For so long after one Ctrl-C, another is ignored: it would break off the removal of drafts."""
INTERRUPTED = 130


class _Keyboard:
    def __init__(self) -> None:
        self.was_pressed = False
        self._deaf_until = -math.inf

    def press(self, *_: object) -> None:
        if time.monotonic() > self._deaf_until:
            self.was_pressed, self._deaf_until = True, time.monotonic() + TIDYING_S
            raise KeyboardInterrupt

    def hear_unraisable(self, lost: "sys.UnraisableHookArgs") -> None:
        """Python drops what is raised in a finaliser or a C library's callback, and goes on."""
        if isinstance(lost.exc_value, KeyboardInterrupt):
            self._deaf_until = -math.inf
            threading.Timer(0.02, _thread.interrupt_main).start()
        elif not self.was_pressed:
            sys.__unraisablehook__(lost)


@contextmanager
def stopped_by_ctrl_c() -> Iterator[None]:
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:  # A shell's job in the background.
        yield
        return
    keyboard = _Keyboard()
    sys.unraisablehook = keyboard.hear_unraisable
    try:
        signal.signal(signal.SIGINT, keyboard.press)
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception:
        # A library that is interrupted half way, above all while it loads, fails in its own way.
        if keyboard.was_pressed:
            sys.exit(INTERRUPTED)
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
