"""The real tracker and the shipped network, on public video."""

import subprocess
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


def encoded(video, folder, filters, *options):
    path = folder / "clip.mkv"
    command = ["ffmpeg", "-v", "error", "-i", video, "-an", "-vf", filters, *options, path]
    subprocess.run(command, check=True)
    return path


@pytest.mark.parametrize(
    ("clip", "filters", "options"),
    [
        ("quva-006_cucumber", "fps=8", "-crf 30"),
        ("hand-rubbing-1", "fps=10", "-crf 32"),
        ("fixture", "fps=3,setpts=2*PTS", "-c:v mjpeg -q:v 4"),
    ],
)
def test_hands_alone_have_no_pose_and_do_not_fall(shared, tmp_path, clip, filters, options):
    video = encoded(shared / f"data/footage/{clip}.mp4", tmp_path, filters, *options.split())
    assert {seen.worker.type for _, seen in observed(video)} == {"presence"}


@pytest.mark.parametrize(
    ("clip", "filters"),
    [
        ("drilling-rig", "trim=15:19,fps=10"),
        ("office", "trim=6.3:6.7,setpts=16*(PTS-STARTPTS),fps=2"),
        ("quva-054_stirring", "fps=4,crop=iw*0.86:ih*0.9,scale=720:-2,eq=gamma=0.8"),
        ("quva-041_monkey_bars", "trim=0:5,fps=6"),
    ],
)
def test_people_who_lean_sit_or_swing_are_not_down(shared, tmp_path, clip, filters):
    log = observed(encoded(shared / f"data/footage/{clip}.mp4", tmp_path, filters, "-c:v", "ffv1"))
    assert log
    assert not any(seen.HasField("anomaly") for _, seen in log)


@pytest.mark.parametrize(
    ("clip", "start_s", "width"), [("s3_fall_15", 1.9, "iw/2"), ("s3_fall_20", 2.3, "iw*9/16")]
)
def test_a_fall_is_found_in_a_picture_that_is_squeezed_with_no_tag(
    shared, tmp_path, clip, start_s, width
):
    """The second has the shape of an upright 3:4 picture, so only the body gives it away."""
    filters = f"trim=0:{start_s + 2},scale={width}:ih,setsar=1"
    log = observed(encoded(shared / f"data/video/gmdcsa24/{clip}.mp4", tmp_path, filters))
    (t,) = (t for t, seen in log if seen.HasField("anomaly"))
    assert t > start_s
