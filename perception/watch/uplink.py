"""Carries a camera's observations to the scheduler: in order, once, and off the frame loop."""

import sqlite3
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import structlog

from perception.watch.spool import CAPACITY, Spool, worth
from taktsight_api.errors import Failure, Forbidden, Unauthenticated, Unavailable
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.camera_service_pb2_grpc import CameraServiceStub
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_common.observations import is_alarming

BATCH_SIZE = 1000
BATCH_S = 0.25
"""How long an observation waits for others to join its batch. An anomaly does not wait."""
HEARTBEAT_S = 2.0
RETRY_S = 0.5
CALL_S = 3.0
SKEW_S = 1.0
"""Clocks that differ by less are taken to agree, so that the briefing does not jitter."""

log = structlog.get_logger()


class Uplink:
    """Numbers observations and sends them from its own thread.

    What the scheduler does not take goes to the spool, and while the spool holds anything all
    goes through it, which keeps the order. An observation is forgotten only once it has been
    acknowledged; the scheduler drops the repeats that this can cause.
    """

    def __init__(
        self,
        service: CameraServiceStub,
        camera: str,
        spool: Spool,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.clock = clock
        self.offset_s = 0.0
        """How far the scheduler's clock is ahead of this machine's."""
        self.trouble: Failure | None = None
        """Why the latest attempt to send failed, if it did."""
        self.refused = 0
        self._service, self._camera, self._spool = service, camera, spool
        self._run = uuid.uuid4().hex
        self._sequence = 0
        self._changed = threading.Condition()
        self._fresh: list[Observation] = []
        self._unsent: list[Observation] = []
        self._alarming: deque[Observation] = deque(maxlen=BATCH_SIZE)
        """This run's anomalies and changes of sight that the scheduler may not have yet."""
        self._delivered = 0
        """The last sequence number of this run up to which the scheduler has taken all."""
        self._offered = 0
        """The last sequence number of this run that the present attempt has sent."""
        self._loop_turned = self._hurry = self._closing = False
        self._flushes_asked = self._flushes_done = 0
        self._contact_s = self._failure_s = -float("inf")
        self._crash: BaseException | None = None
        self._thread = threading.Thread(target=self._work, name="uplink", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._spool)

    def report(self, observations: Iterable[Observation]) -> None:
        """Call it on every turn of the frame loop, also with nothing: that keeps the heartbeat."""
        if self._crash:
            raise self._crash
        with self._changed:
            self._loop_turned = True
            for observation in observations:
                self._sequence += 1
                observation.sequence = self._sequence
                self._fresh.append(observation)
                if is_alarming(observation):
                    self._hurry = True
                    self._changed.notify_all()

    def flush(self, timeout_s: float | None = None) -> None:
        """Waits until all that was reported is with the scheduler, or else in the spool."""
        with self._changed:
            self._flushes_asked += 1
            ticket, self._hurry = self._flushes_asked, True
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._flushes_done >= ticket or self._crash, timeout_s)

    def close(self, patience_s: float = 5.0) -> None:
        """Sends what it can within about `patience_s`, and leaves the rest in the spool."""
        self.flush(patience_s)
        with self._changed:
            self._closing = self._hurry = True
            self._changed.notify_all()
        self._thread.join()
        if self._crash:
            raise self._crash
        if self._unsent:
            raise Failure(f"{self._spool.path}: {len(self._unsent)} observations could not be kept")

    def _work(self) -> None:
        try:
            while self._turn():
                pass
        except BaseException as crash:
            # A camera that sees and cannot tell must not go on as if all were well.
            with self._changed:
                self._crash = crash
                self._changed.notify_all()

    def _turn(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._hurry, BATCH_S)
            self._unsent += self._fresh
            self._alarming += filter(is_alarming, self._fresh)
            hurried, ticket, closing = self._hurry, self._flushes_asked, self._closing
            self._fresh, self._hurry = [], False
        # Not tenacity: between attempts this thread spools what comes, and an alarm ends the wait.
        if not closing and (hurried or time.monotonic() - self._failure_s >= RETRY_S):
            self._attempt(flushing=ticket > self._flushes_done)
        self._keep_unsent()
        with self._changed:
            self._flushes_done = ticket
            self._changed.notify_all()
        return not closing

    def _attempt(self, flushing: bool) -> None:
        self._offered = 0
        try:
            self._deliver(flushing)
            self._alarming.clear()
        except Failure as failure:
            if not self.trouble:
                log.warning("Observations wait in the spool", cause=str(failure))
            self._send_ahead()
            self.trouble, self._failure_s = failure, time.monotonic()

    def _send_ahead(self) -> None:
        """Sends alarms ahead of a failed batch: the scheduler sounds them even with no log."""
        behind = [each for each in self._alarming if each.sequence > self._offered]
        if behind and not self._closing:
            with suppress(Failure):
                self._call(self._run, behind)

    def _deliver(self, flushing: bool) -> None:
        if self.waiting:
            self._keep_unsent()
        while not self._closing and (batch := self._spool.oldest(BATCH_SIZE)):
            self._send(batch.run, batch.observations)
            self._spool.remove(batch)
        while not self._closing and self._unsent:
            self._send(self._run, self._unsent[:BATCH_SIZE])
            del self._unsent[:BATCH_SIZE]
        if self._loop_turned and (flushing or time.monotonic() - self._contact_s >= HEARTBEAT_S):
            self._call(self._run, [])

    def _keep_unsent(self) -> None:
        if not self._unsent:
            return
        try:
            self._spool.add(self._run, self._unsent)
            self._unsent = []
        except sqlite3.Error:
            # On a full disk they wait in memory, so that an alarm can still get through.
            if len(self._unsent) > CAPACITY:
                self._unsent.sort(key=lambda o: (worth(o), o.sequence))
                self._unsent = sorted(self._unsent[CAPACITY // 10 :], key=lambda o: o.sequence)

    def _send(self, run: str, observations: Sequence[Observation]) -> None:
        """Halves a refused batch, so that one bad observation takes no other with it."""
        try:
            self._call(run, observations)
            if run == self._run:
                self._delivered = observations[-1].sequence
        except (Unavailable, Unauthenticated, Forbidden):
            raise
        except Failure as refusal:
            # If an empty batch fails too, the fault is not in these observations.
            self._call(run, [])
            if middle := len(observations) // 2:
                self._send(run, observations[:middle])
                self._send(run, observations[middle:])
            else:
                self.refused += 1
                log.error("The scheduler refused an observation", cause=str(refusal))

    def _call(self, run: str, observations: Sequence[Observation]) -> None:
        request = ReportObservationsRequest(camera=self._camera, run=run, observations=observations)
        request.acknowledged_sequence = self._delivered if run == self._run else 0
        self._loop_turned = False
        if observations and run == self._run:
            self._offered = observations[-1].sequence
        sent = self.clock()
        request.send_time.FromNanoseconds(round(sent * 1e9))
        answer = self._service.ReportObservations(request, timeout=CALL_S)
        self._contact_s = time.monotonic()
        round_trip_s = self.clock() - sent
        offset_s = answer.receive_time.ToNanoseconds() / 1e9 - sent - round_trip_s / 2
        if abs(offset_s - self.offset_s) > SKEW_S + round_trip_s / 2:
            self.offset_s = offset_s if abs(offset_s) > SKEW_S else 0.0
        if self.trouble:
            log.info("The scheduler is back", given_up=self._spool.given_up)
            self.trouble = None
