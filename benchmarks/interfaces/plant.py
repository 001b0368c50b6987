"""One size's files, and a real `serve` on its log with a stopwatch on it."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any, TypeAlias

from benchmarks.interfaces import history, inputs
from benchmarks.service.plant import send
from scheduler.outputs.virtual_board import VirtualBoard
from scheduler.tables.orders import read_orders
from taktsight_api.client import Client
from taktsight_api.v1.alarm_service_pb2 import GetAlarmRequest, ListAlarmsRequest
from taktsight_api.v1.event_service_pb2 import WatchEventsRequest
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.plan_service_pb2 import GetPlanRequest
from tests.faults.rig import Serve

Figures: TypeAlias = dict[str, float]
Timings: TypeAlias = Iterator[tuple[str, Figures]]

PATIENCE_S = 600
REPEATS, ENOUGH_S = 3, 0.4
"""The median of so many calls, or of as many as begin within that time."""
PROBE_S = 0.02


def prepare(folder: Path, size: inputs.Size) -> None:
    site = inputs.write_site(folder / "site.toml", size.operations)
    inputs.write_orders(folder / "orders.csv", site, size.operations)
    inputs.write_orders(folder / "more.csv", site, max(size.operations // 10, 10), "NEW")
    jobs = read_orders(folder / "orders.csv", site)
    history.write_log(folder / "log.db", site, jobs, size.events)


class Plant:
    def __init__(self, folder: Path, server: Serve, client: Client) -> None:
        self.folder, self.client = folder, client
        self.address, self.url = server.address, server.says(r"console on (\S+)/")[1]
        self.settle()
        self._pids = {"server": server.process.pid, "planner": server.process.children()[0].pid}
        self._zones = count()
        self._alarm = self.raise_alarm()

    def head(self) -> int:
        return next(self.client.events.WatchEvents(WatchEventsRequest())).position

    def settle(self) -> None:
        """Waits for the plan that includes everything so far."""
        request = GetPlanRequest(min_position=self.head(), jobs=["none"])
        self.client.plans.GetPlan(request, timeout=PATIENCE_S)

    def raise_alarm(self) -> str:
        seen = {"kind": "KIND_MACHINE_FAILURE", "state": "STATE_CONFIRMED", "track": 1}
        zone = f"zone-{next(self._zones)}"
        send(self.client, "spare", [Observation(anomaly=seen | {"zone": zone})])
        listed = self.client.alarms.ListAlarms(ListAlarmsRequest()).alarms
        return next(alarm.name for alarm in listed if alarm.zone == zone)

    def end_camera(self) -> str:
        """The name of a new camera whose recording has ended, so that it can be retired."""
        name = f"trial-{next(self._zones)}"
        send(self.client, name, [Observation(sight={"state": "STATE_ENDED"})])
        return name

    def time(self, call: Callable[[int], object], repeats: int = REPEATS) -> Figures:
        """`call` gets the number of its turn. Each finds the planner caught up, and the log moved
        on by an observation, as in a plant whose cameras run.
        """
        runs: list[Figures] = []
        while len(runs) < repeats and sum(run["wall"] for run in runs) < ENOUGH_S:
            self.settle()
            send(self.client, "spare", [Observation(worker={"track": 1, "label": "standing"})])
            runs.append(self._once(call, len(runs)))
        return {name: median(run[name] for run in runs) for name in runs[0]}

    def _once(self, call: Callable[[int], object], turn: int) -> Figures:
        over = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            held_s = pool.submit(self._longest_wait_s, over)
            before = self._clocks()
            try:
                call(turn)
                after = self._clocks()
            finally:
                over.set()
        return {name: after[name] - before[name] for name in after} | {"held": held_s.result()}

    def _clocks(self) -> Figures:
        # Linux's clock of another process's CPU time, which /proc rounds to 10 ms.
        used = {name: time.clock_gettime(~pid << 3 | 2) for name, pid in self._pids.items()}
        return used | {"wall": time.perf_counter()}

    def _longest_wait_s(self, over: threading.Event) -> float:
        """Of somebody else, who asks for one alarm again and again."""
        longest_s, request = 0.0, GetAlarmRequest(name=self._alarm)
        while not over.wait(PROBE_S):
            began = time.perf_counter()
            self.client.alarms.GetAlarm(request)
            longest_s = max(longest_s, time.perf_counter() - began)
        return longest_s


@contextmanager
def served(folder: Path) -> Iterator[Plant]:
    with (
        VirtualBoard() as board,
        Serve(str(folder / "log.db"), "--serial", board.url) as server,
        Client(server.address) as client,
    ):
        yield Plant(folder, server, client)


def refuse_gaps(kind: str, offered: set[str], timed: set[Any]) -> None:
    if missing := offered - timed:
        raise SystemExit(f"These {kind} are not timed: {', '.join(sorted(missing))}")
