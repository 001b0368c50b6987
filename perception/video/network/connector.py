"""Opens a camera's stream, and spaces out refused logins so that its account is not locked.

Hikvision's manuals say that 5 failed logins lock an operator out, and 7 the administrator. A
refused login is tried again after a minute, in case the camera was starting, and then every half
hour. That makes three failures in the first half hour, the diagnosis included.
"""

import math
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import cv2

from perception.video.address import redact
from perception.video.capture import open_capture
from perception.video.network.diagnosis import diagnose
from perception.video.network.faults import CameraFault, WrongPassword
from perception.video.network.tls import TIMEOUT_S, TlsTunnel, Trust
from taktsight_api.errors import BadInput

SCHEMES = ("rtsp", "rtsps", "rtmp", "http", "https", "udp", "tcp")
FIRST_PAUSE_S, PAUSE_S = 60.0, 1800.0
_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_PROVEN_S = 30.0


@dataclass
class _Account:
    """One login on one device, which all the channels of a recorder share."""

    turn: threading.Lock = field(default_factory=threading.Lock)
    accepted_s: float = -math.inf
    refusals_s: list[float] = field(default_factory=list)

    def is_spent(self) -> bool:
        return len(self.refusals_s) > 1 and time.monotonic() - self.refusals_s[-2] < PAUSE_S

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Lets one channel try at a time, unless the login has just been accepted."""
        with self.turn:
            if time.monotonic() - self.accepted_s > _PROVEN_S:
                yield
                return
        yield


_accounts: dict[str, _Account] = {}


class Connector:
    """Opens one network camera, through a TLS tunnel if need be, and limits its logins."""

    def __init__(self, source: str, trust: str = "") -> None:
        self._name = redact(source)
        scheme, rest = source.split("://", 1)
        scheme = scheme.lower()
        if scheme not in SCHEMES:
            raise BadInput(f"{self._name}: an address must start with {', '.join(SCHEMES)}")
        self._source = f"{scheme}://{rest}"
        try:
            self._url = urlsplit(self._source)
            self._place = self._url.hostname or "", self._url.port or _PORTS.get(scheme, 0)
        except ValueError:  # Its text may quote the password.
            raise BadInput(
                f"{self._name}: the host or port cannot be read; in a password, write "
                "/ ? # [ ] as %2F %3F %23 %5B %5D"
            ) from None
        self._account, self._retry_s, self._is_refused = _Account(), -math.inf, False
        if self._url.username is not None:
            self._account = _accounts.setdefault(self._url.netloc, self._account)
        self._tunnel = self._trust = None
        if scheme in ("rtsps", "https"):
            self._trust = Trust(trust)
            login, at, authority = self._url.netloc.rpartition("@")
            self._tunnel = TlsTunnel(*self._place, authority, self._trust)
            path = rest.removeprefix(self._url.netloc)
            self._source = f"{scheme[:-1]}://{login}{at}{self._tunnel.authority}{path}"

    def open(self, closing: threading.Event) -> cv2.VideoCapture:
        """Raises `CameraFault`; at once, and without asking, while a refused login has to wait."""
        account = self._account
        with account.attempt():
            if closing.is_set():
                raise CameraFault("the camera is being closed")
            if time.monotonic() < self._retry_s or account.is_spent():
                raise WrongPassword
            if (capture := open_capture(self._source, self._name)) is not None:
                self._is_refused, account.accepted_s = False, time.monotonic()
                account.refusals_s.clear()
                return capture
            if closing.is_set() or self._url.scheme not in _PORTS:
                raise CameraFault("the camera cannot be reached")
            fault = WrongPassword() if self._is_refused else diagnose(self._url, self._connect)
            if isinstance(fault, WrongPassword):
                self._retry_s = time.monotonic() + (PAUSE_S if self._is_refused else FIRST_PAUSE_S)
                self._is_refused = True
                account.refusals_s.append(time.monotonic())
            raise fault

    def close(self) -> None:
        if self._tunnel:
            self._tunnel.close()

    def _connect(self) -> socket.socket:
        if self._trust:
            return self._trust.connect(*self._place)
        return socket.create_connection(self._place, TIMEOUT_S)
