"""Shows the alarms on each serial board, and takes its button and its absence to the log."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import structlog

from scheduler.domain import alarms
from scheduler.domain.facts import Facts
from scheduler.domain.records import Record
from scheduler.domain.state import State
from scheduler.outputs.link import BoardLink
from scheduler.outputs.protocol import Anomaly, Lamps
from scheduler.service.writer import Command, Writer
from taktsight_api.errors import Failure
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.site_pb2 import Board

LAMP_TEST_S = 3
OPTION_BOARD = "--serial"
"""The name of the board that is given on the command line."""

log = structlog.get_logger()


def lamps_for(state: State, places: Sequence[str]) -> Lamps:
    shown = [alarm for alarm in _alarms_at(state, places) if not alarm.HasField("shelf")]
    anomalies = [alarm for alarm in shown if alarm.kind not in alarms.FAULTS]
    anomaly = Anomaly.NONE
    if any(map(alarms.stands, anomalies)):
        anomaly = Anomaly.CONFIRMED
    elif any(alarm.state == Alarm.STATE_SUSPECTED for alarm in anomalies):
        anomaly = Anomaly.SUSPECTED
    fault = any(alarm.kind in alarms.FAULTS and alarm.tracks for alarm in shown)
    return Lamps(anomaly, buzzer=any(map(alarms.is_unanswered, anomalies)), fault=fault)


def _alarms_at(state: State, places: Sequence[str]) -> Iterator[Alarm]:
    """An alarm that no board's zones cover goes to every board, so that none is lost."""
    boards = state.site.boards.values()
    for alarm in state.alarms.values():
        if _covers(places, alarm) or not any(_covers(board.zones, alarm) for board in boards):
            yield alarm


def _covers(places: Sequence[str], alarm: Alarm) -> bool:
    if not places or alarm.camera in places or f"{alarm.camera}/{alarm.zone}" in places:
        return True
    return alarm.kind in alarms.FAULTS and any(p.startswith(f"{alarm.camera}/") for p in places)


class Boards:
    def __init__(self, writer: Writer, serial: str | None) -> None:
        self._writer, self._serial = writer, serial
        self._links: dict[str, tuple[str, BoardLink]] = {}
        self._lamps: dict[str, Lamps] = {}
        self._missing: dict[str, bool] = {}
        self._test_ends = 0.0
        self._loop = asyncio.get_running_loop()
        writer.on_commit.append(self._committed)

    def test_lamps(self) -> None:
        if not self._links:
            raise Failure("there is no board: give `serve` a --serial port, or the site a board")
        self._test_ends = time.monotonic() + LAMP_TEST_S
        self._show()

    def presence(self) -> dict[str, bool | None]:
        """Whether each board answers; None while that is not known yet."""
        return {
            name: not self._missing[name] if name in self._missing else None for name in self._links
        }

    async def run(self) -> None:
        try:
            while True:
                if self._writer.is_sound:
                    await self._connect()
                self._show()
                self._report_presence()
                await asyncio.sleep(0.5)
        finally:
            for _, link in self._links.values():
                link.close()

    def _boards(self) -> dict[str, Board]:
        given = {OPTION_BOARD: Board(port=self._serial)} if self._serial else {}
        listed = self._writer.state.site.boards.items()
        return {name: board for name, board in listed if board.port != self._serial} | given

    async def _connect(self) -> None:
        ports = {name: board.port for name, board in self._boards().items()}
        for name, (port, link) in list(self._links.items()):
            if ports.get(name) != port:
                del self._links[name]
                self._missing.pop(name, None)
                await asyncio.to_thread(link.close)
        for name in ports.keys() - self._links.keys():
            pressed, presence = (
                self._on_loop(self._pressed, name),
                self._on_loop(self._presence, name),
            )
            self._links[name] = ports[name], BoardLink(ports[name], pressed, presence)

    def _on_loop(self, handler: Callable[..., None], name: str) -> Callable[..., None]:
        def call(*arguments: object) -> None:
            self._loop.call_soon_threadsafe(handler, name, *arguments)

        return call

    def _committed(self, records: list[Record]) -> None:
        if self._links and any(record.type.startswith("Alarm") for record in records):
            self._show()

    def _show(self) -> None:
        """While the log cannot be written no alarm can be raised, and that is a fault."""
        sound, test = self._writer.is_sound, time.monotonic() < self._test_ends
        if sound:
            state = self._writer.state
            self._lamps = {n: lamps_for(state, board.zones) for n, board in self._boards().items()}
        for name, (_, link) in self._links.items():
            lamps = self._lamps.get(name, Lamps())
            link.show(Lamps(lamps.anomaly, lamps.buzzer, lamps.fault or not sound, test))

    def _pressed(self, name: str) -> None:
        self._execute(partial(self._acknowledge, name), f"board {name}")

    def _acknowledge(self, name: str, state: State, now: float) -> Facts:
        for alarm in list(_alarms_at(state, self._boards().get(name, Board()).zones)):
            if alarm.HasField("confirm_time"):
                yield from alarms.acknowledge(state, alarm.name, f"button of board {name}"[:200])

    def _presence(self, name: str, present: bool) -> None:
        self._missing[name] = not present
        self._report_presence()

    def _report_presence(self) -> None:
        """Compares with the open faults, so that a report that was lost is made again."""
        if not self._writer.is_sound:
            return
        open_ = self._writer.state.alarms.values()
        reported = {a.board for a in open_ if a.kind == "board_missing" and a.tracks}
        gone = dict.fromkeys(reported - self._links.keys(), False)
        for name, missing in (self._missing | gone).items():
            if missing != (name in reported):
                self._execute(partial(_board_fault, name, missing), f"board {name}")

    def _execute(self, command: Command, actor: str) -> None:
        def note(done: asyncio.Future[object]) -> None:
            if not done.cancelled() and (error := done.exception()):
                log.warning("a board's news was not recorded", board=actor, cause=str(error))

        self._writer.execute(command, actor).add_done_callback(note)


def _board_fault(name: str, missing: bool, state: State, now: float) -> Facts:
    text = f"The alarm board {name} does not answer" if missing else ""
    return alarms.set_fault(state, "board_missing", text, now, board=name)
