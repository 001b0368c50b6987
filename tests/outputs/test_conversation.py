"""Host and board together, in simulated time."""

import random

import pytest

from scheduler.outputs.board import Firmware, Panel
from scheduler.outputs.host import FRESH_S, Host
from scheduler.outputs.protocol import HOST_SILENT_S, MAX_SEQUENCE, Anomaly, Lamps, Ready

SUSPECTED = Lamps(Anomaly.SUSPECTED)
CONFIRMED = Lamps(Anomaly.CONFIRMED, buzzer=True)
SOUNDING = Panel((True,) * 4, buzzer=True)


class Line:
    def __init__(self, seed=0):
        self.now, self.presses, self.loss = 0.0, 0, 0.0
        self.host, self.board, self.random = Host(0.0), Firmware(0.0), random.Random(seed)

    def run(self, seconds, lamps):
        for _ in range(round(seconds * 16)):
            for message in self.host.say(self.now, lamps):
                if self.random.random() >= self.loss:
                    self.answer(self.board.hear(self.now, message))
            self.now += 1 / 16
        return self.board.panel(self.now)

    def answer(self, message):
        if message and self.random.random() >= self.loss:
            self.presses += self.host.hear(message)

    def press(self):
        self.answer(self.board.press())


def test_three_leds_light_a_second_apart_and_the_fourth_waits_for_the_host():
    line = Line()
    assert line.run(5, Lamps()) == Panel()
    assert [sum(line.run(0.75, SUSPECTED).leds) for _ in range(6)] == [1, 2, 3, 3, 3, 3]
    assert line.run(0.1, CONFIRMED) == SOUNDING
    assert line.run(0.1, Lamps(Anomaly.CONFIRMED)) == Panel((True,) * 4)
    assert line.run(0.1, Lamps()) == Panel()
    assert sum(line.run(0.1, SUSPECTED).leds) == 1


def test_a_silent_service_shows_as_a_fault_within_five_seconds_and_the_alarm_stays_on():
    line = Line()
    assert line.run(FRESH_S, CONFIRMED) == SOUNDING
    assert line.run(5 - FRESH_S, None) == SOUNDING._replace(fault=True)
    line.run(60, None)
    assert line.host.present, "the board is not to blame"
    assert line.run(0.1, CONFIRMED) == SOUNDING


def test_a_lamp_test_lights_everything_and_ends_with_its_host():
    line = Line()
    assert line.run(1, Lamps(test=True)) == SOUNDING._replace(fault=True)
    assert line.run(HOST_SILENT_S, None) == Panel(fault=True)


def test_a_board_that_is_deaf_for_three_seconds_gets_the_alarm_and_is_never_called_missing():
    line = Line()
    line.loss = 1
    line.run(3, CONFIRMED)
    assert line.host.present is None
    line.loss = 0
    assert line.run(0.6, CONFIRMED) == SOUNDING and line.host.present


def test_a_board_that_stops_answering_is_missing_and_in_the_end_gets_a_new_line():
    line = Line()
    line.run(1, Lamps())
    line.loss = 1
    line.run(4, Lamps())
    assert line.host.present is False and not line.host.needs_new_line(line.now)
    line.run(7, Lamps())
    assert line.host.needs_new_line(line.now)


def test_a_listener_that_never_answered_keeps_its_line():
    line = Line()
    line.loss = 1
    line.run(60, Lamps())
    assert line.host.present is False and not line.host.needs_new_line(line.now)


def test_a_board_of_another_version_is_not_counted_as_present():
    host = Host(0)
    host.hear(Ready(2))
    host.say(6, Lamps())
    assert (host.present, host.version) == (False, 2)


@pytest.mark.parametrize("seed", range(10))
def test_each_press_arrives_once_over_a_lossy_line_and_a_board_that_restarts(seed):
    line = Line(seed)
    line.run(1, CONFIRMED)
    line.loss = 0.2
    for count in range(1, 31):
        if count % 5 == 0:
            line.board = Firmware(line.now)
        line.run(1.5, CONFIRMED)
        line.press()
        line.run(1.5, CONFIRMED)
        assert line.presses == count


def test_a_press_is_neither_repeated_nor_lost_when_the_sequence_wraps():
    line = Line()
    line.run(1, CONFIRMED)
    line.press()
    for count in range(2, 6):
        for step in range(MAX_SEQUENCE - count):
            line.run(1 / 16, CONFIRMED if step % 2 else SUSPECTED)
        line.press()
        assert line.presses == count


def test_a_new_host_does_not_inherit_an_old_press():
    line = Line()
    line.run(1, CONFIRMED)
    line.press()
    line.host = Host(line.now)
    line.run(10, CONFIRMED)
    assert line.presses == 1


def test_a_press_on_a_dark_board_does_not_acknowledge_the_alarm_that_follows():
    line = Line()
    line.run(1, Lamps())
    line.board.press()
    line.run(1, CONFIRMED)
    assert line.presses == 0


def test_a_late_press_does_not_acknowledge_a_newer_alarm():
    line = Line()
    line.run(1, CONFIRMED)
    line.loss = 1
    line.press()
    line.run(0.5, Lamps())
    line.run(0.1, CONFIRMED)
    line.loss = 0
    line.run(1, CONFIRMED)
    assert line.presses == 0
