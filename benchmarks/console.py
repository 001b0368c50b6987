"""The plan page in Chromium, without a GPU: time to the first chart, and to repaint it."""

import shutil
import tempfile
import time
from contextlib import suppress
from statistics import median

import psutil

from benchmarks.reporting import report
from benchmarks.service import plant
from taktsight_api.client import Client
from tests.console.browsing import Tab, open_browser
from tests.faults.rig import Serve

FIRST_PAINT_MS = """() => new Promise((done) =>
  new PerformanceObserver((marks) => done(marks.getEntries()[0].startTime))
    .observe({type: "mark", buffered: true}))"""
FRAME_MS = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  const began = await frame();
  for (let turn = 0; turn < 59; turn++) {
    document.querySelector("canvas").dispatchEvent(new WheelEvent("wheel", {deltaX: 1}));
    await frame();
  }
  return (await frame() - began) / 60;
}"""


def _cpu_ms(server: Serve) -> float:
    """Of the browser and the server, without the planner's search."""
    spent_s = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.pid == server.process.pid or "chrom" in process.name():
                spent_s += sum(process.cpu_times()[:2])
    return 1000 * spent_s


def measure(browser, operations: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, Serve(f"{folder}/log.db") as server:
        with Client(server.address) as client:
            plant.load(client, operations, time.time(), seed=11, calendars=True)
            plant.plan_before(client, 1)
        first_ms, cpu_ms = [], []
        for _ in range(3):
            with Tab(browser, server.says(r"console on (\S+)/")[1]) as tab:
                before_ms = _cpu_ms(server)
                page = tab.open("plan")
                first_ms.append(page.evaluate(FIRST_PAINT_MS))
                cpu_ms.append(_cpu_ms(server) - before_ms)
                tab.shows(f"{operations:,} operations")
                day_ms = page.evaluate(FRAME_MS)
                tab.press("Fit")
                whole_ms = page.evaluate(FRAME_MS)
    frames = {"frame ms, first view": day_ms, "frame ms, whole plan": whole_ms}
    first = {"first chart ms": median(first_ms), "its CPU ms": median(cpu_ms)}
    return {"operations": operations, **first, **frames}


if __name__ == "__main__":
    with open_browser(shutil.which("chromium")) as chromium:
        report("console", [measure(chromium, operations) for operations in (1_000, 10_000)])
