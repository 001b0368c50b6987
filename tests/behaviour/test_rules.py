import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scheduler.tables.site import read_site
from taktsight_api.errors import BadInput
from taktsight_api.v1.camera_pb2 import (
    PRIORITY_EMERGENCY,
    PRIORITY_LOW,
    Area,
    Camera,
    Point,
    Rule,
)
from taktsight_api.v1.site_pb2 import Calendar, Resource, Site
from taktsight_common.rules import POSES, check_rules, rules_for
from tests.behaviour.stage import area, equipment


def plant(**more):
    hall = Camera(
        zones={"cell": area(0, 0, 500, 500)},
        equipment={"lathe": equipment("machine", 100, 100, 300, 300)},
    )
    return Site(cameras={"hall": hall, "yard": Camera()}, calendars={"day": Calendar()}, **more)


def test_a_person_down_is_an_emergency_on_any_camera_with_no_rule_written():
    (rule,) = rules_for(Site(), "unheard-of").values()
    assert (rule.kind, rule.priority) == (Rule.KIND_PERSON_DOWN, PRIORITY_EMERGENCY)
    assert rule.confirm_seconds == 3


def test_asking_for_a_camera_s_rules_does_not_change_the_site():
    site = plant(rule_sets=["machine-work"])
    rules_for(site, "unheard-of")["person-down"].seconds = 99
    assert site == plant(rule_sets=["machine-work"])
    assert rules_for(site, "hall")["person-down"].seconds == 2


def test_a_rule_set_reaches_only_the_cameras_that_have_its_object():
    site = plant(rule_sets=["unsafe-postures", "machine-work"])
    check_rules(site)
    assert set(rules_for(site, "yard")) == {"person-down", "squatting", "crawling", "climbing"}
    assert set(rules_for(site, "hall")) - set(rules_for(site, "yard")) == {
        "sitting-at-machine",
        "bending-at-machine",
        "behind-machine",
    }


def test_a_stated_zero_is_not_replaced_by_the_default():
    rule = Rule(kind=Rule.KIND_RESTRICTED_ZONE, seconds=0, confirm_seconds=0, priority=PRIORITY_LOW)
    assert rules_for(plant(rules={"keep-out": rule}), "hall")["keep-out"] == rule


def test_machine_failure_means_touching_the_control_box_for_a_minute_without_progress():
    site = plant(
        rules={"stuck": Rule(kind=Rule.KIND_MACHINE_FAILURE)},
        resources={"lathe": Resource(camera="hall", zone="cell")},
    )
    site.cameras["hall"].equipment["panel"].CopyFrom(equipment("control_box", 10, 10, 50, 50))
    check_rules(site)
    rule = rules_for(site, "hall")["stuck"]
    assert (rule.relation, rule.object, rule.seconds) == ("touching", "control_box", 60)
    assert rule.stalled


def test_one_rule_of_a_set_can_be_switched_off_and_the_others_stay():
    off = Rule(kind=Rule.KIND_FORBIDDEN_POSE, off=True)
    site = plant(rule_sets=["unsafe-postures"], rules={"squatting": off})
    check_rules(site)
    assert set(rules_for(site, "hall")) == {"person-down", "crawling", "climbing"}


FORBIDDEN = Rule.KIND_FORBIDDEN_POSE


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (Rule(), "needs a kind"),
        (Rule(kind=FORBIDDEN), "needs poses"),
        (Rule(kind=FORBIDDEN, poses=["dancing"]), "no pose 'dancing'"),
        (Rule(kind=FORBIDDEN, object="machine", relation="on"), "no relation 'on'"),
        (Rule(kind=FORBIDDEN, poses=["sitting"], relation="near"), "needs an object"),
        (Rule(kind=FORBIDDEN, object="tool", relation="holding"), "object_model"),
        (Rule(kind=FORBIDDEN, object="machine", camera="yard"), "nothing can find 'machine'"),
        (Rule(kind=FORBIDDEN, poses=["sitting"], stalled=True), "needs a station"),
        (Rule(kind=Rule.KIND_TOOL_ON_FLOOR, zones=["cell"]), "object_model"),
        (Rule(kind=Rule.KIND_TOOL_ON_FLOOR), "zones that outline the floor"),
        (Rule(kind=Rule.KIND_TOOL_BREAKAGE), "object_model"),
        (Rule(kind=Rule.KIND_UNATTENDED), "needs a station"),
        (Rule(kind=Rule.KIND_RESTRICTED_ZONE, zones=["cel"]), "no zone 'cel'; choose from cell"),
        (Rule(kind=Rule.KIND_RESTRICTED_ZONE, zones=["cell"], camera="yard"), "no zone 'cell'"),
        (Rule(kind=Rule.KIND_RESTRICTED_ZONE, camera="attic"), "no camera 'attic'"),
        (Rule(kind=Rule.KIND_RESTRICTED_ZONE, calendar="night"), "no calendar 'night'"),
        (Rule(kind=Rule.KIND_RESTRICTED_ZONE, poses=["sitting"]), "poses means nothing"),
        (Rule(kind=Rule.KIND_PERSON_DOWN, seconds=-1), "seconds must be"),
        (Rule(kind=Rule.KIND_PERSON_DOWN, confirm_seconds=math.nan), "confirm_seconds must be"),
    ],
)
def test_a_rule_that_is_misspelt_or_could_never_fire_is_refused_by_name(rule, cause):
    with pytest.raises(BadInput, match=f"rules.mine: .*{cause}") as refusal:
        check_rules(plant(rules={"mine": rule}))
    assert refusal.value.field == "rules.mine"


def test_a_camera_with_an_object_model_may_have_rules_about_tools():
    site = plant(rules={"litter": Rule(kind=Rule.KIND_TOOL_ON_FLOOR, zones=["cell"])})
    site.cameras["hall"].object_model = "tools"
    check_rules(site)
    assert "litter" in rules_for(site, "hall")


def test_the_rule_for_a_person_down_cannot_be_narrowed_by_accident():
    rule = Rule(kind=Rule.KIND_PERSON_DOWN, zones=["cell"], stops_station=True)
    with pytest.raises(BadInput, match="another name"):
        check_rules(plant(rules={"person-down": rule}))


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (Camera(rotation=45), "rotation: 45"),
        (Camera(zones={"a": Area(polygon=[Point(), Point(x=1)])}), "zones.a: .*three or more"),
        (Camera(masks={"a": area(0, 0, 640_000, 480)}), "masks.a: .*fractions"),
        (Camera(equipment={"a": equipment("", 0, 0, 9, 9)}), "equipment.a: .*kind"),
    ],
)
def test_a_misdrawn_camera_is_refused(camera, cause):
    with pytest.raises(BadInput, match=f"cameras.hall.{cause}"):
        check_rules(Site(cameras={"hall": camera}))


@given(
    st.builds(
        Rule,
        kind=st.integers(0, 9),
        camera=st.sampled_from(["", "hall", "yard"]),
        zones=st.sampled_from([[], ["cell"]]),
        poses=st.lists(st.sampled_from(POSES), max_size=1),
        object=st.sampled_from(["", "", "machine", "tool"]),
        off=st.booleans(),
    )
)
def test_a_rule_is_either_refused_or_given_to_some_camera(rule):
    site = plant(rules={"mine": rule})
    try:
        check_rules(site)
    except BadInput as refusal:
        assert refusal.field == "rules.mine"
    else:
        assert any("mine" in rules_for(site, camera) for camera in site.cameras)


def test_the_manual_s_example_is_a_valid_site(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/behaviour.md").read_text()
    (tmp_path / "site.toml").write_text(manual.split("```toml")[1].split("```")[0])
    rules = rules_for(read_site(tmp_path / "site.toml"), "hall")
    assert rules["lathe-stuck"].object == "control_box"
    assert len(rules) == 11
