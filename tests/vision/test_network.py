"""TLS, logins and the cause of a failure, against mediamtx and an HTTP camera on loopback."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from perception.video.live import LiveSource
from perception.video.network import connector
from perception.video.network.connector import Connector
from perception.video.network.faults import Untrusted, WrongPassword
from taktsight.doctor.camera import check_camera
from taktsight_api.errors import BadInput
from tests.vision.rtsp import RtspCamera
from tests.vision.webcam import Certificate, HttpCamera


def first(url, **settings):
    """A frame, or else the fault."""
    with LiveSource(url, retry=False, **settings) as source:
        while not source.ended:
            if frame := source.read():
                return frame
    return source.fault


def test_rtsps_opens_by_its_fingerprint_and_says_why_it_does_not(program, tmp_path):
    own = Certificate(tmp_path / "own.pem")
    with ExitStack() as stack:
        camera = RtspCamera(program, tmp_path, stack, own.path, pixel=2)
        camera.switch_on()
        url = camera.secure_url
        assert first(url, trust=own.fingerprint).size == (320, 120)
        assert first(url, trust=own.fingerprint, aspect="2:1").size == (320, 160)
        assert f"self-signed certificate); its SHA-256 fingerprint is {own.fingerprint}" in str(
            first(url)
        )
        assert isinstance(first(url.replace("s3cret", "x"), trust=str(own.path)), WrongPassword)
        assert not isinstance(first(camera.url + "2"), WrongPassword)


def test_a_cameras_own_certificate_holds_by_file_or_fingerprint_even_if_expired(
    tmp_path, monkeypatch, nobody
):
    monkeypatch.setenv("http_proxy", f"http://{nobody}")
    own, other = Certificate(tmp_path / "own.pem", days=-1), Certificate(tmp_path / "other.pem")
    with HttpCamera(own) as camera:
        for trust in ("", str(other.path), other.fingerprint):
            assert isinstance(first(camera.url, trust=trust), Untrusted)
        assert camera.hosts == []
        for trust in (str(own.path), "sha256:" + own.fingerprint.replace(":", "").lower()):
            assert first(camera.url, trust=trust).size == (160, 120)
    assert set(camera.hosts) == {f"127.0.0.1:{camera.server_port}"}
    with pytest.raises(BadInput, match="neither a SHA-256 fingerprint nor a file"):
        LiveSource(camera.url, trust=own.fingerprint[3:])


def test_an_authority_of_the_system_or_in_a_file_vouches_only_for_the_right_host(
    tmp_path, monkeypatch
):
    authority = Certificate(tmp_path / "authority.pem")
    with (
        HttpCamera(Certificate(tmp_path / "a.pem", "127.0.0.1", authority)) as right,
        HttpCamera(Certificate(tmp_path / "b.pem", "127.0.0.2", authority)) as wrong,
    ):
        assert first(right.url, trust=str(authority.path)).size == (160, 120)
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.path))
        assert first(right.url).size == (160, 120)
        [(verdict, text, advice)] = check_camera(wrong.url)
    assert (verdict, "IP address mismatch" in text, "--trust" in advice) == ("FAULT", True, True)


@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
def test_a_wrong_password_is_told_from_a_wrong_path_and_a_dead_camera(scheme, nobody):
    with HttpCamera(scheme=scheme) as camera:
        assert "no stream at that path" in str(first(camera.url.replace("/v", "/x")))
        assert camera.failed_logins == 0
        [(verdict, text, _)] = check_camera(camera.url.replace("s3cret", "wr0ng"))
    assert (verdict, text.partition(": ")[2]) == ("FAULT", str(WrongPassword()))
    assert "wr0ng" not in text
    assert "Connection refused" in str(first(f"rtsp://{nobody}/1"))


@pytest.mark.parametrize("channels", [1, 16])
def test_a_wrong_password_fails_under_five_times_in_half_an_hour_and_can_recover(
    channels, monkeypatch
):
    clock = SimpleNamespace(now=time.monotonic())
    monkeypatch.setattr(connector, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def opens(channel):
        try:
            return channel.open(threading.Event()).isOpened()
        except WrongPassword:
            return False

    with HttpCamera() as camera, ThreadPoolExecutor(channels) as pool, ExitStack() as stack:
        camera.password, failures = "changed", [0]
        recorder = [stack.enter_context(closing(Connector(camera.url))) for _ in range(channels)]
        for _ in range(2 * 180):
            assert not any(pool.map(opens, recorder))
            failures.append(camera.failed_logins)
            clock.now += 20
        assert max(late - early for early, late in zip(failures, failures[90:], strict=False)) < 5
        camera.password = "s3cret"
        clock.now += connector.PAUSE_S
        assert opens(recorder[0])
