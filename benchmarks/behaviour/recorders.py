"""Falls found and falsely raised in every shared clip, as different recorders would encode it.

python -m benchmarks.behaviour.recorders [ENCODING ...]
"""

import csv
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.behaviour.falls import IN_TIME_S, suspicions
from benchmarks.behaviour.footage import scenes_of
from benchmarks.reporting import DATA, report

ENCODINGS = {
    "original": "",
    "10fps-crf32": "fps=10 -crf 32",
    "15fps-small-mpeg4": "fps=15,scale=trunc(iw*0.35)*2:-2 -c:v mpeg4 -q:v 6",
    "12fps-960px": "fps=12,scale=960:-2 -crf 26",
    "5fps-mirrored": "fps=5,hflip -crf 20",
    "20fps-small-mirrored-crf35": "fps=20,scale=trunc(iw*0.4)*2:-2,hflip -crf 35",
    "8fps-cropped-dark-mjpeg": (
        "fps=8,crop=iw*0.86:ih*0.9,scale=720:-2,eq=gamma=0.8 -c:v mjpeg -q:v 8"
    ),
    "half-width": "scale=trunc(iw/4)*2:ih,setsar=1 -crf 23",
}


def alarms(video: Path, encoding: str) -> list[float]:
    """The times at which a person down is suspected."""
    if not ENCODINGS[encoding]:
        return suspicions(scenes_of(video))
    with TemporaryDirectory() as folder:
        copy = Path(folder, "clip.mp4")
        options = ["-preset", "superfast", "-threads", "1", "-vf", *ENCODINGS[encoding].split()]
        subprocess.run(["ffmpeg", "-v", "error", "-i", video, "-an", *options, copy], check=True)
        return suspicions(scenes_of.__wrapped__(copy))


def measure(encoding: str) -> dict[str, object]:
    starts_s = {}
    for table in DATA.glob("video/*/clips.csv"):
        with table.open(newline="") as file:
            falls = (row for row in csv.DictReader(file) if row["is_fall"] == "1")
            starts_s |= {table.with_name(it["file"]): float(it["fall_start_s"]) for it in falls}
    others = sorted({*DATA.glob("footage/*.mp4"), *DATA.glob("video/gmdcsa24/*.mp4")} - {*starts_s})
    missed = [
        video.stem
        for video, start_s in starts_s.items()
        if not any(0 <= t - start_s <= IN_TIME_S for t in alarms(video, encoding)[:1])
    ]
    false = [video.stem for video in others if alarms(video, encoding)]
    return {
        "encoding": encoding,
        "falls in 2 s": f"{len(starts_s) - len(missed)} of {len(starts_s)}",
        "clips with a false fall": f"{len(false)} of {len(others)}",
        "wrong": " ".join(missed + false),
    }


def main(names: Sequence[str] = ()) -> None:
    report("falls-encodings", [measure(encoding) for encoding in names or ENCODINGS])


if __name__ == "__main__":
    main(sys.argv[1:])
