import pytest

from scheduler.domain import alarms
from scheduler.domain.cameras import observations
from scheduler.domain.facts import stamp
from scheduler.domain.plans.problems import resources_of
from taktsight_api.errors import BadInput, Failure
from taktsight_api.v1.alarm_pb2 import Alarm, Shelf
from taktsight_api.v1.camera_pb2 import PRIORITY_EMERGENCY
from tests.domain.plant import DAY, HOUR, MINUTE, Plant, anomaly, sight, workshop

FIRST = "alarms/1"


@pytest.fixture
def plant():
    return Plant(workshop())


def intruder(state, **fields):
    return anomaly(state, kind="RESTRICTED_ZONE", rule="keep-out", **fields)


def acknowledge(plant, name=FIRST):
    return plant.do(alarms.acknowledge(plant.state, name, "supervisor"))


def reset(plant, force=False):
    return plant.do(alarms.reset(plant.state, FIRST, "supervisor", force))


def unanswered(plant):
    return [name for name, alarm in plant.state.alarms.items() if alarms.is_unanswered(alarm)]


def stopped(plant):
    return [resource.name for resource in resources_of(plant.state, ()) if resource.outages]


def test_a_fall_is_an_emergency_at_its_station(plant):
    assert plant.see(anomaly("suspected"), anomaly("confirmed")) == [
        "AlarmRaised",
        "AlarmConfirmed",
    ]
    assert (plant.alarm.priority, plant.alarm.resource) == (PRIORITY_EMERGENCY, "cell-1")
    assert alarms.is_unanswered(plant.alarm)


def test_a_suspicion_that_clears_closes_by_itself(plant):
    plant.see(anomaly("suspected"), anomaly("cleared"))
    assert plant.wait(MINUTE) == ["AlarmClosed"]


def test_acknowledging_silences_and_does_not_clear(plant):
    plant.see(intruder("confirmed"))
    acknowledge(plant)
    assert plant.wait(DAY) == []
    assert alarms.stands(plant.alarm) and not alarms.is_unanswered(plant.alarm)
    plant.see(intruder("cleared"))
    assert plant.wait(MINUTE) == ["AlarmClosed"]


def test_an_alarm_that_returned_unseen_waits_for_its_acknowledgement(plant):
    plant.see(intruder("confirmed"), intruder("cleared"))
    assert plant.wait(DAY) == []
    acknowledge(plant)
    assert plant.wait(0) == ["AlarmClosed"]


def test_a_confirmed_person_down_latches_until_it_is_reset(plant):
    plant.see(anomaly("confirmed"))
    acknowledge(plant)
    with pytest.raises(Failure, match="still there"):
        reset(plant)
    plant.see(anomaly("cleared"))
    plant.wait(DAY)
    assert alarms.stands(plant.alarm)
    assert reset(plant) == ["AlarmClosed"]


def test_a_new_fall_sounds_again_under_a_latched_and_acknowledged_alarm(plant):
    plant.see(anomaly("confirmed"), anomaly("cleared"))
    acknowledge(plant)
    plant.wait(HOUR)
    plant.see(anomaly("suspected", track=7), anomaly("confirmed", track=7))
    assert unanswered(plant) == ["alarms/2"]


def test_a_second_person_down_sounds_although_the_first_was_acknowledged(plant):
    plant.see(anomaly("suspected"), anomaly("confirmed"))
    plant.do(alarms.acknowledge(plant.state, plant.alarm.name, "supervisor"))
    plant.wait(5)
    plant.see(anomaly("suspected", track=2))
    assert unanswered(plant) == []
    assert plant.see(anomaly("confirmed", track=2)) == ["AlarmConfirmed"]
    assert unanswered(plant) == ["alarms/2"]


def test_a_flickering_track_is_one_alarm_that_stays_silenced(plant):
    plant.see(intruder("confirmed"))
    acknowledge(plant)
    for track in range(1, 6):
        plant.see(intruder("cleared", track=track))
        plant.wait(2)
        plant.see(intruder("suspected", track=track + 1), intruder("confirmed", track=track + 1))
    assert (plant.alarm.name, plant.alarm.occurrences) == (FIRST, 6)
    assert not alarms.is_unanswered(plant.alarm)


def test_an_alarm_lasts_while_any_of_its_people_is_there(plant):
    plant.see(intruder("confirmed"), intruder("suspected", track=2), intruder("cleared"))
    assert plant.alarm.state == Alarm.STATE_CONFIRMED


def test_an_alarm_that_nobody_answers_escalates_three_times(plant):
    plant.see(anomaly("confirmed"))
    assert plant.wait(2 * MINUTE - 1) == []
    assert plant.wait(DAY) == ["AlarmEscalated"] * 3


def test_a_shelved_alarm_is_quiet_until_its_time_and_needs_a_reason(plant):
    plant.see(intruder("confirmed"))
    shelf = Shelf(person="supervisor", end_time=stamp(plant.now + HOUR))
    with pytest.raises(BadInput, match="why"):
        plant.do(alarms.shelve(plant.state, FIRST, shelf, plant.now))
    shelf.reason = "maintenance"
    plant.do(alarms.shelve(plant.state, FIRST, shelf, plant.now))
    assert plant.wait(HOUR - 1) == [] and not alarms.is_unanswered(plant.alarm)
    assert plant.wait(1)[0] == "AlarmUnshelved" and alarms.is_unanswered(plant.alarm)


def test_a_flood_is_grouped_but_an_emergency_never_is(plant):
    plant.see(*(intruder("confirmed", zone=f"zone-{n}") for n in range(14)), anomaly("confirmed"))
    groups = [alarm.group for alarm in plant.state.alarms.values()]
    assert groups == [""] * 10 + ["alarms/10"] * 4 + [""]
    assert len(acknowledge(plant, "alarms/10")) == 5


@pytest.mark.parametrize("loss", ["stalled", "frozen", "covered", "moved", "ended"])
def test_a_suspected_person_down_is_confirmed_when_the_camera_loses_sight(plant, loss):
    plant.see(anomaly("suspected"), sight(loss))
    assert plant.state.alarms[FIRST].state == Alarm.STATE_CONFIRMED
    kinds = [alarm.kind for alarm in plant.state.alarms.values()]
    assert ("camera_blind" in kinds) == (loss != "ended")
    with pytest.raises(Failure, match="nobody has acknowledged"):
        reset(plant)
    acknowledge(plant)
    assert reset(plant) == ["AlarmClosed"]


def test_a_restarted_camera_does_not_say_that_the_person_is_up(plant):
    plant.see(anomaly("suspected"), intruder("confirmed"))
    plant.see(sight("seeing"), run="run-2")
    assert [a.state for a in plant.state.alarms.values()] == [
        Alarm.STATE_CONFIRMED,
        Alarm.STATE_RETURNED,
    ]


def test_a_silent_camera_is_a_fault_until_it_is_heard_again(plant):
    plant.do(observations.fall_silent(plant.state, "cam", plant.now))
    assert (plant.alarm.kind, plant.alarm.state) == ("camera_silent", Alarm.STATE_CONFIRMED)
    assert plant.do(observations.fall_silent(plant.state, "cam", plant.now)) == []
    plant.see()
    assert plant.alarm.state == Alarm.STATE_RETURNED


def test_an_emergency_stops_its_station_until_the_reset_where_the_rule_says_so():
    plant = Plant(workshop({"person-down": {"kind": "KIND_PERSON_DOWN", "stops_station": True}}))
    plant.see(anomaly("suspected"))
    assert stopped(plant) == []
    plant.see(anomaly("confirmed"), anomaly("cleared"))
    assert stopped(plant) == ["cell-1"]
    reset(plant)
    assert stopped(plant) == []


def test_a_machine_failure_stops_its_station_only_once_a_person_has_verified_it():
    rule = {"kind": "KIND_MACHINE_FAILURE", "stops_station": True, "poses": ["squatting"]}
    plant = Plant(workshop({"jam": rule}))
    plant.see(anomaly("confirmed", kind="MACHINE_FAILURE", rule="jam"))
    acknowledge(plant)
    assert stopped(plant) == []
    plant.do(alarms.verify(plant.state, FIRST, "supervisor"))
    plant.see(anomaly("cleared", kind="MACHINE_FAILURE", rule="jam"))
    plant.wait(DAY)
    assert stopped(plant) == ["cell-1"]
