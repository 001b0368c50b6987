from contextlib import closing

import cv2
import numpy as np
import pytest

from perception.people.tracker import PeopleTracker
from perception.pipeline import Pipeline
from perception.reports import describe
from perception.video.frame import Frame
from perception.watch.briefings import Briefings
from perception.watch.loop import watch
from perception.watch.spool import Spool
from perception.watch.uplink import Uplink
from taktsight_api.v1.observation_pb2 import Briefing


class Camera:
    """Gives a frame a second, except in the seconds that are `stalled`."""

    def __init__(self, seconds, stalled=()):
        self.t, self.view, self._seconds, self._stalled = 0, None, seconds, stalled
        self._noise = np.random.default_rng(0)
        self._room = cv2.resize(self._noise.integers(60, 200, (12, 16, 3), np.uint8), (320, 240))

    @property
    def ended(self):
        return self.t >= self._seconds

    def set_camera(self, camera):
        self.view = camera

    def read(self):
        self.t += 1
        image = self._room + self._noise.integers(0, 6, self._room.shape, np.uint8)
        return None if self.t in self._stalled else Frame(image, self.t, self.t, 1e9 + self.t)


@pytest.fixture(scope="module")
def tracker():
    return PeopleTracker()


@pytest.fixture
def watching(service, tracker, tmp_path):
    """Yields the turns of the loop, each with the camera's briefings."""

    def run(camera):
        with (
            closing(Spool(tmp_path / "s")) as spool,
            closing(Briefings(service, "c", tmp_path / "b")) as briefings,
            closing(Pipeline(briefings.current(), tracker, references=tmp_path, live=True)) as seer,
            closing(Uplink(service, "c", spool)) as uplink,
        ):
            for _ in watch(camera, seer, briefings, uplink, lambda: camera.t):
                yield briefings

    return run


def sights(scheduler):
    observations = [o for request in scheduler.requests for o in request.observations]
    return [describe(o)["label"] for o in observations if o.HasField("sight")]


def test_the_scheduler_hears_of_a_stall_of_the_recovery_and_of_the_end(scheduler, watching):
    list(watching(Camera(14, stalled=range(3, 11))))
    assert sights(scheduler) == ["seeing", "stalled", "seeing", "ended"]


def test_a_new_mask_reaches_the_camera_before_its_next_frame(scheduler, watching):
    camera, masks = Camera(3), []
    for briefings in watching(camera):
        masks.append(list(camera.view.masks))
        scheduler.briefing = Briefing(camera={"masks": {"door": {"polygon": [{}, {}, {}]}}})
        briefings.catch_up()
    assert masks[:2] == [[], ["door"]]


def test_a_rule_that_the_camera_cannot_serve_is_a_fault_and_does_not_stop_it(scheduler, watching):
    for briefings in watching(Camera(4)):
        scheduler.briefing = Briefing(rules={"r": {"kind": "KIND_TOOL_ON_FLOOR", "object": "tool"}})
        briefings.catch_up()
    assert sights(scheduler) == ["seeing", "no_objects", "ended"]


def test_a_view_with_more_people_than_are_followed_is_a_fault(scheduler, watching, monkeypatch):
    camera = Camera(9)
    for _ in watching(camera):
        monkeypatch.setattr("perception.pipeline.MAX_PEOPLE", 0 if camera.t == 1 else 40)
    assert sights(scheduler) == ["seeing", "crowded", "seeing", "ended"]
