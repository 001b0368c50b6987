"""Local stand-ins for a webhook's receiver and for a SOCKS proxy."""

import json
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from taktsight_api.v1.site_pb2 import Webhook
from tests.domain.plant import workshop
from tests.service.harness import eventually


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes
    time: float

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.attempts.append(post := Post(self.path, headers, body, time.time()))
        answer = self.server.answer(post)
        status, headers, text = answer if isinstance(answer, tuple) else (answer, {}, b"")
        if status < 300 and b"error" not in text:
            self.server.taken.append(post)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        """Silent."""


class Receiver(ThreadingHTTPServer):
    """`answer` gives a post's status, or its status, headers and body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.attempts, self.taken, self.answer = [], [], lambda post: 204
        self.url = f"http://127.0.0.1:{self.server_port}"

    def told(self, count, kind=None):
        """Waits for that many messages, and gives each one's type and alarm's number."""

        def messages():
            posts = [p.json for p in self.taken if kind in (None, p.json["data"].get("kind"))]
            return [f"{m['type'][6:]} {m['data'].get('name', '')[7:]}".strip() for m in posts]

        eventually(lambda: len(messages()) >= count)
        return messages()


class Socks5(socketserver.StreamRequestHandler):
    """RFC 1928's CONNECT to a host name, which it notes. All goes to the server's `receiver`."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        self.server.hosts.append(self.rfile.read(self.rfile.read(5)[4] + 2)[:-2].decode())
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.receiver.server_address) as far:
            threading.Thread(target=_pump, args=(self.connection, far), daemon=True).start()
            _pump(far, self.connection)


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def hooked(**fields):
    site = workshop()
    site.webhooks["chat"].CopyFrom(Webhook(url_env="CHAT_URL", **fields))
    return site
