"""Whether the scheduler is healthy, what its clock says, and whether the boards are there."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from queue import Empty, SimpleQueue
from typing import Any, cast

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from scheduler.domain.cameras.observations import CLOCK_ERROR_S
from scheduler.domain.facts import seconds_of
from scheduler.outputs.link import BoardLink
from scheduler.service.transport.health_checks import REPORT_KEY
from scheduler.zones import LOCAL, zone_named
from taktsight.doctor.findings import Finding, fault, note, ok
from taktsight_api.client import Client, pages
from taktsight_api.errors import Failure, Forbidden, Unavailable
from taktsight_api.v1.alarm_pb2 import Alarm
from taktsight_api.v1.alarm_service_pb2 import ListAlarmsRequest
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest

PATIENCE_S = 10
_USE_NTP = "Run `timedatectl set-ntp true`, with a time server of the plant's if it is offline."
_BOARD = (
    "Check the cable and the port's name, that this user is in the group dialout, that no other "
    "program holds the port, and that the board has this release's firmware."
)
_ADVICE = {
    "board_missing": _BOARD,
    "camera_silent": "Start its `taktsight watch`, or forget it with `taktsight alarms retire`.",
    "camera_blind": "Look at the camera, with `taktsight snapshot` on its machine.",
}
"""By the kind of a fault alarm that health does not cover."""
_READ_ITS_LOG = "The scheduler's log says more: `journalctl -u taktsight`."


@dataclass
class SchedulerStatus:
    """What the scheduler said. A token's role may allow only one of `ahead_s` and `alarms`."""

    trouble: Failure | None = None
    ahead_s: float | None = None
    alarms: list[Alarm] = field(default_factory=list)
    health: list[str] = field(default_factory=list)
    """Its verdict, and a line for each part in trouble. Empty if it could not be reached."""


def ask(server: str) -> SchedulerStatus:
    answer = SchedulerStatus()
    try:
        with Client(server) as client:
            try:
                _ask_alarms_and_clock(client, answer)
            finally:  # Health says why the others were refused.
                answer.health = _health(client)
    except Failure as failure:
        answer.trouble = failure
    return answer


def _ask_alarms_and_clock(client: Client, answer: SchedulerStatus) -> None:
    with suppress(Forbidden):
        listed = pages(client.alarms.ListAlarms, ListAlarmsRequest(), PATIENCE_S)
        answer.alarms = [alarm for page in listed for alarm in page.alarms]
    with suppress(Forbidden):
        # The heartbeat of a camera that nobody expects leaves no trace.
        heartbeat, sent = ReportObservationsRequest(camera="(doctor)", run="1"), time.time()
        reply = client.cameras.ReportObservations(heartbeat, timeout=PATIENCE_S)
        theirs = seconds_of(reply.receive_time)
        answer.ahead_s = theirs - min(max(theirs, sent), time.time())


def _health(client: Client) -> list[str]:
    try:
        _, call = cast(Any, HealthStub(client.channel)).Check.with_call(
            HealthCheckRequest(), PATIENCE_S
        )
    except grpc.RpcError:
        return []
    trailers: dict[str, Any] = dict(cast(Any, call.trailing_metadata()))
    return str(trailers.get(REPORT_KEY, b"serving").decode()).splitlines()


def check_scheduler(answer: SchedulerStatus, server: str, is_expected: bool) -> Iterator[Finding]:
    troubles = answer.health[1:]
    if isinstance(answer.trouble, Unavailable) and answer.health:
        yield fault(answer.trouble, _READ_ITS_LOG)
    elif isinstance(answer.trouble, Unavailable):
        advice = "Start `taktsight serve`, or name its address in --server."
        yield (fault if is_expected else note)(str(answer.trouble), advice)
    elif answer.trouble:
        yield fault(answer.trouble, "Check --server, TAKTSIGHT_TOKEN and TAKTSIGHT_CERTIFICATE.")
    elif not troubles:
        yield ok(f"it serves at {server}")
    for trouble in troubles:
        yield fault(f"{answer.health[0]}: {trouble}", _READ_ITS_LOG)
    for alarm in answer.alarms:
        if alarm.tracks and alarm.kind in _ADVICE:
            yield fault(alarm.text, _ADVICE[alarm.kind])


def check_clock(answer: SchedulerStatus) -> Iterator[Finding]:
    now = datetime.now(zone_named(LOCAL)).strftime("%Y-%m-%d %H:%M:%S %z")
    if _is_synchronised():
        yield ok(f"{now}, kept by a time server")
    else:
        yield note(f"{now}, with no time server known", f"Check it by eye. {_USE_NTP}")
    if answer.ahead_s is not None and abs(answer.ahead_s) > CLOCK_ERROR_S:
        side = "ahead of" if answer.ahead_s > 0 else "behind"
        yield fault(f"the scheduler's is {abs(answer.ahead_s):,.0f} s {side} it", _USE_NTP)
    elif answer.ahead_s is not None:
        yield ok("it agrees with the scheduler's")


def check_boards(ports: list[str], is_served: bool) -> Iterator[Finding]:
    """It only greets a board, so nothing lights up or sounds."""
    if not ports:
        text = "left to the scheduler, which reports one that is missing" if is_served else "none"
        yield note(text, "Name a port in --serial. `taktsight alarms test` tries the lamps.")
    for port in ports:
        presence: SimpleQueue[bool] = SimpleQueue()
        try:
            with closing(BoardLink(port, lambda: None, presence.put)) as link:
                answers = presence.get(timeout=PATIENCE_S)
                yield ok(f"{port} answers") if answers else fault(f"{port}: {link.trouble}", _BOARD)
        except Empty:
            yield fault(f"{port} does not open", _BOARD)
        except Failure as failure:
            yield fault(failure, "Name a device such as /dev/ttyACM0, or socket://HOST:PORT.")


def _is_synchronised() -> bool:
    if not (program := shutil.which("timedatectl")):
        return False
    question = [program, "show", "--property=NTPSynchronized", "--value"]
    return subprocess.run(question, capture_output=True, text=True).stdout.strip() == "yes"
