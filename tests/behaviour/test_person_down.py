from dataclasses import replace

import pytest

from perception.people.person import Clarity, Person
from taktsight_api.errors import BadInput
from taktsight_api.v1.camera_pb2 import Camera, Rule
from taktsight_api.v1.site_pb2 import Site
from tests.behaviour.stage import (
    FLOOR_PX,
    Stage,
    acted,
    area,
    briefing_of,
    hidden,
    nobody,
    standing,
    together,
)

FALL_AT_S = 4.0
DOWN = ["fall suspected", "fall confirmed"]
VAGUE = Clarity(0.45, 0.5, 0.3)


def seen_as(frames, **changes):
    return [[replace(person, **changes) for person in people] for people in frames]


def fall(**view):
    return acted("standing", "lying", hold_s=FALL_AT_S, **view)


def where(frames):
    left, _, right, _ = frames[-1][0].box
    return (left + right) / 2


def hall(**rules):
    zones = {"pit": area(0, 0, 1000, 500), "cell": area(300, 300, 700, 500)}
    return Site(cameras={"hall": Camera(zones=zones)}, rules=rules)


def test_a_still_shape_is_down_whatever_its_vague_landmarks_show_until_it_is_up():
    shape = seen_as(standing(10), is_still_shape=True, clarity=VAGUE, box=(420, 330, 600, 410))
    stage = Stage().play(shape)
    assert stage.steps == DOWN
    assert stage.times[0] == pytest.approx(5, abs=0.3)
    assert stage.play(standing(3)).steps == [*DOWN, "fall cleared"]


@pytest.mark.parametrize("fps", [5, 15, 30])
def test_a_fall_is_suspected_at_once_and_confirmed_three_seconds_later(fps):
    stage = Stage(fps=fps).play(fall())
    assert stage.steps == DOWN
    suspected, confirmed = stage.times
    assert FALL_AT_S < suspected < FALL_AT_S + 1.5
    assert 3 - 1e-6 <= confirmed - suspected <= 3.21
    assert stage.anomalies[0].text == "A worker has fallen"
    assert stage.monitor.captions()[1].state == "confirmed"


@pytest.mark.parametrize("down_deg", [0, 30])
@pytest.mark.parametrize("turn_deg", [0, 90, 180, 315])
def test_a_fall_is_seen_from_any_side_and_from_a_high_camera(turn_deg, down_deg):
    stage = Stage().play(fall(turn_deg=turn_deg, down_deg=down_deg, seed=turn_deg))
    assert stage.steps == DOWN
    assert stage.times[0] < FALL_AT_S + 2


@pytest.mark.parametrize("pose", ["squatting", "bending", "sitting", "crawling"])
@pytest.mark.parametrize(("turn_deg", "down_deg"), [(0, 0), (90, 10), (0, 35), (160, 35)])
def test_getting_down_to_work_is_no_anomaly_by_default(pose, turn_deg, down_deg):
    view = {"turn_deg": turn_deg, "down_deg": down_deg, "seed": turn_deg + down_deg + 2}
    assert Stage().play(acted("standing", pose, "standing", **view)).steps == []


def test_somebody_who_already_lies_there_is_found():
    stage = Stage().play(acted("lying", hold_s=6))
    assert stage.steps == DOWN
    assert stage.anomalies[0].text == "A worker is lying on the floor"


def test_getting_straight_up_clears_a_fall_before_it_is_confirmed():
    stage = Stage().play(acted("standing", "lying", "standing", hold_s=1) + standing(3))
    assert stage.steps == ["fall suspected", "fall cleared"]
    assert stage.monitor.open_anomalies() == []


def test_losing_the_track_of_a_fallen_person_does_not_clear_the_anomaly():
    frames = fall()[:170]
    stage = Stage().play(frames + hidden(frames, 1) + nobody(120))
    assert stage.steps == DOWN
    assert [seen.anomaly for seen in stage.monitor.open_anomalies()] == stage.anomalies[-1:]


def test_it_clears_under_the_first_track_and_zone_when_they_stand_up_as_a_new_track():
    frames = fall()
    stage = Stage(hall()).play(frames + nobody(10) + standing(3, track=7, x=where(frames)))
    assert stage.steps == [*DOWN, "fall cleared"]
    assert {(it.track, it.zone) for it in stage.anomalies} == {(1, "cell")}


def test_the_same_person_lying_under_a_new_track_is_the_same_anomaly():
    stage = Stage().play(fall() + nobody(10) + fall(track=2)[-100:] * 3)
    assert stage.steps == DOWN
    assert stage.monitor.captions()[2].label == "fall"


def test_a_colleague_who_comes_to_help_does_not_clear_it():
    frames = fall()
    arrives = [standing(1, track=2, x=x)[0] for x in range(50, round(where(frames)), 4)]
    stage = Stage().play(frames + nobody(2) + arrives + arrives[-1:] * 150)
    assert stage.steps == DOWN


def test_a_colleague_who_stood_there_all_along_does_not_clear_it():
    frames = fall()
    colleague = standing(20, track=2, x=where(frames) + 30)
    assert Stage().play(together(frames + nobody(10), colleague)).steps == DOWN


def test_a_track_that_breaks_in_the_middle_of_the_fall_still_shows_a_fall():
    stage = Stage().play(fall()[:128] + nobody(0.5) + fall(track=2)[143:])
    assert stage.steps == DOWN
    assert stage.times[0] < FALL_AT_S + 2


def boxed(*box, seconds):
    return [[Person(1, box, True, None, None)]] * round(30 * seconds)


def test_a_fall_that_the_landmarks_do_not_survive_shows_in_the_box():
    stage = Stage().play(standing(2) + boxed(450, 280, 560, 405, seconds=0.3))
    assert stage.play(boxed(420, 360, 600, 415, seconds=8)).steps == DOWN


@pytest.mark.parametrize(
    "box", [(470, 350, 510, 400), (460, 290, 550, 405)], ids=["only the feet", "crouching"]
)
def test_a_box_without_landmarks_is_no_fall_unless_it_is_low_and_as_large_as_a_body(box):
    assert Stage().play(standing(2) + boxed(*box, seconds=5)).steps == []


def test_the_shadow_of_somebody_who_has_walked_out_of_the_picture_is_no_fall():
    frames = standing(2, x=950) + boxed(940, 220, 1000, 405, seconds=0.2)
    assert Stage().play(frames + boxed(820, 360, 960, 415, seconds=1) + nobody(5)).steps == []


def test_a_fall_near_the_edge_counts_if_the_landmarks_saw_it_begin():
    frames = fall(x=985, turn_deg=0)[:141]
    stage = Stage().play(frames + boxed(880, 360, 1000, 415, seconds=5))
    assert stage.steps == DOWN
    assert stage.times[0] < FALL_AT_S + 2


def test_a_body_without_landmarks_that_stays_on_the_floor_is_down_though_its_fall_was_missed():
    stage = Stage().play(standing(2) + boxed(460, 290, 550, 405, seconds=4))
    assert stage.play(boxed(420, 360, 600, 415, seconds=10)).steps == DOWN


def test_a_slip_of_the_landmarks_is_no_fall():
    slip = acted("lying", hold_s=0.1)
    frames = standing(2) + slip + boxed(470, 200, 530, 405, seconds=5) + standing(1) + slip
    assert Stage().play(frames + standing(2)).steps == []


def test_a_fall_that_nobody_sees_end_clears_when_somebody_walks_over_the_spot_much_later():
    frames = fall(down_deg=25)
    passing = acted("walking", hold_s=4, track=2, x=where(frames) - 250, turn_deg=90)
    stage = Stage(fps=10).play(frames + nobody(5) + passing)
    assert stage.steps == DOWN
    _, top, _, bottom = frames[-1][0].box
    stage.play(nobody(60) + moved(passing, (top + bottom) / 2 - FLOOR_PX))
    assert stage.steps == [*DOWN, "fall cleared"]


def moved(frames, down_px):
    for (person,) in frames:
        person.landmarks[:, 1] += down_px
    return [[replace(person, track=3)] for (person,) in frames]


def test_two_people_who_fall_are_two_anomalies():
    stage = Stage().play(together(fall(x=250), fall(track=2, x=750)))
    assert sorted(it.track for it in stage.anomalies) == [1, 1, 2, 2]


def test_a_worker_who_walks_out_of_view_has_not_fallen():
    frames = acted("walking", hold_s=2)
    assert Stage().play(frames + hidden(frames, 2) + nobody(10)).steps == []


def test_the_narrowest_rule_names_the_anomaly_and_there_is_only_one():
    rule = Rule(kind=Rule.KIND_PERSON_DOWN, zones=["pit"], stops_station=True)
    stage = Stage(hall(stop=rule)).play(fall())
    assert [(it.rule, it.zone) for it in stage.anomalies] == [("stop", "pit")] * 2


def test_person_down_may_be_switched_off_in_a_zone():
    rule = Rule(kind=Rule.KIND_PERSON_DOWN, zones=["pit"], off=True)
    assert Stage(hall(mechanics=rule)).play(fall()).steps == []


def test_a_new_briefing_does_not_clear_a_person_down():
    frames = fall()
    stage = Stage().play(frames)
    stage.monitor.brief(briefing_of(hall()))
    assert stage.play(frames[-1:] * 90).steps == DOWN


def mechanics(**more):
    return hall(mechanics=Rule(kind=Rule.KIND_PERSON_DOWN, zones=["pit"], **more))


@pytest.mark.parametrize("rule", [{"off": True, "poses": ["lying"]}, {"seconds": 600}])
def test_where_people_work_lying_down_only_a_real_fall_is_an_anomaly(rule):
    lies_down = acted("standing", "squatting", "lying", hold_s=1.5, change_s=3)
    assert Stage(hall()).play(lies_down + lies_down[-1:] * 200).steps == DOWN
    assert Stage(mechanics(**rule)).play(lies_down + lies_down[-1:] * 200).steps == []
    assert Stage(mechanics(**rule)).play(fall()).steps == DOWN


def test_work_lying_down_can_have_a_time_limit():
    stage = Stage(mechanics(seconds=60), fps=5).play(acted("lying", hold_s=1)[-1:] * 30 * 65)
    assert stage.steps == DOWN
    assert stage.times[0] == pytest.approx(60, abs=1)


def test_an_exception_to_person_down_can_allow_no_other_pose():
    with pytest.raises(BadInput, match='can allow is "lying"'):
        briefing_of(mechanics(off=True, poses=["sitting"]))


def identities(stage):
    return [it.identity for it in stage.anomalies if it.state == it.STATE_SUSPECTED]


def test_a_second_fall_of_the_same_person_has_an_identity_of_its_own():
    stage = Stage().play(fall() + standing(2) + fall())
    assert stage.steps == [*DOWN, "fall cleared", *DOWN]
    first, second = identities(stage)
    assert [it.identity for it in stage.anomalies] == [first] * 3 + [second] * 2
    assert first != second


def test_a_helper_who_collapses_on_the_casualty_is_a_second_person_down():
    frames = fall()
    stage = Stage().play(frames + together(frames[-1:] * 300, fall(track=2, x=520)))
    assert stage.steps == DOWN * 2
    assert len(set(identities(stage))) == 2


def test_two_who_walk_in_and_fall_over_each_other_are_two():
    stage = Stage().play(together(fall()[90:], fall(track=2, x=530)[90:]))
    assert len(set(identities(stage))) == 2


@pytest.mark.parametrize(
    ("pause_s", "then", "is_same"),
    [
        (10, lambda: fall()[-1:] * 150, True),
        (300, lambda: fall()[-1:] * 150, False),
        (10, lambda: fall(x=200)[-1:] * 150, False),
        (10, fall, False),
    ],
    ids=["still there", "much later", "elsewhere", "seen to fall"],
)
def test_a_restart_keeps_the_identity_only_of_one_who_still_lies_there(
    tmp_path, pause_s, then, is_same
):
    before = Stage(memory=tmp_path / "down.json").play(fall())
    after = Stage(memory=tmp_path / "down.json")
    after.frames = before.frames + 30 * pause_s
    (first,), (second,) = identities(before), identities(after.play(then()))
    assert (first == second) == is_same


@pytest.mark.parametrize("text", ["", "[]", '{"time": 1, "down": {"a": [1]}}', None])
def test_a_memory_that_cannot_be_read_or_written_hides_no_fall(tmp_path, text):
    path = tmp_path / ("down.json" if text is not None else "missing/down.json")
    if text is not None:
        path.write_text(text)
    assert Stage(memory=path).play(fall()).steps == DOWN


def test_the_pose_of_a_body_that_is_not_really_seen_is_unknown():
    stage = Stage().play(seen_as(acted("walking", "squatting", "walking"), clarity=VAGUE))
    assert [it.label for it in stage.said("presence")] == ["entered"]
    assert stage.said("pose") == []


def test_legs_that_are_guessed_behind_a_desk_neither_squat_nor_mark_the_floor():
    at_desk = Clarity(0.55, 0.85, 0.25)
    assert Stage().play(seen_as(acted("squatting"), clarity=at_desk)).said("pose") == []
    frames = seen_as(standing(2), clarity=at_desk) + boxed(420, 360, 600, 415, seconds=8)
    assert Stage().play(frames).steps == []


def test_a_fall_from_behind_a_bench_into_clear_view_is_found():
    frames = fall()
    stage = Stage().play(seen_as(frames[:125], clarity=Clarity(0.6, 0.9, 0.25)) + frames[125:])
    assert stage.steps == DOWN
    assert stage.times[0] < FALL_AT_S + 2


@pytest.mark.parametrize(
    "box", [(300, 200, 700, 495), (400, 120, 520, 240)], ids=["hands", "a torso at a desk"]
)
def test_a_still_shape_that_is_no_whole_body_is_not_down(box):
    assert Stage().play(seen_as(boxed(*box, seconds=15), is_still_shape=True)).steps == []


def test_a_camera_that_swings_away_shows_no_fall():
    frames = standing(2) + seen_as(boxed(420, 360, 600, 415, seconds=1), camera_moved=True)
    assert Stage().play(frames + boxed(420, 360, 600, 415, seconds=8)).steps == []


def test_a_level_body_that_keeps_moving_is_down_only_once_it_rests():
    there, back = (acted("lying", hold_s=1, x=x) for x in (500, 560))
    stage = Stage().play((there + back) * 5)
    assert stage.steps == []
    assert stage.play(back[-1:] * 180).steps == DOWN


def test_a_camera_that_never_stops_shaking_still_finds_a_body_that_clearly_lies():
    assert Stage().play(seen_as(acted("lying", hold_s=6), camera_moved=True)).steps == DOWN


def test_a_rag_beside_hands_on_a_bench_is_not_somebody_curled_up():
    curled = seen_as(boxed(50, 320, 210, 480, seconds=10), is_still_shape=True)
    hands = seen_as(boxed(300, 150, 700, 495, seconds=10), track=2)
    assert Stage().play(curled).steps == DOWN
    assert Stage().play(together(curled, hands)).steps == []


def test_a_fall_is_found_when_vague_landmarks_stand_a_figure_on_one_limb():
    (figure,) = standing(1)[0]
    limb = replace(figure, landmarks=figure.landmarks * [0.8, 0.8, 1, 1] + [100, 230, 0, 0])
    frames = seen_as([[limb]] * 200, box=(450, 385, 560, 450), clarity=VAGUE)
    assert Stage().play(standing(2) + frames).steps == DOWN
