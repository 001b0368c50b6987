"""The real tracker and the shipped network, on public video."""

from itertools import islice

import pytest

from perception.behaviour.monitor import BehaviourMonitor
from perception.people.tracker import PeopleTracker
from perception.video.recording import Recording
from tests.behaviour.stage import briefing_of


def observed(video, every=1):
    monitor, tracker = BehaviourMonitor(briefing_of()), PeopleTracker()
    with Recording(video) as recording:
        frames = islice(recording, 0, None, every)
        return [(it.t, seen) for it in frames for seen in monitor.update(it, tracker.update(it))]


@pytest.mark.parametrize(
    ("clip", "start_s", "every"),
    [
        ("urfall-noncommercial/fall-02", 1.3, 1),
        ("urfall-noncommercial/fall-27", 1.67, 3),
        ("gmdcsa24/s3_fall_15", 1.9, 1),
    ],
)
def test_a_real_fall_is_suspected_within_two_seconds(shared, clip, start_s, every):
    log = observed(shared / f"data/video/{clip}.mp4", every)
    t, step = next((t, seen.anomaly) for t, seen in log if seen.HasField("anomaly"))
    assert step.label == "fall"
    assert start_s < t < start_s + 2


@pytest.mark.parametrize(("clip", "pose"), [("s3_adl_07", "squatting"), ("s3_adl_19", "bending")])
def test_real_squats_and_bends_are_named_and_are_no_falls(shared, clip, pose):
    log = observed(shared / f"data/video/gmdcsa24/{clip}.mp4")
    assert pose in [seen.worker.label for _, seen in log]
    assert not any(seen.HasField("anomaly") for _, seen in log)
