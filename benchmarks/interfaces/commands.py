"""Each command, in a process of its own from its start to its exit."""

import resource
import shlex
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.interfaces import inputs
from benchmarks.interfaces.history import DAYS
from benchmarks.interfaces.plant import Figures, Plant, Timings, refuse_gaps
from scheduler.domain.work.jobs import id_of
from taktsight_api.v1.job_service_pb2 import ListJobsRequest
from taktsight_api.v1.plan_service_pb2 import EvaluateScenarioRequest
from taktsight_api.v1.work_pb2 import Job
from tests.interfaces.offered import commands

TIMED_ELSEWHERE = ("demo", "serve", "simulate", "train", "watch")
"""These have benchmarks of their own, or are long by nature."""

WITH_SERVER = (
    "schedule",
    "schedule --out plan.xlsx",
    "schedule --resource press-0a",
    "site export",
    "site import resources.csv",
    "alarms list",
    "alarms list --closed",
    "alarms shelve {alarm} --reason drill --for 1h",
    "alarms unshelve {alarm}",
    "alarms acknowledge {alarm}",
    "alarms verify {alarm}",
    "alarms reset {alarm} --force",
    "alarms test",
    "alarms retire {camera}",
    "book {job} {step} pause --done 1",
    "book {job} {step} undo",
    "job chances",
    "job promise {job} 2100-01-01",
    "job remedies {job}",
    "job hold {job}",
    "job resume {job}",
    "job cancel {job}",
    "job reopen {job}",
    "downtime add press-0a",
    "downtime list",
    "downtime end press-0a",
    "quote more.csv",
    "confirm {preview}",
    "import orders.csv",
    "import more.csv",
    "doctor --db log.db --server {server}",
)
ALONE = (
    "init first",
    "solve orders.csv --site site.toml --out plan.csv",
    "solve orders.csv --site site.toml --out plan.xlsx --gantt plan.png",
    "solve five-times.csv --site five-times.toml --out plan.csv",
    "replay --db log.db",
    "replay --db log.db --revisions",
    "report --db log.db",
    "events verify --db log.db",
    "backup copy.db --db log.db",
    "events export --db log.db --until 200000",
    "events import export.jsonl --db imported.db",
    "events prune --before {day_2} --db copy.db",
    "credentials create keys",
    "credentials certify keys",
    "credentials renew keys",
    "credentials add keys line-2 --role camera",
    "credentials revoke keys line-2",
    "estimate partial.csv --references references",
    "models fetch",
    "snapshot clip.mp4",
    "analyze clip.mp4 --events events.jsonl",
    "count clip.mp4",
    "teach clip.mp4 --station bench --recipe gear --references taught",
)


def refuse_untimed() -> None:
    offered = {name for name in commands() if not name.startswith(TIMED_ELSEWHERE)}
    timed = {name for name in offered for line in WITH_SERVER + ALONE if line.startswith(name)}
    refuse_gaps("commands", offered, timed)


def with_server(plant: Plant) -> Timings:
    alarm = plant.raise_alarm()
    [job] = plant.client.jobs.ListJobs(ListJobsRequest(page_size=1, states=[Job.STATE_OPEN])).jobs
    named = {"job": id_of(job), "step": job.operations[-1].operation_id}
    named["camera"] = plant.end_camera()
    (plant.folder / "resources.csv").write_text("resource,capacity\noven-0,5\n")
    for line in WITH_SERVER:
        plant.settle()
        if "{preview}" in line:
            named["preview"] = plant.client.plans.EvaluateScenario(
                EvaluateScenarioRequest()
            ).preview
        filled = line.format(alarm=alarm, server=plant.address, **named)
        filled += "" if "--server" in line else f" --server {plant.address}"
        # The doctor finds faults here: no camera of this plant is running.
        yield line.replace(" --server {server}", ""), run(plant.folder, filled, "doctor" in line)


def alone(folder: Path, size: inputs.Size) -> Timings:
    site = inputs.write_site(folder / "five-times.toml", 5 * size.operations)
    inputs.write_orders(folder / "five-times.csv", site, 5 * size.operations)
    inputs.write_curves(folder, size.references)
    inputs.write_clip(folder / "clip.mp4", size.cycles)
    day_2 = datetime.now(UTC) - timedelta(days=DAYS - 2)
    for line in ALONE:
        yield line, run(folder, line.format(day_2=f"{day_2:%Y-%m-%dT%H:%MZ}"))
        if line.startswith("events export"):
            (folder / "output").rename(folder / "export.jsonl")


def helps(folder: Path) -> Timings:
    yield "--help", run(folder, "--help")
    each = [run(folder, f"{name} --help") for name in commands()]
    yield f"the slowest of {len(each)} commands' --help", max(each, key=lambda it: it["cpu"])


def run(folder: Path, line: str, may_fail: bool = False) -> Figures:
    with (folder / "output").open("w") as output:
        before, began = _children_cpu_s(), time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "taktsight", *shlex.split(line)],
            cwd=folder,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        )
        figures = {"wall": time.perf_counter() - began, "cpu": _children_cpu_s() - before}
    if "Traceback" in done.stderr or (done.returncode and not may_fail):
        raise SystemExit(f"taktsight {line} failed: {done.stderr}")
    return figures


def _children_cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
