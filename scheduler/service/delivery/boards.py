"""Shows the alarms on each serial board, and takes its button and its absence to the log."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from scheduler.domain import alarms, limits
from scheduler.domain.alarms import faults
from scheduler.domain.facts import Facts
from scheduler.domain.state import State
from scheduler.outputs.link import BoardLink
from scheduler.outputs.protocol import Anomaly, Lamps
from scheduler.service.delivery.live_alarms import LiveAlarms
from scheduler.service.writer import Writer
from taktsight_api.errors import Failure
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.camera_pb2 import PRIORITY_HIGH
from taktsight_api.v1.site_pb2 import Board

LAMP_TEST_S = 3
DOUBLE_PRESS_S = 1.5
"""The button does nothing for this long after a press, and after the buzzer has passed from one
alarm to another: a press so soon was meant for the alarm before."""
OPTION_BOARD = "--serial"
"""The name of the board that is given on the command line."""


def alarms_at(state: State, places: Sequence[str]) -> list[Alarm]:
    """Those that a board shows. One that no board's zones cover goes to every board."""
    boards = state.site.boards.values()
    return [
        alarm
        for alarm in state.alarms.values()
        if not alarm.HasField("shelf")
        and (_covers(places, alarm) or not any(_covers(board.zones, alarm) for board in boards))
    ]


def lamps_for(shown: Sequence[Alarm]) -> Lamps:
    anomalies = [alarm for alarm in shown if alarm.kind not in alarms.FAULTS]
    anomaly = Anomaly.NONE
    if any(map(alarms.stands, anomalies)):
        anomaly = Anomaly.CONFIRMED
    elif any(alarm.state == Alarm.STATE_SUSPECTED for alarm in anomalies):
        anomaly = Anomaly.SUSPECTED
    fault = any(
        alarm.kind in alarms.FAULTS and alarm.priority >= PRIORITY_HIGH and alarms.stands(alarm)
        for alarm in shown
    )
    return Lamps(anomaly, buzzer=any(map(alarms.is_unanswered, anomalies)), fault=fault)


def answered_by_a_press(shown: Sequence[Alarm]) -> list[Alarm]:
    """The oldest emergency, then the lesser alarms. A notice has to be read, so it is left."""
    waiting = [
        a for a in shown if a.HasField("confirm_time") and not a.HasField("acknowledge_time")
    ]
    emergencies = [a for a in waiting if alarms.is_emergency(a) and alarms.stands(a)]
    return emergencies[:1] + [a for a in waiting if not (a in emergencies or faults.is_notice(a))]


def _covers(places: Sequence[str], alarm: Alarm) -> bool:
    if not places or alarm.camera in places or f"{alarm.camera}/{alarm.zone}" in places:
        return True
    return alarm.kind in alarms.FAULTS and any(p.startswith(f"{alarm.camera}/") for p in places)


@dataclass
class _Connection:
    """A board, its link, and the state of its button."""

    board: Board
    link: BoardLink
    present: bool | None = None
    sounding: str = ""
    """The alarm that the buzzer stands for, which a press answers first."""
    deaf_until: float = 0.0


class Boards:
    """Keeps a link to each board of the site, and to the one given on the command line."""

    def __init__(self, writer: Writer, live: LiveAlarms, serial: str | None) -> None:
        self._writer, self._live, self._serial = writer, live, serial
        self._connections: dict[str, _Connection] = {}
        self._test_ends = 0.0
        live.on_change.append(self._show)

    def test_lamps(self) -> None:
        if not self._connections:
            raise Failure("there is no board: give `serve` a --serial port, or the site a board")
        self._test_ends = time.monotonic() + LAMP_TEST_S
        self._show()

    def presence(self) -> dict[str, bool | None]:
        """Whether each board answers; None while that is not known yet."""
        return {name: connection.present for name, connection in self._connections.items()}

    def trouble(self) -> str:
        missing = [name for name, present in self.presence().items() if present is False]
        return "; ".join(map(_missing, missing))

    async def run(self) -> None:
        try:
            while True:
                await self._connect()
                self._show()
                self._report_presence()
                await asyncio.sleep(0.5)
        finally:
            for connection in self._connections.values():
                connection.link.close()

    async def _connect(self) -> None:
        listed = self._live.state.site.boards.items()
        boards = {name: board for name, board in listed if board.port != self._serial}
        boards |= {OPTION_BOARD: Board(port=self._serial)} if self._serial else {}
        for name, connection in list(self._connections.items()):
            if name not in boards or boards[name].port != connection.board.port:
                await asyncio.to_thread(self._connections.pop(name).link.close)
        on_loop: Callable[..., object] = asyncio.get_running_loop().call_soon_threadsafe
        for name, board in boards.items():
            if name not in self._connections:
                pressed = partial(on_loop, self._pressed, name)
                link = BoardLink(board.port, pressed, partial(on_loop, self._found, name))
                self._connections[name] = _Connection(board, link)
            self._connections[name].board = board

    def _show(self) -> None:
        now = time.monotonic()
        for connection in self._connections.values():
            shown = alarms_at(self._live.state, connection.board.zones)
            lamps = lamps_for(shown)
            answerable = answered_by_a_press(shown) if lamps.buzzer else []
            sounding = answerable[0].name if answerable else ""
            if connection.sounding and sounding not in ("", connection.sounding):
                connection.deaf_until = now + DOUBLE_PRESS_S
            connection.sounding = sounding
            fault = lamps.fault or bool(self._writer.trouble)
            connection.link.show(Lamps(lamps.anomaly, lamps.buzzer, fault, now < self._test_ends))

    def _pressed(self, name: str) -> None:
        connection, now = self._connections.get(name), time.monotonic()
        if connection is None or now < connection.deaf_until:
            return
        person = f"button of board {name}"[: limits.NAME_LENGTH]
        for alarm in answered_by_a_press(alarms_at(self._live.state, connection.board.zones)):
            connection.deaf_until = now + DOUBLE_PRESS_S
            self._live.submit(partial(_acknowledge, alarm, person), f"board {name}")

    def _found(self, name: str, present: bool) -> None:
        if connection := self._connections.get(name):
            connection.present = present
            self._report_presence()

    def _report_presence(self) -> None:
        """Raises or clears `board_missing` for each board, also one that has left the site."""
        gone = {fault.board: True for fault in faults.lasting(self._live.state, "board_missing")}
        for name, present in (gone | self.presence()).items():
            if present is not None:
                self._live.set_fault("board_missing", "" if present else _missing(name), board=name)


def _missing(name: str) -> str:
    return f"The alarm board {name} does not answer"


def _acknowledge(seen: Alarm, person: str, state: State, now: float) -> Facts:
    if alarm := alarms.same_as(state, seen):
        yield from alarms.acknowledge(state, alarm.name, person)
