"""AlarmService."""

from collections.abc import Callable
from typing import Any

from google.protobuf.empty_pb2 import Empty

from scheduler.domain import alarms, limits
from scheduler.domain.alarms import sight
from scheduler.domain.facts import Facts
from scheduler.domain.field_masks import copy_of
from scheduler.domain.records import ArchiveKind
from scheduler.domain.state import State
from scheduler.service.api import archive
from scheduler.service.api.calls import Answering, page_by_name, write
from scheduler.service.delivery.boards import Boards
from scheduler.service.writer import Writer
from taktsight_api.v1 import alarm_service_pb2 as api
from taktsight_api.v1.alarm_pb2 import Alarm, Shelf


class AlarmService:
    DESCRIPTOR = api.DESCRIPTOR.services_by_name["AlarmService"]

    def __init__(self, writer: Writer, boards: Boards) -> None:
        self._writer, self._boards = writer, boards

    async def list_alarms(
        self, request: api.ListAlarmsRequest, actor: str
    ) -> api.ListAlarmsResponse:
        if request.closed:
            page, token = await archive.page(self._writer.log, ArchiveKind.ALARM, request, Alarm)
        else:
            by_number = {
                name.removeprefix("alarms/").zfill(12): a
                for name, a in self._writer.state.alarms.items()
            }
            page, token = page_by_name(by_number, request)
        return api.ListAlarmsResponse(alarms=page, next_page_token=token)

    async def get_alarm(self, request: api.GetAlarmRequest, actor: str) -> Alarm:
        limits.id_in(request.name, "alarms")
        if alarm := self._writer.state.alarms.get(request.name):
            return copy_of(alarm)
        return await archive.find(self._writer.log, ArchiveKind.ALARM, request.name, Alarm)

    async def acknowledge_alarm(self, request: api.AcknowledgeAlarmRequest, actor: str) -> Alarm:
        person = request.person or actor
        return await self._on_alarm(
            request, actor, lambda state, _: alarms.acknowledge(state, request.name, person)
        )

    async def shelve_alarm(self, request: api.ShelveAlarmRequest, actor: str) -> Alarm:
        shelf = Shelf(
            person=request.person or actor, reason=request.reason, end_time=request.end_time
        )
        return await self._on_alarm(
            request, actor, lambda state, now: alarms.shelve(state, request.name, shelf, now)
        )

    async def unshelve_alarm(self, request: api.UnshelveAlarmRequest, actor: str) -> Alarm:
        return await self._on_alarm(
            request, actor, lambda state, _: alarms.unshelve(state, request.name)
        )

    async def verify_alarm(self, request: api.VerifyAlarmRequest, actor: str) -> Alarm:
        person = request.person or actor
        return await self._on_alarm(
            request, actor, lambda state, _: alarms.verify(state, request.name, person)
        )

    async def reset_alarm(self, request: api.ResetAlarmRequest, actor: str) -> Alarm:
        person, force = request.person or actor, request.force
        return await self._on_alarm(
            request, actor, lambda state, _: alarms.reset(state, request.name, person, force)
        )

    async def retire_camera(self, request: api.RetireCameraRequest, actor: str) -> Empty:
        def command(state: State, now: float) -> Answering[Empty]:
            yield from sight.retire(state, request.camera, request.person or actor, now)
            return Empty()

        return await write(self._writer, request, actor, Empty, command)

    async def test_lamps(self, request: api.TestLampsRequest, actor: str) -> Empty:
        self._boards.test_lamps()
        return Empty()

    async def _on_alarm(
        self, request: Any, actor: str, decide: Callable[[State, float], Facts]
    ) -> Alarm:
        def command(state: State, now: float) -> Answering[Alarm]:
            # Taken first, since a reset removes it from the state.
            alarm = state.alarms.get(request.name, Alarm())
            yield from decide(state, now)
            return copy_of(alarm)

        return await write(self._writer, request, actor, Alarm, command)
