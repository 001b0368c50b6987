"""Whether memory, threads and file handles stay flat."""

import threading
from collections import defaultdict
from contextlib import suppress
from statistics import median
from typing import Any

import psutil

from benchmarks.shift.plant import LINES, Plant
from benchmarks.shift.programs import Usage, usage_of

PARTS = 5


class Gauges:
    def __init__(self, plant: Plant) -> None:
        self.samples: dict[str, list[Usage]] = defaultdict(list)
        self._plant = plant

    def run(self, stop: threading.Event) -> None:
        plant = self._plant
        while not stop.wait(2):
            with suppress(psutil.Error):
                self.samples["watch"].append(usage_of(plant.cameras[LINES[0]].process))
                self.samples["serve"].append(usage_of(plant.serve.process))
                if planner := plant.planner:
                    self.samples["planner"].append(usage_of(planner))

    def rows(self) -> list[dict[str, Any]]:
        """For each program's last life, the median of each fifth. The first holds its start."""
        rows = []
        for name, samples in self.samples.items():
            life = [sample for sample in samples if sample.pid == samples[-1].pid]
            size, life_s = len(life) // PARTS, life[-1].time - life[0].time
            parts = [life[size * number : size * (number + 1)] for number in range(PARTS)]
            row = {"program": name, "minutes": life_s / 60}
            for field in ("megabytes", "threads", "handles"):
                medians = (median(getattr(sample, field) for sample in part) for part in parts)
                row[field] = ", ".join(f"{value:.0f}" for value in medians)
            rows.append(row | {"cores": (life[-1].cpu_s - life[0].cpu_s) / life_s})
        return rows
