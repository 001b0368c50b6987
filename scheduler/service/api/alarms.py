"""The API's AlarmService."""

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
from scheduler.service.api.calls import Answering, first_answer, page_by_name, receipt_for, write
from scheduler.service.delivery.boards import Boards
from scheduler.service.delivery.live_alarms import LiveAlarms
from scheduler.service.delivery.webhooks import Webhooks
from scheduler.service.writer import Writer
from taktsight_api.errors import NotFound
from taktsight_api.v1 import alarm_service_pb2 as api
from taktsight_api.v1.alarm_pb2 import Alarm, Shelf
from taktsight_api.v1.events_pb2 import RequestAnswered


class AlarmService:
    """Lists and answers alarms. The open ones are served even while the log is away."""

    DESCRIPTOR = api.DESCRIPTOR.services_by_name["AlarmService"]

    def __init__(self, writer: Writer, live: LiveAlarms, boards: Boards, hooks: Webhooks) -> None:
        self._writer, self.live, self._boards, self._webhooks = writer, live, boards, hooks

    async def list_alarms(
        self, request: api.ListAlarmsRequest, actor: str
    ) -> api.ListAlarmsResponse:
        if request.closed:
            page, token = await archive.page(self._writer.log, ArchiveKind.ALARM, request, Alarm)
        else:
            open_ = self.live.state.alarms.items()
            by_number = {name.removeprefix("alarms/").zfill(12): alarm for name, alarm in open_}
            page, token = page_by_name(by_number, request)
        return api.ListAlarmsResponse(alarms=page, next_page_token=token)

    async def get_alarm(self, request: api.GetAlarmRequest, actor: str) -> Alarm:
        limits.id_in(request.name, "alarms")
        if alarm := self.live.state.alarms.get(request.name):
            return copy_of(alarm)
        return await archive.find(self._writer.log, ArchiveKind.ALARM, request.name, Alarm)

    async def acknowledge_alarm(self, request: api.AcknowledgeAlarmRequest, actor: str) -> Alarm:
        person = request.person or actor
        return await self._answer(
            request, actor, lambda state, name, _: alarms.acknowledge(state, name, person)
        )

    async def shelve_alarm(self, request: api.ShelveAlarmRequest, actor: str) -> Alarm:
        person = request.person or actor
        shelf = Shelf(person=person, reason=request.reason, end_time=request.end_time)
        return await self._answer(
            request, actor, lambda state, name, now: alarms.shelve(state, name, shelf, now)
        )

    async def unshelve_alarm(self, request: api.UnshelveAlarmRequest, actor: str) -> Alarm:
        return await self._answer(
            request, actor, lambda state, name, _: alarms.unshelve(state, name)
        )

    async def verify_alarm(self, request: api.VerifyAlarmRequest, actor: str) -> Alarm:
        person = request.person or actor
        return await self._answer(
            request, actor, lambda state, name, _: alarms.verify(state, name, person)
        )

    async def reset_alarm(self, request: api.ResetAlarmRequest, actor: str) -> Alarm:
        person = request.person or actor
        return await self._answer(
            request, actor, lambda state, name, _: alarms.reset(state, name, person, request.force)
        )

    async def retire_camera(self, request: api.RetireCameraRequest, actor: str) -> Empty:
        def command(state: State, now: float) -> Answering[Empty]:
            yield from sight.retire(state, request.camera, request.person or actor, now)
            return Empty()

        return await write(self._writer, request, actor, Empty, command, urgent=True)

    async def test_lamps(self, request: api.TestLampsRequest, actor: str) -> Empty:
        self._boards.test_lamps()
        return Empty()

    async def test_webhooks(
        self, request: api.TestWebhooksRequest, actor: str
    ) -> api.TestWebhooksResponse:
        return api.TestWebhooksResponse(failures=await self._webhooks.test())

    async def _answer(
        self, request: Any, actor: str, decide: Callable[[State, str, float], Facts]
    ) -> Alarm:
        """Applies to the alarm that has the name now, whatever its name once the log has it."""
        limits.id_in(request.name, "alarms")
        seen = self.live.state.alarms.get(request.name, Alarm())

        def command(state: State, now: float) -> Answering[Alarm]:
            if (alarm := alarms.same_as(state, seen)) is None:
                raise NotFound(f"there is no open alarm {request.name}", "name")
            yield from decide(state, alarm.name, now)
            return copy_of(alarm)

        answer: Alarm | RequestAnswered = await self.live.execute(
            command, actor, receipt_for(request)
        )
        if isinstance(answer, RequestAnswered):
            return await first_answer(self._writer, request, answer, Alarm)
        return answer
