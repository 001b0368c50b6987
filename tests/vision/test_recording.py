import subprocess
from itertools import product

import numpy as np
import pytest

from perception.video.recording import Recording
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1.camera_pb2 import Area, Camera, Point


def area(left, top, right, bottom):
    corners = (left, top), (right, top), (right, bottom), (left, bottom)
    return Area(polygon=[Point(x=x, y=y) for x, y in corners])


@pytest.mark.parametrize(
    "name", ["a.mp4", "B.AVI", "Halle Süd 100%d.mkv", "a.ts", "a.h264", "a.hevc"]
)
def test_every_frame_comes_with_its_number_and_time(ffmpeg, name):
    frames = list(Recording(ffmpeg(name)))
    assert [frame.number for frame in frames] == list(range(1, 21))
    assert [frame.t for frame in frames] == pytest.approx(np.arange(20) / 10)


@pytest.fixture
def copy(program, tmp_path):
    def run(source, name, *options, before=()):
        command = [program("ffmpeg"), "-v", "error", *before, "-i", source, "-c", "copy", *options]
        subprocess.run([*command, tmp_path / name], check=True)
        return tmp_path / name

    return run


def test_a_video_that_was_trimmed_without_encoding_is_whole(ffmpeg, copy):
    trimmed = copy(ffmpeg("a.mp4"), "b.mp4", before=["-ss", "1"])
    assert [frame.t for frame in Recording(trimmed)] == pytest.approx(np.arange(10) / 10)


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.mp4", "a.avi", "a.flv", "a.wmv"])
def test_a_video_whose_sound_outlasts_its_picture_is_whole(ffmpeg, name):
    assert len(list(Recording(ffmpeg(name, "-f", "lavfi", "-i", "sine=duration=7")))) >= 20


@pytest.mark.parametrize(
    ("pixel", "degrees", "size"),
    [("2", 0, (320, 120)), ("1/2", 0, (160, 240)), ("2", 90, (120, 320)), ("1", 90, (120, 160))],
)
def test_a_videos_own_tags_make_it_upright_with_square_pixels(ffmpeg, copy, pixel, degrees, size):
    tagged = ffmpeg("a.mp4", "-vf", f"setsar={pixel}")
    path = copy(tagged, "b.mp4", "-metadata:s:v", f"rotate={degrees}")
    assert {frame.size for frame in Recording(path)} == {size}


def test_times_are_the_sources_own_when_its_rate_varies(ffmpeg):
    path = ffmpeg("a.mkv", "-vf", "select='not(between(n,3,16))'", "-fps_mode", "vfr")
    assert [frame.t for frame in Recording(path)] == pytest.approx([0, 0.1, 0.2, 1.7, 1.8, 1.9])


def test_time_goes_on_rising_where_two_files_were_joined(ffmpeg, tmp_path):
    (tmp_path / "joined.ts").write_bytes(ffmpeg("a.ts").read_bytes() * 2)
    assert np.diff([frame.t for frame in Recording(tmp_path / "joined.ts")]) == pytest.approx(0.1)


@pytest.mark.parametrize("pixel", ["0", "1", "2"])
def test_a_stated_aspect_overrules_the_tag_and_holds_before_the_rotation(ffmpeg, pixel):
    path = ffmpeg("a.mp4", "-vf", f"setsar={pixel}")
    assert {frame.size for frame in Recording(path, Camera(aspect="8:3", rotation=90))} == {
        (120, 320)
    }
    for wrong in ("wide", "16:0", "0", "100:1", "nan"):
        with pytest.raises(BadInput, match="such as 16:9"):
            Recording(path, Camera(aspect=wrong))


def test_masks_black_out_the_upright_picture_also_where_they_overlap(ffmpeg):
    path = ffmpeg("a.mp4")
    camera = Camera(rotation=90, masks={"a": area(0, 0, 1, 0.4), "b": area(0, 0.2, 1, 0.5)})
    plain, image = next(iter(Recording(path))).image, next(iter(Recording(path, camera))).image
    assert not image[:80].any()
    assert (image[81:] == np.rot90(plain, -1)[81:]).all()


def test_damaged_frames_are_not_the_end_of_a_video(ffmpeg):
    path = ffmpeg("a.avi", "-c:v", "mjpeg")
    content = bytearray(path.read_bytes())
    start = content.index(b"\xff\xd8\xff", len(content) // 2)
    content[start : start + 700] = bytes(700)
    path.write_bytes(content)
    numbers = [frame.number for frame in Recording(path)]
    assert (len(numbers), numbers[-1]) == (19, 20)


@pytest.mark.parametrize(
    ("name", "padded"),
    [("a.ts", False), *product(["a.avi", "a.mkv", "a.mp4", "a.flv", "a.wmv"], [False, True])],
)
def test_a_video_that_breaks_off_gives_its_frames_and_then_says_so(ffmpeg, name, padded):
    path = ffmpeg(name, "-g", "1", "-movflags", "faststart")
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2 + 1].ljust(padded * len(content), b"\0"))
    frames = []
    with pytest.raises(Failure, match=r"breaks off after \d+ (of 20 )?frames"):
        frames.extend(Recording(path))
    assert 5 < len(frames) < 15


@pytest.mark.parametrize(
    ("name", "content"), [("a.mp4", b""), ("a.mp4", bytes(5000)), ("a.txt", b"some notes\n" * 900)]
)
def test_a_file_that_is_no_video_is_refused_and_the_decoder_stays_quiet(
    tmp_path, capfd, name, content
):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match="not a video"):
        list(Recording(tmp_path / name))
    assert capfd.readouterr() == ("", "")


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"gone\.mp4: no such file"):
        Recording(tmp_path / "gone.mp4")
    with pytest.raises(BadInput, match="a folder"):
        Recording(tmp_path)


def test_a_picture_past_the_size_limit_is_refused(ffmpeg):
    path = ffmpeg("a.avi", "-c:v", "mjpeg", pattern="color=size=9000x16:duration=0.1")
    with pytest.raises(BadInput, match="9000 x 16, and the limit is"):
        Recording(path)
