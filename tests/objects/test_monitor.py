"""When objects are known, unknown or a fault. A fake takes the place of the model's process."""

import subprocess
import sys

import pytest

from perception.behaviour.movable import MovableObject
from perception.objects import card, monitor
from perception.objects.card import Card, ObjectClass
from perception.objects.monitor import ObjectMonitor
from perception.objects.runners import Inference
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.camera_pb2 import Area, Point
from tests.domain.plant import Plant, anomaly, sight, workshop
from tests.objects.bench import briefing, frame, picture

HAMMER = MovableObject("tool", (0.25, 0.5, 0.5, 1.0), "hammer")


class FakeRunner:
    def __init__(self):
        self.latest, self.words, self.trouble = None, {"tool", "hammer"}, ""
        self.answers, self.asked = True, []

    def offer(self, frame):
        self.asked.append(frame.t)
        if self.answers:
            self.latest = Inference(frame.t, [HAMMER])
        return True

    def close(self):
        pass


@pytest.fixture
def runner(monkeypatch):
    runner = FakeRunner()
    monkeypatch.setattr(monitor, "ProcessRunner", lambda _: runner)
    monkeypatch.setattr(monitor, "read_card", lambda _: Card((ObjectClass("hammer", "tool"),), 160))
    return runner


def test_it_looks_once_a_second_and_every_frame_gets_the_latest_in_pixels(runner):
    objects = ObjectMonitor(briefing("m"))
    seen = [objects.update(frame(i / 8)) for i in range(20)]
    assert runner.asked == [0, 1, 2]
    assert seen == [[MovableObject("tool", (40, 60, 80, 120), "hammer")]] * 20


def test_an_old_look_expires_into_unknown_and_then_into_a_fault(runner):
    objects = ObjectMonitor(briefing("m"))
    objects.update(frame(0))
    runner.answers = False
    steps = [(objects.update(frame(t)) is None, objects.blind) for t in (4, 6, 10, 12)]
    assert steps == [(False, False), (True, False), (True, False), (True, True)]
    runner.answers = True
    assert objects.update(frame(13))
    assert not objects.blind


def test_a_model_has_a_minute_to_start(runner):
    runner.answers = False
    objects = ObjectMonitor(briefing("m"))
    steps = [(objects.update(frame(t)), objects.blind) for t in (100, 159, 161)]
    assert steps == [(None, False), (None, False), (None, True)]


def test_a_gap_in_the_video_is_no_fault_of_the_model(runner):
    objects = ObjectMonitor(briefing("m"))
    objects.update(frame(0))
    runner.answers = False
    assert objects.update(frame(600)) is None
    assert not objects.blind


@pytest.mark.parametrize(("word", "blind"), [("tool", True), ("", False)])
def test_a_crash_is_a_fault_at_once_if_a_rule_needs_objects(runner, word, blind):
    objects = ObjectMonitor(briefing("m", word))
    runner.trouble = "its process ended"
    objects.update(frame(0))
    assert objects.blind == blind


def test_what_was_found_before_a_new_privacy_mask_is_forgotten(runner):
    objects = ObjectMonitor(briefing("m"))
    objects.update(frame(0))
    runner.answers = False
    objects.brief(briefing("m"))
    assert objects.update(frame(0.1))
    corners = [Point(x=0, y=0), Point(x=1, y=0), Point(x=1, y=1)]
    objects.brief(briefing("m", masks={"door": Area(polygon=corners)}))
    assert objects.update(frame(0.2)) is None
    assert runner.asked == [0, 0.2]


def test_what_was_found_at_another_picture_size_is_forgotten(runner):
    objects = ObjectMonitor(briefing("m"))
    objects.update(frame(0))
    runner.answers = False
    assert objects.update(frame(0.1, picture(scale=2))) is None


@pytest.mark.parametrize(
    ("model", "cause"), [("m", "finds only hammer, tool"), ("", "has no object_model")]
)
def test_a_rule_that_cannot_be_served_is_refused_at_the_start_and_a_fault_later(
    runner, model, cause
):
    with pytest.raises(BadInput, match=f"rule 'tidy' needs an object model .*'product'.*{cause}"):
        ObjectMonitor(briefing(model, "product"))
    objects = ObjectMonitor(briefing("m", "hammer"))
    objects.brief(briefing(model, "product"))
    objects.update(frame(0))
    assert objects.blind


def test_the_scheduler_raises_a_fault_but_knows_that_people_are_still_seen():
    plant = Plant(workshop())
    plant.see(anomaly("suspected"), sight("no_objects"))
    fall, fault = plant.state.alarms.values()
    assert fall.state == Alarm.STATE_SUSPECTED
    assert fault.kind == "camera_blind"
    assert "cannot look for objects" in fault.text


def test_a_missing_model_is_refused(tmp_path):
    with pytest.raises(BadInput, match="no such object model on this machine"):
        ObjectMonitor(briefing(tmp_path / "gone"))


def test_without_torch_one_line_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(card, "find_spec", lambda _: None)
    (tmp_path / "m").touch()
    with pytest.raises(Failure, match=r"^[^\n]*pip install 'taktsight\[torch\]'$"):
        ObjectMonitor(briefing(tmp_path / "m"))


def test_the_camera_s_own_process_never_imports_torch():
    code = "import sys, perception.objects.monitor; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
