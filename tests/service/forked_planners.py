"""Planner processes that are forked from one that has loaded the kernels, which saves seconds."""

import asyncio
import multiprocessing
import os
from multiprocessing.connection import Connection

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["pytest", __name__, "tests.service.warm_planner"])


def fork_planners(monkeypatch):
    """A test that changes the planner through PYTHONPATH still gets a fresh interpreter."""
    start, path = asyncio.create_subprocess_exec, os.environ.get("PYTHONPATH")

    async def fork(*command, **options):
        is_planner = "scheduler.service.planner.process" in command
        if not is_planner or os.environ.get("PYTHONPATH") != path:
            return await start(*command, **options)
        return await asyncio.to_thread(Forked, int(command[-1]))

    monkeypatch.setattr(asyncio, "create_subprocess_exec", fork)


class Forked:
    def __init__(self, pipe):
        with Connection(os.dup(pipe)) as connection:
            self._process = FORKS.Process(target=plan, args=[connection], daemon=True)
            self._process.start()
        self.kill = self._process.kill

    async def wait(self):
        await asyncio.to_thread(self._process.join)
        return self._process.exitcode


def plan(connection):
    from scheduler.service.planner.process import PlannerProcess

    PlannerProcess(connection).run()
