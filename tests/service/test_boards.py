import time

import pytest

from scheduler.outputs.virtual_board import VirtualBoard
from scheduler.service import timekeeper
from scheduler.service.delivery import boards
from taktsight_api.errors import Failure
from taktsight_api.v1 import alarm_service_pb2 as api
from tests.domain.plant import HOUR, MONDAY, SQUARE, anomaly, sight, site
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
