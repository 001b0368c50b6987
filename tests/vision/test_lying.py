"""A camera that is switched on in front of somebody who is down, or of something like them."""

import cv2
import numpy as np
import pytest

from benchmarks.vision.scenes import new_pipeline
from perception.reports import describe
from tests.vision.scenery import film


@pytest.fixture
def picture(shared):
    def read(clip, share):
        video = cv2.VideoCapture(str(shared / "data/video" / f"{clip}.mp4"))
        video.set(cv2.CAP_PROP_POS_FRAMES, share * (video.get(cv2.CAP_PROP_FRAME_COUNT) - 8))
        return video.read()[1]

    return read


def watch(scene, seconds):
    pipeline = new_pipeline(precision="f32")
    observations = [it for frame in film(scene, seconds, fps=3) for it in pipeline.update(frame)]
    anomalies = [describe(it)["state"] for it in observations if it.HasField("anomaly")]
    return pipeline.people, anomalies


@pytest.mark.parametrize(
    "clip", ["gmdcsa24/s1_fall_13", "gmdcsa24/s3_fall_01", "urfall-noncommercial/fall-05"]
)
def test_somebody_who_lies_with_no_face_to_be_seen_is_a_person_down(picture, clip):
    image = picture(clip, 1)
    (person,), anomalies = watch(lambda t: image, 11)
    assert person.box[1] > 0.6 * len(image)
    assert anomalies == ["suspected", "confirmed"]


def test_somebody_who_passes_in_front_of_them_does_not_end_the_alarm(picture, worker):
    image, passer = picture("gmdcsa24/s1_fall_14", 1), worker.tall(400)
    people, anomalies = watch(lambda t: passer.on(image, round(200 * t - 700), 480), 12)
    assert [person.seen for person in people] == [True]
    assert anomalies == ["suspected", "confirmed"]


def test_chairs_are_nobody(picture):
    lying, empty = (picture("urfall-noncommercial/fall-01", share) for share in (1, 0))
    office = np.vstack([lying[:165], empty[165:]])
    assert watch(lambda t: office, 14) == ([], [])


@pytest.mark.parametrize("clip", ["gmdcsa24/s1_adl_16", "intel/bottle-detection"])
def test_somebody_bent_double_or_a_hand_that_reaches_in_is_not_down(picture, clip):
    image = picture(clip, 0.31)
    assert watch(lambda t: image, 8)[1] == []


def test_somebody_who_sits_with_their_legs_out_is_not_held_as_a_lying_shape(picture):
    pipeline, image = new_pipeline(precision="f32"), picture("gmdcsa24/s3_adl_15", 0)
    for frame in film(lambda t: image, 3, fps=3):
        pipeline.update(frame)
    (person,) = pipeline.people
    assert person.box[1] < 0.33 * len(image), "The box of the wide shape leaves out the head."
