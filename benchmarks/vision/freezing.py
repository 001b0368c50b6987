"""How soon a frozen stream is reported, and whether a still, empty scene passes for one.

python -m benchmarks.vision.freezing. It needs `ffmpeg`. The pictures are real; the sensor's noise
and the freeze are simulated.
"""

import subprocess
import tempfile
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.reporting import DATA, report
from perception.video.recording import Recording
from perception.video.sight import SightMonitor
from taktsight_api.v1.observation_pb2 import SightObservation

FPS, FREEZES_S, FOLLOWED_S = 10, 6.5, 70
SCENES = "one-by-one-person-detection", "store-aisle-detection-preview"
NOISE_LEVELS = 0.5, 1, 3
_H264 = "-c:v libx264 -preset veryfast -g 20"
_H265 = "-c:v libx265 -preset ultrafast -x265-params log-level=0 -g 20"
_CAP = "-b:v {0}k -maxrate {0}k -bufsize {0}k"
ENCODINGS = {
    "constant quality": _H264,
    "average of 400 kbit/s": f"{_H264} -b:v 400k",
    **{
        f"capped at {k} kbit/s": f"{_H264} -tune zerolatency {_CAP.format(k)}"
        for k in (2000, 500, 150)
    },
    "H.265, capped at 300 kbit/s": f"{_H265} {_CAP.format(300)}",
}
RARE_KEY_FRAMES = {
    f"capped at {k} kbit/s, a key frame every 12 s": ENCODINGS[f"capped at {k} kbit/s"] + " -g 120"
    for k in (500, 150)
}


def reported_s(
    scene: str, noise_levels: float, encoding: str, freezes_s: float, length_s: int
) -> float | None:
    first = next(iter(Recording(DATA / f"video/intel/{scene}.mp4"))).image
    still = cv2.resize(first, (640, 360), interpolation=cv2.INTER_AREA)
    planes, rng = cv2.cvtColor(still, cv2.COLOR_BGR2YUV_I420), np.random.default_rng(0)
    frames, noisy = [], planes.copy()
    for number in range(length_s * FPS):
        if number <= freezes_s * FPS:
            noise = noise_levels * rng.standard_normal((360, 640), np.float32)
            noisy[:360] = (planes[:360] + noise + 0.5).clip(0, 255)
        frames.append(noisy.tobytes())
    source = f"-v error -f rawvideo -pix_fmt yuv420p -s 640x360 -r {FPS} -i - -threads 1"
    with tempfile.TemporaryDirectory() as folder:
        path, sight = Path(folder, "a.mkv"), SightMonitor()
        command = ["ffmpeg", *source.split(), *encoding.split(), path]
        subprocess.run(command, input=b"".join(frames), check=True)
        frozen = SightObservation.STATE_FROZEN
        return next((it.t for it in Recording(path) if sight.update(it, it.t) == frozen), None)


def main() -> None:
    rows, cases = [], list(product(SCENES, NOISE_LEVELS))
    for name, encoding in (ENCODINGS | RARE_KEY_FRAMES).items():
        live_s = 60 if name in RARE_KEY_FRAMES else 30
        times = [reported_s(*case, encoding, FREEZES_S, FOLLOWED_S) for case in cases]
        delays = [t - FREEZES_S for t in times if t is not None]
        false = sum(reported_s(*case, encoding, live_s, live_s) is not None for case in cases)
        rows.append(
            {
                "encoding": name,
                "frozen: reported": f"{len(delays)} of {len(cases)}",
                "median s": float(np.median(delays)),
                "longest s": max(delays),
                "live: false reports": f"{false} of {len(cases)}",
            }
        )
    report("vision-freezing", rows)


if __name__ == "__main__":
    main()
