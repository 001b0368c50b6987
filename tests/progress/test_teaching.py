import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from benchmarks.cycles.counting import joined, of_one_worker, streams
from benchmarks.cycles.recordings import filmed, folds, recordings
from perception.progress.counting.cycles import can_be_counted, find_pieces
from perception.progress.counting.repeats import find_repeats
from perception.progress.matching.motion import Motion
from perception.progress.references.library import ReferenceFolder
from perception.progress.references.teaching import teach
from taktsight_api.errors import BadInput
from tests.progress.puppet import AISLE, FPS, briefing, curve_of, frame_at, person, rest, work


def clip(phases, beside=lambda random: ()):
    random = np.random.default_rng(0)
    return [
        (frame_at(at / FPS), [*beside(random), person(7, phase, random)])
        for at, phase in enumerate(phases)
    ]


def durations_s(folder):
    return sorted(curve.duration_s for curve in ReferenceFolder(folder, "press", "gear").read())


@pytest.mark.parametrize("cycles", [None, 4])
def test_a_clip_is_cut_into_its_cycles(tmp_path, cycles):
    phases = [*work(0, 1, 9), *work(1, 2, 11), *work(2, 3), *rest(3, 4), *work(3, 4, 10.5)]
    teach(clip(phases), tmp_path, "press", "gear", cycles=cycles)
    assert durations_s(tmp_path) == pytest.approx([9, 10, 10.5, 11], abs=0.9)


def test_waiting_before_the_work_and_other_people_are_not_taught(tmp_path):
    def others(random):
        return [
            person(1, 0, random, feet=(50, 400)),
            person(2, random.random(), random, feet=AISLE),
        ]

    scenes = clip([*rest(0, 12), *work(0, 4)], others)
    teach(scenes, tmp_path, "press", "gear", camera=briefing().camera, zone="bench")
    assert durations_s(tmp_path) == pytest.approx([10] * 4, abs=1)


def test_a_clip_of_so_many_cycles_is_cut_from_its_start_though_the_track_settles_late(tmp_path):
    unsettled = np.random.default_rng(1).uniform(0, 1, 30)
    teach(clip([*unsettled, *work(0.3, 4)]), tmp_path, "press", "gear", cycles=4)
    last = ReferenceFolder(tmp_path, "press", "gear").read()[0]
    assert last.values[-1] == pytest.approx(curve_of([0]).values[0], abs=20)


def test_teaching_again_adds_unless_it_is_told_to_replace(tmp_path):
    for cycle_s in (8, 12):
        teach(clip(work(0, 1, cycle_s)), tmp_path, "press", "gear", cycles=1)
    assert durations_s(tmp_path) == pytest.approx([7.9, 11.9])
    teach(clip(work(0, 1)), tmp_path, "press", "gear", cycles=1, replace=True)
    assert durations_s(tmp_path) == pytest.approx([9.9])


@pytest.mark.parametrize(
    ("phases", "cycles", "cause"),
    [
        ([], None, "nobody was seen"),
        (rest(0, 30), None, "no repeated motion"),
        (rest(0, 30), 3, "no repeated motion"),
        (work(0, 1), None, "no repeated motion"),
        (work(0, 4), 12, "no repeated motion|not 12"),
    ],
)
def test_a_clip_that_teaches_nothing_is_refused_and_writes_nothing(tmp_path, phases, cycles, cause):
    with pytest.raises(BadInput, match=cause):
        teach(clip(phases), tmp_path, "press", "gear", cycles=cycles)
    assert not list(tmp_path.iterdir())


@given(st.text(max_size=300), st.text(max_size=300))
@example("..", "../../etc")
@example("/", "")
@example("a/b", "a%2F;b")
def test_no_name_leads_out_of_the_folder_or_into_anothers(tmp_path_factory, one, other):
    folder = tmp_path_factory.getbasetemp().resolve()
    path = ReferenceFolder(folder, one, other).path
    assert path.resolve().parents[1] == folder
    assert len(path.name.encode()) < 255
    assert (path == ReferenceFolder(folder, other, one).path) == (one == other)


def test_recorded_repeats_are_counted_with_other_peoples_references_or_with_none(shared):
    random = np.random.default_rng(0)
    for fold in list(folds(recordings("ui-prmd", shared / "data"), seed=0))[2::7]:
        stream = joined(fold.executions[:6], random)
        assert len(find_pieces(Motion.learn(fold.references), stream)) == 6
        assert len(find_repeats(stream)) == 6


def test_one_workers_references_count_anothers_pieces(shared):
    random, wrong = np.random.default_rng(0), []
    for fold in of_one_worker(filmed("ui-prmd", 0, shared / "data"), 0, references=4):
        assert can_be_counted(fold.references)
        stream = joined(fold.executions[:4], random)
        wrong.append(abs(len(find_pieces(Motion.learn(fold.references), stream)) - 4) / 4)
    assert np.mean(wrong) < 0.15


def test_craft_work_that_differs_every_time_is_known_not_to_be_countable(shared):
    gathering = [one for one in recordings("crafts", shared / "data") if "second" in one.task]
    assert not any(can_be_counted(fold.references) for fold in streams(gathering, 0))


def test_the_command_refuses_a_station_that_the_site_does_not_have(taktsight, tmp_path):
    (tmp_path / "site.toml").write_text("[resources.press]\n")
    done = taktsight("teach", "a.mp4", "--station", "pres", "--recipe", "x", "--site", "site.toml")
    assert done.returncode == 2
    assert "'pres' is not a resource with a camera" in done.stderr
