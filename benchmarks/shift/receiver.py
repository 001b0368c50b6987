"""The far end of the webhook."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from standardwebhooks import Webhook


class Receiver(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.secret = f"http://127.0.0.1:{self.server_port}/", secrets.token_hex()
        self.is_up = True
        self.arrivals: dict[str, float] = {}
        """By its id, when a message with a true signature first came."""

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @contextmanager
    def failing(self) -> Iterator[None]:
        self.is_up = False
        yield
        self.is_up = True


class _Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        Webhook(self.server.secret).verify(body, dict(self.headers))
        if taken := self.server.is_up:
            self.server.arrivals.setdefault(self.headers["webhook-id"], time.time())
        self.send_response(204 if taken else 503)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        """Not to the terminal."""
