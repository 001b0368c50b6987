import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.behaviour.network import SHIPPED, PoseNetwork, shipped_network
from perception.behaviour.posture.features import HAS_STANCE, PoseHistory, features_of
from perception.behaviour.posture.reader import PoseReader
from perception.behaviour.posture.skeleton import SCALE, skeleton_of
from perception.people.person import Person
from taktsight_api.errors import BadInput
from taktsight_common.rules import POSES
from tests.behaviour.stage import PX_PER_M, Stage, acted, standing


def skeletons(frames):
    return np.stack([skeleton_of(people[0].landmarks, people[0].world) for people in frames])


WALK = skeletons(acted("walking", hold_s=0.4))


def test_the_scale_is_the_pixels_that_a_metre_takes():
    assert WALK[..., SCALE] == pytest.approx(PX_PER_M, rel=1e-3)


@given(st.floats(0.2, 10), st.floats(-2000, 2000), st.floats(-2000, 2000))
def test_features_do_not_depend_on_where_or_how_large_the_person_is(zoom, x, y):
    moved = (WALK * [zoom, zoom, 1, 1, zoom] + [x, y, 0, 0, 0]).astype(np.float32)
    elapsed_s = np.full((1, len(WALK[::3])), 0.1, np.float32)
    here, there = (features_of(it[None, ::3], elapsed_s) for it in (WALK, moved))
    assert here[0, -1, HAS_STANCE] == 1
    assert there == pytest.approx(here, abs=5e-3)


def test_features_are_the_same_frame_by_frame_as_in_one_batch():
    fall = skeletons(acted("standing", "lying", hold_s=0.5))[None, ::3]
    elapsed_s, history = np.full(fall.shape[:2], 0.1, np.float32), PoseHistory.blank(1)
    steps = [features_of(fall[:, [i]], elapsed_s[:, :1], history) for i in range(fall.shape[1])]
    assert np.array_equal(np.hstack(steps), features_of(fall, elapsed_s))


@pytest.mark.parametrize(
    ("aside_m", "lower_m", "is_kept"), [(0.5, 0, True), (2.5, 0, False), (0, -1.2, False)]
)
def test_a_stance_measures_only_the_floor_near_it(aside_m, lower_m, is_kept):
    (upright,), (seated,) = skeletons(standing(1)[:1]), skeletons(acted("sitting")[:1])
    seated[:, :2] += np.multiply([aside_m, lower_m], PX_PER_M)
    features = features_of(np.array([[upright, seated]]), np.full((1, 2), 5, np.float32))
    assert features[0, :, HAS_STANCE].tolist() == [1, is_kept]


def read(frames):
    reader = PoseReader(shipped_network())
    return [reader.read(i / 10, it).pose for i, it in enumerate(frames)]


def shrunk(skeleton, size, trunk_row):
    small = skeleton * np.float32([size, size, 1, 1, size])
    small[:, :2] += [500, trunk_row] - small[[1, 2, 7, 8], :2].mean(axis=0)
    return small


def test_a_small_upright_figure_fitted_to_a_fallen_body_is_lying_for_as_long_as_it_lasts():
    fall = skeletons(acted("standing", "lying", hold_s=1.0, turn_deg=0))[::3]
    misfit = shrunk(fall[0], 0.5, fall[-1, [1, 2, 7, 8], 1].mean())
    assert set(read([*fall[:-8], *[misfit] * 600])[-590:]) == {"lying"}


def test_a_worker_who_reappears_twice_as_far_away_is_not_lying():
    near = skeletons(standing(2))[::3]
    far = shrunk(near[0], 0.5, near[0, [1, 2, 7, 8], 1].mean())
    poses = read([*near, *[far] * 50])
    assert "lying" not in poses
    assert poses[-1] == "standing"


@pytest.mark.parametrize("pose", POSES)
def test_the_shipped_network_names_each_pose_from_most_sides_and_heights(pose):
    answers = []
    for view in range(12):
        frames = acted(pose, seed=100 + view, turn_deg=30 * view, down_deg=10 + 15 * (view % 3))
        answers += read(skeletons(frames[::3]))[10:]
    assert answers.count(pose) > 0.85 * len(answers)


def test_ten_minutes_of_standing_still_stay_one_pose():
    stage = Stage(fps=5).play(standing(600))
    assert [it.label for it in stage.said("pose")] == ["standing"]


def test_a_worker_whose_legs_are_behind_a_bench_is_standing():
    (person,) = standing(1)[0]
    person.landmarks[25:, 3] = 0
    assert Stage().play([[person]] * 90).monitor.captions()[1].label == "standing"


def test_landmarks_that_have_collapsed_to_a_point_raise_nothing():
    dot = Person(1, (5, 5, 5, 5), True, np.ones((33, 4), np.float32), np.zeros((33, 3), np.float32))
    with np.errstate(all="raise", under="ignore"):
        assert Stage().play(standing(1) + [[dot]] * 6 + standing(3)).steps == []


def test_a_saved_model_loads_again(tmp_path):
    shipped_network().save(tmp_path / "model")
    assert np.array_equal(PoseNetwork.load(tmp_path / "model").gates, shipped_network().gates)


@pytest.mark.parametrize("damage", ["empty", "cut", "corrupt", "other arrays", "wrong shape"])
def test_a_file_that_is_no_pose_model_is_refused(tmp_path, damage):
    path, whole = tmp_path / "model.npz", SHIPPED.read_bytes()
    if damage == "other arrays":
        np.savez(path, weights=np.ones(3))
    elif damage == "wrong shape":
        np.savez(path, **{**np.load(SHIPPED), "dense": np.ones((2, 2))})
    else:
        corrupt = whole[:300] + bytes(5000) + whole[5300:]
        path.write_bytes({"empty": b"", "cut": whole[:999], "corrupt": corrupt}[damage])
    with pytest.raises(BadInput, match="not a pose model"):
        PoseNetwork.load(path)


def test_a_model_of_a_later_format_says_so(tmp_path):
    np.savez(tmp_path / "model.npz", **{**np.load(SHIPPED), "format": 2})
    with pytest.raises(BadInput, match="later release"):
        PoseNetwork.load(tmp_path / "model.npz")


def test_poses_are_read_without_torch():
    check = "import sys, perception.behaviour.monitor; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_pause_in_a_crawl_counts_as_lying_only_once_it_has_lasted():
    crawl = list(skeletons(acted("crawling", seed=37))[::3])
    (still,) = skeletons(acted("lying")[:1])
    reader = PoseReader(shipped_network())
    readings = [reader.read(i / 10, it) for i, it in enumerate(crawl + [still] * 50)]
    first = next(it for it in readings[len(crawl) :] if it.pose == "lying")
    assert first.lying < 0.6 < 0.9 < readings[-1].lying
