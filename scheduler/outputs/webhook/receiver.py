"""One POST to a webhook's receiver, signed by the Standard Webhooks scheme, and its outcome."""

import asyncio
import os
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import responses

import httpx
import standardwebhooks

from scheduler.outputs.webhook.formats import FORMATS, Format, format_at, teams
from scheduler.outputs.webhook.messages import Message
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Site, Webhook

ATTEMPT_S = 10
LONGEST_RETRY_AFTER_S = 3_600
GONE = 410
REFUSALS = (400, GONE, 413, 415, 422)
"""The statuses which say that sending this message again is of no use."""


@dataclass
class NotTaken(Exception):
    """The receiver did not take a message. `cause` never holds the URL, which is a secret."""

    cause: str
    status: int = 0
    """0 if there was no answer."""
    retry_after_s: float = 0


@dataclass(frozen=True)
class Receiver:
    """A webhook of the site, with the values of its environment variables."""

    url: httpx.URL
    form: Format
    secrets: tuple[str | bytes, ...]
    min_priority: int

    async def post(self, client: httpx.AsyncClient, message: Message) -> None:
        """Sends one signed message. Raises NotTaken unless the receiver accepts it."""
        body, headers, query = self.form(message)
        url = self.url.copy_merge_params(query) if query else self.url
        signed = {**headers, **self._signature(message.id, body)}
        try:
            async with (
                asyncio.timeout(ATTEMPT_S),
                client.stream("POST", url, content=body, headers=signed) as response,
            ):
                status = await self._status_of(response)
        except Exception as error:  # The SOCKS library's errors are none of httpx's.
            raise NotTaken(_cause_of(error)) from None
        if not 200 <= status < 300:
            cause = f"it answers {status} {responses.get(status, '')}".strip()
            raise NotTaken(cause, status, _seconds_until(response.headers.get("retry-after", "")))

    def _signature(self, message_id: str, body: bytes) -> dict[str, str]:
        now = datetime.now(UTC)
        headers = {"webhook-id": message_id, "webhook-timestamp": str(int(now.timestamp()))}
        signatures = [standardwebhooks.Webhook(s).sign(message_id, now, body) for s in self.secrets]
        return headers | ({"webhook-signature": " ".join(signatures)} if signatures else {})

    async def _status_of(self, response: httpx.Response) -> int:
        """The response's status. A Teams connector answers 200, with the true one in the body."""
        if self.form is teams and response.is_success:
            start = await anext(response.aiter_bytes(1024), b"")
            if found := re.search(rb"returned HTTP error (\d{3})", start):
                return int(found[1])
        return response.status_code


def new_client() -> httpx.AsyncClient:
    """Trusts the system's certificate authorities, and goes through the environment's proxy.

    Loading the authorities is slow enough to delay an alarm, so call it on a thread.
    """
    try:
        return httpx.AsyncClient(timeout=ATTEMPT_S, verify=ssl.create_default_context())
    except (ValueError, httpx.InvalidURL):
        raise NotTaken("the environment's proxy is no http, https or socks5 URL") from None


def receivers_of(site: Site) -> dict[str, Receiver]:
    """Raises BadInput for a variable that this process lacks. No message holds its value."""
    return {name: _receiver(f"webhooks.{name}", hook) for name, hook in site.webhooks.items()}


def _receiver(path: str, hook: Webhook) -> Receiver:
    for variable in filter(None, (hook.url_env, hook.secret_env)):
        if not os.environ.get(variable):
            raise BadInput(f"{path}: the scheduler's environment has no {variable}")
    if hook.format and hook.format not in FORMATS:
        raise BadInput(f"{path}.format: choose from {', '.join(FORMATS)}")
    secret = os.environ.get(hook.secret_env, "")
    if secret.startswith("whsec_") and not _is_key(secret):
        raise BadInput(f"{path}: {hook.secret_env} holds no base64 after its whsec_")
    with suppress(ValueError, httpx.InvalidURL):
        url = httpx.URL(os.environ.get(hook.url_env, "").strip())
        if url.scheme in ("http", "https") and url.host:
            form = FORMATS.get(hook.format) or format_at(url)
            return Receiver(url, form, _readings(secret), hook.min_priority)
    raise BadInput(f"{path}: {hook.url_env} holds no http URL")


def _readings(secret: str) -> tuple[str | bytes, ...]:
    """The keys to sign with. Without `whsec_`, what looks like base64 may be meant either way."""
    if secret.startswith("whsec_"):
        return (secret,)
    if re.fullmatch(r"[A-Za-z\d+/]{16,}=*\s*", secret) and _is_key(secret):
        return secret, os.fsencode(secret)
    return (os.fsencode(secret),) if secret else ()


def _is_key(secret: str) -> bool:
    with suppress(ValueError, standardwebhooks.webhooks.EmptyWebhookSecretError):
        return bool(standardwebhooks.Webhook(secret))
    return False


def _cause_of(error: BaseException) -> str:
    link: BaseException | None = error
    while link:
        if isinstance(link, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted: {link.verify_message}"
        link = link.__cause__ or link.__context__
    if isinstance(error, TimeoutError | httpx.TimeoutException):
        return f"it does not answer within {ATTEMPT_S} s"
    return f"it cannot be reached ({type(error).__name__})"


def _seconds_until(retry_after: str) -> float:
    """`Retry-After` holds seconds or a date."""
    seconds = 0.0
    with suppress(ValueError, TypeError):
        seconds = (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        seconds = float(retry_after)
    return min(max(seconds, 0), LONGEST_RETRY_AFTER_S)
