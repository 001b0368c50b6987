"""The generated certificate: Apple's rules, renewal, and the warning before its end."""

import shutil
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from scheduler.service.transport import authority
from scheduler.service.transport.authority import Authority
from scheduler.service.transport.credentials import Credentials, Role
from taktsight_api.client import Client
from taktsight_api.errors import Failure
from taktsight_api.v1.alarm_service_pb2 import ListAlarmsRequest
from tests.service.harness import Running, eventually
from tests.service.test_access import fetch


class Folder:
    def __init__(self, path, monkeypatch, days=None):
        self.path, self.chain, self.copy = path / "keys", path / "keys/certificate.pem", path / "c"
        with monkeypatch.context() as patch:
            if days:
                patch.setattr(authority, "LIFETIME", timedelta(days=days))
            Authority(self.path).certify(["plant-pc", "localhost", "127.0.0.1"])
        self.token = Credentials(self.path).add("wall", Role.VIEWER)
        self.hand_out()

    def hand_out(self):
        shutil.copy(self.chain, self.copy)

    def serving(self):
        return Running(self.path.parent, credentials=self.path, http="127.0.0.1:0")

    def alarms(self, running):
        with Client(running.address, self.token, self.copy) as client:
            listed = client.alarms.ListAlarms(ListAlarmsRequest()).alarms
        return [alarm.kind for alarm in listed if alarm.tracks]

    def health(self, running):
        tls = ssl.create_default_context(cafile=self.copy)
        url = f"https://{running.server.http_address}/health"
        return fetch(url, tls, Authorization=f"Bearer {self.token}")

    def sign_itself(self, name="Taktsight"):
        """As release 0.1 did."""
        key = serialization.load_pem_private_key((self.path / "key.pem").read_bytes(), None)
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        old = x509.load_pem_x509_certificate(self.chain.read_bytes())
        names = old.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        valid = old.not_valid_before_utc, old.not_valid_before_utc + timedelta(days=3651)
        builder = x509.CertificateBuilder(subject, subject, key.public_key(), 7, *valid)
        signed = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
        self.chain.write_bytes(signed.public_bytes(serialization.Encoding.PEM))
        for file in self.path.glob("authority*"):
            file.unlink()
        self.hand_out()


def presented(address):
    host, port = address.split(":")
    return x509.load_pem_x509_certificate(ssl.get_server_certificate((host, int(port))).encode())


def days_left(running):
    """The fewer of the two ports'."""
    ports = running.address, running.server.http_address
    return min((presented(port).not_valid_after_utc - datetime.now(UTC)).days for port in ports)


def test_the_certificate_meets_apples_rules(tmp_path, monkeypatch):
    folder = Folder(tmp_path, monkeypatch)
    with folder.serving() as running:
        served = presented(running.server.http_address)
        strict = ssl.create_default_context(cafile=folder.path / "authority.pem")
        strict.verify_flags |= ssl.VERIFY_X509_STRICT
        url = running.server.http_address.replace("127.0.0.1", "https://localhost")
        assert fetch(f"{url}/health/alive", strict)[0] == 200
    extension = served.extensions.get_extension_for_class
    assert served.not_valid_after_utc - served.not_valid_before_utc < timedelta(days=825)
    assert x509.ExtendedKeyUsageOID.SERVER_AUTH in extension(x509.ExtendedKeyUsage).value
    assert x509.DNSName("plant-pc") in extension(x509.SubjectAlternativeName).value
    assert served.signature_hash_algorithm.name == "sha256"


def test_the_server_renews_it_in_time_and_clients_keep_their_file(tmp_path, monkeypatch):
    folder = Folder(tmp_path, monkeypatch, days=40)
    with folder.serving() as running:
        eventually(lambda: days_left(running) > 800)
        assert folder.alarms(running) == []
        assert folder.health(running) == (200, "serving\n")


def test_one_that_the_server_cannot_renew_raises_a_fault_until_it_is(tmp_path, monkeypatch):
    folder = Folder(tmp_path, monkeypatch, days=20)
    (key := folder.path / "authority-key.pem").rename(safe := tmp_path / "safe")
    with folder.serving() as running:
        eventually(lambda: folder.alarms(running) == ["certificate_expiring"])
        status, report = folder.health(running)
        assert (status, report.split()[0], "credentials renew" in report) == (200, "degraded", True)
        safe.rename(key)
        eventually(lambda: folder.alarms(running) == [])


def test_a_self_signed_one_serves_until_clients_have_the_authority(
    tmp_path, monkeypatch, taktsight
):
    folder = Folder(tmp_path, monkeypatch)
    folder.sign_itself()
    assert taktsight("credentials", "renew", "keys").returncode == 1
    with folder.serving() as running:
        assert (folder.alarms(running), folder.health(running)[0]) == ([], 200)
        folder.hand_out()
        assert (folder.alarms(running), folder.health(running)[0]) == ([], 200)
        assert days_left(running) > 3000
        assert taktsight("credentials", "renew", "keys").returncode == 0
        eventually(lambda: days_left(running) < 825)
        assert (folder.alarms(running), folder.health(running)[0]) == ([], 200)


def test_the_plants_own_certificate_is_never_replaced(tmp_path, monkeypatch):
    folder = Folder(tmp_path, monkeypatch)
    folder.sign_itself("Works IT")
    with pytest.raises(Failure, match="not from this folder's authority"):
        Authority(folder.path).renew()
    assert folder.chain.read_bytes() == folder.copy.read_bytes()
