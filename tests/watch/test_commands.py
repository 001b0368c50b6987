"""`watch` and `analyze` as processes: a real stream, the other back end, objects and Ctrl-C."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, closing, suppress

import pytest

from perception.reports import describe
from perception.video.recording import Recording
from taktsight.commands.cameras.watch import watch as watch_command
from taktsight_api.errors import BadInput
from tests.domain.plant import workshop
from tests.end_to_end.plant import PATIENCE_S, Plant, Process
from tests.objects.bench import briefing
from tests.service.harness import Running
from tests.vision.rtsp import RtspCamera
from tests.watch.scheduler import eventually


@pytest.fixture
def plant(tmp_path):
    with closing(Plant(tmp_path)) as plant:
        yield plant


@pytest.fixture
def rtsp(program, tmp_path):
    with ExitStack() as stack:
        camera = RtspCamera(program, tmp_path, stack)
        camera.switch_on()
        yield camera


def heard(scheduler, kind):
    observations = [it for request in scheduler.requests for it in request.observations]
    return [record["label"] for record in map(describe, observations) if record["type"] == kind]


def test_the_scheduler_hears_that_a_stream_was_cut_and_is_back(plant, scheduler, rtsp):
    def comes_to(state):
        eventually(lambda: heard(scheduler, "sight")[-1:] == [state], PATIENCE_S)

    watch = plant.start("watch", rtsp.url, "--camera", "hall", "--server", scheduler.address)
    comes_to("seeing")
    rtsp.switch_off()
    comes_to("stalled")
    rtsp.switch_on()
    comes_to("seeing")
    assert watch.interrupt() == 0
    assert "s3cret" not in watch.stdout + watch.stderr


def test_a_slip_in_a_cameras_name_does_not_lift_its_masks(tmp_path, shared, monkeypatch, nobody):
    monkeypatch.setenv("TAKTSIGHT_STATE", str(tmp_path / "state"))
    clip = shared / "data/video/gmdcsa24/s1_adl_10.mp4"
    masked = workshop()
    masked.cameras["cam"].masks["door"].polygon.extend(masked.cameras["cam"].zones["bay"].polygon)
    with Running(tmp_path, site=masked) as running:
        for slip in ("Cam", "cma"):
            with pytest.raises(BadInput, match=f"no camera '{slip}'; it has 'cam'"):
                watch_command(str(clip), slip, running.address)
        with pytest.raises(BadInput, match="has privacy masks that this name would lift"):
            watch_command(f"rtsp://{nobody}/", "dock", running.address)
        assert not running.events("WorkerObserved")


@pytest.mark.extras
def test_stock_mediapipe_follows_a_live_worker(plant, scheduler, shared, monkeypatch):
    monkeypatch.setenv("TAKTSIGHT_MODELS", str(shared / "models"))
    clip = shared / "data/video/gmdcsa24/s1_adl_10.mp4"
    options = "--camera", "hall", "--server", scheduler.address, "--pose-backend", "mediapipe"
    plant.run("watch", clip, *options)
    assert "entered" in heard(scheduler, "presence")
    assert {"standing", "walking"} & set(heard(scheduler, "pose"))
    assert heard(scheduler, "sight")[-1] == "ended"


@pytest.mark.extras
def test_what_an_object_model_finds_in_a_stream_reaches_the_scheduler(scheduler, rtsp, tmp_path):
    """An untrained model with no threshold finds tools everywhere, which is all that this needs."""
    import torch

    from perception.objects import network
    from perception.objects.card import Card, ObjectClass

    torch.manual_seed(0)
    card = Card((ObjectClass("hammer", "tool"),), side_px=128, threshold=0)
    (tmp_path / "model").write_bytes(network.to_bytes(network.build(classes=1), card))
    scheduler.briefing = briefing(tmp_path / "model")
    # The model gets only spare CPU time, and other tests leave none.
    eager = "from perception.objects import runners; runners.give_way = id; import runpy; "
    command = [sys.executable, "-c", eager + "runpy.run_module('taktsight', run_name='__main__')"]
    command += ["watch", rtsp.url, "--camera", "hall", "--server", scheduler.address]
    watch = Process(command, tmp_path, "watch", traced=False)
    try:
        watch.says("A hammer is lying on the floor")
    finally:
        assert watch.interrupt() == 0
    assert "tool_on_floor" in heard(scheduler, "anomaly")


def test_analyze_shows_progress_on_a_terminal_and_ctrl_c_leaves_whole_files(shared, tmp_path):
    clip = shared / "data/tracking/PETS09-S2L1/video.avi"
    command = [sys.executable, "-m", "taktsight", "analyze", clip, "--events", "e"]
    terminal, its_end = pty.openpty()
    with (
        os.fdopen(terminal, "rb", buffering=0) as screen,
        subprocess.Popen(
            [*command, "--render", "r.mp4"],
            cwd=tmp_path,
            stderr=its_end,
            env=os.environ | {"TERM": "xterm", "NO_COLOR": "1"},
        ) as process,
    ):
        os.close(its_end)
        shown = b""
        while not re.search(rb"Analysing.*\b([3-9]|\d\d+)/795", shown):
            shown += screen.read(4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # A terminal's way of ending.
            while more := screen.read(4096):
                shown += more
    assert process.returncode == 130
    assert b"Traceback" not in shown
    assert [json.loads(line) for line in (tmp_path / "e").read_text().splitlines()]
    assert 2 <= len(list(Recording(tmp_path / "r.mp4"))) < 795
