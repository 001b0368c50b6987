"""TLS to a camera, verified by the system's authorities, a certificate file or a fingerprint.

OpenCV cannot give FFmpeg a trust setting for each camera, nor tell why a handshake failed. So
FFmpeg talks to a tunnel on loopback, and Python makes and verifies each connection.
"""

import hashlib
import re
import selectors
import socket
import socketserver
import ssl
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from perception.video.address import redact
from perception.video.network.faults import Untrusted
from taktsight_api.errors import BadInput

TIMEOUT_S = 5
_FINGERPRINT = re.compile(r"(?:sha-?256(?: fingerprint)?[:=])?((?:[0-9a-f]{2}[: ]?){32})", re.I)


class Trust:
    """Decides which certificates a camera may show."""

    def __init__(self, setting: str = "") -> None:
        """`setting` is a SHA-256 fingerprint or a file of certificates; empty for the system's.

        A certificate that is named itself holds whatever its host name and dates, which cameras
        rarely have right. One that an authority has signed has to be valid for the host.
        """
        self._verifying, self._accepting = _context(), _context()
        self._accepting.check_hostname, self._accepting.verify_mode = False, ssl.CERT_NONE
        self._pinned: set[bytes] = set()
        if match := _FINGERPRINT.fullmatch(setting.strip()):
            self._pinned.add(bytes.fromhex(match[1].replace(":", "")))
        elif setting:
            for certificate in _read_certificates(Path(setting)):
                self._pinned.add(hashlib.sha256(certificate).digest())
                self._verifying.load_verify_locations(cadata=certificate)
        else:
            self._verifying.load_default_certs()

    def connect(self, host: str, port: int) -> ssl.SSLSocket:
        if self._pinned:
            connection = _handshake(self._accepting, host, port)
            if _fingerprint(connection) in self._pinned:
                return connection
            connection.close()
        try:
            return _handshake(self._verifying, host, port)
        except ssl.SSLCertVerificationError as error:
            with _handshake(self._accepting, host, port) as connection:
                shown = _fingerprint(connection).hex(":").upper()
            cause = error.verify_message.partition(", certificate is not valid for")[0]
            raise Untrusted(
                f"the camera's certificate is not trusted ({cause}); "
                f"its SHA-256 fingerprint is {shown}"
            ) from None


class TlsTunnel(socketserver.ThreadingTCPServer):
    """Carries plain connections on loopback to one camera over TLS."""

    daemon_threads = True

    def __init__(self, host: str, port: int, authority: str, trust: Trust) -> None:
        """`authority` is what the camera expects in an HTTP request's `Host` header."""
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.authority = f"127.0.0.1:{self.server_address[1]}"
        self._camera, self._trust = (host, port), trust
        self._host_headers = [f"\nHost: {it}\r".encode() for it in (self.authority, authority)]
        threading.Thread(target=self.serve_forever, name="tunnel", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, plain: Any, _: Any) -> None:
        with (
            suppress(OSError, Untrusted),  # FFmpeg sees the connection close, and fails in turn.
            self._trust.connect(*self._camera) as secure,
            selectors.DefaultSelector() as selector,
        ):
            secure.setblocking(False)  # TLS has records that hold no data.
            selector.register(plain, selectors.EVENT_READ, secure)
            selector.register(secure, selectors.EVENT_READ, plain)
            while all(self._forward(key.fileobj, key.data) for key, _ in selector.select()):
                pass

    def _forward(self, source: Any, target: socket.socket) -> bool:
        """Passes on one read, which holds a whole TLS record. False once the source has closed."""
        try:
            data: bytes = source.recv(1 << 16)
        except ssl.SSLWantReadError:
            return True
        own, real = self._host_headers
        target.sendall(data.replace(own, real) if isinstance(target, ssl.SSLSocket) else data)
        return bool(data)


def _context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers("DEFAULT")  # Python's own list leaves out all that older cameras offer.
    return context


def _handshake(context: ssl.SSLContext, host: str, port: int) -> ssl.SSLSocket:
    with socket.create_connection((host, port), TIMEOUT_S) as plain:
        return context.wrap_socket(plain, server_hostname=host)


def _fingerprint(connection: ssl.SSLSocket) -> bytes:
    return hashlib.sha256(connection.getpeercert(binary_form=True) or b"").digest()


def _read_certificates(path: Path) -> list[bytes]:
    """The certificates of a PEM or DER file, each in DER."""
    try:
        content = path.read_bytes()
        if b"-----BEGIN" in content:
            certificates = x509.load_pem_x509_certificates(content)
        else:
            certificates = [x509.load_der_x509_certificate(content)]
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it holds none"
        raise BadInput(
            f"trust: {redact(str(path))} is neither a SHA-256 fingerprint nor a file of "
            f"certificates ({cause})"
        ) from None
    return [certificate.public_bytes(Encoding.DER) for certificate in certificates]
