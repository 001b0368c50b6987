"""Real `serve` processes, clients that keep writing to them, and an audit of what the log kept."""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import psutil

from scheduler.store.log import open_reader
from scheduler.store.verify import find_faults
from taktsight import cli
from taktsight_api.client import Client
from taktsight_api.errors import Unavailable
from taktsight_api.v1 import job_service_pb2 as jobs
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from tests.store.waiting import PATIENCE_S, wait_until


class Serve:
    """One `taktsight serve`. Its messages go through a pipe, which no full disk stops."""

    def __init__(self, url, *options, port=0):
        arguments = ["serve", "--db", url, *options]
        arguments += ["--listen", f"127.0.0.1:{port}", "--http", "127.0.0.1:0"]
        self.output = ""
        messages = self._start(arguments)
        self._listener = threading.Thread(target=self._listen, args=(messages,), daemon=True)
        self._listener.start()

    def exit_status(self, patience_s=PATIENCE_S):
        """None if it is still running."""
        with suppress(psutil.TimeoutExpired):
            return self.process.wait(patience_s)

    def says(self, pattern):
        wait_until(lambda: re.search(pattern, self.output) or not self._listener.is_alive())
        found = re.search(pattern, self.output)
        assert found, self.output
        return found

    @property
    def address(self):
        """Waits until it serves."""
        return self.says(r"Serving gRPC on (\S+)")[1]

    def kill(self):
        """As a power cut would: the planner's process goes too."""
        if self.exit_status(0) is None:
            children = self.process.children()
            for process in (self.process, *children):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        assert self.exit_status() is not None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        assert "Traceback" not in self.output, self.output

    def _start(self, arguments):
        self.process = psutil.Popen(
            [sys.executable, "-m", "taktsight", *arguments],
            cwd=tempfile.gettempdir(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return self.process.stdout

    def _listen(self, messages):
        with messages:
            for line in messages:
                self.output += line


class ForkedServe(Serve):
    """The same, forked from a process with the modules loaded, at a tenth of the cost."""

    def exit_status(self, patience_s=PATIENCE_S):
        self._child.join(patience_s)
        return self._child.exitcode

    def _start(self, arguments):
        forks = multiprocessing.get_context("forkserver")
        forks.set_forkserver_preload(_PRELOADED)
        ours, theirs = forks.Pipe(duplex=False)
        self._child = forks.Process(target=_run_command, args=(arguments, theirs))
        with ours, theirs:
            self._child.start()
            self.process = psutil.Process(self._child.pid)
            return os.fdopen(os.dup(ours.fileno()))


_PRELOADED = [
    "taktsight.commands",
    "scheduler.server",
    "scheduler.store.databases.postgres",
    "alembic",
]


def _run_command(arguments, output):
    for descriptor in (1, 2):
        os.dup2(output.fileno(), descriptor)
    sys.stdout, sys.stderr = (os.fdopen(descriptor, "w", buffering=1) for descriptor in (1, 2))
    sys.argv[1:] = arguments
    cli.main()


def observation_batch(camera, first, size):
    now = {"seconds": int(time.time())}
    observations = [
        {"sequence": n, "observe_time": now, "worker": {"track": n, "text": "A worker is sitting"}}
        for n in range(first, first + size)
    ]
    return ReportObservationsRequest(camera=camera, run="run", observations=observations)


class Load:
    """Two cameras, an MES and a watcher. Each remembers what it has been told, and never sends
    again what was acknowledged, so that a loss cannot heal before the audit.
    """

    def __init__(self, address, pause_s=0.01):
        self.acknowledged = []
        self.watched = []
        self.refusals = 0
        self._pause_s = pause_s
        self._abandoned = False
        self._client = Client(address)
        self._stop = threading.Event()
        pool = ThreadPoolExecutor(4)
        self._writers = [pool.submit(self._camera, name) for name in ("cam-1", "cam-2")]
        self._writers.append(pool.submit(self._mes))
        self._watcher = pool.submit(self._watch)
        pool.shutdown(wait=False)

    def goes_on(self, writes=100):
        """Waits for that many more acknowledged events."""
        goal = len(self.acknowledged) + writes
        wait_until(lambda: self._raise_failure() or len(self.acknowledged) >= goal)

    def audit(self, url):
        """Ends the load, and checks the log against all that was answered or shown."""
        self._stop.set()
        for writer in self._writers:
            writer.result(PATIENCE_S)
        with open_reader(url) as log:
            head = log.head()
            wait_until(lambda: self._raise_failure() or len(self.watched) >= head)
            assert list(find_faults(log, log.rows(0, head))) == []
            stored = Counter()
            for record, watched in zip(log.read(until=head), self.watched, strict=False):
                assert watched == (record.position, record.type, record.recorded_us)
                if key := _written_by_load(record):
                    stored[key] += 1
        acknowledged = Counter(self.acknowledged)
        assert not acknowledged - stored, f"lost: {acknowledged - stored}"
        assert not stored - acknowledged, f"doubled: {stored - acknowledged}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._abandoned = True
        self._client.close()

    def _raise_failure(self):
        for task in (*self._writers, self._watcher):
            if task.done():
                task.result()

    def _send(self, call, request):
        while not self._abandoned:
            try:
                call(request, timeout=5)
                return not self._stop.wait(self._pause_s)
            except Unavailable:
                self.refusals += 1
                time.sleep(0.02)
        return False

    def _camera(self, name):
        for first in count(1, 10):
            batch = observation_batch(name, first, 10)
            more = self._send(self._client.cameras.ReportObservations, batch)
            self.acknowledged += [(name, n) for n in range(first, first + 10)]
            if not more:
                return

    def _mes(self):
        option = {"resource": "lathe", "duration": {"seconds": 600}}
        job = {"operations": [{"operation_id": "10", "options": [option]}]}
        for number in count():
            name = f"J{number}"
            create = jobs.CreateJobRequest(job_id=name, job=job, request_id=f"create {name}")
            self._send(self._client.jobs.CreateJob, create)
            self.acknowledged.append(("JobCreated", name))
            if number % 20:  # So that the plan stays small however long the load lasts.
                cancel = jobs.CancelJobRequest(name=f"jobs/{name}", request_id=f"cancel {name}")
                self._send(self._client.jobs.CancelJob, cancel)
                self.acknowledged.append(("JobCancelled", name))
            if self._stop.is_set():
                return

    def _watch(self):
        for event in self._client.follow(0):
            self.watched.append((event.position, event.type, event.record_time.ToMicroseconds()))


def _written_by_load(record):
    message = record.message()
    match record.type:
        case "WorkerObserved":
            return message.camera, message.worker.track
        case "JobCreated":
            return record.type, message.job.name.removeprefix("jobs/")
        case "JobCancelled":
            return record.type, message.job
    return None


def kill_repeatedly(url, port, kills, rng, mean_life_s=0.1):
    """Kills the server at random moments under load. Returns how many writes were acknowledged."""
    with Load(f"127.0.0.1:{port}", pause_s=0.002) as load:
        for life in range(1, kills + 1):
            with ForkedServe(url, port=port) as server:
                if life % 50 == 0:  # Most lives are over before the planner has loaded.
                    server.says("plan revised")
                load.goes_on()
                time.sleep(rng.expovariate(1 / mean_life_s))
        with ForkedServe(url, port=port):
            load.goes_on()
            load.audit(url)
    return len(load.acknowledged)
