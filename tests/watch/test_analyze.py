import json
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from perception.analysis import Outputs
from perception.video.recording import Recording
from perception.video.writing import CODECS, VideoFile
from taktsight_api.errors import BadInput


@pytest.fixture
def fall(shared):
    return shared / "data/video/gmdcsa24/s1_fall_14.mp4"


@pytest.fixture
def room(tmp_path):
    """A second of an empty, patterned room."""
    tiles = np.random.default_rng(0).integers(120, 250, (12, 16, 3), np.uint8)
    with VideoFile(tmp_path / "room.mov", 10) as video:
        for _ in range(10):
            video.write(cv2.resize(tiles, (320, 240), interpolation=cv2.INTER_NEAREST))
    return tmp_path / "room.mov"


def pictures(path):
    with Recording(path) as recording:
        return [frame.image for frame in recording]


def test_a_real_fall_is_in_the_events_tracks_and_video(taktsight, fall, tmp_path):
    done = taktsight("analyze", fall, "--events", "e", "--tracks", "t", "--render", "r.mkv")
    assert done.returncode == 0
    assert "anomalies: 1" in done.stdout
    events = [json.loads(line) for line in (tmp_path / "e").read_text().splitlines()]
    assert all({"t", "track", "type", "label", "text"} <= set(event) for event in events)
    assert [event["t"] for event in events] == sorted(event["t"] for event in events)
    assert any(event["type"] == "pose" for event in events)
    suspected = next(event for event in events if event["type"] == "anomaly")
    assert (suspected["label"], suspected["state"]) == ("fall", "suspected")
    tracks, frames = np.loadtxt(tmp_path / "t", delimiter=","), len(pictures(fall))
    assert tracks.shape[1] == 10
    assert 1 <= tracks[:, 0].min() <= tracks[:, 0].max() <= frames
    assert suspected["track"] in tracks[:, 1]
    assert len(pictures(tmp_path / "r.mkv")) == frames


def test_the_masks_of_a_sites_only_camera_apply_without_naming_it(taktsight, room, tmp_path):
    mask = "[cameras.hall.masks.door]\npolygon = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]\n"
    (tmp_path / "site.toml").write_text(mask)
    assert taktsight("analyze", room, "--site", "site.toml", "--render", "r.mkv").returncode == 0
    for image in pictures(tmp_path / "r.mkv"):
        assert image[60:, :140].max() < 20 < image[60:, 180:].min()

    misspelt = taktsight("analyze", room, "--site", "site.toml", "--camera", "hal")
    assert misspelt.returncode == 2
    assert "must be one of hall" in misspelt.stderr


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ("--render room.mov", "would be overwritten"),
        ("--tracks kept", "a file of its own"),
        ("--tracks nowhere/t", "does not exist"),
        ("--tracks .", "this is a folder"),
        ("--render r.txt", "must end in"),
    ],
)
def test_a_wrong_output_is_refused(outputs, cause, room, monkeypatch):
    monkeypatch.chdir(room.parent)
    option, name = outputs.split()
    with pytest.raises(BadInput, match=cause):
        Outputs(events=Path("kept"), **{option.removeprefix("--"): Path(name)}).check([room])


def test_a_refused_command_loses_neither_the_video_nor_earlier_results(taktsight, room, tmp_path):
    video = room.read_bytes()
    (tmp_path / "kept").write_text("earlier results")
    assert taktsight("analyze", room, "--events", "kept", "--render", "room.mov").returncode == 2
    assert (room.read_bytes(), (tmp_path / "kept").read_text()) == (video, "earlier results")


@pytest.mark.parametrize("ending", CODECS)
def test_every_kind_of_video_plays_at_an_odd_rate_and_size(ending, tmp_path):
    with VideoFile(tmp_path / f"v{ending}", 29.3331) as video:
        for height in (121, 121, 200):
            video.write(np.full((height, 161, 3), 200, np.uint8))
    assert [round(image.mean(), -2) for image in pictures(tmp_path / f"v{ending}")] == [200] * 3


def test_mp4_and_webm_play_in_a_browser_and_are_written_in_silence(program, tmp_path, capfd):
    for name in ("v.mp4", "v.webm"):
        with VideoFile(tmp_path / name, 10) as video:
            for level in range(0, 200, 40):
                video.write(np.full((121, 161, 3), level, np.uint8))
    assert capfd.readouterr() == ("", "")
    (tmp_path / "page.html").write_text("<video muted></video>")
    play = """name => new Promise(done => {
        const video = document.querySelector("video");
        video.onended = () => done([video.videoWidth, video.currentTime]);
        video.onerror = () => done(video.error.message);
        video.src = name;
        video.play();
    })"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto((tmp_path / "page.html").as_uri())
        assert [page.evaluate(play, name) for name in ("v.mp4", "v.webm")] == [[160, 0.5]] * 2


def test_the_fall_in_a_video_that_is_cut_off_is_printed_before_the_error(
    taktsight, program, fall, tmp_path
):
    whole = tmp_path / "fall.mkv"
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", fall, "-c", "copy", whole], check=True)
    whole.write_bytes(whole.read_bytes()[: whole.stat().st_size * 9 // 10])
    done = taktsight("analyze", whole)
    assert (done.returncode, "anomalies: 1" in done.stdout) == (1, True)
    assert "breaks off" in done.stderr
