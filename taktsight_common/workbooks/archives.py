"""The zip archive of an xlsx or ods workbook, checked before anything in it is parsed."""

import io
import zipfile
from copy import copy
from functools import partial

from taktsight_common.workbooks.cells import TooLarge

MAX_UNPACKED_BYTES = 256 * 2**20


def open_archive(data: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise TooLarge(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB")
    for member in archive.infolist():
        # `zipfile` stops unpacking at the stated size, and calamine does not.
        longer = copy(member)
        longer.file_size += 1
        with archive.open(longer) as stream:
            if sum(map(len, iter(partial(stream.read, 2**20), b""))) != member.file_size:
                raise zipfile.BadZipFile
    return archive


def check_text(characters: int) -> None:
    """Refuses too much text in all cells together: the file stores a shared one only once."""
    if characters > MAX_UNPACKED_BYTES:
        raise TooLarge(f"holds more than {MAX_UNPACKED_BYTES >> 20} MiB of text")
