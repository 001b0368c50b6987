"""A real RTSP camera on loopback."""

import os
import socket
import subprocess

SETTINGS = """
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtspAuthMethods: [digest]
authInternalUsers:
  - user: camera
    pass: s3cret
    permissions: [{{action: publish}}, {{action: read}}]
paths:
  hall:
"""
TEST_PICTURE = ["-f", "lavfi", "-i", "testsrc=size=160x120:rate=10"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class RtspCamera:
    """mediamtx on loopback, fed by FFmpeg."""

    def __init__(self, program, folder, stack, certificate=None, pixel=1):
        """With a certificate, it also serves `secure_url`."""
        self.port, secure_port = free_port(), free_port()
        self.secure_url = f"rtsps://camera:s3cret@127.0.0.1:{secure_port}/hall"
        self.url = f"rtsp://camera:s3cret@127.0.0.1:{self.port}/hall"
        self._pixel = pixel
        self._program, self._folder, self._stack = program, folder, stack
        off = "".join(f"{name}: false\n" for name in ("rtmp", "hls", "webrtc", "srt"))
        if certificate:
            off += f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{secure_port}\n"
            off += f"rtspServerCert: {certificate}\nrtspServerKey: {certificate}\n"
        (folder / "mediamtx.yml").write_text(off + SETTINGS.format(port=self.port))

    def switch_on(self, clip=None):
        """It shows the clip over and over, or else a test picture."""
        source = ["-stream_loop", "-1", "-i", clip] if clip else TEST_PICTURE
        self.server = self._start("mediamtx", "mediamtx.yml")
        next(line for line in self.server.stdout if "[RTSP]" in line)
        self._start(
            *["ffmpeg", "-v", "quiet", "-re", *source],
            *["-pix_fmt", "yuv420p", "-preset", "ultrafast", "-tune", "zerolatency", "-g", "5"],
            *["-c:v", "libx264", "-vf", f"setsar={self._pixel}"],
            *["-f", "rtsp", "-rtsp_transport", "tcp", self.url],
        )
        next(line for line in self.server.stdout if "is publishing" in line)

    def switch_off(self):
        self.server.kill()
        self.server.wait()

    def _start(self, name, *arguments):
        process = subprocess.Popen(
            [self._program(name), *arguments],
            cwd=self._folder,
            env=os.environ | {"MTX_MOQ": "false"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process
