"""Who may call: a folder with the server's TLS certificate and the hashes of its tokens."""

import hashlib
import ipaddress
import os
import secrets
import tempfile
import tomllib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import grpc
import tomli_w

from scheduler.domain import limits
from taktsight_api.errors import AlreadyExists, BadInput, NotFound, Unauthenticated

CERTIFICATE_YEARS = 10


class Role(StrEnum):
    CAMERA = "camera"
    MES = "mes"
    PLANNER = "planner"
    VIEWER = "viewer"


class Caller(NamedTuple):
    name: str
    role: Role


LOCAL = "local"
"""The actor on loopback without tokens, where everything is allowed."""


class Credentials:
    def __init__(self, folder: Path) -> None:
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        self._tokens = folder / "tokens.toml"
        self._loaded: tuple[tuple[int, int], dict[str, Caller]] = ((0, 0), {})

    def check(self) -> None:
        for file in (self.certificate, self.key, self._tokens):
            if not file.is_file():
                raise BadInput(f"{file} is missing; `taktsight credentials create` makes it")
        self.callers()

    def grpc_tls(self) -> grpc.ServerCredentials:
        """Each new connection gets the certificate that is on disk, so renewal needs no restart."""

        def read() -> grpc.ServerCertificateConfiguration:
            pair = self.key.read_bytes(), self.certificate.read_bytes()
            return grpc.ssl_server_certificate_configuration([pair])

        return grpc.dynamic_ssl_server_credentials(read(), read)

    def callers(self) -> dict[str, Caller]:
        """By the hash of their token. A change of the file holds at once."""
        if not self._tokens.exists():
            return {}
        stat = self._tokens.stat()
        if (version := (stat.st_ino, stat.st_mtime_ns)) != self._loaded[0]:
            try:
                entries = tomllib.loads(self._tokens.read_text("utf-8")).items()
                callers = {e["sha256"]: Caller(name, Role(e["role"])) for name, e in entries}
            except (ValueError, KeyError, TypeError) as error:
                raise BadInput(f"{self._tokens} is damaged: {error}") from None
            self._loaded = version, callers
        return self._loaded[1]

    def identify(self, authorization: str) -> Caller:
        scheme, _, token = authorization.partition(" ")
        caller = self.callers().get(_hash(token.strip())) if scheme.lower() == "bearer" else None
        if caller is None:
            raise Unauthenticated("the token is missing or not known; set TAKTSIGHT_TOKEN")
        return caller

    def add(self, name: str, role: Role) -> str:
        """Returns the new token. Only its hash is kept."""
        limits.refuse(limits.name_faults(name, "name"))
        callers = self.callers()
        if name in (LOCAL, "system", *(caller.name for caller in callers.values())):
            raise AlreadyExists(f"the name {name} is taken")
        token = secrets.token_urlsafe(32)
        self._store(callers | {_hash(token): Caller(name, role)})
        return token

    def revoke(self, name: str) -> None:
        callers = self.callers()
        kept = {digest: caller for digest, caller in callers.items() if caller.name != name}
        if kept == callers:
            raise NotFound(f"no token is named {name}")
        self._store(kept)

    def certify(self, hosts: Sequence[str]) -> None:
        """Makes a key and a self-signed certificate, which clients are given to trust."""
        from cryptography import x509  # Slow to import, and `serve` does not need it.
        from cryptography.hazmat.primitives import hashes, serialization
        from cryptography.hazmat.primitives.asymmetric import ec

        def alternative_name(host: str) -> x509.GeneralName:
            try:
                return x509.IPAddress(ipaddress.ip_address(host))
            except ValueError:
                return x509.DNSName(host.encode("idna").decode())

        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Taktsight")])
        names = x509.SubjectAlternativeName(map(alternative_name, dict.fromkeys(hosts)))
        valid = now - timedelta(days=1), now + timedelta(days=365 * CERTIFICATE_YEARS)
        builder = x509.CertificateBuilder(
            subject, subject, key.public_key(), x509.random_serial_number(), *valid
        )
        certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
        pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        _write_private(self.key, key.private_bytes(pem, pkcs8, serialization.NoEncryption()))
        self.certificate.write_bytes(certificate.public_bytes(pem))

    def _store(self, callers: dict[str, Caller]) -> None:
        entries = {c.name: {"role": str(c.role), "sha256": digest} for digest, c in callers.items()}
        _write_private(self._tokens, tomli_w.dumps(entries).encode())


def _hash(token: str) -> str:
    """A token is 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _write_private(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:  # Mode 0600.
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
