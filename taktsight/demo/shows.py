"""The two things that the demo can play: the drawn story, and a user's clip of repeated work."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import fmean

from perception.progress.counting.cycles import Piece
from perception.progress.counting.zone import ZoneCounter
from perception.video.recording import BrokenOff, Recording
from scheduler.domain.records import Record
from scheduler.tables.site import read_site
from taktsight.demo import footage, plant, summary
from taktsight.demo.rig import CAMERA, Rig
from taktsight.demo.script import LESSON, STORY
from taktsight.demo.workshop import FPS
from taktsight.progress import progress_bar
from taktsight_api.errors import Failure

PREVIEWED_CYCLES = 12
OPTIMISM = 0.6
"""The standard time of the clip's order, as a share of its true time."""

_CLIP_SITE = f"""\
[planning]
tolerance_minutes = {{tolerance_minutes:.2f}}

[resources.station]
camera = "{CAMERA}"

[resources.spare]
"""


@dataclass(frozen=True)
class Show:
    """A video, the orders that go with it, and the check of the log that it leaves."""

    video: Path
    fps: float
    length_s: float
    recipe: str
    orders: list[plant.Order]
    chart_s: float
    """The time that the terminal's chart covers."""
    findings: Callable[[Iterable[Record]], list[summary.Finding]]
    times: int = 1


def prepare_story(rig: Rig, say: Callable[[str], None]) -> Show:
    """Films the story, and teaches its stations from a second film."""
    say("Two benches, five orders and one camera. The footage is drawn; all else is real.")
    say("Filming the workshop, and teaching the camera the work...")
    rig.site.write_text(plant.SITE, encoding="utf-8")
    with progress_bar("Preparing", footage.STEPS) as show:
        done = count(1)

        def step() -> None:
            show(next(done))

        lesson = footage.shoot(LESSON, rig.folder / "lesson.mkv", step)
        footage.teach_stations(lesson, read_site(rig.site).cameras[CAMERA], rig.references, step)
        video = footage.shoot(STORY, rig.folder / "workshop.mkv", step)

    def findings(records: Iterable[Record]) -> list[summary.Finding]:
        return summary.findings(records, rig.start_s, rig.panel_once_it_sounds())

    return Show(video, FPS, STORY.length_s, plant.RECIPE, plant.ORDERS, 90, findings)


def prepare_clip(rig: Rig, video: Path, least_s: float, say: Callable[[str], None]) -> Show:
    """Times the clip's cycle, only to write an order that runs late and one that waits behind it.

    The station is told nothing of the cycle, and finds it again by itself.
    """
    with Recording(video) as recording:
        pieces, seen_s = _preview(recording)
        fps, length_s = recording.fps, max(recording.frame_count / recording.fps, seen_s)
    if not pieces:
        raise Failure(
            f"{video}: nothing in it repeats, so there is no cycle to count; "
            "the demo needs three or more cycles of one motion"
        )
    cycle_s, times = fmean(piece.worked_s for piece in pieces), math.ceil(least_s / length_s) or 1
    quantity = 100 * math.ceil(max(2 * times * length_s, 150) / cycle_s / 100)
    begin_s, standard_s = pieces[0].start_s, OPTIMISM * quantity * cycle_s
    due_s = begin_s + 1.7 * standard_s
    orders: list[plant.Order] = [
        (plant.SLOWED, "station", standard_s, quantity, begin_s, begin_s + 3 * standard_s),
        # It is quicker at the station, and in time there unless the first job runs late.
        (plant.RUSH, "station", 0.5 * standard_s, 1, begin_s + 0.9 * standard_s, due_s),
        (plant.RUSH, "spare", 0.75 * standard_s, 1, begin_s + 0.9 * standard_s, due_s),
    ]
    rig.site.write_text(_CLIP_SITE.format(tolerance_minutes=standard_s / 1200), encoding="utf-8")
    say(
        f"The clip is the station's camera. {plant.SLOWED} orders {quantity} pieces at "
        f"{OPTIMISM * cycle_s:.2f} s each, faster than the clip shows, and {plant.RUSH} waits "
        f"behind it.{f' The clip plays {times} times.' * (times > 1)}"
    )

    def findings(records: Iterable[Record]) -> list[summary.Finding]:
        return summary.clip_findings(records, rig.start_s)

    return Show(video, fps, times * length_s, "clip", orders, 2.5 * standard_s, findings, times)


def _preview(recording: Recording) -> tuple[list[Piece], float]:
    """The first cycles, and the time up to which the recording was read."""
    counter, pieces, t = ZoneCounter(), [], 0.0
    with progress_bar("Looking for a cycle", recording.frame_count or None) as show:
        with suppress(BrokenOff):
            for frame in recording:
                pieces += counter.update(frame.image, t := frame.t)
                show(frame.number)
                if len(pieces) >= PREVIEWED_CYCLES:
                    return pieces, t
        return pieces + counter.finish(), t
