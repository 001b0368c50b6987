"""The serial line to one alarm board, kept open by its own thread."""

import math
import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from urllib.parse import parse_qs, urlsplit

import serial
import structlog
import tenacity

from scheduler.outputs.host import FRESH_S, RETRY_S, Host
from scheduler.outputs.protocol import BAUD, VERSION, Decoder, Lamps, Message, encode
from taktsight_api.errors import BadInput

REOPEN_PAUSE_S = 0.5
_PORT_DESCRIPTORS = 8
"""An open device takes five."""

_log = structlog.get_logger()


def check_url(url: str) -> None:
    try:
        scheme, found, _ = url.lower().partition("://")
        if found and scheme in ("socket", "rfc2217") and not urlsplit(url).port:
            raise ValueError(f"write it as {scheme}://HOST:PORT")
        # pyserial empties that file on merely reading the URL, which may have come over the API.
        if found and scheme == "spy" and "file" in parse_qs(urlsplit(url).query, True):
            raise ValueError("it may not name a file to write")
        with suppress(serial.SerialException):  # It may be plugged in later.
            serial.serial_for_url(url, do_not_open=True)
    except (ValueError, TypeError, re.error) as error:
        raise BadInput(f"{url!r} is not a serial port or a pyserial URL: {error}") from None


class _SpareDescriptors:
    """Keeps low file descriptors for the next opening of the port.

    pyserial waits with select(), which takes none above 1023, and clients may hold all of those.
    """

    def __init__(self) -> None:
        self._held: list[int] = []

    def fill(self) -> None:
        with suppress(OSError):
            while len(self._held) < _PORT_DESCRIPTORS:
                self._held.append(os.open(os.devnull, os.O_RDONLY))

    def release(self) -> None:
        while self._held:
            os.close(self._held.pop())


class BoardLink:
    """Keeps a board showing the lamps last given to `show`, through noise, resets and unplugging.

    `on_button` is called once for each press. `on_presence` is called when it is first known
    whether a board answers, and at each change. Both run on the link's thread and must not block.
    """

    def __init__(
        self, url: str, on_button: Callable[[], object], on_presence: Callable[[bool], object]
    ) -> None:
        check_url(url)
        self._url, self._on_button, self._on_presence = url, on_button, on_presence
        self._shown: tuple[Lamps | None, float] = None, -math.inf
        self._inbox: SimpleQueue[Lamps | Message | Exception | None] = SimpleQueue()
        self._present: bool | None = None
        self.trouble = ""
        """Why no board answers; set before `on_presence(False)`."""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="board", daemon=True)
        self._thread.start()

    def show(self, lamps: Lamps) -> None:
        """Never blocks. Call it at least once a second, or the board will show a fault."""
        changed = lamps != self._fresh_lamps()
        self._shown = lamps, time.monotonic()
        if changed:
            self._inbox.put(lamps)

    def close(self) -> None:
        """Closes the line. The board keeps a confirmed alarm on, and flashes its fault LED."""
        self._closing.set()
        self._inbox.put(None)
        self._thread.join(timeout=3)

    def _fresh_lamps(self) -> Lamps | None:
        lamps, shown_at = self._shown
        return lamps if time.monotonic() - shown_at < FRESH_S else None

    def _run(self) -> None:
        reserve = _SpareDescriptors()
        # Any error is retried, as each of pyserial's transports has its own.
        retrying = tenacity.Retrying(
            wait=tenacity.wait_fixed(REOPEN_PAUSE_S),
            sleep=self._pause,
            before_sleep=self._lost,
        )
        retrying(self._connect, reserve)
        reserve.release()

    def _connect(self, reserve: _SpareDescriptors) -> None:
        if self._closing.is_set():
            return
        reserve.release()
        try:
            port = self._open()
        finally:
            reserve.fill()
        with port:
            self._converse(port)

    def _lost(self, attempt: tenacity.RetryCallState) -> None:
        error = attempt.outcome and attempt.outcome.exception()
        self._complain(str(error) or type(error).__name__)
        self._report(present=False)

    def _pause(self, seconds: float) -> None:
        self._closing.wait(seconds)
        self._clear_inbox()

    def _open(self) -> serial.Serial:
        # pyserial's RFC 2217 client refuses a write timeout, and has one of its own.
        write_timeout = None if self._url.lower().startswith("rfc2217:") else 1.0
        return serial.serial_for_url(
            self._url, BAUD, timeout=0.2, write_timeout=write_timeout, exclusive=True
        )

    def _clear_inbox(self) -> None:
        """Drops what was queued while the board was away, so that no past alarm flashes up."""
        with suppress(Empty):
            while True:
                self._inbox.get_nowait()

    def _converse(self, port: serial.Serial) -> None:
        done = threading.Event()
        listener = threading.Thread(target=self._listen, args=(port, done), daemon=True)
        self._clear_inbox()
        listener.start()
        try:
            self._talk(port)
        except (serial.SerialTimeoutException, TimeoutError):
            # Closing a device waits up to 30 s for lines that it has not taken, and they are stale.
            with suppress(Exception):
                port.reset_output_buffer()
            raise
        finally:
            done.set()
            listener.join()

    def _listen(self, port: serial.Serial, done: threading.Event) -> None:
        """Reads the port on a thread, as not every pyserial URL can be waited on with a queue."""
        decoder = Decoder()
        try:
            while not done.is_set():
                for message in decoder.feed(port.read(max(1, port.in_waiting))):
                    self._inbox.put(message)
        except Exception as error:
            self._inbox.put(error)

    def _talk(self, port: serial.Serial) -> None:
        host, lamps = Host(time.monotonic()), self._fresh_lamps()
        while True:
            if messages := host.say(time.monotonic(), self._fresh_lamps() and lamps):
                port.write(b"".join(map(encode, messages)))
            self._check(host)
            if self._closing.is_set() and self._inbox.empty():
                return
            try:
                news = self._inbox.get(timeout=RETRY_S)
            except Empty:
                lamps = self._fresh_lamps()
                continue
            if news is None:
                return
            if isinstance(news, Exception):
                raise news
            if isinstance(news, Lamps):
                lamps = news
            elif host.hear(news):
                self._call(self._on_button)

    def _check(self, host: Host) -> None:
        if host.present:
            self.trouble = ""
        elif host.version not in (None, VERSION):
            self._complain(f"its firmware speaks protocol {host.version}, and not {VERSION}")
        elif host.present is False:
            self._complain("it does not answer")
        if host.present is not None:
            self._report(host.present)
        if host.needs_new_line(time.monotonic()):
            raise TimeoutError("it does not answer")

    def _complain(self, trouble: str) -> None:
        if trouble != self.trouble:
            self.trouble = trouble
            _log.warning("no alarm board", port=self._url, cause=trouble)

    def _report(self, present: bool) -> None:
        if present != self._present and not self._closing.is_set():
            self._present = present
            self._call(lambda: self._on_presence(present))

    def _call(self, callback: Callable[[], object]) -> None:
        try:
            callback()
        except Exception:
            # The lamps must go on working, whatever became of the service.
            _log.exception("a board's callback has failed", port=self._url)
