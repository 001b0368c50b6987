"""A stand-in for the alarm board, on a loopback socket or a pty, for the demo and for tests."""

import os
import select
import socket
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from scheduler.outputs.board import Firmware
from scheduler.outputs.board import Panel as Panel
from scheduler.outputs.protocol import Decoder, Message, encode
from taktsight_common.closing import Closing

_POLL_S = 0.05


class VirtualBoard(Closing):
    """A simulated board at `url`, which stays the same when it is unplugged and plugged in again.

    For `deaf_s` after each plugging in it hears nothing, as an Uno's boot loader does.
    """

    def __init__(self, *, pty: bool = False, deaf_s: float = 0.0) -> None:
        self._deaf_s = deaf_s
        self._lock = threading.Lock()
        self._heard: deque[str] = deque(maxlen=1000)
        self._board: Firmware | None = None
        self._write: Callable[[bytes], int] | None = None
        self._plugged, self._owned = ExitStack(), ExitStack()
        self._server: socket.socket | None = None
        if pty:
            self.url = f"{self._owned.enter_context(tempfile.TemporaryDirectory())}/board"
        else:
            self._server = self._owned.enter_context(socket.create_server(("127.0.0.1", 0)))
            self.url = f"socket://127.0.0.1:{self._server.getsockname()[1]}"
        self.plug()

    @property
    def lines(self) -> list[str]:
        """The last valid lines that it received."""
        with self._lock:
            return list(self._heard)

    def panel(self) -> Panel:
        with self._lock:
            return self._board.panel(time.monotonic()) if self._board else Panel()

    def press(self) -> None:
        """The acknowledge button."""
        with self._lock:
            self._say(self._board.press() if self._board else None)

    def plug(self) -> None:
        self.unplug()
        self._board = Firmware(time.monotonic())
        self._deaf_until = time.monotonic() + self._deaf_s
        stop = threading.Event()
        if self._server:
            serve = partial(self._serve_socket, self._server)
        else:
            serve = partial(self._serve_pty, self._open_pty())
        thread = threading.Thread(target=serve, args=(stop,), name="virtual board", daemon=True)
        thread.start()
        self._plugged.callback(thread.join)
        self._plugged.callback(stop.set)

    def unplug(self) -> None:
        """It loses its power, and so its state."""
        self._plugged.close()
        with self._lock:
            self._board = None

    def close(self) -> None:
        self.unplug()
        self._owned.close()

    def _open_pty(self) -> int:
        import tty  # Not on Windows, where the socket serves.

        ours, theirs = os.openpty()
        self._plugged.callback(os.close, ours)
        self._plugged.callback(os.close, theirs)
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        Path(self.url).symlink_to(os.ttyname(theirs))
        self._plugged.callback(Path(self.url).unlink)
        return ours

    def _serve_pty(self, line: int, stop: threading.Event) -> None:
        self._serve(line, partial(os.read, line), partial(os.write, line), stop)

    def _serve_socket(self, server: socket.socket, stop: threading.Event) -> None:
        while not stop.is_set():
            if select.select([server], [], [], _POLL_S)[0]:
                with suppress(ConnectionError), server.accept()[0] as line:
                    line.setblocking(False)
                    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._serve(line.fileno(), line.recv, line.send, stop)

    def _serve(
        self,
        line: int,
        read: Callable[[int], bytes],
        write: Callable[[bytes], int],
        stop: threading.Event,
    ) -> None:
        decoder, self._write = Decoder(), write
        try:
            while not stop.is_set():
                if select.select([line], [], [], _POLL_S)[0]:
                    if not (data := read(4096)):
                        return
                    if time.monotonic() >= self._deaf_until:
                        for message in decoder.feed(data):
                            self._hear(message)
        finally:
            with self._lock:
                self._write = None

    def _hear(self, message: Message) -> None:
        with self._lock:
            self._heard.append(encode(message).decode().rstrip())
            self._say(self._board.hear(time.monotonic(), message) if self._board else None)

    def _say(self, message: Message | None) -> None:
        if message and self._write:
            with suppress(OSError):  # A serial line does not wait for a listener.
                self._write(encode(message))
