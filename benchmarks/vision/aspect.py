"""Falls found in video that is squeezed to half its width, tagged or with its aspect stated.

python -m benchmarks.vision.aspect. It needs `ffmpeg`.
"""

import csv
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.reporting import DATA, report
from benchmarks.vision.scenes import new_pipeline
from perception.video.recording import Recording
from taktsight_api.v1.camera_pb2 import Camera


def has_fall(path: Path, aspect: str) -> bool:
    with Recording(path, Camera(aspect=aspect)) as video, closing(new_pipeline()) as pipeline:
        return any(seen.HasField("anomaly") for frame in video for seen in pipeline.update(frame))


def main() -> None:
    falls = [
        table.with_name(row["file"])
        for table in sorted(DATA.glob("video/*/clips.csv"))
        for row in csv.DictReader(table.read_text().splitlines())
        if row["is_fall"] == "1"
    ]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for way, pixel in (("tagged", "2"), ("untagged, aspect stated", "0")):
            missed = []
            for clip in falls:
                squeezed, graph = Path(folder, clip.name), f"scale=iw/2:ih,setsar={pixel}"
                encode = ["-vf", graph, "-an", "-preset", "veryfast", squeezed]
                subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", clip, *encode], check=True)
                aspect = "{}:{}".format(*next(iter(Recording(clip))).size)
                if not has_fall(squeezed, "" if way == "tagged" else aspect):
                    missed.append(clip.stem)
            found = f"{len(falls) - len(missed)} of {len(falls)}"
            rows.append({"squeezed": way, "falls found": found, "missed": " ".join(missed)})
    report("vision-aspect", rows)


if __name__ == "__main__":
    main()
