import re
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from scheduler.outputs.protocol import (
    MAX_LINE_BYTES,
    MAX_SEQUENCE,
    Ack,
    Anomaly,
    Decoder,
    Hello,
    Lamps,
    Ready,
    Set,
    encode,
)

NUMBERS = st.integers(1, MAX_SEQUENCE)
LAMPS = st.builds(Lamps, st.sampled_from(Anomaly), st.booleans(), st.booleans(), st.booleans())
MESSAGES = st.one_of(
    st.builds(Set, NUMBERS, LAMPS),
    st.builds(Ack, NUMBERS, NUMBERS | st.just(0)),
    st.builds(Hello, NUMBERS),
    st.builds(Ready, NUMBERS),
)
NOISE = (
    st.binary() | MESSAGES.map(lambda message: encode(message)[:-4]) | st.just(b"$" + b"x" * 999)
)


def crc16_ccitt_false(data):
    """As the manual gives it for the firmware."""
    crc = 0xFFFF
    for byte in data:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


def test_the_manuals_lines_are_sound_by_the_manuals_checksum():
    manual = (Path(__file__).parents[2] / "docs/board.md").read_text(encoding="utf-8")
    lines = re.findall(r"\$(.+)\*([0-9A-F]{4})", manual)
    assert len(lines) >= 6 and crc16_ccitt_false(b"123456789") == 0x29B1
    for body, crc in lines:
        assert int(crc, 16) == crc16_ccitt_false(body.encode())
        line = f"${body}*{crc}\r\n".encode()
        assert list(map(encode, Decoder().feed(line))) == [line]


@given(MESSAGES)
def test_a_line_fits_an_uno_and_says_alarm_only_during_an_anomaly(message):
    line = encode(message)
    assert len(line) <= MAX_LINE_BYTES and line.decode("ascii").rstrip().isprintable()
    alarm = isinstance(message, Set) and message.lamps.anomaly != Anomaly.NONE
    assert (b"ALARM" in line) == (b"alarm" in line.lower()) == alarm


@given(st.lists(st.tuples(NOISE, MESSAGES)), st.integers(1, 100))
def test_lines_come_through_noise_half_lines_and_overlong_lines_in_any_pieces(parts, size):
    stream = b"".join(noise + encode(message) for noise, message in parts)
    decoder = Decoder()
    heard = [m for at in range(0, len(stream), size) for m in decoder.feed(stream[at : at + size])]
    assert heard == [message for _, message in parts]


@given(MESSAGES)
def test_no_flipped_bit_sets_off_anything(message):
    line = encode(message)
    for bit in range(8 * len(line)):
        damaged = bytearray(line)
        damaged[bit // 8] ^= 1 << bit % 8
        assert list(Decoder().feed(bytes(damaged))) in ([], [message])
