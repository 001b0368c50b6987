"""A TCP relay on loopback, between a test's client and its server, that can fail on purpose."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress


class Relay:
    def __init__(self, server_port):
        self.server_port = server_port
        self.lose_answer = None
        """The next answer that holds these bytes is lost, and its connection with it."""
        self.flowing = threading.Event()
        """Clear it, and both ends stay connected to a peer that says nothing."""
        self.flowing.set()
        self._sockets = []
        self._swallowing, self._lost = False, set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Drops every connection. New ones are still taken."""
        sockets, self._sockets = self._sockets, []
        for end in sockets:
            _drop(end)

    def reset(self):
        """Like `cut`, but both ends get a TCP reset."""
        sockets, self._sockets = self._sockets, []
        self._lost.update(sockets)
        for end in sockets:
            with suppress(OSError):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                end.shutdown(socket.SHUT_RD)  # Wakes its pump, and sends nothing.
            end.close()

    @contextmanager
    def black_hole(self):
        """Swallows all, as a firewall that has lost its tables does. Afterwards new connections
        work, but the old ones stay silent for good, and neither end is told.
        """
        self._swallowing = True
        yield
        self._lost.update(self._sockets)
        self._swallowing = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _drop(self._listener)
        self.cut()
        self.flowing.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server = socket.create_connection(("127.0.0.1", self.server_port))
                except OSError:
                    _drop(client)
                    continue
                self._sockets += [client, server]
                for ends in ((client, server, True), (server, client, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, from_client):
        with suppress(OSError):
            while data := source.recv(65_536):
                self.flowing.wait()
                if not from_client and self.lose_answer and self.lose_answer in data:
                    self.lose_answer = None
                    _drop(source)
                    _drop(sink)
                    return
                if self._carries(source):
                    sink.sendall(data)
        self.flowing.wait()
        with suppress(OSError):
            if self._carries(source):
                sink.shutdown(socket.SHUT_WR)

    def _carries(self, source):
        return not self._swallowing and source not in self._lost


def _drop(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
