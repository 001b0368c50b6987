import os
import signal
import threading
import time
from contextlib import ExitStack
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.video.address import redact
from perception.video.clock import StreamClock
from perception.video.live import LiveSource
from perception.video.sight import SightMonitor
from taktsight_api.errors import BadInput
from taktsight_api.v1.camera_pb2 import Camera
from taktsight_api.v1.observation_pb2 import SightObservation
from tests.vision.rtsp import RtspCamera


@pytest.fixture
def rtsp(program, tmp_path):
    with ExitStack() as stack:
        camera = RtspCamera(program, tmp_path, stack)
        camera.switch_on()
        yield camera


def read_until(state, source, monitor, frames):
    deadline_s = time.monotonic() + 90
    while time.monotonic() < deadline_s:
        frame = source.read()
        frames += [frame] if frame else []
        if monitor.update(frame) == state:
            return
    pytest.fail(f"the camera never came to {SightObservation.State.Name(state)}")


@pytest.mark.parametrize("fault", ["restart", "hang"])
def test_a_stream_that_stops_is_reported_and_comes_back_with_time_still_rising(rtsp, capfd, fault):
    monitor, frames = SightMonitor(), []
    with LiveSource(rtsp.url) as source:
        read_until(SightObservation.STATE_SEEING, source, monitor, frames)
        rtsp.switch_off() if fault == "restart" else rtsp.server.send_signal(signal.SIGSTOP)
        read_until(SightObservation.STATE_STALLED, source, monitor, frames)
        rtsp.switch_on() if fault == "restart" else rtsp.server.send_signal(signal.SIGCONT)
        read_until(SightObservation.STATE_SEEING, source, monitor, frames)
    assert all(a.t < b.t and a.number < b.number for a, b in pairwise(frames))
    assert frames[-1].t - frames[-2].t > 2
    assert "s3cret" not in "".join(capfd.readouterr())


def test_closing_waits_for_a_read_that_hangs(rtsp):
    others = set(threading.enumerate())
    with LiveSource(rtsp.url) as source:
        next(filter(None, (source.read() for _ in range(200))))
        rtsp.server.send_signal(signal.SIGSTOP)
        source.read()
    assert "camera" not in [thread.name for thread in set(threading.enumerate()) - others]


def test_a_slow_reader_gets_the_newest_frame(rtsp):
    with LiveSource(rtsp.url) as source:
        first = next(filter(None, (source.read() for _ in range(200))))
        time.sleep(3)
        asked = time.time()
        second = next(filter(None, (source.read() for _ in range(200))))
        assert second.number - first.number > 15
        assert asked - second.wall_time < 1
        assert source.dropped > 0


def test_a_wrong_password_is_one_line_that_does_not_hold_it(rtsp, taktsight):
    noisy = os.environ | {"OPENCV_LOG_LEVEL": "DEBUG", "OPENCV_FFMPEG_LOGLEVEL": "56"}
    done = taktsight("snapshot", rtsp.url.replace("s3cret", "wr0ng"), "--out", "a.png", env=noisy)
    assert done.returncode == 1
    assert f"rtsp://***@127.0.0.1:{rtsp.port}/hall: the camera refuses the user name" in done.stderr
    assert "wr0ng" not in done.stdout + done.stderr


def test_a_file_plays_in_real_time_takes_a_new_rotation_and_ends(ffmpeg):
    began_s, frames = time.monotonic(), []
    with LiveSource(str(ffmpeg("a.mp4"))) as source:
        while not source.ended:
            if frame := source.read():
                frames.append(frame)
                source.set_camera(Camera(rotation=270))
    assert time.monotonic() - began_s >= 1.9
    assert (frames[0].size, frames[-1].size) == ((160, 120), (120, 160))
    assert len(frames) + source.dropped == 20


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("gone.mp4", "no such file"),
        ("/dev/video987", "webcam"),
        ("rtps://a:b@hall", "must start"),
        ("rtsp://a:b/c@hall", "write / "),
    ],
)
def test_a_source_that_cannot_work_is_refused_at_once(source, message):
    with pytest.raises(BadInput, match=message):
        LiveSource(source)


@given(
    st.sampled_from(
        [
            "rtsp://admin:{}@hall:554/stream",
            "RTSP:/admin:{}@hall/stream",
            "admin:{}@hall/stream",
            "http://hall/video.cgi?user=admin&pwd={}",
            "http://hall/video.cgi?u=admin&p={}",
            "rtsp://hall/user=admin_password={}_channel=1.sdp",
        ]
    ),
    st.lists(st.sampled_from([*"@:/?#&=% Z", "key="]), max_size=4),
)
def test_no_part_of_a_password_is_left_in_a_name(address, middle):
    assert "Z" not in redact(address.format("Z".join(["", *middle, ""])))


def test_a_name_without_a_secret_stays_as_it_is():
    for name in ("rtsp://hall:554/stream", "films/hall@night.mp4", "0"):
        assert redact(name) == name


@given(st.lists(st.tuples(st.none() | st.floats(0, 1e6), st.floats(0, 20)), min_size=2))
def test_time_only_rises_whatever_a_camera_stamps(frames):
    clock, now_s, times = StreamClock(), 0.0, []
    for stamp_s, wait_s in frames:
        now_s += wait_s
        clock.tick(stamp_s and round(stamp_s, 3), now_s)
        times.append(clock.t)
    assert all(a < b for a, b in pairwise(times))


def test_frames_that_were_held_up_keep_their_own_gaps_and_count_as_late():
    clock, seen = StreamClock(), []
    for stamp_s, arrival_s in [(7.0, 0.0), (7.1, 0.1), (7.2, 3.2), (7.3, 3.2), (10.3, 3.3)]:
        clock.tick(stamp_s, arrival_s)
        seen.append((round(clock.t, 1), round(clock.lag_s, 1)))
    assert seen == [(0, 0), (0.1, 0), (0.2, 3), (0.3, 2.9), (3.3, 0)]
