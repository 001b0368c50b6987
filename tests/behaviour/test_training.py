import csv
import re
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from perception.behaviour.network import PoseNetwork, shipped_network
from perception.behaviour.posture.features import FEATURES
from perception.training.poses import shipped
from perception.training.poses.mocap import read_takes
from perception.training.poses.outliers import without_outliers
from perception.training.poses.recordings import (
    Span,
    clips_of,
    read_samples,
    read_spans,
    samples_of,
    write_samples,
)
from perception.training.poses.sampling import Pool, clip_of_take, mannequin_clips
from perception.training.poses.scoring import classifier_of, confusion_of, exam_of, recalls
from perception.training.poses.synthetic import projection
from taktsight_api.errors import BadInput
from taktsight_common.rules import POSES
from tests.behaviour.stage import acted


def recorded(pose, label=None, person="a", seconds=2.0, start_s=0.0, **view):
    frames = acted(pose, hold_s=seconds, **view)
    scenes = [(start_s + i / 30, people) for i, people in enumerate(frames)]
    return samples_of(scenes, [Span(label or pose, person)])


TAKES = {
    "accad/Male1_A11": "crawling",
    "accad/Female1_A09": "lying",
    "cmu/02_01": "walking",
    "hdm05/HDM_bk_squat1Reps_014": "squatting",
    "kard/a12_s02_e02": "bending",
    "ui-prmd/m01_s01_e01": "squatting",
    "kard/a17_s01_e01": "sitting",
}


@pytest.fixture(scope="module")
def takes(shared, tmp_path_factory):
    """One take of each format, by the start of its file's name."""
    data, found = tmp_path_factory.mktemp("data"), []
    for folder in ("mocap", "cycles"):
        source = shared / "data" / folder
        header, *rows = (source / "index.csv").read_text().splitlines()
        chosen = [(name, row) for row in rows for name in TAKES if row.startswith(name)]
        found += [name for name, _ in chosen]
        (data / folder).mkdir()
        lines = [header, *(f"{source}/{row}" for _, row in chosen)]
        (data / folder / "index.csv").write_text("\n".join(lines))
    return dict(zip(found, read_takes(data), strict=True))


@pytest.mark.parametrize(("name", "pose"), TAKES.items())
def test_each_format_gives_a_human_body_labelled_with_its_take_s_pose(takes, name, pose):
    joints = takes[name].joints
    assert 0.3 < np.median(np.linalg.norm(joints[:, 7] - joints[:, 9], axis=-1)) < 0.55
    labels = clip_of_take(takes[name]).labels
    assert {POSES[label] for label in labels if label >= 0} >= {pose}


def test_the_shipped_network_knows_a_squat_of_a_person_that_it_never_saw(takes):
    exam = exam_of(clip_of_take(takes["hdm05/HDM_bk_squat1Reps_014"]), np.random.default_rng(0), 60)
    confusion = confusion_of(classifier_of(shipped_network()), [exam], knees=True)
    assert recalls(confusion)["squatting"] > 0.8


def test_data_that_is_not_free_for_commercial_use_cannot_reach_the_shipped_weights():
    (clip,) = mannequin_clips(1, np.random.default_rng(0))
    for person in ("hdm05/bd", "urfall/all", "openpack/U0209", "unheard-of/1"):
        assert not shipped.may_train_on(replace(clip, person=person))
    assert {file.split("/")[0] for file in read_spans(shipped.VIDEO_LABELS)} == {
        "gmdcsa24",
        "intel",
    }


def test_training_never_looks_from_an_angle_that_the_tests_use():
    angles = projection.training_angles_deg(5000, np.random.default_rng(0))
    assert len(angles) == 5000
    assert not any(
        ((low < angles) & (angles < high)).any() for low, high in projection.HELD_OUT_DEG
    )


def test_a_batch_has_every_pose_and_only_finite_features():
    rng = np.random.default_rng(0)
    features, labels = Pool(mannequin_clips(16, rng)).draw(128, rng)
    assert features.shape == (*labels.shape, FEATURES)
    assert np.isfinite(features).all()
    assert set(labels.flat) >= set(range(len(POSES)))


def test_frames_with_the_wrong_label_are_outliers():
    samples = recorded("standing", seconds=8) + recorded("lying", "standing", start_s=8, seconds=1)
    (cleaned,), (outlier,) = without_outliers(clips_of(samples, "shift.csv"))
    assert (outlier.origin, outlier.start_s, outlier.frames) == ("shift.csv", 8, 30)
    assert (cleaned.labels >= 0).sum() == 240


def as_a_german_spreadsheet(text):
    return "Aufnahme 3\n\n" + text.replace(",", ";").replace(".", ",").title().replace("\n", "\n\n")


@pytest.mark.parametrize("resave", [str, as_a_german_spreadsheet])
def test_a_recording_reads_back_the_same_however_it_was_saved_again(tmp_path, resave):
    path, samples = tmp_path / "sitting.csv", recorded("sitting", person="=b", seconds=0.2)
    write_samples(path, samples)
    assert ",=b," not in path.read_text()
    path.write_text(resave(path.read_text()))
    for written, read in zip(samples, read_samples(path), strict=True):
        assert (read.pose, read.person) == ("sitting", "=b")
        assert read.skeleton == pytest.approx(written.skeleton, abs=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sitting", "siting", "row 2, column pose: 'siting' is not one of"),
        (",0.0,", ",soon,", "row 2, column t: 'soon' is not a number"),
        ("\n1,", "\n2,", "row 2, column format: it needs a later release"),
        ("head_x", "nose_x", "needs one column named head_x"),
    ],
)
def test_a_faulty_recording_is_refused_with_its_row_and_cause(tmp_path, old, new, cause):
    path = tmp_path / "sitting.csv"
    write_samples(path, recorded("sitting", seconds=0.2))
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(BadInput, match=cause):
        read_samples(path)


def test_labels_that_overlap_are_refused(tmp_path):
    (tmp_path / "labels.csv").write_text("start_s,end_s,pose\n0,2,sitting\n1,3,standing\n")
    with pytest.raises(BadInput, match=r"row 3.*overlaps"):
        read_spans(tmp_path / "labels.csv")


def test_a_site_records_labelled_landmarks_from_its_own_video(shared, taktsight, tmp_path):
    video = shared / "data/video/gmdcsa24/s3_adl_07.mp4"
    (tmp_path / "labels.csv").write_text("Start s;End s;Pose\n0,7;1,2;Squatting\n")
    command = "train", "record", video, "--labels", "labels.csv", "--out", "squats.csv"
    assert taktsight(*command).returncode == 0
    with (tmp_path / "squats.csv").open() as file:
        poses = [row["pose"] for row in csv.DictReader(file)]
    assert len(poses) > 80
    assert 12 <= poses.count("squatting") <= 16
    again = taktsight(*command)
    assert (again.returncode, "exists already" in again.stderr) == (2, True)


def test_training_will_not_write_over_a_recording(taktsight, tmp_path):
    write_samples(tmp_path / "a.csv", recorded("sitting"))
    done = taktsight("train", "poses", "a.csv", "--out", "a.csv")
    assert (done.returncode, len(read_samples(tmp_path / "a.csv"))) == (2, 60)


def test_training_trains_or_says_how_to_get_torch(taktsight, tmp_path):
    write_samples(tmp_path / "a.csv", recorded("sitting"))
    done = taktsight("train", "poses", "a.csv", "--out", "a.npz", "--steps", 20)
    assert ("taktsight[torch]" in done.stderr) == (find_spec("torch") is None)
    assert (tmp_path / "a.npz").exists() == (find_spec("torch") is not None)


@pytest.mark.extras
def test_the_network_gives_the_same_answers_in_numpy_as_in_torch():
    import torch

    from perception.training.poses.fitting import Temporal

    features = np.random.default_rng(0).normal(0, 0.5, (3, 25, FEATURES)).astype(np.float32)
    model = Temporal.starting_from(shipped_network()).eval()
    expected = model(torch.from_numpy(features)).softmax(-1).detach().numpy()
    assert classifier_of(model.export())(features) == pytest.approx(expected, abs=1e-4)


@pytest.mark.extras
def test_a_site_retrains_for_a_camera_that_the_shipped_model_misreads(taktsight, tmp_path):
    for seed, person in enumerate(["a", "b", "<c>"]):
        overhead = {"person": person, "seed": seed, "down_deg": 115, "turn_deg": 150}
        takes = (recorded(pose, **overhead) for pose in ("standing", "bending", "squatting"))
        write_samples(tmp_path / f"{seed}.csv", [sample for take in takes for sample in take])
    done = taktsight("train", "poses", "0.csv", "1.csv", "2.csv", "--out", "m.npz", "--steps", 120)
    assert "Tested on 1 of 3 people" in done.stdout
    before, after, _ = map(float, re.findall(r"([\d.]+)%", done.stdout.split("mean")[1]))
    assert after > max(before, 85)
    page = (tmp_path / "m-report.html").read_text()
    assert all(part in page for part in ("Confusion matrix", "Learning curve", "Outliers"))

    rng = np.random.default_rng(9)
    exams = [exam_of(clip, rng, 3) for clip in mannequin_clips(32, rng)]
    classify = classifier_of(PoseNetwork.load(tmp_path / "m.npz"))
    assert min(recalls(confusion_of(classify, exams, knees=True)).values()) > 0.8
