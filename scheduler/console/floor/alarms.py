"""The history of alarms, for the page and for the exports."""

import asyncio
from typing import Any

from starlette.responses import JSONResponse, Response

from scheduler.domain.reporting.alarm_history import ALARM_EVENTS, AlarmStory, alarm_stories
from scheduler.service.writer import Writer
from taktsight_api.v1.camera_pb2 import Priority

SHOWN = 2_000


async def stories_after(writer: Writer, position: int) -> list[AlarmStory]:
    records = writer.log.read
    return await asyncio.to_thread(lambda: alarm_stories(records(position, types=ALARM_EVENTS)))


async def history_page(writer: Writer, position: int, with_suspicions: bool) -> Response:
    stories = await stories_after(writer, position)
    wanted = [story for story in stories if with_suspicions or story.confirm_s or story.answer]
    return JSONResponse({"total": len(wanted), "alarms": list(map(_entry, wanted[:SHOWN]))})


def _entry(story: AlarmStory) -> dict[str, Any]:
    alarm = story.alarm
    return {
        "name": alarm.name,
        "text": alarm.text,
        "rule": alarm.rule,
        "camera": alarm.camera,
        "resource": alarm.resource,
        "priority": Priority.Name(alarm.priority),
        "raised": alarm.raise_time.seconds,
        "confirmed": story.confirm_s,
        "steps": [step._asdict() for step in story.steps if step.verb != "confirmed"],
    }
