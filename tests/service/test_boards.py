import sqlite3
import time
from contextlib import closing

import pytest

from scheduler.domain import alarms
from scheduler.domain.commands import site_changes
from scheduler.outputs.virtual_board import VirtualBoard
from scheduler.service import timekeeper
from scheduler.service.delivery import boards, live_alarms
from taktsight_api.errors import Failure, Unavailable
from taktsight_api.v1 import alarm_service_pb2 as api
from tests.domain.plant import HOUR, MONDAY, SQUARE, anomaly, job, sight, site, workshop
from tests.service.harness import Running, eventually


def open_alarms(running):
    return running.client.alarms.ListAlarms(api.ListAlarmsRequest()).alarms


def test_a_fall_sounds_through_a_restart_until_the_button_and_shows_until_the_reset(tmp_path):
    with VirtualBoard() as board:
        with Running(tmp_path, serial=board.url) as running:
            running.see(anomaly("suspected"))
            eventually(lambda: board.panel().leds[0])
            assert not board.panel().buzzer
            running.see(anomaly("confirmed"), anomaly("cleared"))
            eventually(lambda: board.panel().buzzer)
        with Running(tmp_path, serial=board.url) as running:
            eventually(lambda: board.press() or not board.panel().buzzer)
            assert open_alarms(running)[0].acknowledger == "button of board --serial"
            assert board.panel().leds[3]
            closed = running.client.alarms.ResetAlarm(api.ResetAlarmRequest(name="alarms/1"))
            eventually(lambda: not any(board.panel().leds))
            assert running.client.alarms.GetAlarm(api.GetAlarmRequest(name="alarms/1")) == closed


def test_a_press_answers_one_fall_and_a_double_press_no_more(tmp_path, monkeypatch, no_silence):
    presses, pressed = [], boards.Boards._pressed
    monkeypatch.setattr(boards.Boards, "_pressed", lambda *given: presses.append(pressed(*given)))

    def answered():
        return [bool(alarm.acknowledger) for alarm in open_alarms(running)]

    with VirtualBoard() as board, Running(tmp_path, serial=board.url) as running:
        running.see(anomaly("confirmed"), anomaly("confirmed", track=2))
        eventually(lambda: board.panel().buzzer)
        began = time.monotonic()
        eventually(lambda: board.press() or any(answered()))
        assert answered() == [True, False] or time.monotonic() - began > boards.DOUBLE_PRESS_S
        eventually(lambda: board.press() or not board.panel().buzzer)
        assert answered() == [True, True] and len(presses) > 2
        assert time.monotonic() - began > boards.DOUBLE_PRESS_S


def test_a_board_shows_its_own_zones_and_those_that_no_board_has(tmp_path):
    with VirtualBoard() as east, VirtualBoard() as west:
        listed = {
            "east": {"port": east.url, "zones": ["cam/east"]},
            "west": {"port": west.url, "zones": ["cam/west"]},
        }
        hall = site(cameras={"cam": {"zones": {"east": SQUARE, "west": SQUARE}}}, boards=listed)
        with Running(tmp_path, site=hall) as running:
            running.see(anomaly("confirmed", zone="east"))
            eventually(lambda: east.panel().buzzer)
            assert not west.panel().buzzer
            shelve = api.ShelveAlarmRequest(
                name="alarms/1", reason="drill", end_time={"seconds": MONDAY + HOUR}
            )
            running.client.alarms.ShelveAlarm(shelve)
            eventually(lambda: not east.panel().buzzer)
            running.see(anomaly("confirmed", zone=""))
            eventually(lambda: east.panel().buzzer and west.panel().buzzer)


def test_a_missing_board_and_a_silent_camera_are_faults(tmp_path, monkeypatch):
    monkeypatch.setattr(timekeeper, "SILENCE_S", 1)
    with Running(tmp_path, serial=str(tmp_path / "no-such-port")) as running:
        running.see(sight("seeing"))
        eventually(
            lambda: {a.kind for a in open_alarms(running)} == {"board_missing", "camera_silent"}
        )


def test_a_lamp_test_with_no_board_says_so(running):
    with pytest.raises(Failure, match="no board"):
        running.client.alarms.TestLamps(api.TestLampsRequest())


def test_a_fall_sounds_that_is_committed_together_with_new_hours_for_running_work(running):
    running.put(job("J1"))
    running.start("J1", "cell-1")
    running.wait(60)
    changed = workshop(calendar="day")
    changed.calendars["day"].shifts.append("Mon-Fri 06:00-22:00")

    def both(state, now):
        yield from site_changes.update_site(state, changed, ["*"], now)
        yield from alarms.observe_anomaly(state, "cam", anomaly("confirmed").anomaly, now)

    running.execute(both)
    assert running.events("SiteConfigured")[-1].site_configured.work_left
    assert [alarm.kind for alarm in open_alarms(running)] == ["person_down"]


def test_lesser_alarms_leave_room_for_a_fall_in_a_long_outage(running, tmp_path, monkeypatch):
    monkeypatch.setattr(live_alarms, "CROWDED_EVENTS", 2)
    monkeypatch.setattr(live_alarms, "UNRECORDED_EVENTS", 7)
    lesser = [anomaly("confirmed", kind="MACHINE_FAILURE", zone=zone) for zone in "abc"]
    with closing(sqlite3.connect(tmp_path / "log.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        for observation in (*lesser, anomaly("confirmed")):
            with pytest.raises(Unavailable):
                running.see(observation)
        assert "person_down" in [alarm.kind for alarm in open_alarms(running)]
