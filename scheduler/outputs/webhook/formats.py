"""The request that each kind of receiver takes. In none of them is a user's text read as markup."""

import html
import json
import re
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import httpx
from google.protobuf.json_format import MessageToDict

from scheduler.outputs.webhook.messages import Message
from taktsight_api.v1.camera_pb2 import PRIORITY_EMERGENCY, PRIORITY_HIGH

CHAT_CHARACTERS = 900
"""Discord takes 2,000 with the escapes, and ntfy 4,096 bytes."""
_SUPPRESS_EMBEDS = 1 << 2
_PRESSING = ("alarm.confirmed", "alarm.ongoing", "alarm.escalated")


class Payload(NamedTuple):
    """The body of a POST, and the headers and query parameters that go with it."""

    body: bytes
    headers: Mapping[str, str] = MappingProxyType({"content-type": "application/json"})
    query: Mapping[str, str] = MappingProxyType({})


def standard(message: Message) -> Payload:
    data = MessageToDict(message.alarm, preserving_proto_field_name=True)
    data.pop("tracks", None)
    time = message.time.isoformat()
    return Payload(_json(type=message.type, timestamp=time, text=message.text(), data=data))


def slack(message: Message) -> Payload:
    """Slack reads mentions and links between `<` and `>`, even with its markup turned off."""
    text = html.escape(_line(message), quote=False)
    return Payload(_json(text=text, mrkdwn=False, unfurl_links=False, unfurl_media=False))


def teams(message: Message) -> Payload:
    """An Adaptive Card. A TextRun takes no Markdown, but it would evaluate `{{DATE(...)}}`."""
    run = {"type": "TextRun", "text": re.sub(r"\{(?=\{)", "{ ", _line(message))}
    if message.type in _PRESSING:
        run |= {"weight": "bolder", "color": "attention"}
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [run]}],
    }
    kind = "application/vnd.microsoft.card.adaptive"
    attachment = {"contentType": kind, "contentUrl": None, "content": card}
    return Payload(_json(type="message", attachments=[attachment]))


def discord(message: Message) -> Payload:
    """Without `wait`, Discord answers that all is well although it has not saved the message."""
    content = re.sub(r"[\\*_~`|\[\]<>@]", r"\\\g<0>", _line(message))
    body = _json(content=content, allowed_mentions={"parse": []}, flags=_SUPPRESS_EMBEDS)
    return Payload(body, query={"wait": "true"})


def ntfy(message: Message) -> Payload:
    """Plain text to the topic's URL. Priorities 4 and 5 make a phone vibrate and pop up."""
    priority = {PRIORITY_EMERGENCY: "5", PRIORITY_HIGH: "4"}.get(message.alarm.priority, "3")
    headers = {
        "content-type": "text/plain; charset=utf-8",
        "title": "Taktsight",
        "priority": priority if message.type in _PRESSING else "3",
    }
    return Payload(_line(message).encode(), headers)


Format = Callable[[Message], Payload]
FORMATS: dict[str, Format] = {f.__name__: f for f in (standard, slack, teams, discord, ntfy)}

_BY_URL = {
    slack: r"/services/T\w+/B\w+/\w+$|/webhooks/\d{17,}/[\w-]+/slack$|^hooks\.slack\.com/",
    discord: r"/api(/v\d+)?/webhooks/\d{17,}/[\w-]+/?$|^(\w+\.)?discord(app)?\.com/",
    teams: r"/webhookb2/|/workflows/\w+/triggers/manual/paths/invoke|^[^/]+\.webhook\.office\.com/",
    ntfy: r"^ntfy\.",
}


def format_at(url: httpx.URL) -> Format:
    """The format that a URL's host or path gives away, or else the standard one."""
    place = url.host + url.path
    return next((form for form, sign in _BY_URL.items() if re.search(sign, place)), standard)


def _line(message: Message) -> str:
    return " ".join(message.text(CHAT_CHARACTERS // 2).split())[:CHAT_CHARACTERS]


def _json(**fields: Any) -> bytes:
    return json.dumps(fields).encode()
