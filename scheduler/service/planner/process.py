"""The planner's own process: repair now, improve while nothing else happens, answer questions."""

import gc
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection

from scheduler.domain import snapshot
from scheduler.domain.plans.views import is_late, planned_finish
from scheduler.planning.warm import warm_live
from scheduler.service.planner.chances import Chances
from scheduler.service.planner.follower import Follower
from scheduler.service.planner.messages import (
    Answer,
    Changes,
    Draft,
    Failed,
    Question,
    Refused,
    Settled,
    Start,
)
from scheduler.service.planner.previews.desk import PreviewDesk
from scheduler.service.planner.previews.trial import Basis
from taktsight_api.errors import Failure, Unavailable

SLICE_S = 0.005
"""The longest that news waits for the search to look up."""
_GIVE_WAY_S = 0.1
"""The search rests so long between slices while a thread works on an answer."""


class PlannerProcess:
    """The child's loop: takes messages, drafts revisions, and searches while it is idle."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._sending = threading.Lock()
        self._previewing, self._sampling = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._answers: list[Future[None]] = []
        self._desk, self._chances = PreviewDesk(), Chances()
        self._follower: Follower | None = None
        self._reported, self._after_crash = -1, False

    def run(self) -> None:
        """Returns when the service has gone, or planning has failed for good."""
        with suppress(EOFError, ConnectionError):
            try:
                _prepare()
                self._loop()
            except Exception:
                self._send(Failed(traceback.format_exc(), recovered=False))

    def _loop(self) -> None:
        busy = False
        while True:
            self._answers = [answer for answer in self._answers if not answer.done()]
            if self._answers or not busy:
                self._pipe.poll(_GIVE_WAY_S if busy else None)
            # Only what has come by now, so that a steady stream cannot keep the repair waiting.
            for _ in range(1_000):
                if not self._pipe.poll():
                    break
                self._handle(self._pipe.recv())
            busy = self._follower is not None and self._step(self._follower)

    def _handle(self, message: Start | Changes | Refused | Question) -> None:
        match message:
            case Start():
                self._follower = Follower(snapshot.load(message.snapshot), message.now)
                self._reported, self._after_crash = -1, message.after_crash
            case Changes() if self._follower:
                self._follower.take(message.records, message.now)
            case Refused() if self._follower:
                self._follower.withdraw()
            case Question() if self._follower:
                self._answer(message, self._follower)
            case Question():
                self._send(Answer(message.number, Unavailable("the planner is restarting")))

    def _step(self, follower: Follower) -> bool:
        """Whether there is more to do without further news."""
        if follower.awaits_verdict:
            return False
        if follower.needs_repair:
            draft, self._after_crash = follower.repair(after_crash=self._after_crash), False
        else:
            draft = follower.improve(SLICE_S)
        while follower.failures:
            self._send(Failed(follower.failures.pop(0), recovered=True))
        if draft:
            self._send(Draft(draft.SerializeToString()))
            return False
        if self._reported != follower.state.position:
            self._reported = follower.state.position
            self._send(Settled(self._reported, sorted(follower.replica.aside)))
        return follower.can_improve

    def _answer(self, question: Question, follower: Follower) -> None:
        number, kind, subject, now = question
        with self._reporting_errors(number):
            forecast, jobs = follower.forecast(now), follower.state.jobs
            value: object
            match kind:
                case "forecast":
                    placed = (k for k in subject if k in forecast and forecast[k].end is not None)
                    value = {key: forecast[key][1:3] for key in placed}
                case "finishes":
                    value = {n: planned_finish(jobs[n], forecast) for n in subject if n in jobs}
                case "explain":
                    job = jobs.get(subject)
                    value = job and (
                        planned_finish(job, forecast),
                        is_late(job, forecast),
                        follower.explain(subject),
                    )
                case "chances":
                    self._chances.follow(follower, now)
                    page = partial(self._chances.page, *subject)
                    self._answers.append(self._sampling.submit(self._reply, number, page))
                    return
                case "evaluate" | "quote" | "remedies":
                    # On a thread, with a copy of the state: a preview must not delay a repair.
                    closed, *arguments = subject
                    method, basis = getattr(self._desk, kind), Basis.of(follower, now, closed)
                    work = partial(method, basis, *arguments)
                    self._answers.append(self._previewing.submit(self._reply, number, work))
                    return
                case "approve":  # Not on a thread, since any revision in between would void it.
                    value = self._desk.approve(Basis.of(follower, now), subject)
                case "request":
                    value = self._desk.request_of(subject)
            self._send(Answer(number, value))

    def _reply(self, number: int, work: Callable[[], object]) -> None:
        with self._reporting_errors(number):
            self._send(Answer(number, work()))

    @contextmanager
    def _reporting_errors(self, number: int) -> Iterator[None]:
        """Whoever asked hears of an error, and planning goes on."""
        try:
            yield
        except Exception as error:
            refusal = error if isinstance(error, Failure) else RuntimeError(repr(error))
            self._send(Answer(number, refusal))

    def _send(self, message: Draft | Settled | Failed | Answer) -> None:
        with self._sending:
            self._pipe.send(message)


def _prepare() -> None:
    warm_live()
    # A full collection over Numba's modules and a large plan takes longer than a repair may.
    gc.freeze()
    gc.set_threshold(100_000, 50, 1_000)


def _end_with_the_service() -> None:
    """Its end of standard input closes however it ends, also while this process is compiling."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_service, daemon=True).start()
    PlannerProcess(Connection(int(sys.argv[1]))).run()
