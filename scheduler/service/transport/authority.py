"""The plant's own certificate authority, which issues and renews the server's certificate.

`certificate.pem` holds the server's certificate and then the authority's. A client that trusts
a copy of it therefore trusts the authority, and accepts every renewed certificate.
"""

import ipaddress
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from taktsight_api.errors import BadInput, Failure
from taktsight_common.files import make_folder, replacing

LIFETIME = timedelta(days=820)
"""Apple's devices refuse a server's certificate that lasts more than 825 days."""
AUTHORITY_LIFETIME = timedelta(days=20 * 365)

_PEM = serialization.Encoding.PEM
_SUBJECT = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Taktsight")])


class Authority:
    """Writes the certificates and keys of a credentials folder."""

    def __init__(self, folder: Path) -> None:
        self.certificate, self._key = folder / "authority.pem", folder / "authority-key.pem"
        self._chain, self._server_key = folder / "certificate.pem", folder / "key.pem"

    def certify(self, hosts: Sequence[str]) -> None:
        """Makes a new authority and a certificate for these hosts. Clients need the new file."""
        try:
            names = [_alternative_name(host) for host in dict.fromkeys(hosts)]
        except ValueError:
            raise BadInput("--host: give a host name or an IP address") from None
        make_folder(self._chain.parent)
        self._create(names)
        self._issue(names, _new_key(self._server_key))

    def renew(self) -> bool:
        """Issues the server's certificate again, for the same key and hosts.

        A self-signed certificate has no authority that clients know. The first call then only
        adds one to the file and returns False, so that clients can be given it beforehand.
        """
        current = _load(self._chain)
        if current.issuer != _SUBJECT and not self.can_renew(current):
            raise Failure(
                f"{self._chain} is not from this folder's authority, or the clock is wrong; "
                "replace it and key.pem, or run `taktsight credentials certify`"
            )
        names = list(current.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
        if not self.certificate.exists():
            self._create(names)
            _write(self._chain, current.public_bytes(_PEM) + self.certificate.read_bytes(), 0o644)
            return False
        self._issue(names, _load_key(self._server_key))
        return True

    def can_renew(self, certificate: x509.Certificate) -> bool:
        """Whether this authority issued it, and the clock is within the authority's lifetime."""
        if not self.certificate.exists():
            return False
        own = _load(self.certificate)
        is_valid = own.not_valid_before_utc < datetime.now(UTC) < own.not_valid_after_utc - LIFETIME
        return is_valid and certificate.issuer == own.subject

    def _create(self, names: list[x509.GeneralName]) -> None:
        """The name constraint keeps a stolen key from vouching for other sites on a tablet."""
        key, title = _new_key(self._key), f"Taktsight authority {secrets.token_hex(4)}"
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, title)])
        # Host names only: gRPC's TLS library refuses a chain with a constraint on addresses.
        hosts = [name for name in names if isinstance(name, x509.DNSName)]
        certificate = (
            _builder(subject, subject, key, AUTHORITY_LIFETIME, is_authority=True)
            .add_extension(x509.NameConstraints(hosts or [x509.DNSName("localhost")], None), True)
            .sign(key, hashes.SHA256())
        )
        _write(self.certificate, certificate.public_bytes(_PEM), 0o644)

    def _issue(self, names: list[x509.GeneralName], key: ec.EllipticCurvePrivateKey) -> None:
        authority, signer = _load(self.certificate), _load_key(self._key)
        signed_by = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
        certificate = (
            _builder(authority.subject, _SUBJECT, key, LIFETIME, is_authority=False)
            .add_extension(x509.SubjectAlternativeName(names), False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .add_extension(signed_by, False)
            .sign(signer, hashes.SHA256())
        )
        _write(self._chain, certificate.public_bytes(_PEM) + authority.public_bytes(_PEM), 0o644)


def _builder(
    issuer: x509.Name,
    subject: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    lifetime: timedelta,
    is_authority: bool,
) -> x509.CertificateBuilder:
    start, public = datetime.now(UTC) - timedelta(days=1), key.public_key()
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    serial = x509.random_serial_number()
    return (
        x509.CertificateBuilder(issuer, subject, public, serial, start, start + lifetime)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), True)
        .add_extension(usage, True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), False)
    )


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _load(path: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(path.read_bytes())
    except ValueError:
        raise BadInput(f"{path} is damaged; `taktsight credentials certify` makes it") from None


def _new_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key, form = ec.generate_private_key(ec.SECP256R1()), serialization.PrivateFormat.PKCS8
    _write(path, key.private_bytes(_PEM, form, serialization.NoEncryption()), 0o600)
    return key


def _load_key(path: Path) -> ec.EllipticCurvePrivateKey:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise BadInput(f"{path} is damaged; `taktsight credentials certify` makes it")
    return key


def _write(path: Path, data: bytes, mode: int) -> None:
    with replacing(path, None if path.exists() else mode) as draft:
        draft.write_bytes(data)
