"""The sketch alone, in simulated time."""

from binascii import crc_hqx
from itertools import groupby
from random import Random

import pytest

from scheduler.outputs.board import Firmware, Panel
from scheduler.outputs.protocol import Ack, Anomaly, Hello, Lamps, Ready, Set, encode

CLEAR, SUSPECTED = Lamps(), Lamps(Anomaly.SUSPECTED)
CONFIRMED = Lamps(Anomaly.CONFIRMED, buzzer=True)
WRAP = 2**32


def flashes(panels):
    return sum(lit for lit, _ in groupby(panel.fault for panel in panels))


def press(uno, ms=60):
    for uno.button_down in (True, False):
        uno.run(ms)


def sealed(text):
    return b"$%s*%04X\r\n" % (text, crc_hqx(text, 0xFFFF))


def test_it_allocates_nothing_and_never_waits(build):
    assert "millis" in " ".join(build.symbols)
    assert not {"malloc", "free", "delay", "delayMicroseconds"} & build.symbols.keys()


def test_it_answers_a_handshake_of_any_version_with_its_own(uno):
    assert uno.hear(Hello(), Hello(7), Set(9999, CLEAR)) == [Ready(1), Ready(1), Ack(9999)]


@pytest.mark.parametrize("millis", [0, WRAP - 1_500], ids=["fresh", "as millis() wraps"])
def test_three_leds_light_a_second_apart_and_the_host_confirms_the_fourth(uno, millis):
    uno.set_millis(millis)
    panels = []
    for sequence in range(1, 9):
        uno.incoming += encode(Set(sequence, SUSPECTED))
        panels += uno.run(500)
    first_lit = [next(ms for ms, panel in enumerate(panels) if panel.leds[led]) for led in range(3)]
    assert first_lit == pytest.approx([5, 1005, 2005], abs=6)
    assert not any(panel.leds[3] or panel.buzzer or panel.fault for panel in panels[10:])
    uno.hear(Set(9, CONFIRMED))
    assert uno.panel == Panel((True,) * 4, buzzer=True)
    uno.hear(Set(10, CLEAR))
    assert uno.panel == Panel()


@pytest.mark.parametrize("millis", [0, WRAP - 1_500], ids=["fresh", "as millis() wraps"])
def test_with_a_silent_host_it_flashes_a_fault_and_keeps_the_alarm_on(uno, millis):
    uno.set_millis(millis)
    uno.hear(Set(1, CONFIRMED))
    assert flashes(uno.run(2_900)) == 0
    panels = uno.run(2_000)
    assert flashes(panels) >= 7
    assert all(panel.buzzer and all(panel.leds) for panel in panels)


def test_a_host_that_has_been_silent_for_a_whole_wrap_is_still_silent(uno):
    uno.hear(Set(1, CLEAR))
    uno.run(4_000)
    uno.set_millis(WRAP - 10)
    assert flashes(uno.run(2_000)) >= 7


def test_it_flashes_until_a_host_speaks_and_a_reported_fault_is_steady(uno):
    assert flashes(uno.run(1_000)) == 4
    uno.hear(Set(1, Lamps(fault=True)))
    assert all(panel.fault for panel in uno.run(1_000))


def test_a_bouncing_button_is_one_press_and_a_spike_is_none(uno):
    uno.hear(Set(7, CONFIRMED))
    press(uno, ms=10)
    assert uno.hear() == []
    for _ in range(4):
        press(uno, ms=2)
    press(uno, ms=2_000)
    assert uno.hear(Set(8, CONFIRMED)) == [Ack(7, press=7), Ack(8, press=7)]
    assert uno.panel.buzzer


def test_noise_and_broken_lines_set_off_nothing_and_hang_nothing(uno):
    random, alarm = Random(5), encode(Set(5, CONFIRMED))
    text = alarm[1:-7]
    halves = [alarm[:cut] + b"\n" for cut in range(len(alarm) - 2)]
    flipped = [
        alarm[:at] + bytes([alarm[at] ^ 1 << at % 8]) + alarm[at + 1 :]
        for at in range(len(alarm) - 2)
    ]
    unknown = [
        text + b" x",
        text + b"\0",
        text.replace(b"5", b"0"),
        text.replace(b"5", b"12345"),
        text.lower(),
        b"",
    ]
    overlong = [b"$" + b"A" * 5_000 + alarm[1:], sealed(text + b" " * 20)]
    uno.hear(Set(1, CLEAR))
    for rubbish in (*halves, *flipped, *map(sealed, unknown), *overlong, random.randbytes(20_000)):
        assert uno.hear(rubbish, b"\n") == []
        assert uno.panel[:2] == Panel()[:2]
    assert uno.hear(b"$SET 3 ALA", alarm) == [Ack(5)]
    assert uno.panel.buzzer


def test_a_flood_of_handshakes_does_not_block_it(uno):
    uno.hear(*[Hello()] * 500, Set(1, CONFIRMED))
    assert uno.panel.buzzer


def test_the_watchdog_restarts_a_sketch_that_hangs(uno):
    uno.hear(Set(1, CLEAR))
    uno.hang()
    assert uno.hear(Set(2, CONFIRMED)) == []
    uno.run(1_500)
    assert uno.hear(Set(3, CONFIRMED))[-1] == Ack(3)
    assert uno.panel.buzzer


@pytest.mark.parametrize("seed", range(2))
def test_it_behaves_as_the_stand_in_board_does(uno, seed):
    random, model = Random(seed), Firmware(uno.ms / 1000)
    uno.hear(Set(1, CLEAR))
    model.hear(uno.ms / 1000, Set(1, CLEAR))
    for sequence in range(2, 60):
        began = uno.ms
        lamps = Lamps(
            random.choice([*Anomaly, Anomaly.SUSPECTED]), *(random.random() < 0.2 for _ in range(3))
        )
        message = random.choice([Set(sequence, lamps)] * 4 + [Hello(), None])
        if message is None:
            press(uno)
        answer = model.hear(began / 1000, message) if message else model.press()
        assert uno.hear(*filter(None, [message])) == list(filter(None, [answer]))
        # Steps of 0.7 s never come near a whole second, where the two could differ by a moment.
        uno.run(began + 300 - uno.ms)
        panels, expected = uno.run(400), model.panel((began + 650) / 1000)
        assert panels[350][:2] == expected[:2]
        assert panels[350].fault == expected.fault or flashes(panels)
