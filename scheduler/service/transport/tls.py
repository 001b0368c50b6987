"""The certificate that both ports present. A renewed one is taken up without a restart."""

import asyncio
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import grpc
import structlog
from cryptography import x509

from scheduler.service.transport.authority import Authority
from taktsight_api.errors import BadInput, Failure

RENEW_BEFORE, WARN_BEFORE = timedelta(days=60), timedelta(days=30)
POLL_S = 1

log = structlog.get_logger()


class _Loaded(NamedTuple):
    """One certificate and its key, in the forms that gRPC and HTTP take."""

    key_and_chain: tuple[bytes, bytes]
    certificate: x509.Certificate
    context: ssl.SSLContext


class ServerTls:
    """Follows a credentials folder. While its files cannot be used, the last good ones serve."""

    def __init__(self, folder: Path) -> None:
        self.key, self.chain = folder / "key.pem", folder / "certificate.pem"
        self._folder, self._authority, self._unusable = folder, Authority(folder), ""
        self._loaded = self._load(None)

    def for_grpc(self) -> grpc.ServerCredentials:
        def current() -> grpc.ServerCertificateConfiguration:
            return grpc.ssl_server_certificate_configuration([self._loaded.key_and_chain])

        return grpc.dynamic_ssl_server_credentials(current(), current)

    def choose_context(self, connection: ssl.SSLObject, *_: object) -> None:
        """The `sni_callback` of the HTTP port, which OpenSSL calls at every handshake."""
        connection.context = self._loaded.context

    def trouble(self) -> str:
        end = self._loaded.certificate.not_valid_after_utc
        if (left := end - datetime.now(UTC)) < WARN_BEFORE:
            return (
                f"the certificate {'ends' if left.days >= 0 else 'ended'} on {end:%Y-%m-%d}; "
                f"run `taktsight credentials renew {self._folder}`"
            )
        return self._unusable

    def has_ended(self) -> bool:
        return self._loaded.certificate.not_valid_after_utc < datetime.now(UTC)

    async def run(self) -> None:
        while True:
            await asyncio.to_thread(self._refresh)
            await asyncio.sleep(POLL_S)

    def _refresh(self) -> None:
        try:
            self._loaded, self._unusable = self._load(self._loaded), ""
        except Failure as failure:
            self._unusable = str(failure)
            return
        certificate, now = self._loaded.certificate, datetime.now(UTC)
        # One that is not yet valid was renewed while the clock was ahead.
        if certificate.not_valid_before_utc < now < certificate.not_valid_after_utc - RENEW_BEFORE:
            return
        try:
            if self._authority.can_renew(certificate) and self._authority.renew():
                log.info("the certificate is renewed")
        except (OSError, Failure):
            pass  # The folder may be read-only. `trouble` then asks for a renewal in time.

    def _load(self, last: _Loaded | None) -> _Loaded:
        try:
            pair = self.key.read_bytes(), self.chain.read_bytes()
            if last and pair == last.key_and_chain:
                return last
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.chain, self.key, password="")
            return _Loaded(pair, x509.load_pem_x509_certificate(pair[1]), context)
        except (ssl.SSLError, ValueError):
            raise BadInput(f"{self.chain} is damaged, or {self.key} is not its key") from None
        except OSError as error:
            raise BadInput(f"{error.filename} cannot be read: {error.strerror}") from None
