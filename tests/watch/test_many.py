"""Many cameras in one `watch`."""

import json
import threading
from contextlib import ExitStack, closing

import pytest

from perception.pipeline import Pipeline
from perception.reports import describe
from perception.watch import runner
from perception.watch.sources import CameraSource, read_sources
from taktsight_api.errors import BadInput
from tests.end_to_end.plant import PATIENCE_S, Plant, held_port
from tests.vision.webcam import Certificate, HttpCamera
from tests.watch.scheduler import eventually


def labels(scheduler, camera, kind="sight"):
    heard = [it for r in scheduler.requests if r.camera == camera for it in r.observations]
    return [record["label"] for record in map(describe, heard) if record["type"] == kind]


def test_bad_cameras_stop_no_other_and_each_names_its_cause(scheduler, shared, tmp_path, nobody):
    own = Certificate(tmp_path / "own.pem")
    with ExitStack() as stack:
        plant, secure = stack.enter_context(closing(Plant(tmp_path))), HttpCamera(own)
        stack.enter_context(secure)
        cameras = {
            "hanging": (f"rtsp://a:s3cret@{stack.enter_context(held_port(True))}/1", "stalled"),
            "dead": (f"rtsp://a:s3cret@{nobody}/1", "stalled"),
            "refused": (
                stack.enter_context(HttpCamera()).url.replace("s3", "s3cret"),
                "wrong_password",
            ),
            "untrusted": (secure.url, "untrusted"),
            "missing": ("gone.mp4", None),
            "film": (str(shared / "data/video/gmdcsa24/s1_adl_10.mp4"), "ended"),
            "trusted": (secure.url, "seeing"),
        }
        text = "".join(
            f"[cameras.{n}]\nsource = {json.dumps(s)}\n" for n, (s, _) in cameras.items()
        )
        (tmp_path / "cameras.toml").write_text(text + f'trust = "{own.fingerprint}"\n')
        watch = plant.start("watch", "--cameras", "cameras.toml", "--server", scheduler.address)
        expected = {name: [state] for name, (_, state) in cameras.items() if state}
        eventually(lambda: {n: labels(scheduler, n)[-1:] for n in expected} == expected, PATIENCE_S)
        assert watch.stop() == 1
    assert "entered" in labels(scheduler, "film", "presence")
    assert labels(scheduler, "trusted") == ["seeing"]
    assert watch.stderr.endswith("these cameras ended with a fault: missing\n")
    assert own.fingerprint in watch.stderr
    assert "s3cret" not in watch.stdout + watch.stderr


def test_a_camera_whose_pipeline_raises_is_reported_and_restarted_alone(
    scheduler, tmp_path, monkeypatch
):
    monkeypatch.setattr(runner, "RESTART_S", 0.1)
    errors = [ZeroDivisionError()]

    class Fragile(Pipeline):
        def update(self, frame):
            if frame.size == (320, 120) and errors:
                raise errors.pop()
            return super().update(frame)

    stop = threading.Event()
    many = runner.Runner(scheduler.address, lambda b: Fragile(b, references=tmp_path), stop)
    with HttpCamera() as camera:
        sources = [CameraSource("good", camera.url), CameraSource("bad", camera.url, "8:3")]
        thread = threading.Thread(target=many.run_all, args=[sources])
        thread.start()
        try:
            eventually(lambda: "seeing" in labels(scheduler, "bad") and labels(scheduler, "good"))
        finally:
            stop.set()
            thread.join()
    assert (labels(scheduler, "bad"), labels(scheduler, "good")) == (
        ["failed", "seeing"],
        ["seeing"],
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "1 to 64 tables"),
        ('[hall]\nsource = "rtsp://a:s3cret@b"', "1 to 64 tables"),
        ("[cameras.hall]\nsource = rtsp://a:s3cret@b", "line 2"),
        ('[cameras]\nhall = "rtsp://a:s3cret@b"', "needs a name and a source"),
        ('[cameras.hall]\nsource = 0\npassword = "s3cret"', "'password' is not one of source"),
        ('[cameras.hall]\nsource = ["rtsp://a:s3cret@b"]', "hall.source: this must be text"),
        ('[cameras.hall]\nsource = 0\naspect = "wide"', "such as 16:9"),
    ],
)
def test_a_wrong_cameras_file_is_refused_without_showing_a_password(tmp_path, text, cause):
    (tmp_path / "cameras.toml").write_text(text)
    with pytest.raises(BadInput, match=cause) as refusal:
        read_sources(tmp_path / "cameras.toml")
    assert "s3cret" not in str(refusal.value)
