"""The lines between the host and an alarm board. docs/board.md is their specification."""

import re
from binascii import crc_hqx
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

VERSION = 1
BAUD = 115_200
MAX_LINE_BYTES = 64
"""An Uno's receive buffer."""
MAX_SEQUENCE = 9999
HOST_SILENT_S = 3.0
"""A board shows a fault after this long without a `Set`."""


class Anomaly(StrEnum):
    """The state of the most advanced alarm, which decides the four LEDs."""

    NONE = "none"
    SUSPECTED = "suspected"
    CONFIRMED = "confirmed"


@dataclass(frozen=True, slots=True)
class Lamps:
    """All that a board is to show."""

    anomaly: Anomaly = Anomaly.NONE
    buzzer: bool = False
    fault: bool = False
    test: bool = False


@dataclass(frozen=True, slots=True)
class Hello:
    """The host asks who is there. The board forgets its last press."""

    version: int = VERSION


@dataclass(frozen=True, slots=True)
class Ready:
    """The board's answer to `Hello`."""

    version: int = VERSION


@dataclass(frozen=True, slots=True)
class Set:
    """The whole desired state, so that a lost line needs no repair. It is the heartbeat too."""

    sequence: int
    lamps: Lamps


@dataclass(frozen=True, slots=True)
class Ack:
    """The board's answer to `Set`, which it also sends at once when the button is pressed."""

    sequence: int
    press: int = 0
    """The `Set` that was showing at the last press, or 0. Each `Ack` repeats it."""


Message: TypeAlias = Hello | Ready | Set | Ack

_STATES = {
    Anomaly.NONE: "CLEAR",
    Anomaly.SUSPECTED: "ALARM suspected",
    Anomaly.CONFIRMED: "ALARM confirmed",
}
_ANOMALIES = {words: anomaly for anomaly, words in _STATES.items()}
_LINE = re.compile(rb"\$([^$*\x00-\x1f\x7f-\xff]{1,%d})\*([0-9A-F]{4})\r?\n" % (MAX_LINE_BYTES - 8))
_GREETING = re.compile(r"(HELLO|READY) taktsight (\d{1,4})")
_SET = re.compile(
    rf"SET ([1-9]\d{{0,3}}) ({'|'.join(_ANOMALIES)}) buzzer=([01]) fault=([01]) test=([01])"
)
_ACK = re.compile(r"ACK (\d{1,4}) press=(\d{1,4})")


def encode(message: Message) -> bytes:
    match message:
        case Hello(version):
            text = f"HELLO taktsight {version}"
        case Ready(version):
            text = f"READY taktsight {version}"
        case Set(sequence, lamps):
            flags = f"buzzer={lamps.buzzer:d} fault={lamps.fault:d} test={lamps.test:d}"
            text = f"SET {sequence} {_STATES[lamps.anomaly]} {flags}"
        case Ack(sequence, press):
            text = f"ACK {sequence} press={press}"
    body = text.encode()
    return b"$%s*%04X\r\n" % (body, crc_hqx(body, 0xFFFF))


class Decoder:
    """Finds the lines with a valid checksum in a stream of bytes, and skips all else."""

    def __init__(self) -> None:
        self._tail = b""

    def feed(self, data: bytes) -> Iterator[Message]:
        whole, newline, rest = (self._tail + data).rpartition(b"\n")
        self._tail = rest[-MAX_LINE_BYTES:]
        sound = (
            b for b, crc in _LINE.findall(whole + newline) if int(crc, 16) == crc_hqx(b, 0xFFFF)
        )
        return filter(None, (_message(body.decode()) for body in sound))


def _message(text: str) -> Message | None:
    if match := _SET.fullmatch(text):
        buzzer, fault, test = (flag == "1" for flag in match.group(3, 4, 5))
        return Set(int(match[1]), Lamps(_ANOMALIES[match[2]], buzzer, fault, test))
    if match := _ACK.fullmatch(text):
        return Ack(int(match[1]), int(match[2]))
    if match := _GREETING.fullmatch(text):
        return Hello(int(match[2])) if match[1] == "HELLO" else Ready(int(match[2]))
    return None
