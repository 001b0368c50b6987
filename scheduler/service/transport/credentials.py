"""Who may call: a folder with the server's TLS certificate and the hashes of its tokens."""

import fcntl
import hashlib
import os
import secrets
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import grpc
import tomli_w

from scheduler.domain import limits
from taktsight_api.errors import (
    AlreadyExists,
    BadInput,
    Failure,
    NotFound,
    Unauthenticated,
    Unavailable,
)
from taktsight_common.files import replacing

if TYPE_CHECKING:
    from scheduler.service.transport.tls import ServerTls


class Role(StrEnum):
    """What a token allows."""

    CAMERA = "camera"
    MES = "mes"
    OPERATOR = "operator"
    PLANNER = "planner"
    VIEWER = "viewer"


class Caller(NamedTuple):
    """The holder of a token. Events record the name."""

    name: str
    role: Role
    stations: tuple[str, ...] = ()
    """Where an operator books. No other role has any."""
    is_paired: bool = False
    """The token was given to one tablet, so it ends when that signs out."""


LOCAL = "local"
"""The actor on loopback without tokens, where everything is allowed."""


class Credentials:
    """The tokens of a credentials folder. A change of their file holds at once."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.certificate = folder, folder / "certificate.pem"
        self.tokens = folder / "tokens.toml"
        self._loaded: tuple[object, dict[str, Caller]] = (None, {})

    @cached_property
    def tls(self) -> "ServerTls":
        from scheduler.service.transport.tls import ServerTls  # Slow to import.

        return ServerTls(self.folder)

    def check(self) -> None:
        """Refuses a folder with which the server could not serve."""
        self.callers()
        self.tls.for_grpc()

    def grpc_tls(self) -> grpc.ServerCredentials:
        return self.tls.for_grpc()

    def callers(self) -> dict[str, Caller]:
        """By the hash of their token."""
        try:
            stat = self.tokens.stat()
            if (version := (stat.st_ino, stat.st_ctime_ns, stat.st_size)) != self._loaded[0]:
                entries = tomllib.loads(self.tokens.read_text("utf-8")).items()
                callers = {e["sha256"]: _caller(name, e) for name, e in entries}
                self._loaded = version, callers
        except FileNotFoundError:
            cure = "`taktsight credentials create` makes it"
            raise BadInput(f"{self.tokens} is missing; {cure}") from None
        except OSError as error:
            cure = "its folder and files must belong to the user that runs `serve`"
            raise BadInput(f"{self.tokens} cannot be read: {error.strerror}; {cure}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise BadInput(f"{self.tokens} is damaged: {error}") from None
        return self._loaded[1]

    def trouble(self) -> str:
        """Why clients are locked out, if they are."""
        try:
            self.callers()
        except BadInput as failure:
            return str(failure)
        return self.tls.trouble() if self.tls.has_ended() else ""

    def identify(self, authorization: str) -> Caller:
        """While the tokens cannot be read, nobody knows which were revoked, so all are refused
        but the cameras' last known ones: a fall must still sound.
        """
        scheme, _, token = authorization.partition(" ")
        digest = _hash(token.strip()) if scheme.lower() == "bearer" else ""
        try:
            caller = self.callers().get(digest)
        except BadInput as failure:
            if (caller := self._loaded[1].get(digest)) is None:
                raise Unavailable("the scheduler cannot read its tokens") from None
            if caller.role != Role.CAMERA:
                raise Unavailable(f"the scheduler cannot read its tokens: {failure}") from None
        if caller is None:
            raise Unauthenticated("the token is missing or not known; set TAKTSIGHT_TOKEN")
        return caller

    def add(
        self, name: str, role: Role, stations: Sequence[str] = (), is_paired: bool = False
    ) -> str:
        """Returns the new token. Only its hash is kept."""
        limits.refuse(limits.name_faults(name, "name"))
        for station in stations:
            limits.refuse(limits.name_faults(station, "station"))
        if bool(stations) != (role == Role.OPERATOR):
            raise BadInput("an operator needs at least one station, and no other role has any")
        token = secrets.token_urlsafe(32)
        with self._changing() as callers:
            if name in (LOCAL, "system", *(caller.name for caller in callers.values())):
                raise AlreadyExists(f"the name {name} is taken")
            callers[_hash(token)] = Caller(name, role, tuple(stations), is_paired)
        return token

    def revoke(self, name: str) -> None:
        self.callers()  # Refuses a folder that holds no tokens.
        with self._changing() as callers:
            digests = [digest for digest, caller in callers.items() if caller.name == name]
            if not digests:
                raise NotFound(f"no token is named {name}")
            del callers[digests[0]]

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Caller]]:
        """Holds a lock on the folder, lest a pairing in the server undo a revocation beside it."""
        try:
            folder = os.open(self.folder, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                callers = dict(self.callers()) if self.tokens.exists() else {}
                yield callers
                entries = {one.name: _entry(one, digest) for digest, one in callers.items()}
                with replacing(self.tokens, None if self.tokens.exists() else 0o600) as draft:
                    draft.write_text(tomli_w.dumps(entries), "utf-8")
            finally:
                os.close(folder)
        except OSError as error:
            raise Failure(f"{self.tokens} cannot be written: {error.strerror}") from None


def _entry(caller: Caller, digest: str) -> dict[str, Any]:
    tablet = {"stations": caller.stations, "paired": caller.is_paired} if caller.stations else {}
    return {"role": str(caller.role), "sha256": digest, **tablet}


def _caller(name: str, entry: dict[str, Any]) -> Caller:
    role = Role(entry["role"])
    if role != Role.OPERATOR:
        return Caller(name, role)
    if not (stations := entry.get("stations")) or not isinstance(stations, list):
        raise ValueError(f"the operator {name} has no list of stations")
    return Caller(name, role, tuple(map(str, stations)), bool(entry.get("paired")))


def _hash(token: str) -> str:
    """A token is 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
