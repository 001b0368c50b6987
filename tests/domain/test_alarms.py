import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler.domain import alarms
from scheduler.domain.alarms.sight import expected_cameras, fall_silent, restore_faults, retire
from scheduler.domain.facts import Fact, stamp
from scheduler.domain.plans.problems import resources_of
from taktsight_api.errors import BadInput, Failure, NotFound
from taktsight_api.v1.alarm_pb2 import Alarm, Shelf
from taktsight_api.v1.camera_pb2 import PRIORITY_EMERGENCY
from taktsight_api.v1.events_pb2 import AlarmClosed
from tests.domain.plant import DAY, HOUR, MINUTE, Plant, anomaly, sight, workshop

FIRST = "alarms/1"


@pytest.fixture
def plant():
    return Plant(workshop())


def intruder(state, **fields):
    return anomaly(state, kind="RESTRICTED_ZONE", rule="keep-out", **fields)


def acknowledge(plant, name=FIRST):
    return plant.do(alarms.acknowledge(plant.state, name, "supervisor"))


def shelve(plant):
    shelf = Shelf(reason="first aid is there", end_time=stamp(plant.now + HOUR))
    return plant.do(alarms.shelve(plant.state, FIRST, shelf, plant.now))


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


@pytest.mark.parametrize("answer", [acknowledge, shelve])
@pytest.mark.parametrize(("gets_up", "track"), [(False, 2), (True, 2), (True, 1)])
def test_every_new_fall_sounds_and_is_an_alarm_of_its_own(plant, answer, gets_up, track):
    plant.see(anomaly("suspected"), anomaly("confirmed"))
    answer(plant)
    plant.see(*[anomaly("cleared")] * gets_up)
    plant.see(anomaly("suspected", track=track), anomaly("confirmed", track=track))
    assert unanswered(plant) == ["alarms/2"]
    assert not plant.state.alarms["alarms/2"].HasField("return_time")


def test_a_person_who_stays_down_is_one_alarm_also_over_a_restart_of_the_camera(plant):
    def lying(identity, track):
        steps = anomaly("suspected", track), anomaly("confirmed", track)
        for step in steps:
            step.anomaly.identity = identity
        return steps

    plant.see(*lying("a", 1), *lying("a", 1))
    acknowledge(plant)
    plant.see(*lying("a", 5), run="run-2")
    assert plant.alarm.tracks == [5] and unanswered(plant) == []
    plant.see(*lying("b", 5), run="run-3")
    plant.see(*lying("", 5), run="run-4")
    assert unanswered(plant) == ["alarms/2", "alarms/3"]


def test_an_answer_that_is_given_twice_touches_no_other_alarm(plant):
    plant.see(anomaly("confirmed"), anomaly("confirmed", track=2), anomaly("cleared"))
    assert acknowledge(plant) + acknowledge(plant) == ["AlarmAcknowledged"]
    reset(plant)
    with pytest.raises(NotFound):
        reset(plant)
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


def test_a_flood_of_lesser_faults_hides_neither_an_intruder_nor_a_blind_camera(plant):
    for job in range(12):
        plant.do(alarms.set_fault(plant.state, "job_set_aside", "?", plant.now, subject=str(job)))
    plant.see(intruder("confirmed"), sight("covered"))
    assert [bool(alarm.group) for alarm in plant.state.alarms.values()][-3:] == [True, False, False]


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
    plant.do(fall_silent(plant.state, "cam", plant.now))
    assert (plant.alarm.kind, plant.alarm.state) == ("camera_silent", Alarm.STATE_CONFIRMED)
    assert plant.do(fall_silent(plant.state, "cam", plant.now)) == []
    plant.see()
    assert plant.alarm.state == Alarm.STATE_RETURNED


def test_a_fall_before_a_silent_camera_is_not_closed_by_one_reset(plant):
    plant.see(anomaly("suspected"))
    plant.do(fall_silent(plant.state, "cam", plant.now))
    with pytest.raises(Failure, match="nobody has acknowledged"):
        reset(plant)


@pytest.mark.parametrize("kind", ["camera_silent", "camera_blind"])
def test_a_fault_that_is_reset_by_force_stays_shown_while_it_lasts(plant, kind):
    if kind == "camera_blind":
        plant.see(sight("covered"))
    else:
        plant.do(fall_silent(plant.state, "cam", plant.now))
    reset(plant, force=True)
    plant.wait(DAY)
    assert (plant.alarm.kind, plant.alarm.acknowledger) == (kind, "supervisor")
    plant.do([Fact(AlarmClosed(name=plant.alarm.name))])  # As a log of format 1 may have it.
    plant.do(restore_faults(plant.state, plant.now))
    acknowledge(plant, plant.alarm.name)
    plant.see(sight("seeing"))
    assert plant.wait(MINUTE) == ["AlarmClosed"]


def test_a_blind_cameras_fault_names_its_present_cause(plant):
    plant.see(sight("stalled"), sight("wrong_password"))
    assert plant.alarm.text == "Camera cam refuses the user name or password"
    assert unanswered(plant) == [FIRST]


def test_only_a_camera_that_is_not_the_sites_may_end_with_its_recording(plant):
    plant.see(sight("ended"))
    plant.see(sight("ended"), camera="trial")
    assert expected_cameras(plant.state) == {"cam"}


def test_a_mistyped_camera_can_be_retired_once_it_is_silent_and_its_fall_stays(plant):
    plant.see(sight("seeing"), anomaly("confirmed"), camera="cma")
    for camera, cause in (("cam", "of the site"), ("cma", "not silent"), ("x", "no camera")):
        with pytest.raises(Failure, match=cause):
            plant.do(retire(plant.state, camera, "supervisor", plant.now))
    plant.do(fall_silent(plant.state, "cma", plant.now))
    plant.do(retire(plant.state, "cma", "supervisor", plant.now))
    assert unanswered(plant) == [FIRST] and expected_cameras(plant.state) == {"cam"}


def test_a_notice_stands_until_it_is_acknowledged(plant):
    plant.do(alarms.announce(plant.state, "clock_jumped", "The clock has jumped", plant.now))
    plant.wait(DAY)
    assert acknowledge(plant) == ["AlarmAcknowledged", "AlarmClosed"]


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


STEPS = st.tuples(
    st.sampled_from(["fall", "fall", "up", "restart", "silent", "ack", "shelve", "reset", "wait"]),
    st.integers(1, 3),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(STEPS, max_size=25))
def test_whatever_came_before_a_new_fall_sounds_and_one_that_lasts_does_not_sound_again(steps):
    plant, down, run = Plant(workshop()), set(), 0
    for verb, number in steps:
        state, before = plant.state, set(unanswered(plant))
        name = next(iter(list(state.alarms)[number - 1 :]), None)
        if verb == "fall":
            plant.see(anomaly("suspected", number), anomaly("confirmed", number), run=str(run))
            assert len(set(unanswered(plant)) - before) == (number not in down)
            down.add(number)
        elif verb == "up":
            plant.see(anomaly("cleared", number), run=str(run))
            down.discard(number)
        elif verb == "restart":
            down, run = set(), run + 1
            plant.see(sight("seeing"), run=str(run))
        elif verb == "silent":
            plant.do(fall_silent(state, "cam", plant.now))
        elif verb == "wait":
            plant.wait(4 * number)
        elif name and verb == "ack":
            acknowledge(plant, name)
        elif name and verb == "shelve":
            shelf = Shelf(reason="drill", end_time=stamp(plant.now + HOUR))
            plant.do(alarms.shelve(state, name, shelf, plant.now))
        elif name:
            down -= set(state.alarms[name].tracks)
            plant.do(alarms.reset(state, name, "supervisor", True))


def test_the_stop_of_a_station_that_is_no_longer_watched_can_be_reset():
    plant = Plant(workshop())
    plant.do(alarms.set_fault(plant.state, "station_stopped", "It stands", plant.now, resource="x"))
    plant.do(alarms.reset(plant.state, plant.alarm.name, "supervisor", force=True))
    assert not plant.state.alarms


def test_a_fall_that_is_told_at_too_great_length_is_shortened_and_sounds():
    plant, wordy = Plant(workshop()), anomaly("confirmed")
    wordy.anomaly.text *= 1_000
    plant.see(wordy)
    assert alarms.is_unanswered(plant.alarm) and len(plant.alarm.text) == 200
