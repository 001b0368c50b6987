"""The board's side of the protocol, as the firmware has to behave. No I/O and no clock."""

from typing import NamedTuple

from scheduler.outputs.protocol import (
    HOST_SILENT_S,
    Ack,
    Anomaly,
    Hello,
    Lamps,
    Message,
    Ready,
    Set,
)


class Panel(NamedTuple):
    """What somebody standing at the board sees and hears."""

    leds: tuple[bool, bool, bool, bool] = (False, False, False, False)
    buzzer: bool = False
    fault: bool = False


class Firmware:
    """The reference model of a board, against which the compiled sketch is tested."""

    def __init__(self, now: float) -> None:
        self._lamps = Lamps()
        self._sequence = self._press = 0
        self._heard_at = self._anomaly_since = now

    def hear(self, now: float, message: Message) -> Message | None:
        match message:
            case Hello():
                self._sequence = self._press = 0
                return Ready()
            case Set(sequence, lamps):
                if self._lamps.anomaly == Anomaly.NONE:
                    self._anomaly_since = now
                self._lamps, self._sequence, self._heard_at = lamps, sequence, now
                return Ack(sequence, self._press)
        return None

    def press(self) -> Message | None:
        if not self._sequence:
            return None
        self._press = self._sequence
        return Ack(self._sequence, self._press)

    def panel(self, now: float) -> Panel:
        lamps, silent = self._lamps, now - self._heard_at >= HOST_SILENT_S
        if lamps.test and not silent:
            return Panel((True, True, True, True), buzzer=True, fault=True)
        lit = {
            Anomaly.NONE: 0,
            Anomaly.SUSPECTED: min(3, 1 + int(now - self._anomaly_since)),
            Anomaly.CONFIRMED: 4,
        }[lamps.anomaly]
        return Panel((lit > 0, lit > 1, lit > 2, lit > 3), lamps.buzzer, lamps.fault or silent)
