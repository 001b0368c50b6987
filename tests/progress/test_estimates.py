import json
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.cycles.recordings import folds, recordings
from benchmarks.cycles.search import compare
from perception.progress.curves.curve import Curve, write_curve
from perception.progress.matching.clock import plain_clock
from perception.progress.matching.execution import Execution, estimator
from perception.progress.matching.motion import Motion
from tests.progress.puppet import curve_of, references, rest, work


@pytest.fixture(scope="module")
def estimate():
    return estimator(references())


def width(found):
    return found.high_s - found.low_s


def without(curve, start_s, end_s):
    kept = (curve.t < start_s) | (curve.t > end_s)
    return replace(curve, t=curve.t[kept], values=curve.values[kept])


@pytest.mark.parametrize("cycle_s", [6, 10, 20])
def test_the_time_left_follows_the_workers_pace(estimate, cycle_s):
    found = estimate(curve_of(work(0, 0.5, cycle_s)))
    assert found.basis == "match"
    assert found.remaining_s == pytest.approx(cycle_s / 2, rel=0.2)


def test_place_and_size_in_the_picture_change_nothing(estimate):
    near = estimate(curve_of(work(0, 0.6, 13)))
    far = estimate(curve_of(work(0, 0.6, 13), feet=(900, -40), size=0.25))
    assert far.remaining_s == pytest.approx(near.remaining_s, abs=0.01)


@pytest.mark.parametrize("names", ["xyz", "xzy"])
def test_the_way_that_a_body_in_space_faces_changes_nothing(names):
    def in_space(curve, degrees):
        across, up = curve.values[:, 0::2], curve.values[:, 1::2]
        level = (across + 1j * np.linspace(-9, 9, 9)) * np.exp(1j * np.radians(degrees))
        axes = dict(zip(names, (level.real, level.imag, up), strict=True))
        columns = tuple(f"p{point}_{axis}" for axis in axes for point in range(9))
        return replace(curve, columns=columns, values=np.hstack(list(axes.values())))

    estimate = estimator([in_space(curve, 20 * at) for at, curve in enumerate(references())])
    ahead, turned = (estimate(in_space(curve_of(work(0, 0.6, 13)), turn)) for turn in (0, 200))
    assert turned.remaining_s == pytest.approx(ahead.remaining_s, abs=0.01)
    assert turned.remaining_s == pytest.approx(5.2, rel=0.2)


@pytest.mark.parametrize("columns", [("r_wrist_x", "r_wrist_y"), ("r_wrist_y",)])
def test_one_point_or_one_signal_is_enough(columns):
    estimate = estimator([curve.select(columns) for curve in references()])
    looks = {"feet": (0, 0), "size": 3} if len(columns) == 2 else {}
    found = estimate(curve_of(work(0, 0.7, 16), **looks))
    assert found.remaining_s == pytest.approx(4.8, rel=0.25)


def test_a_pause_pushes_the_finish_out_and_is_not_taken_for_slowness(estimate):
    during = estimate(curve_of([*work(0, 0.5), *rest(0.5, 20)]))
    after = estimate(curve_of([*work(0, 0.5), *rest(0.5, 20), *work(0.5, 0.7)]))
    assert during.remaining_s == pytest.approx(5, abs=0.7)
    assert after.remaining_s == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize(
    "phases", [[*work(0, 0.2), *work(0.5, 0.8)], [*work(0, 0.6), *work(0.3, 0.8)]]
)
def test_a_skipped_or_repeated_step_is_followed_with_a_wider_range(estimate, phases):
    found = estimate(curve_of(phases))
    assert found.low_s < 2 < found.high_s
    assert found.remaining_s == pytest.approx(2, abs=0.7)
    assert width(found) > 1.5 * width(estimate(curve_of(work(0, 0.8))))


def test_a_short_gap_is_bridged(estimate):
    whole = curve_of(work(0, 0.6))
    found = estimate(without(whole, 3, 3.4))
    assert found.remaining_s == pytest.approx(estimate(whole).remaining_s, abs=0.05)


def test_a_lost_track_widens_the_range(estimate):
    whole = curve_of(work(0, 0.6))
    found = estimate(without(whole, 3, 6))
    assert found.low_s < 4.1 < found.high_s
    assert width(found) > 1.2 * width(estimate(whole))


def test_an_unknown_motion_falls_back_to_the_clock(estimate):
    found = estimate(curve_of(work(0, 0.4), waves=True))
    assert found.basis == "clock"
    assert found.remaining_s == pytest.approx(6, abs=1)


def test_the_clock_is_the_median_of_the_references_that_lasted_longer():
    durations_s = np.array([4.0, 10, 12, 20])
    assert plain_clock(durations_s, 5).remaining_s == 7
    assert plain_clock(durations_s, 40).remaining_s == pytest.approx(6)


def test_curvature_finds_the_last_point_of_a_reference_itself():
    t = np.arange(0, 10.01, 0.02)
    whole = Curve("", ("x_x", "x_y"), t, np.column_stack([t, np.sin(0.15 * t**2)]), 10)
    found = estimator([whole], "curvature")(whole.between(0, 6))
    assert found.remaining_s == pytest.approx(4, abs=0.5)


@settings(max_examples=40)
@given(st.data(), st.sampled_from(["default", "curvature", "clock"]), st.integers(0, 8))
def test_any_curves_give_an_ordered_finite_range(data, method, width):
    columns = ("a_x", "a_y", "b_x", "b_y", "c_x", "c_y", "force", "on", "off")[: width + 1]

    def curve(least):
        noise = np.random.default_rng(data.draw(st.integers(0, 99)))
        count = data.draw(st.integers(least, 40))
        t = np.r_[
            0, noise.exponential(data.draw(st.sampled_from([1e-3, 1, 30])), count - 1)
        ].cumsum()
        size = data.draw(st.sampled_from([0, 1e-9, 1, 1e12]))
        return Curve("", columns, t, size * noise.normal(size=(count, len(columns))), float(t[-1]))

    found = estimator([curve(3) for _ in range(data.draw(st.integers(1, 3)))], method)(curve(1))
    assert 0 <= found.low_s <= found.remaining_s <= found.high_s < np.inf


def test_the_search_finds_what_an_exhaustive_one_does(shared):
    """On recorded packing work, whose costs have many local minima."""
    fold = next(folds(recordings("openpack", shared / "data"), seed=0))
    found = compare(fold, fold.executions[0])
    best, evolved, hinted = (
        np.concatenate([costs for costs, *_ in found[method]])
        for method in ("full scan", "genetic search", "descent from the hints")
    )
    assert (evolved > best - 1e-9).all()
    assert np.mean(evolved < best + 1e-9) > 0.75
    assert np.mean(evolved - best) < 0.5 * np.mean(hinted - best)


def test_the_search_repeats_itself_and_leaves_the_global_random_state_alone(estimate):
    partial = curve_of(work(0, 0.4, 12))
    python_state, numpy_state = random.getstate(), np.random.get_state()[1].copy()
    assert estimate(partial) == estimate(partial)
    assert random.getstate() == python_state
    assert (np.random.get_state()[1] == numpy_state).all()


def test_samples_one_by_one_give_what_the_whole_curve_does(estimate):
    partial = without(curve_of(work(0, 0.7, 12)), 2, 4)
    execution = Execution(Motion.learn(references()))
    for at, t in enumerate(partial.t):
        execution.feed(partial.t[at : at + 1], partial.values[at : at + 1], t)
    assert execution.estimate().remaining_s == pytest.approx(estimate(partial).remaining_s)


def test_other_peoples_references_beat_the_clock_on_recorded_motion(shared):
    errors = {"default": [], "clock": []}
    for fold in folds(recordings("ui-prmd", shared / "data"), seed=7):
        for method, found in errors.items():
            whole = fold.executions[5]
            left_s = estimator(fold.references, method)(whole.between(0, 0.75 * whole.duration_s))
            found.append(abs(left_s.remaining_s / whole.duration_s - 0.25))
    assert np.mean(errors["default"]) < 0.5 * np.mean(errors["clock"])


@pytest.fixture
def files(tmp_path):
    (tmp_path / "refs").mkdir()
    for number, curve in enumerate(references()):
        write_curve(curve, tmp_path / f"refs/{number}.csv")
    write_curve(curve_of(work(0, 0.75, 16)), tmp_path / "late.csv")
    write_curve(curve_of(work(0, 0.3)), tmp_path / "early.csv")


@pytest.mark.usefixtures("files")
def test_the_command_prints_a_line_for_each_partial_in_order(taktsight):
    done = taktsight("estimate", "./late.csv", "early.csv", "--references", "refs")
    late, early = map(json.loads, done.stdout.splitlines())
    assert (late["file"], early["file"]) == ("./late.csv", "early.csv")
    assert late["remaining_s"] == pytest.approx(4, abs=0.6)
    assert early["low_s"] < 7.1 < early["high_s"]


@pytest.mark.usefixtures("files")
def test_the_command_names_a_missing_column_and_missing_references(taktsight, tmp_path):
    write_curve(curve_of(work(0, 0.3)).select(["head_x", "head_y"]), tmp_path / "head.csv")
    (tmp_path / "none").mkdir()
    for folder, cause in (("refs", "'l_shoulder_x'"), ("none", "has no references")):
        done = taktsight("estimate", "head.csv", "--references", folder)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr
