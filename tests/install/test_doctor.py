"""`taktsight doctor` names each fault, and its cure."""

import time

import cv2
import numpy as np
import pytest

from perception.models.catalogue import POSE_LANDMARKS
from perception.models.store import fetch_all
from scheduler.outputs.virtual_board import VirtualBoard
from scheduler.service.transport.authority import Authority
from scheduler.service.transport.credentials import Credentials, Role
from scheduler.store.writer import open_writer
from taktsight.doctor import camera, database, service
from tests.domain.plant import HOUR, sight
from tests.service.harness import Running
from tests.store.fixtures import postgres, postgres_url  # noqa: F401


def faults(findings):
    return [f"{text} {mend}" for verdict, text, mend in findings if verdict == "FAULT"]


def video(path, fps=10, brightness=255):
    blocks = np.random.default_rng(0).integers(0, brightness + 1, (12, 16, 3), np.uint8)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, (320, 240))
    for _ in range(5 * fps):
        writer.write(cv2.resize(blocks, (320, 240), interpolation=cv2.INTER_NEAREST))
    writer.release()
    return str(path)


def test_a_sound_plant_has_no_fault_and_is_left_as_it_was(taktsight, tmp_path):
    fetch_all()
    with Running(tmp_path, now=time.time()) as running, VirtualBoard(pty=True) as board:
        source = video(tmp_path / "hall.avi")
        options = ["--server", running.address, "--serial", board.url, "--source", source]
        done = taktsight("doctor", "--db", running.db, *options)
        assert running.head == 0
        assert not any("SET" in line for line in board.lines)
    # This scheduler's clock stands still, so a slow machine may find it behind.
    found = [line for line in done.stdout.splitlines() if "the scheduler's" not in line]
    passed = {line.split()[1] for line in found if line.startswith("ok")}
    assert passed >= {"database", "scheduler", "board", "models", "camera"}, done.stdout
    assert not any(line.startswith("FAULT") for line in found)


def test_every_check_is_made_although_the_first_ones_fail(taktsight, tmp_path, nobody, monkeypatch):
    (tmp_path / "site.toml").write_text('timezone = "Mars/Olympus"\n')
    (tmp_path / "log.db").write_text("not a database, but long enough to have a header" * 9)
    monkeypatch.setenv("TAKTSIGHT_CACHE", str(tmp_path / "empty"))
    monkeypatch.delenv("TAKTSIGHT_MODELS", raising=False)
    options = ["--site", "site.toml", "--db", "log.db", "--server", nobody, "--serial", "ttyNone"]
    done = taktsight("doctor", *options, "--source", f"rtsp://admin:hunter2@{nobody}/1")
    failed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAULT")]
    assert failed == ["site", "database", "scheduler", "board", "models", "camera"]
    assert (done.returncode, done.stderr) == (1, "taktsight: 6 faults found\n")
    assert all(cure in done.stdout for cure in ("models fetch", "dialout", "taktsight serve"))
    assert "hunter2" not in done.stdout
    assert not (tmp_path / "empty").exists()


def test_a_damaged_model_is_a_fault(tmp_path, monkeypatch):
    (tmp_path / POSE_LANDMARKS.file).write_bytes(b"half a download")
    monkeypatch.setenv("TAKTSIGHT_MODELS", str(tmp_path))
    [found] = faults(camera.check_models(are_needed=False))
    assert "SHA-256" in found


@pytest.mark.parametrize(
    ("clip", "cause"), [({"brightness": 0}, "Uncover the lens"), ({"fps": 2}, "miss a fall")]
)
def test_a_camera_that_sends_frames_may_still_be_of_no_use(tmp_path, clip, cause):
    [found] = faults(camera.check_camera(video(tmp_path / "hall.avi", **clip)))
    assert cause in found


def test_postgresql_without_fsync_is_a_fault(postgres_url):  # noqa: F811
    open_writer(postgres_url).close()
    [found] = faults(database.check_database(postgres_url))
    assert "fsync = on" in found


def test_a_cameras_token_is_enough_to_compare_the_clocks(tmp_path, monkeypatch):
    credentials = Credentials(tmp_path / "credentials")
    Authority(credentials.folder).certify(["127.0.0.1"])
    monkeypatch.setenv("TAKTSIGHT_TOKEN", credentials.add("hall", Role.CAMERA))
    monkeypatch.setenv("TAKTSIGHT_CERTIFICATE", str(credentials.certificate))
    with Running(tmp_path, now=time.time() + HOUR, credentials=tmp_path / "credentials") as running:
        answer = service.ask(running.address)
    assert answer.ahead_s == pytest.approx(HOUR, abs=120)
    [found] = faults(service.check_clock(answer))
    assert "ahead of it" in found


def test_the_schedulers_own_faults_are_passed_on(tmp_path):
    with Running(tmp_path) as running:
        running.see(sight("covered"))
        findings = service.check_scheduler(service.ask(running.address), running.address, True)
        [found] = faults(findings)
    assert "Camera cam is covered" in found
