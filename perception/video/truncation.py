"""Tells a file that was cut off by its container's own sizes.

The stated duration cannot tell: it may include sound that outlasts the picture, or frames that an
edit list hides.
"""

from pathlib import Path
from typing import BinaryIO

_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip", b"sidx", b"styp")
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_TS_PACKET = 188
_BLANK_TAIL = 4096


def is_cut_off(path: Path) -> bool:
    """For MP4, Matroska, AVI, ASF, FLV and MPEG-TS. False for a format that states no sizes."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(3 * _TS_PACKET)
        if head[4:8] in _MP4_BOXES:
            return _mp4_end(file) > size
        if head.startswith(b"\x1a\x45\xdf\xa3"):
            return _matroska_end(file) > size
        if head.startswith(b"RIFF"):
            return _avi_end(file) > size
        if (properties := head.find(_ASF_PROPERTIES)) >= 0:
            return int.from_bytes(_read(file, properties + 40, 8), "little") > size
        if head.startswith(b"FLV"):  # Each tag is followed by its own length.
            length = int.from_bytes(_read(file, size - 4, 4))
            stated = int.from_bytes(_read(file, max(0, size - 3 - length), 3))
            return stated + 11 != length
        if head[::_TS_PACKET] == b"GGG":
            return _read(file, size - size % _TS_PACKET, 1) == b"G"
    return False


def ends_in_zeros(path: Path) -> bool:
    """Whether the file ends in zeros, as a preallocated one does whose writer was stopped."""
    with path.open("rb") as file:
        return not any(_read(file, max(0, path.stat().st_size - _BLANK_TAIL), _BLANK_TAIL))


def _read(file: BinaryIO, start: int, length: int) -> bytes:
    file.seek(start)
    return file.read(length)


def _mp4_end(file: BinaryIO) -> int:
    """Where the last top-level box claims to end. Cameras append trailers that are no boxes."""
    end, size = 0, file.seek(0, 2)
    while end < size and (header := _read(file, end, 16))[4:8] in (*_MP4_BOXES, b"uuid"):
        length = int.from_bytes(header[:4])
        length = int.from_bytes(header[8:]) if length == 1 else length
        if length < 8:  # It runs to the end of the file, wherever that is.
            break
        end += length
    return end


def _matroska_end(file: BinaryIO) -> int:
    """Where the EBML header and the segment claim to end; 0 if the writer did not know."""
    end = 0
    for _ in ("header", "segment"):
        field = _read(file, end + 4, 8).ljust(8, b"\0")
        width = min(8, 9 - field[0].bit_length())
        unknown = 2 ** (7 * width) - 1
        length = int.from_bytes(field[:width]) & unknown
        if length == unknown:
            return 0
        end += 4 + width + length
    return end


def _avi_end(file: BinaryIO) -> int:
    end = 0
    while (header := _read(file, end, 8)).startswith(b"RIFF"):
        length = int.from_bytes(header[4:], "little")
        if length == 2**32 - 1:  # Written to a pipe.
            break
        end += 8 + length
    return end
