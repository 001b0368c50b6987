"""Sound input, damaged at random, gives a sound value or a clear refusal."""

import random
import re
import subprocess
from binascii import crc_hqx
from pathlib import Path

import pytest

from perception.training.poses.recordings import read_spans
from scheduler.outputs.protocol import Ack, Anomaly, Decoder, Hello, Ready, Set
from scheduler.tables.site import read_site
from taktsight_api.errors import BadInput
from tests.limits import properties

ROOT = Path(__file__).parents[2]
PIECES = [
    *"019-+.,:/ \t\n\r\0\"'[]=|$*#e",
    "99999999999",
    "nan",
    "\u0663",
    "\xb2",
    "\u2212",
    "\xa0",
]
LINES = [
    "HELLO taktsight 1",
    "SET 9999 ALARM confirmed buzzer=1 fault=0 test=0",
    "SET 1 CLEAR buzzer=0 fault=1 test=1",
    "SET 20 ALARM suspected buzzer=0 fault=0 test=0",
    "ACK 3 press=3",
]


def damaged(samples, count):
    chance = random.Random(1)
    for _ in range(count):
        text = chance.choice(samples)
        for _ in range(chance.randrange(4)):
            at, other = chance.randrange(len(text) + 1), chance.choice(samples)
            new = chance.choice(["", chance.choice(PIECES), other[chance.randrange(len(other)) :]])
            text = text[:at] + new[:40] + text[at + chance.randrange(3) :]
        yield text


def noisy_line(count):
    """Checksums are added after one round of damage, so that it reaches the parser behind them."""
    lines = [f"${t}*{crc_hqx(t.encode(), 0xFFFF):04X}\r\n" for t in damaged(LINES, count)]
    return "".join(damaged(lines, count)).encode() + "".join(lines).encode()


@pytest.mark.parametrize(
    ("holds", "samples"),
    [
        (properties.duration, ["1h30m", "PT1H30M", "1:30:00.5", "1,5 h", "2d 3:00", "1'234.5"]),
        (
            properties.time,
            ["2027-03-28T02:30:00+02:00", "Mon, 25 Mar 2027 2:30 PM", "3/4/27 24:00"],
        ),
        (properties.shift, ["Mon-Fri 08:00-12:00", "Sat,Sun 22.00 to 6", "0-24"]),
    ],
)
def test_a_damaged_value_is_sound_or_refused(holds, samples):
    for text in damaged(samples, 2_000):
        holds(text)


def test_a_damaged_instance_is_sound_or_refused(tmp_path):
    for text in damaged(["2 2 1.5\n2 1 1 5 2 1 3 2 4\n1 1 2 7 # last\n"], 300):
        properties.fjs(text.encode(), tmp_path)


def test_a_damaged_site_is_refused_or_can_be_written_and_read_again(tmp_path):
    manual = (ROOT / "docs/files.md").read_text(encoding="utf-8")
    for text in damaged(re.findall(r"```toml\n(timezone[^`]+)", manual), 300):
        properties.site(text.encode(), tmp_path)


@pytest.mark.parametrize(
    ("line", "cause"),
    [('timezone =\xa0"UTC"', "no-break space"), ("timezone = \u201cUTC\u201d", "quotation mark")],
)
def test_a_pasted_look_alike_in_a_site_is_named(tmp_path, line, cause):
    (file := tmp_path / "site.toml").write_text(f"# Plant 1\n{line}\n", encoding="utf-8")
    with pytest.raises(BadInput, match=f"line 2.*{cause}"):
        read_site(file)


def test_a_labels_file_name_may_have_a_no_break_space(tmp_path):
    text = "file,pose,start_s,end_s\na b.mp4,lying,0,1\na\xa0b.mp4,lying,1,2\n"
    (file := tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    assert len(read_spans(file)["a b.mp4"]) == 2


def test_damaged_orders_are_sound_or_refused():
    head = "sep=;\njob;op;machine;duration (h);due;after;lag;qty\n"
    for text in damaged([f'{head}a;1;"m|n";1,5;25/3/27;-;5;3\na;2;m;2;;1;;\n'], 300):
        properties.orders(text.encode())


def test_the_host_hears_the_same_in_any_pieces():
    for piece in (1, 7, 64):
        properties.serial_lines(noisy_line(300), piece)


def test_the_firmware_takes_exactly_the_lines_that_the_host_would(program, tmp_path):
    host, answer = Path(__file__).parent / "host", tmp_path / "answer"
    options = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-o", answer]
    options += ["-I", host, "-I", ROOT / "firmware/alarm_board", host / "answer.cpp"]
    subprocess.run([program("g++"), *options], check=True)
    data, expected = noisy_line(20_000), []
    for message in Decoder().feed(data):
        match message:
            case Hello():
                expected.append(Ready())
            case Set(sequence, lamps):
                flags = 4 * lamps.buzzer + 2 * lamps.fault + lamps.test
                expected.append(Ack(sequence, 8 * list(Anomaly).index(lamps.anomaly) + flags))
    # It has no heap, and the search for leaks does not work in every container.
    quiet = {"ASAN_OPTIONS": "detect_leaks=0"}
    said = subprocess.run([answer], input=data, env=quiet, capture_output=True, check=True).stdout
    assert list(Decoder().feed(said)) == expected and len(expected) > 5_000
