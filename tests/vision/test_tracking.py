import cv2
import numpy as np
import pytest

from benchmarks.vision.mot import read_truth, score
from perception.people.tracker import PeopleTracker
from perception.video.frame import Frame
from perception.video.recording import Recording
from tests.vision.scenery import film, middle


def follow(frames, tracker=None):
    tracker = tracker or PeopleTracker(precision="f32")
    return [tracker.update(frame) for frame in frames]


def numbers(history):
    return {person.track for people in history for person in people}


def test_ten_minutes_standing_still_with_occlusions_is_one_presence(room, worker):
    standing = worker.on(room, 250, 400)
    hidden = cv2.rectangle(standing.copy(), (130, 60), (380, 431), (40, 130, 200), cv2.FILLED)
    history = follow(film(lambda t: hidden if t % 60 >= 58 else standing, 610, fps=1))
    assert all([person.track for person in people] == [1] for people in history)
    assert history[-1][0].landmarks is not None


def test_a_person_240_px_tall_in_a_1080p_frame_is_found_though_they_never_move(room, worker):
    scene = worker.tall(240).on(cv2.resize(room, (1920, 1080)), 500, 950)
    (person,) = follow(film(lambda t: scene, 4, fps=4))[-1]
    assert person.box == pytest.approx((460, 710, 540, 950), abs=30)
    assert person.landmarks is not None


def test_the_foreground_finds_a_newcomer_too_small_for_one_look_at_the_picture(room, worker):
    hall, small = cv2.resize(room, (1920, 1080)), worker.tall(130)
    history = follow(
        film(lambda t: small.on(hall, round(300 + 90 * t), 900) if t > 1 else hall, 2.6, 5)
    )
    assert [round(middle(person), -2) for person in history[-1]] == [500]


def test_a_hidden_face_is_not_an_absent_worker(room, worker):
    scene = worker.faceless().on(room, 250, 400)
    history = follow(film(lambda t: scene, 15, fps=2))
    assert all([person.seen for person in people] == [True] for people in history[3:])


@pytest.mark.parametrize("turns", [1, 3])
def test_a_person_already_lying_when_the_camera_starts_is_found(room, worker, turns):
    scene = worker.lying(turns).on(room, 230, 410)
    (person,) = follow(film(lambda t: scene, 3, fps=5))[-1]
    nose, ankle = person.landmarks[[0, 27], 0]
    assert (ankle - nose) * (1 if turns == 1 else -1) > 150
    assert (person.world[27, 0] - person.world[0, 0]) * (ankle - nose) > 0


@pytest.mark.parametrize("clip", ["urfall-noncommercial/fall-27.mp4", "gmdcsa24/s3_fall_19.mp4"])
def test_one_track_holds_a_person_through_a_fall_and_while_they_lie(shared, clip):
    frames = list(Recording(shared / "data/video" / clip))
    last, tracker = frames[-1], PeopleTracker(precision="f32")
    history = follow(frames, tracker)
    history += follow(film(lambda t: last.image, 40, fps=1, start_s=int(last.t) + 1), tracker)
    assert numbers(history) == {1}
    assert all(people[0].seen for people in history[-35:])
    assert history[-1][0].box[1] > 0.5 * last.size[1]


def test_two_people_keep_their_numbers_when_they_cross(room, worker, colleague):
    def scene(t):
        return worker.on(colleague.on(room, round(620 - 110 * t), 385), round(150 + 110 * t), 405)

    history = follow(film(scene, 4, fps=6))
    before, after = (sorted(people, key=middle) for people in (history[3], history[-1]))
    assert numbers(history) == {1, 2}
    assert [person.track for person in after] == [person.track for person in before][::-1]


def test_somebody_who_lies_keeps_their_track_while_a_helper_stands_by(room, worker, colleague):
    down = worker.lying().on(room, 230, 410)
    history = follow(film(lambda t: colleague.on(down, 380, 400) if t > 3 else down, 12, fps=2))
    assert numbers(history) == {1, 2}
    assert [person.seen for person in history[-1]] == [True, True]


def test_people_in_a_crowd_keep_their_numbers(shared):
    folder = shared / "data/tracking/TUD-Campus"
    history = follow(Recording(folder / "video.mp4"))
    rows = [
        [n, p.track, *p.box] for n, people in enumerate(history, 1) for p in people if p.in_view
    ]
    scores = score(read_truth(folder / "gt.txt"), np.array(rows))
    assert scores["MOTA"] > 65
    assert scores["IDF1"] > 70


def test_a_track_ends_when_its_person_has_walked_out_and_its_number_is_not_used_again(room, worker):
    tracker = PeopleTracker()
    history = follow(film(lambda t: worker.on(room, round(600 + 150 * t), 400), 7, fps=4), tracker)
    assert numbers(history) == {1}
    assert history[-1] == []
    tracker.reset()
    assert numbers(follow(film(lambda t: worker.on(room, 250, 400), 1, fps=4), tracker)) == {2}


def test_an_empty_scene_takes_a_look_only_now_and_then(room):
    tracker = PeopleTracker()
    history = follow(film(lambda t: room, 12, fps=4), tracker)
    before = sum(tracker.counts.values())
    history += follow(film(lambda t: room, 30, fps=4, start_s=12), tracker)
    assert numbers(history) == set()
    assert sum(tracker.counts.values()) - before <= 8


def test_a_flashing_lamp_does_not_use_up_the_detector(room):
    lit = cv2.circle(room.copy(), (300, 100), 30, (0, 0, 255), cv2.FILLED)
    tracker = PeopleTracker()
    follow(film(lambda t: room, 12, fps=4), tracker)
    before = tracker.counts["detector"]
    history = follow(film(lambda t: lit if t % 2 < 0.5 else room, 30, fps=4, start_s=12), tracker)
    assert numbers(history) == set()
    assert tracker.counts["detector"] - before <= 14


def test_a_worker_keeps_their_number_through_a_change_of_light(room, worker):
    scene = worker.on(room, 250, 400)
    dusk = (scene * np.linspace(0.3, 0.8, scene.shape[1])[:, None]).astype(np.uint8)
    history = follow(film(lambda t: dusk if t > 3 else scene, 10, fps=3))
    assert all([person.track for person in people] == [1] for people in history)


def test_flow_carries_landmarks_as_far_as_the_body_moves(room, worker):
    tracker = PeopleTracker(precision="f32")
    history = follow(film(lambda t: worker.on(room, round(200 + 60 * t), 400), 2, fps=20), tracker)
    hips = np.array([people[0].landmarks[23:25, 0].mean() for people in history])
    assert np.ptp(hips[5:] - 3 * np.arange(5, 40)) < 8
    assert tracker.counts["pose"] < 25


def test_a_camera_that_drops_frames_hurries_for_a_while(room):
    tracker, hurried = PeopleTracker(), []
    for frame in film(lambda t: room, 14, fps=5):
        if frame.t != 2:
            tracker.update(frame)
            hurried += [frame.t] * tracker.is_hurried
    assert (hurried[0], round(hurried[-1])) == (2.2, 12)


@pytest.mark.parametrize("size", [(1, 1), (16, 9), (2000, 20), (90, 640)])
def test_a_picture_of_any_shape_can_follow_any_other(room, size):
    tracker, odd = PeopleTracker(), cv2.resize(room, size)
    frames = [Frame(image, n, n, n) for n, image in enumerate([room, odd, odd, odd * 0, odd])]
    assert numbers(follow(frames, tracker)) == set()
    assert tracker.suspects.shape[1] == 4


@pytest.mark.parametrize(("shape", "squeeze"), [((288, 432), 1), ((576, 432), 2)])
def test_a_squeeze_is_judged_by_the_body_and_boxes_stay_in_the_pictures_pixels(
    room, worker, shape, squeeze
):
    scene = cv2.resize(worker.on(room, 140, 400)[:, : shape[0]], (288, 432))
    (person,) = follow(film(lambda t: scene, 3, fps=4))[-1]
    assert person.squeeze == squeeze
    assert middle(person) == pytest.approx(140 / squeeze, abs=12)
    assert person.landmarks[23:25, 0].mean() == pytest.approx(140 / squeeze, abs=12)


def test_a_camera_that_pans_is_noticed_and_a_worker_who_walks_is_no_pan(room, worker):
    def scene(t):
        return np.roll(worker.on(room, round(200 + 80 * t), 400), round(80 * max(t - 2, 0)), axis=1)

    moved = [people[0].camera_moved for people in follow(film(scene, 3.2, fps=5))]
    assert not any(moved[:11])
    assert moved[-1]


def test_a_belt_that_fills_most_of_the_picture_is_no_pan(room, worker):
    load = cv2.resize(
        np.random.default_rng(0).integers(255, size=(9, 24, 3), dtype="u1"), (768, 260)
    )

    def scene(t):
        return worker.on(np.vstack([room[:172], np.roll(load, round(80 * t), axis=1)]), 250, 400)

    assert not any(people[0].camera_moved for people in follow(film(scene, 2, fps=5)))
