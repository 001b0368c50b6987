"""HOST:PORT, as both ends of a connection write it."""

import ipaddress
import socket
from typing import NamedTuple

from taktsight_api.errors import BadInput, Unavailable


class Address(NamedTuple):
    """A host's name or number, and a port."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        host, _, port = text.strip().rpartition(":")
        if not (host and "/" not in host and port.isdecimal() and int(port) < 65_536):
            raise BadInput(f"{text!r} is no address; write HOST:PORT, such as 127.0.0.1:50051")
        return cls(host.strip("[]"), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def resolved(self, family: int = 0) -> list["Address"]:
        try:
            found = socket.getaddrinfo(self.host, self.port, family, socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise Unavailable(f"the host {self.host!r} is not known") from None
        return [Address(str(entry[4][0]), self.port) for entry in found]

    def is_loopback(self) -> bool:
        return all(ipaddress.ip_address(entry.host).is_loopback for entry in self.resolved())
