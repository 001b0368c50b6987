"""The cameras file: where each camera of one machine is, with its secrets. It stays there."""

import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path

from perception.video.address import is_url, is_webcam, redact
from taktsight_api.errors import BadInput
from taktsight_common.aspects import aspect_fault

MAX_CAMERAS = 64
_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class CameraSource:
    """How to reach one camera, and how it reaches the scheduler."""

    name: str
    source: str = field(repr=False)
    aspect: str = ""
    trust: str = ""
    token: str = field(default="", repr=False)

    @property
    def is_recording(self) -> bool:
        return not (is_url(self.source) or is_webcam(self.source))


_KEYS = [it.name for it in fields(CameraSource) if it.name != "name"]


def read_sources(path: Path) -> list[CameraSource]:
    """Reads the cameras file. No error quotes a value, since any may hold a password."""
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise BadInput(f"{path}: this is larger than the limit of {_MAX_BYTES >> 20} MiB")
    encoding = "utf-16" if content[:1] >= b"\xfe" else "utf-8-sig"
    try:
        document = tomllib.loads(content.decode(encoding))
    except (UnicodeDecodeError, RecursionError):
        raise BadInput(f"{path}: this is not TOML in UTF-8") from None
    except ValueError as error:
        raise BadInput(f"{path}: {error}") from None
    cameras = document.pop("cameras", None)
    if document or not isinstance(cameras, dict) or not 0 < len(cameras) <= MAX_CAMERAS:
        raise BadInput(
            f"{path}: it must hold 1 to {MAX_CAMERAS} tables [cameras.NAME], and nothing else"
        )
    return [_source(f"{path}: cameras.{redact(n)}", n, table) for n, table in cameras.items()]


def _source(where: str, name: str, table: object) -> CameraSource:
    if not name.strip() or not isinstance(table, dict) or table.get("source", "") == "":
        raise BadInput(f'{where}: a camera needs a name and a source = "..."')
    if type(table["source"]) is int:  # A webcam's number.
        table["source"] = str(table["source"])
    for key, value in table.items():
        if key not in _KEYS:
            raise BadInput(f"{where}: {redact(key)!r} is not one of {', '.join(_KEYS)}")
        if not isinstance(value, str) or "\0" in value:
            raise BadInput(f"{where}.{key}: this must be text, in quotes")
    if table.get("aspect") and (fault := aspect_fault(redact(table["aspect"]))):
        raise BadInput(f"{where}.aspect: {fault}")
    return CameraSource(name, **table)
