"""What a camera's machine keeps between runs of `watch`: its spool and its latest briefing."""

import hashlib
import os
from pathlib import Path
from urllib.parse import quote

import platformdirs
import structlog

from perception.watch.spool import Spool, SpoolDamaged
from taktsight_common.files import give_to_owner, make_folder

log = structlog.get_logger()


def state_folder(server: str, camera: str) -> Path:
    """Makes the folder of one camera and scheduler, so that no other site gets its spool."""
    root = Path(os.environ.get("TAKTSIGHT_STATE") or platformdirs.user_state_path("taktsight"))
    digest = hashlib.sha256(repr((server, camera)).encode()).hexdigest()[:12]
    folder = root / "cameras" / f"{quote(camera, safe='')[:60]}-{digest}"
    make_folder(folder, 0o700)
    return folder


def open_spool(folder: Path) -> Spool:
    """Sets a damaged spool aside: a camera that does not start would lose more than it holds."""
    path = folder / "spool.db"
    try:
        spool = Spool(path)
    except SpoolDamaged as damage:
        kept = path.replace(folder / "spool.damaged")
        log.error("The spool is damaged, and a new one begins", cause=str(damage), kept=str(kept))
        spool = Spool(path)
    give_to_owner(path)
    return spool
