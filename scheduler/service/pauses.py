"""Keeps the interpreter's own pauses short, so that no alarm waits for one."""

import gc
import sys
import time

SWITCH_S = 0.0005
"""A busy thread keeps the event loop waiting this long at each turn. Python's own 5 ms would add up
to a tenth of a second for one commit."""
SLOW_COLLECTION_S = 0.015


def shorten() -> None:
    """Keeps the garbage collector's pauses short in the whole process.

    A full garbage collection stops every thread while it visits every object. Whatever has survived
    a slow one is frozen: reference counting still frees it, but no collection visits it again.
    """
    began_s = 0.0

    def freeze_if_slow(phase: str, collection: dict[str, int]) -> None:
        nonlocal began_s
        if collection["generation"] == 2:
            if phase == "start":
                began_s = time.thread_time()
            elif time.thread_time() - began_s > SLOW_COLLECTION_S:
                gc.freeze()

    sys.setswitchinterval(SWITCH_S)
    gc.freeze()
    gc.callbacks.append(freeze_if_slow)
