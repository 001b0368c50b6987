from contextlib import closing

import grpc
import pytest

from perception.watch.briefings import Briefings, shifted
from taktsight_api.errors import Unauthenticated, Unavailable
from taktsight_api.v1.observation_pb2 import Briefing
from tests.watch.scheduler import Scheduler, eventually

MASKED = Briefing(camera={"masks": {"door": {"polygon": [{}, {"x": 0.5}, {"y": 0.5}]}}})


def test_a_new_briefing_arrives_also_after_the_scheduler_has_restarted(
    scheduler, service, tmp_path
):
    with closing(Briefings(service, "c", tmp_path / "b")) as briefings:
        assert briefings.current() == Briefing()
        assert not briefings.changed(0)
        scheduler.stop()
        scheduler.briefing = MASKED
        scheduler.start()
        eventually(lambda: briefings.changed(0))
        assert briefings.current() == MASKED


def test_the_masks_hold_from_the_start_while_the_scheduler_is_away(scheduler, service, tmp_path):
    scheduler.briefing = MASKED
    Briefings(service, "c", tmp_path / "b").close()
    scheduler.stop()
    with closing(Briefings(service, "c", tmp_path / "b")) as briefings:
        assert briefings.current() == MASKED


@pytest.mark.parametrize("saved", [None, "", "{}", "[]", '{"format": 2, "briefing": {}}', "\0\0"])
def test_a_camera_that_cannot_know_its_masks_does_not_start(saved, scheduler, service, tmp_path):
    if saved is not None:
        (tmp_path / "b").write_text(saved)
    scheduler.stop()
    with pytest.raises(Unavailable):
        Briefings(service, "c", tmp_path / "b")


def test_a_saved_briefing_does_not_hide_a_wrong_token(scheduler, service, tmp_path, monkeypatch):
    Briefings(service, "c", tmp_path / "b").close()
    scheduler.stop()
    monkeypatch.setattr(
        Scheduler,
        "WatchBriefing",
        lambda _, __, call: call.abort(grpc.StatusCode.UNAUTHENTICATED, ""),
    )
    scheduler.start()

    def refused():
        try:
            Briefings(service, "c", tmp_path / "b").close()
        except Unauthenticated:
            return True

    assert eventually(refused)


def test_a_briefing_is_shifted_to_the_cameras_clock():
    def briefing(s):
        start, end = {"seconds": s}, {"seconds": s + 60}
        return Briefing(
            calendars={"day": {"periods": [{"start_time": start, "end_time": end}]}},
            stations=[
                {"task": {"start_time": start, "duration": {"seconds": 5}}},
                {"confirmed": [{"start_time": start, "finish_time": end}]},
            ],
        )

    assert shifted(briefing(5000), -1000) == briefing(4000)
