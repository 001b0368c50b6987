"""Sentences, relations, and every kind of rule but a person down."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perception.behaviour.movable import MovableObject
from taktsight_api.v1.camera_pb2 import Camera, Rule
from taktsight_api.v1.observation_pb2 import OpenTime, Period, Station, StationTask
from taktsight_api.v1.site_pb2 import Calendar, Resource, Site
from tests.behaviour.stage import (
    NOON,
    Stage,
    acted,
    area,
    equipment,
    hidden,
    nobody,
    standing,
)

LATHE = Resource(camera="hall", zone="cell", calendar="day")
IN_HAND = MovableObject("tool", (570, 220, 600, 245), "hammer")
ON_FLOOR = MovableObject("tool", (350, 430, 380, 450), "hammer")


def hall(*rule_sets, machine_bottom=380, **rules):
    camera = Camera(
        zones={"cell": area(300, 300, 700, 500), "cage": area(800, 300, 1000, 500)},
        equipment={
            "lathe": equipment("machine", 380, 180, 640, machine_bottom),
            "panel": equipment("control_box", 570, 215, 610, 250),
        },
        object_model="tools",
    )
    return Site(
        cameras={"hall": camera},
        calendars={"day": Calendar()},
        resources={"lathe": LATHE},
        rules=rules,
        rule_sets=rule_sets,
    )


def open_during(*spans_s):
    periods = [
        Period(start_time={"seconds": NOON + start}, end_time={"seconds": NOON + end})
        for start, end in spans_s
    ]
    return {"day": OpenTime(periods=periods)}


def test_a_sentence_names_the_pose_the_position_and_the_nearest_object():
    stage = Stage(hall()).play(acted("sitting", seed=11, x=450))
    assert stage.monitor.captions()[1].text == "A worker is sitting in front of the machine"
    assert stage.steps == []


@pytest.mark.parametrize(
    ("x", "machine_bottom", "words"),
    [
        (450, 480, "behind the machine"),
        (340, 380, "beside the machine"),
        (900, 380, "in zone cage"),
    ],
)
def test_position_is_as_the_camera_sees_it(x, machine_bottom, words):
    stage = Stage(hall(machine_bottom=machine_bottom)).play(standing(2, x=x))
    assert stage.monitor.captions()[1].text == f"A worker is standing {words}"


def test_a_hand_that_reaches_touches_and_one_that_hangs_over_an_outline_does_not():
    stage = Stage(hall()).play(standing(2) + standing(2, reach=True) + standing(2))
    assert [it.text for it in stage.said("relation")] == [
        "A worker is standing in front of the machine",
        "A worker is standing and touching the control box",
        "A worker is standing in front of the machine",
    ]


def test_a_tool_is_touched_where_it_lies_and_held_once_it_has_moved():
    stage = Stage().play(standing(1, x=520), objects=[IN_HAND])
    stage.play(standing(1, reach=True), objects=[IN_HAND])
    carried = MovableObject("tool", (670, 220, 700, 245), "hammer")
    stage.play(standing(1, x=600, reach=True), objects=[carried])
    assert [it.label for it in stage.said("relation")] == ["near", "touching", "holding"]
    assert stage.said("relation")[-1].text == "A worker is standing and holding a hammer"


def test_only_changes_are_reported_and_occlusions_are_not_changes():
    frames = standing(8)
    stage = Stage(hall(), fps=10).play((frames + hidden(frames, 2)) * 6 + nobody(1))
    assert [seen.worker.label for _, seen in stage.log] == ["entered", "standing", "near", "left"]


@pytest.mark.parametrize("pose", ["squatting", "crawling", "climbing"])
def test_the_unsafe_postures_are_anomalies_once_switched_on(pose):
    frames = acted("standing", pose, "standing", hold_s=5, seed=4)
    stage = Stage(Site(rule_sets=["unsafe-postures"])).play(frames)
    assert stage.steps == [f"{pose} {step}" for step in ("suspected", "confirmed", "cleared")]


@pytest.mark.parametrize("pose", ["sitting", "bending"])
def test_sitting_or_bending_is_an_anomaly_at_the_machine_and_nowhere_else(pose):
    at_machine = Stage(hall("machine-work")).play(acted(pose, seed=11, x=450))
    assert [it.rule for it in at_machine.anomalies] == [f"{pose}-at-machine"]
    assert Stage(hall("machine-work")).play(acted(pose, seed=11, x=120)).steps == []


def test_an_exception_switches_a_pose_off_in_its_zone_only():
    off = Rule(kind=Rule.KIND_FORBIDDEN_POSE, poses=["squatting"], zones=["cage"], off=True)
    site = hall("unsafe-postures", packing=off)
    assert Stage(site).play(acted("squatting", seed=4, x=900)).steps == []
    assert Stage(site).play(acted("squatting", seed=4)).steps == ["squatting suspected"]


def test_a_restricted_zone_holds_during_its_shift_and_not_outside_it():
    rule = Rule(kind=Rule.KIND_RESTRICTED_ZONE, zones=["cage"], calendar="day")
    stage = Stage(hall(cage=rule), calendars=open_during((5, 12), (500, 600)))
    stage.play(standing(15, x=900))
    assert stage.times == pytest.approx([5.5, 8.5, 12.5], abs=0.15)
    assert stage.anomalies[0].text == "A worker is in restricted zone cage"


def test_a_rule_still_holds_when_the_briefing_s_calendar_has_run_out():
    rule = Rule(kind=Rule.KIND_RESTRICTED_ZONE, zones=["cage"], calendar="day")
    stage = Stage(hall(cage=rule), calendars=open_during((-600, -500)))
    assert stage.play(standing(1, x=900)).steps == ["restricted_zone suspected"]


@pytest.mark.parametrize(
    ("task", "open_s", "alarmed"),
    [
        (StationTask(job="J", start_time={"seconds": NOON}), (0, 999), True),
        (StationTask(job="J", start_time={"seconds": NOON}), (900, 999), False),
        (StationTask(job="next"), (0, 999), False),
    ],
    ids=["running", "at lunch", "idle"],
)
def test_an_empty_station_is_an_anomaly_only_while_it_runs(task, open_s, alarmed):
    stage = Stage(
        hall(alone=Rule(kind=Rule.KIND_UNATTENDED, seconds=10)),
        stations=[Station(name="lathe", resource=LATHE, task=task)],
        calendars=open_during(open_s),
    ).play(nobody(9) + standing(2) + standing(14, track=2, x=900) + standing(2, track=3))
    assert stage.times == pytest.approx([21, 24, 26] if alarmed else [], abs=0.15)


def test_a_worker_unseen_behind_the_machine_is_an_anomaly_until_somebody_comes_out():
    frames = standing(1, x=370)
    stage = Stage(hall("machine-work", machine_bottom=480))
    stage.play(frames + hidden(frames, 2) + nobody(15) + standing(2, track=2, x=670))
    assert stage.steps == [f"out_of_sight {it}" for it in ("suspected", "confirmed", "cleared")]
    assert stage.anomalies[0].text == "A worker is out of sight behind the machine"


def test_a_worker_who_leaves_away_from_the_machine_is_not_behind_it():
    assert Stage(hall("machine-work")).play(standing(1, x=100) + nobody(20)).steps == []


def test_a_tool_on_the_floor_is_an_anomaly_though_the_detector_flickers():
    rule = Rule(kind=Rule.KIND_TOOL_ON_FLOOR, zones=["cell"])
    stage = Stage(hall(litter=rule))
    for _ in range(7):
        stage.play(nobody(4), objects=[ON_FLOOR, IN_HAND]).play(nobody(1))
    assert stage.steps == ["tool_on_floor suspected", "tool_on_floor confirmed"]
    assert stage.anomalies[0].text == "A hammer is lying on the floor in zone cell"


def test_a_tool_on_the_floor_is_not_cleared_by_an_object_model_that_has_stopped():
    rule = Rule(kind=Rule.KIND_TOOL_ON_FLOOR, zones=["cell"], seconds=1)
    stage = Stage(hall(litter=rule))
    stage.play(nobody(2), objects=[ON_FLOOR]).play(nobody(20), objects=None)
    assert stage.steps == ["tool_on_floor suspected"]
    assert stage.play(nobody(1)).steps[1:] == ["tool_on_floor cleared"]


@pytest.mark.parametrize(
    ("kind", "objects", "label"),
    [
        (Rule.KIND_MACHINE_FAILURE, [], "machine_failure"),
        (Rule.KIND_TOOL_BREAKAGE, [IN_HAND], "tool_breakage"),
    ],
)
def test_a_minute_of_handling_suggests_a_fault_only_while_the_cycle_stalls(kind, objects, label):
    stage = Stage(hall(fault=Rule(kind=kind)), fps=5)
    stage.play(standing(70, reach=True), objects=objects, stalled_zones={"cage"})
    stage.play(standing(61, reach=True), objects=objects, stalled_zones={"cell"})
    assert stage.steps == [f"{label} suspected"]
    assert stage.times == pytest.approx([130], abs=0.25)


def test_a_zone_can_be_forbidden_to_touch():
    site = hall(guard=Rule(kind=Rule.KIND_FORBIDDEN_POSE, object="nip", relation="touching"))
    site.cameras["hall"].zones["nip"].CopyFrom(area(160, 200, 220, 260))
    stage = Stage(site).play(standing(2, x=100) + standing(2, x=100, reach=True))
    assert [it.text for it in stage.anomalies] == ["A worker is standing and touching zone nip"]


SCENES = [
    standing(1.5, x=900),
    standing(0.3, x=900),
    standing(4, track=2),
    acted("standing", "lying", hold_s=0.7),
    acted("squatting", hold_s=1.5, track=2),
    nobody(0.2),
    nobody(4),
]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(range(len(SCENES))), max_size=6))
def test_every_anomaly_takes_its_steps_in_order_under_one_track_and_zone(scenes):
    rule = Rule(kind=Rule.KIND_RESTRICTED_ZONE, zones=["cage"])
    stage = Stage(hall("unsafe-postures", cage=rule))
    for scene in scenes:
        stage.play(SCENES[scene])
    states = {}
    for step in stage.anomalies:
        key = step.rule, step.track, step.zone
        assert (states.get(key, 3), step.state) in [(3, 1), (1, 2), (1, 3), (2, 3)]
        states[key] = step.state
    assert len(stage.monitor.open_anomalies()) == sum(state != 3 for state in states.values())
