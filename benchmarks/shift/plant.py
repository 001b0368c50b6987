"""The plant, all on loopback. Each connection to `serve`, PostgreSQL or video crosses a relay."""

import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from sqlalchemy import make_url

from benchmarks.shift import footage
from benchmarks.shift.programs import Program
from benchmarks.shift.receiver import Receiver
from scheduler.outputs.virtual_board import VirtualBoard
from scheduler.tables.site import format_site, read_site
from taktsight.demo import plant as demo
from taktsight.demo.workshop import BENCHES
from taktsight_api.v1.site_pb2 import Site
from tests.store.postgres import Postgres, find_binaries, free_port
from tests.store.relay import Relay
from tests.store.waiting import wait_until

LINES = ["line-1", "line-2", "line-3"]
"""Each has a camera, two benches and an alarm board."""
STATIONS = [f"{line}-{bench}" for line in LINES for bench in BENCHES]
MACHINES = [f"machine-{number}" for number in range(1, 9)]

_TAKTSIGHT = [sys.executable, "-m", "taktsight"]
_MEDIAMTX = """\
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
paths:
  all_others:
"""


class Plant:
    def __init__(self, folder: Path, media: Path, stack: ExitStack) -> None:
        """`media` keeps the loop and the curves, which are made if it lacks them."""
        self._folder, self._media, self._stack = folder, media, stack
        self.boards = {line: stack.enter_context(VirtualBoard()) for line in LINES}
        self.receiver = stack.enter_context(Receiver())
        self._write_site()
        self.postgres = stack.enter_context(Postgres(find_binaries()))
        self.db = self.postgres.create_database()
        grpc, http, rtsp = free_port(), free_port(), free_port()
        self.console = f"http://127.0.0.1:{http}"
        ports = {"cameras": grpc, "clients": grpc, "database": self.postgres.port, "video": rtsp}
        self.links = {name: stack.enter_context(Relay(port)) for name, port in ports.items()}
        self._start_serve(grpc, http)
        self._start_video(rtsp)
        self.cameras = {line: self._start_camera(line) for line in LINES}
        wait_until(lambda: all("The camera sees" in c.output for c in self.cameras.values()))

    def address(self, link: str) -> str:
        return f"127.0.0.1:{self.links[link].port}"

    @property
    def programs(self) -> list[Program]:
        """Taktsight's own."""
        return [self.serve, *self.cameras.values()]

    @property
    def planner(self) -> psutil.Process | None:
        return next(iter(self.serve.process.children()), None)

    def back_up(self, file: Path) -> None:
        subprocess.run([*_TAKTSIGHT, "backup", file, "--db", self.db], check=True)

    def _write_site(self) -> None:
        (file := self._folder / "site.toml").write_text(demo.SITE)
        camera = read_site(file).cameras[demo.CAMERA]
        site = Site(planning={"tolerance_minutes": 0.25})
        for line in LINES:
            site.cameras[line].CopyFrom(camera)
            site.boards[line].port = self.boards[line].url
            site.boards[line].zones.append(line)
            for bench in BENCHES:
                station = site.resources[f"{line}-{bench}"]
                station.camera, station.zone = line, bench
        for machine in MACHINES:
            for before, after in ("ab", "ba"):
                site.resources[machine].setups.add(from_family=before, to_family=after, minutes=0.1)
        site.webhooks["chat"].url_env, site.webhooks["chat"].secret_env = "CHAT_URL", "CHAT_SECRET"
        file.write_text(format_site(site))
        if not (self._media / "loop.mkv").exists():
            footage.teach(self._media / "references", camera, LINES)
            footage.draw_loop(self._media / "loop.mkv")
        shutil.copytree(self._media / "references", self._folder / "references")  # Cameras learn.

    def _start_serve(self, grpc: int, http: int) -> None:
        db = self.postgres.url(make_url(self.db).database, self.links["database"].port)
        command = [*_TAKTSIGHT, "serve", "--db", db, "--site", "site.toml"]
        command += ["--listen", f"127.0.0.1:{grpc}", "--http", f"127.0.0.1:{http}"]
        secrets = {"CHAT_URL": self.receiver.url, "CHAT_SECRET": self.receiver.secret}
        self.serve = self._start("serve", command, **secrets)
        wait_until(lambda: "Serving gRPC" in self.serve.output)

    def _start_video(self, port: int) -> None:
        (self._folder / "mediamtx.yml").write_text(_MEDIAMTX.format(port=port))
        self.mediamtx = self._start("mediamtx", ["mediamtx", "mediamtx.yml"], MTX_MOQ="false")
        wait_until(lambda: "[RTSP]" in self.mediamtx.output)
        self.encoders = []
        for number, line in enumerate(LINES):
            command = ["ffmpeg", "-v", "error", "-re", "-stream_loop", "-1", "-ss", 6 * number]
            command += ["-i", self._media / "loop.mkv", "-c", "copy", "-f", "rtsp"]
            command += ["-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{port}/{line}"]
            self.encoders.append(self._start(f"ffmpeg-{line}", command))
        time.sleep(1)

    def _start_camera(self, line: str) -> Program:
        command = [*_TAKTSIGHT, "watch", f"rtsp://{self.address('video')}/{line}", "--camera", line]
        command += ["--server", self.address("cameras"), "--references", "references"]
        return self._start(line, command, TAKTSIGHT_STATE=str(self._folder / "state"))

    def _start(self, name: str, command: list[object], **variables: str) -> Program:
        return self._stack.enter_context(Program(self._folder, name, command, **variables))
