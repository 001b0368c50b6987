"""The real Mask R-CNN: trained by the command on drawn pictures, and run as a camera runs it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from itertools import count

import psutil
import pytest

from perception.objects import runners
from perception.objects.card import FORMAT, read_card
from perception.objects.monitor import ObjectMonitor
from perception.pipeline import Pipeline
from taktsight_api.errors import BadInput
from taktsight_api.v1.observation_pb2 import AnomalyObservation
from tests.objects.bench import briefing, drawn, frame, picture, save, wait_for

pytestmark = pytest.mark.extras

HAMMER, CRATE = (80, 14, 56, 24), (20, 60, 40, 40)
"""Where no training picture has them."""


def train(folder, *options):
    save(drawn(folder / "coco"), folder / "coco/labels.json")
    command = [
        sys.executable,
        "-m",
        "taktsight",
        "train",
        "objects",
        "coco",
        "--out",
        "m",
        *options,
    ]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.Popen(command, cwd=folder, env=one_thread, stdout=subprocess.PIPE, text=True)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with train(folder, "--steps", "80", "--size", "160", "--kind", "product=crate") as process:
        printed = process.stdout.read()
    assert process.returncode == 0
    return folder / "m", printed


@pytest.fixture
def model(trained):
    return trained[0]


def test_the_model_carries_its_classes_and_the_report_lists_them(trained):
    path, printed = trained
    assert read_card(path).classes == (("claw_hammer", "tool"), ("crate", "product"))
    rows = [line.split() for line in printed.splitlines()]
    assert ["claw_hammer", "2", "2", "1.00", "1.00"] in rows
    assert ["product", "2", "2", "1.00", "1.00"] in rows


def test_it_finds_objects_in_new_places_at_the_camera_s_own_size(model):
    objects = ObjectMonitor(briefing(model), background=False)
    found = objects.update(frame(0, picture(HAMMER, CRATE, scale=4)))
    assert {(it.kind, it.name): it.box for it in found} == {
        ("tool", "claw_hammer"): pytest.approx((320, 56, 544, 152), abs=30),
        ("product", "crate"): pytest.approx((80, 240, 240, 400), abs=30),
    }
    assert objects.update(frame(1, picture(scale=4))) == []


def test_a_recording_gives_the_same_boxes_every_time(model):
    def run():
        objects = ObjectMonitor(briefing(model), background=False)
        return [objects.update(frame(t, picture((20 + 9 * t, 30, 56, 24)))) for t in range(3)]

    first = run()
    assert first == run()
    assert first[0] != first[1]


def test_a_tool_left_lying_is_an_anomaly_until_it_is_taken_away(model, tmp_path):
    steps = []
    with closing(Pipeline(briefing(model), references=tmp_path)) as pipeline:
        for t in (i / 2 for i in range(14)):
            observations = pipeline.update(frame(t, picture(HAMMER if t < 5 else None, CRATE)))
            steps += [(t, it.anomaly) for it in observations if it.HasField("anomaly")]
    assert [(t, it.state) for t, it in steps] == [
        (2, AnomalyObservation.STATE_SUSPECTED),
        (3, AnomalyObservation.STATE_CONFIRMED),
        (5.5, AnomalyObservation.STATE_CLEARED),
    ]
    assert steps[0][1].text == "A claw hammer is lying on the floor"


def model_processes():
    children = psutil.Process().children()
    return [it for it in children if "perception.objects.child" in it.cmdline()]


def test_a_hung_model_holds_no_frame_up_and_a_dead_one_is_reported_and_restarted(
    model, monkeypatch
):
    monkeypatch.setattr(runners, "give_way", lambda _: None)  # Other tests leave no spare time.
    frames = (frame(i / 100, picture(HAMMER)) for i in count())
    with closing(ObjectMonitor(briefing(model))) as objects:
        assert [it.kind for it in wait_for(lambda: objects.update(next(frames)))] == ["tool"]
        (child,) = model_processes()
        child.suspend()
        assert [objects.update(next(frames)) for _ in range(1200)][-1] is None
        assert objects.blind
        child.kill()
        assert [it.kind for it in wait_for(lambda: objects.update(next(frames)))] == ["tool"]
        wait_for(lambda: objects.update(next(frames)) and not objects.blind)
        assert model_processes() != [child]
    wait_for(lambda: not model_processes())


def test_the_model_s_process_gets_only_spare_time(model):
    with closing(ObjectMonitor(briefing(model))):
        (child,) = wait_for(model_processes)
        wait_for(lambda: os.sched_getscheduler(child.pid) == os.SCHED_IDLE)
    wait_for(lambda: not child.is_running())


def test_the_cause_of_a_crash_is_told(tmp_path, monkeypatch):
    monkeypatch.setattr(runners, "give_way", lambda _: None)
    (tmp_path / "m").write_text("not a model")
    with closing(runners.ProcessRunner(tmp_path / "m")) as runner:
        assert "m: this is damaged, or is no model" in wait_for(lambda: runner.trouble)


def test_a_file_that_is_cut_short_foreign_or_from_a_later_release_is_refused(model, tmp_path):
    from safetensors.numpy import save_file

    path, card = tmp_path / "m", json.loads(read_card(model).metadata()[FORMAT])
    path.write_bytes(model.read_bytes()[:-100])
    with pytest.raises(BadInput, match="damaged"):
        read_card(path)
    for metadata, cause in (
        (None, "no model from"),
        ({FORMAT: json.dumps(card)}, "damaged"),
        ({FORMAT: json.dumps(card | {"version": 2})}, "a later Taktsight"),
    ):
        save_file({"other": picture()}, path, metadata)
        with pytest.raises(BadInput, match=cause):
            ObjectMonitor(briefing(path), background=False)


def test_a_model_is_never_overwritten(model, taktsight):
    before = model.read_bytes()
    done = taktsight("train", "objects", model.parent / "coco", "--out", model)
    assert (done.returncode, model.read_bytes()) == (2, before)
    assert "exists already" in done.stderr


def test_ctrl_c_keeps_the_best_model_so_far(tmp_path):
    from perception.training.objects.fitting import download_backbone

    with train(tmp_path, "--steps", "40", "--backbone", download_backbone()) as process:
        next(line for line in process.stdout if "saved" in line)
        process.send_signal(signal.SIGINT)
        printed = process.stdout.read()
    assert process.returncode == 130
    assert "Stopped." in printed
    assert "model: m" in printed
    assert read_card(tmp_path / "m").words == {"claw_hammer", "tool", "crate"}
    assert sorted(it.name for it in tmp_path.iterdir()) == ["coco", "m"]
