"""Runs three cameras over RTSP, `serve` on PostgreSQL, an MES, watchers, a webhook and three
simulated boards together, with a fault about every 20 s, and then audits what they left.

It needs ffmpeg, mediamtx and PostgreSQL, and exits with 1 if a check fails.
"""

import argparse
import json
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from random import Random

from benchmarks.reporting import report
from benchmarks.shift import audit
from benchmarks.shift.faults import strike
from benchmarks.shift.growth import Gauges
from benchmarks.shift.plant import Plant
from benchmarks.shift.users import Mes, Supervisor, Watcher
from scheduler.store.log import open_reader
from scheduler.store.verify import find_faults
from taktsight_api.client import Client
from tests.store.waiting import wait_until

CALM_S = 45
"""After the last fault, for what was held up to arrive."""


class Shift:
    def __init__(self, plant: Plant, seed: int, stack: ExitStack) -> None:
        self._plant, self._seed = plant, seed
        self._working, self._present = threading.Event(), threading.Event()
        pool = stack.enter_context(ThreadPoolExecutor(10))
        address = plant.address("clients")
        self.mes = Mes(stack.enter_context(Client(address)), seed)
        self.supervisor = Supervisor(plant, stack.enter_context(Client(address)))
        self.watchers = [Watcher(address, stint) for stint in (None, 200)]
        self.gauges = Gauges(plant)
        stack.callback(self._dismiss)
        self._work = [
            pool.submit(duty, self._working) for duty in (self.mes.run, self.gauges.run, self._tend)
        ]
        duties = [self.supervisor.listen, self.supervisor.tidy, self.supervisor.browse]
        duties += [watcher.run for watcher in self.watchers]
        self._others = [pool.submit(duty, self._present) for duty in duties]

    def run(self, seconds: float, pause_s: float) -> Counter[str]:
        struck: Counter[str] = Counter()
        for name in strike(self._plant, seconds, pause_s, Random(self._seed)):
            print(time.strftime("%X"), name, flush=True)
            struck[name] += 1
            for duty in (*self._work, *self._others):
                if duty.done():
                    duty.result()
        time.sleep(CALM_S)
        self._working.set()
        for duty in self._work:
            duty.result()
        for camera in self._plant.cameras.values():
            camera.stop()
        time.sleep(5)
        return struck

    def checks(self) -> list[audit.Check]:
        with open_reader(self._plant.db) as log:
            head = log.head()
            records, damage = list(log.read(until=head)), list(find_faults(log, log.rows(0, head)))
        wait_until(lambda: all(w.seen and w.seen[-1][0] >= head for w in self.watchers))
        return [
            audit.writes(records, self.mes),
            audit.observations(records),
            audit.watched(records, self.watchers),
            audit.Check("events, by `events verify`", head, damage),
            audit.plans(records),
            *audit.alarms(records, self._plant, self.supervisor),
            audit.crashes(self._plant.programs),
        ]

    def _tend(self, stop: threading.Event) -> None:
        while not stop.wait(1):
            for program in (*self._plant.programs, *self._plant.encoders):
                program.keep_running()

    def _dismiss(self) -> None:
        self._working.set()
        self._present.set()
        for watcher in self.watchers:
            watcher.client.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--pause", type=float, default=15, help="mean seconds between faults")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the video, logs and samples")
    given = parser.parse_args()
    with ExitStack() as stack:
        media = (given.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        (folder := media / time.strftime("%Y%m%d-%H%M%S")).mkdir(parents=True)
        plant = Plant(folder, media, stack)
        shift = Shift(plant, given.seed, stack)
        struck = shift.run(60 * given.minutes, given.pause)
        (folder / "samples.json").write_text(json.dumps(shift.gauges.samples))
        plant.back_up(folder / "log.db")
        checks = shift.checks()
    report("shift_faults", [{"fault": name, "times": n} for name, n in sorted(struck.items())])
    report("shift_checks", [check._asdict() | {"faults": len(check.faults)} for check in checks])
    report("shift_growth", shift.gauges.rows())
    for check in checks:
        for fault in check.faults[:20]:
            print(f"{check.name}: {fault}")
    return any(check.faults for check in checks)


if __name__ == "__main__":
    sys.exit(main())
