import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from perception.video.frame import Frame
from perception.video.recording import Recording
from perception.video.sight import SightMonitor
from taktsight_api.v1.observation_pb2 import SightObservation
from tests.vision.scenery import film


def changes(frames, monitor=None, people=()):
    monitor = monitor or SightMonitor()
    states = [(monitor.update(frame, frame.t, people), frame.t) for frame in frames]
    return [(SightObservation.State.Name(s).removeprefix("STATE_"), t) for s, t in states if s]


def spoilt_for_a_while(room, spoilt):
    return changes(film(lambda t: spoilt if 5 <= t < 20 else room, 25, fps=2))


def turned(image, degrees=0, shift=0):
    matrix = cv2.getRotationMatrix2D((384, 216), degrees, 1) + np.array([[0, 0, shift], [0, 0, 0]])
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def mostly_covered(room):
    return cv2.rectangle(room.copy(), (0, 0), (680, 432), (90, 100, 120), cv2.FILLED)


@pytest.mark.parametrize(
    ("state", "spoil"),
    [
        ("COVERED", lambda room: room * 0),
        ("COVERED", lambda room: np.full_like(room, 230)),
        ("COVERED", lambda room: cv2.blur(room, (201, 201))),
        ("COVERED", mostly_covered),
        ("MOVED", lambda room: turned(room, shift=40)),
        ("MOVED", lambda room: turned(room, degrees=12)),
        ("MOVED", lambda room: room[::-1].copy()),
    ],
)
def test_a_blind_camera_is_reported_within_ten_seconds_and_so_is_its_recovery(room, state, spoil):
    (first, _), (blind, blind_t), (last, last_t) = spoilt_for_a_while(room, spoil(room))
    assert (first, blind, last) == ("SEEING", state, "SEEING")
    assert 5 < blind_t <= 15
    assert 20 < last_t <= 23


@pytest.mark.parametrize(
    "change",
    [
        lambda room: (room * 0.35).astype(np.uint8),
        lambda room: turned(room, shift=4),
        lambda room: cv2.rectangle(room.copy(), (0, 100), (280, 432), (0, 90, 0), cv2.FILLED),
        lambda room: cv2.resize(room, (1280, 720)),
    ],
)
def test_dusk_vibration_a_pallet_or_another_resolution_is_no_fault(room, change):
    assert spoilt_for_a_while(room, change(room)) == [("SEEING", 0)]


def test_a_lens_cap_shows_behind_a_privacy_mask_and_from_the_start(room):
    capped = np.full_like(room, 60)
    frames = list(film(lambda t: capped, 8, fps=2))
    for frame in frames:
        frame.image[:200, :300] = 0
    assert changes(frames)[-1][0] == "COVERED"


def test_the_same_picture_again_and_again_is_a_frozen_camera(room):
    frames = [
        Frame(room, f.number, f.t, f.t) if 5 <= f.t < 20 else f for f in film(lambda t: room, 25, 2)
    ]
    assert changes(frames) == [("SEEING", 0), ("FROZEN", 13), ("SEEING", 20)]


@pytest.fixture
def encoded(program, room, tmp_path):
    """An empty room through H.264, with a sensor's noise until it freezes."""

    def encode(seconds, key_every_s, freezes_s, noise_levels=2.0, options=""):
        small, rng = cv2.resize(room, (320, 180)), np.random.default_rng(0)
        noise = rng.normal(0, noise_levels, (280, 320, 1))
        rows = [min(n, 5 * freezes_s) * 37 % 100 for n in range(5 * seconds)]
        raw = np.array([(small + noise[row:][:180]).clip(0, 255) for row in rows], np.uint8)
        source = [
            "-y",
            "-f",
            "rawvideo",
            "-pix_fmt",
            "bgr24",
            "-s",
            "320x180",
            "-r",
            "5",
            "-i",
            "-",
        ]
        codec = [
            "-pix_fmt",
            "yuv420p",
            "-preset",
            "veryfast",
            "-threads",
            "1",
            "-g",
            str(5 * key_every_s),
        ]
        command = [
            program("ffmpeg"),
            "-v",
            "error",
            *source,
            *codec,
            *options.split(),
            tmp_path / "a.mkv",
        ]
        subprocess.run(command, input=raw.tobytes(), check=True)
        return list(Recording(tmp_path / "a.mkv"))

    return encode


def test_a_frozen_picture_that_is_encoded_afresh_is_reported_within_ten_seconds(encoded):
    _, (state, t) = changes(encoded(30, key_every_s=2, freezes_s=4)[:100])
    assert state == "FROZEN"
    assert 4 < t <= 14


@pytest.mark.parametrize(("rate", "within_s"), [("60k", 20), ("150k", 12), ("500k", 12)])
def test_at_a_capped_bit_rate_a_frozen_picture_is_told_from_a_still_room(encoded, rate, within_s):
    capped = f"-b:v {rate} -maxrate {rate} -bufsize {rate} -tune zerolatency"
    _, (state, t) = changes(encoded(30, 2, freezes_s=4, noise_levels=1, options=capped))
    assert (state, 0 < t - 4 <= within_s) == ("FROZEN", True)
    assert changes(encoded(20, 2, freezes_s=99, noise_levels=1, options=capped)) == [("SEEING", 0)]


def test_a_clock_that_runs_on_a_frozen_picture_does_not_hide_it(room):
    frames = [Frame(room.copy(), n, n / 2, n / 2) for n in range(20)]
    for frame in frames:
        cv2.putText(frame.image, f"12:00:{frame.t:05.2f}", (9, 30), 0, 1, (255, 255, 255), 2)
    assert changes(frames)[-1][0] == "FROZEN"


def test_a_still_room_whose_noise_shows_only_in_key_frames_is_not_frozen(encoded):
    assert changes(encoded(20, key_every_s=2, freezes_s=99, noise_levels=0.7)) == [("SEEING", 0)]


def test_a_camera_with_rare_key_frames_is_soon_given_time_unless_somebody_is_in_view(encoded):
    frames = encoded(50, key_every_s=12, freezes_s=99, noise_levels=0.7)
    state, t = changes(frames)[-1]
    assert state == "SEEING"
    assert t < 25
    occupied = changes(frames, people=[SimpleNamespace(box=(10, 10, 50, 150))])
    assert any(state == "FROZEN" and t > 25 for state, t in occupied)


def test_a_camera_that_sends_nothing_is_stalled_until_it_does(room):
    monitor, (frame,) = SightMonitor(), film(lambda t: room, 1, fps=1)
    reads = [None] * 10 + [frame] + [None] * 10
    states = {t: state for t, read in enumerate(reads) if (state := monitor.update(read, t))}
    stalled, seeing = SightObservation.STATE_STALLED, SightObservation.STATE_SEEING
    assert states == {8: stalled, 10: seeing, 14: stalled}


def test_a_new_view_can_be_accepted(room):
    monitor, moved = SightMonitor(), turned(room, shift=60)
    assert changes(film(lambda t: moved if t > 1 else room, 9, 2), monitor)[-1][0] == "MOVED"
    monitor.reset()
    assert [state for state, _ in changes(film(lambda t: moved, 9, 2, 9), monitor)] == ["SEEING"]
