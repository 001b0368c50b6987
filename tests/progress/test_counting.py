"""Counting with no teaching: whatever repeats in a zone, and parts that cross a line."""

import csv
import json
import subprocess

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perception.progress.counting.crew import Crew
from perception.progress.counting.zone import ZoneCounter
from perception.progress.matching.motion import Motion
from perception.progress.references.library import ReferenceFolder
from perception.progress.references.teaching import teach
from perception.progress.stations.counter import Place, StationCounter
from perception.video.frame import Frame
from perception.video.recording import Recording
from tests.progress.machine import FPS, belt, film, press, strokes

ACROSS = (0.5, 0.1, 0.5, 0.9)
RED, BLUE = (40, 40, 200), (200, 90, 20)


def announced(frames, counter=None):
    """Each piece, with the time at which it was announced."""
    counter = counter or ZoneCounter()
    said = [(t_s, piece) for t_s, image in frames for piece in counter.update(image, t_s)]
    return said + [(np.inf, piece) for piece in counter.finish()]


def footage(shared, name):
    with Recording(shared / f"data/footage/{name}.mp4") as recording:
        yield from ((frame.t, frame.image) for frame in recording)


@pytest.mark.parametrize(("cycle_s", "fps"), [(0.25, 30), (2, 10), (45, 2), (1800, 0.05)])
def test_cycles_of_any_length_are_found_within_three_and_all_counted(cycle_s, fps):
    said = announced(strokes((6.2, 6.2 * cycle_s), fps=fps))
    ends = [piece.end_s / cycle_s for _, piece in said]
    assert ends == pytest.approx(range(1, 7), abs=0.25)
    assert said[0][0] < 3.3 * cycle_s + 0.3


@settings(max_examples=8)
@given(
    st.lists(
        st.tuples(st.integers(2, 5), st.floats(0.8, 1.5), st.floats(0, 4)), min_size=2, max_size=3
    )
)
def test_pauses_and_changes_of_tempo_leave_the_count_as_it_is(runs):
    timed = [
        run for cycles, each_s, pause_s in runs for run in ((cycles, cycles * each_s), (0, pause_s))
    ]
    said = announced(strokes((4, 4), *timed, fps=15))
    assert len(said) == 4 + sum(cycles for cycles, *_ in runs)
    assert all(piece.end_s <= t_s for t_s, piece in said)


def test_a_zone_stands_during_a_pause_and_its_last_cycle_is_not_kept_waiting():
    counter, standing = ZoneCounter(), {}
    for t_s, image in strokes((5, 5), (0, 6), (2, 2)):
        counter.update(image, t_s)
        standing[round(t_s, 1)] = counter.standing, len(counter.pieces)
    assert [standing[t_s] for t_s in (4.5, 6, 10, 12.5)] == [(0, 4), (0, 5), (1, 5), (0, 6)]


def test_other_work_at_the_same_station_is_taken_up():
    first = list(strokes((14, 7)))
    second = [(7 + t_s, image[::-1, ::-1].copy()) for t_s, image in strokes((10, 20))]
    counter = ZoneCounter()
    assert len(announced(first + second, counter)) == pytest.approx(24, abs=1)
    assert counter.cycle_s == pytest.approx(2, rel=0.05)


def test_only_the_zone_is_looked_at():
    assert not announced(strokes((8, 8)), ZoneCounter([(0.6, 0), (1, 0), (1, 0.5), (0.6, 0.5)]))


@pytest.mark.parametrize("what", ["lamp", "clock", "flicker"])
def test_what_repeats_without_moving_is_not_work(what):
    def frames():
        for at in range(600):
            image = press(0, at)
            if what == "lamp" and at % 10 < 5:
                cv2.circle(image, (130, 25), 6, (0, 80, 255), cv2.FILLED)
            if what == "clock":
                cv2.putText(image, f"12:00:{at // 10:02}", (100, 12), 0, 0.3, (255, 255, 255))
            yield (
                at / 10,
                cv2.convertScaleAbs(image, alpha=1 + 0.2 * np.sin(at) * (what == "flicker")),
            )

    assert not announced(frames())


@pytest.mark.parametrize(
    ("name", "cycles"),
    [("quva-006_cucumber", 6), ("hand-rubbing-1", 19), ("quva-030_bar_lift", 7), ("squats", 5)],
)
def test_real_work_is_counted_to_within_one(shared, name, cycles):
    assert len(announced(footage(shared, name))) == pytest.approx(cycles, abs=1)


@pytest.mark.parametrize("name", ["building-site", "drilling-rig", "fixture", "office"])
def test_real_footage_with_no_repetition_has_no_count(shared, name):
    assert not announced(footage(shared, name))


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(30, 120), st.integers(25, 75)), min_size=1, max_size=6))
def test_parts_at_uneven_gaps_are_counted_as_they_cross_a_line(gaps):
    along = np.cumsum([gap for gap, _ in gaps])
    parts = [(at, across, (RED, BLUE)[at % 2]) for at, (_, across) in zip(along, gaps, strict=True)]
    said = announced(belt(parts, range(0, along[-1] + 120, 3)), ZoneCounter(line=ACROSS))
    assert [piece.end_s for _, piece in said] == pytest.approx((along + 80) / 3 / FPS, abs=0.1)


def test_parts_side_by_side_are_two_and_one_that_waits_on_the_line_is_one():
    parts = [(-72, 50, RED), (0, 25, RED), (4, 70, BLUE), (80, 50, BLUE)]
    travel = [*range(0, 152, 2), *[152] * 600, *range(152, 200, 2)]
    assert len(announced(belt(parts, travel), ZoneCounter(line=ACROSS))) == 4


def test_real_unlike_parts_are_counted_at_a_line(shared):
    counter = ZoneCounter(line=(0, 0.35, 1, 0.35))
    assert len(announced(footage(shared, "passing-objects"), counter)) == pytest.approx(6, abs=1)


def test_work_with_nobody_in_view_is_taught_and_counted_by_its_zone(tmp_path):
    scenes = [(Frame(image, 0, t_s, t_s), []) for t_s, image in strokes((4, 20), fps=10)]
    teach(scenes, tmp_path, "press", "gear", cycles=4)
    crew = Crew(Motion.learn(ReferenceFolder(tmp_path, "press", "gear").read()), 0)
    counter = StationCounter(Place(None, None), crew)
    frames = strokes((2, 12), (0, 2), fps=10)
    pieces = [piece for t_s, image in frames for piece in counter.update(image, t_s, {})]
    assert [piece.end_s for piece in pieces] == pytest.approx([6, 12], abs=1)


@pytest.fixture
def clip(tmp_path):
    return film(strokes((4.5, 4.5), (0, 6), (3.5, 3.5)), tmp_path / "press.mp4")


def test_the_command_prints_the_count_its_time_and_the_stops(taktsight, clip, tmp_path):
    done = taktsight("count", clip, "--format", "json", "--plot", "plot.png")
    found = json.loads(done.stdout)
    assert (found["cycles"], found["cycle_s"]) == (8, pytest.approx(1, abs=0.05))
    assert found["ends_s"] == pytest.approx([1, 2, 3, 4, 11, 12, 13, 14], abs=0.2)
    assert found["stops"] == [pytest.approx({"start_s": 4.5, "end_s": 10.5}, abs=0.7)]
    assert cv2.imread(str(tmp_path / "plot.png")).std() > 10


def test_a_faint_cycle_in_exact_rounds_is_counted_by_its_standard_time(shared):
    with (shared / "data/footage/index.csv").open() as index:
        clip = next(row for row in csv.DictReader(index) if "008_pommel" in row["name"])
    ends_s = [float(end) for end in clip["ends_s"].split()]
    frames = [(t, cv2.resize(image, (240, 180))) for t, image in footage(shared, clip["name"])]
    one_round = [image for t, image in frames if ends_s[0] <= t < ends_s[-1]]
    counter = ZoneCounter()
    counter.expect(1.3 * np.diff(ends_s).mean())
    looped = ((n * frames[1][0], image) for n, image in enumerate(6 * one_round))
    assert len(announced(looped, counter)) == pytest.approx(6 * (len(ends_s) - 1), abs=1)


def test_the_rendered_video_is_as_long_as_the_clip(taktsight, program, tmp_path):
    clip = film(strokes((4, 2)), tmp_path / "press.mp4")
    done = taktsight("count", clip, "--region", "0.1,0,0.5,1", "--render", "checked.mp4")
    assert done.stdout.split()[:2] == ["cycles", "4"]
    probe = [program("ffprobe"), "-show_entries", "stream=codec_name,duration", "-of", "csv=p=0"]
    codec, length_s = subprocess.check_output([*probe, tmp_path / "checked.mp4"]).split(b",")
    assert (codec, float(length_s)) == (b"vp9", pytest.approx(2, abs=0.1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--region", "10,20,300,200"], "fractions of the picture"),
        (["--line", "0.5,0.5"], "four numbers"),
        (["--line", "0.5,0.5,0.5,0.5"], "too short"),
        (["--region", "0,0,1,1", "--line", "0,0,1,1"], "not both"),
        (["--render", "press.mp4"], "overwrite the input"),
        ([], "not a video"),
    ],
)
def test_the_command_names_a_mistake(taktsight, tmp_path, options, cause):
    (tmp_path / "press.mp4").write_text("minutes of a meeting")
    done = taktsight("count", "press.mp4", *options)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
