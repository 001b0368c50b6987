"""The planner's own process: repair now, improve while nothing else happens, answer questions."""

import gc
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from scheduler.domain import snapshot
from scheduler.domain.plans.views import planned_finish
from scheduler.planning.warm import warm_live
from scheduler.service.planner import scenarios
from scheduler.service.planner.follower import Follower
from scheduler.service.planner.messages import (
    Answer,
    Changes,
    Draft,
    Question,
    Refused,
    Settled,
    Start,
)
from taktsight_api.errors import Failure, Unavailable

SLICE_S = 0.005
"""The longest that news waits for the search to look up."""


class PlannerProcess:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._sending = threading.Lock()
        self._scenarios = ThreadPoolExecutor(1)
        self._follower: Follower | None = None
        self._reported = -1

    def run(self) -> None:
        busy = False
        while True:
            if not busy:
                self._pipe.poll(None)
            # Only what has come by now, so that a steady stream cannot keep the repair waiting.
            for _ in range(1_000):
                if not self._pipe.poll():
                    break
                self._handle(self._pipe.recv())
            busy = self._follower is not None and self._step(self._follower)

    def _handle(self, message: Start | Changes | Refused | Question) -> None:
        match message:
            case Start():
                self._follower, self._reported = (
                    Follower(snapshot.load(message.snapshot), message.now),
                    -1,
                )
            case Changes() if self._follower:
                self._follower.take(message.records, message.now)
            case Refused() if self._follower:
                self._follower.withdraw()
            case Question():
                self._answer(message)

    def _step(self, follower: Follower) -> bool:
        """Whether there is more to do without further news."""
        if follower.awaits_verdict:
            return False
        draft = follower.repair() if follower.needs_repair else follower.improve(SLICE_S)
        if draft:
            self._send(Draft(draft.SerializeToString()))
            return False
        if self._reported != follower.state.position:
            self._reported = follower.state.position
            self._send(Settled(self._reported))
        return follower.can_improve

    def _answer(self, question: Question) -> None:
        follower = self._follower
        if follower is None:
            self._send(Answer(question.number, Unavailable("the planner is restarting")))
            return
        forecast, state, subject = follower.forecast(question.now), follower.state, question.subject
        match question.kind:
            case "forecast":
                self._reply(
                    question,
                    lambda: {
                        key: forecast[key][1:3]
                        for key in subject
                        if key in forecast and forecast[key].end is not None
                    },
                )
            case "finishes":
                jobs = (name for name in subject if name in state.jobs)
                self._reply(
                    question,
                    lambda: {job: planned_finish(state.jobs[job], forecast) for job in jobs},
                )
            case "explain":
                self._reply(question, partial(follower.explain, subject))
            case "evaluate" | "quote":
                # A thread of its own, with a copy of the state: a scenario must not delay a repair.
                trial = getattr(scenarios, question.kind)
                work = partial(trial, snapshot.dump(state), forecast, subject, question.now)
                self._scenarios.submit(self._reply, question, work)

    def _reply(self, question: Question, work: Callable[[], Any]) -> None:
        try:
            value = work()
        except Failure as failure:
            value = failure
        except Exception as error:  # The caller hears of it; planning goes on.
            value = RuntimeError(repr(error))
        self._send(Answer(question.number, value))

    def _send(self, message: Draft | Settled | Answer) -> None:
        with self._sending:
            self._pipe.send(message)


def _end_with_the_service() -> None:
    """Its end of standard input closes however it ends, also while this process is compiling."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_service, daemon=True).start()
    warm_live()
    # A full collection over Numba's modules and a large plan takes longer than a repair may.
    gc.freeze()
    gc.set_threshold(100_000, 50, 1_000)
    with suppress(EOFError, ConnectionError):  # The service has gone.
        PlannerProcess(Connection(int(sys.argv[1]))).run()
