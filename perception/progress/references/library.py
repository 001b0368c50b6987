"""The references on a camera's machine: FOLDER/station/recipe/*.csv."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import platformdirs
import structlog

from perception.progress.curves.body import COLUMNS
from perception.progress.curves.curve import Curve, read_reference, reference_files, write_curve
from perception.progress.curves.zone_curve import ZONE_COLUMNS
from taktsight_api.errors import BadInput
from taktsight_common.files import make_folder

SHORTEST_S = 0.2
MAX_KEPT = 20
MAX_TAUGHT = 10
"""Of those, so that there is room for the ones that are learned."""
TAUGHT, LEARNED = "taught", "learned"

_OURS = re.compile(rf"({TAUGHT}|{LEARNED})-(\d{{1,9}})\.csv")

log = structlog.get_logger()


def default_folder() -> Path:
    return platformdirs.user_data_path("taktsight") / "references"


class ReferenceFolder:
    """One recipe's references at one station."""

    def __init__(self, folder: Path, station: str, recipe: str) -> None:
        self.path = folder / _folder_name(station) / _folder_name(recipe)

    def files(self) -> list[Path]:
        return reference_files(self.path) if self.path.is_dir() else []

    def stamp(self) -> list[tuple[Path, int]]:
        """Changes when a reference does."""
        return [(path, path.stat().st_mtime_ns) for path in self.files()]

    def read(self) -> list[Curve]:
        """The newest, and what people put there before what was learned.

        It skips a bad file, and one with another description than the first.
        """
        learned = self._ours(LEARNED)
        others = [path for path in reversed(self.files()) if path not in learned]
        curves = []
        for path in [*others[:MAX_TAUGHT], *reversed(learned), *others[MAX_TAUGHT:]][:MAX_KEPT]:
            try:
                curves.append(_read_for_a_camera(path))
            except BadInput as fault:
                log.warning("A reference is left out", cause=str(fault))
        return [curve for curve in curves if curve.columns == curves[0].columns]

    def add(self, curves: Sequence[Curve], source: str) -> list[Path]:
        make_folder(self.path, 0o700)
        first = max((int(path.stem.split("-")[1]) for path in self._ours(source)), default=0) + 1
        paths = [self.path / f"{source}-{first + at:06}.csv" for at in range(len(curves))]
        for curve, path in zip(curves, paths, strict=True):
            write_curve(curve, path)
        return paths

    def prune(self) -> None:
        """Drops learned references: first those of an unusual duration, then the oldest."""
        curves = self.read()
        usual = typical(np.array([curve.duration_s for curve in curves]))
        kept = {curve.name for curve, keep in zip(curves, usual, strict=True) if keep}
        for path in self._ours(LEARNED):
            if str(path) not in kept:
                path.unlink()

    def forget(self, keep: Sequence[Path]) -> None:
        """Drops what was taught and learned, but no file that a person put there."""
        for path in {*self._ours(TAUGHT), *self._ours(LEARNED)} - {*keep}:
            path.unlink()

    def _ours(self, source: str) -> list[Path]:
        return [
            p for p in self.files() if (found := _OURS.fullmatch(p.name)) and found[1] == source
        ]


def _read_for_a_camera(path: Path) -> Curve:
    curve = read_reference(path)
    curve = curve.select(ZONE_COLUMNS if ZONE_COLUMNS[0] in curve.columns else COLUMNS)
    if curve.duration_s < SHORTEST_S:
        raise BadInput(f"{path}: lasts under {SHORTEST_S} s, too fast for a camera to follow")
    return curve


def typical(durations_s: np.ndarray) -> np.ndarray:
    """Which lie within three robust deviations of the median, or within a third of it."""
    if len(durations_s) < 3:
        return np.ones(len(durations_s), bool)
    off = np.abs(np.log(durations_s / np.median(durations_s)))
    return np.asarray(off <= max(3 * 1.4826 * np.median(off), 0.3))


def _folder_name(text: str) -> str:
    """Readable, of bounded length, never a path, and different for different texts."""
    name = re.sub(r"[^\w -]|^ | \Z", lambda odd: f"%{ord(odd[0]):02X};", text) or "%"
    if len(name.encode()) <= 120:
        return name
    return f"{name[:20]}~{hashlib.sha256(name.encode()).hexdigest()[:24]}"
