"""Writes a file so that a reader sees all of it or none, and so that it stays its owner's."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[Path]:
    """Yields a draft of the same name, which takes the place of `path` if the block ends well.

    The file keeps its permissions, unless `mode` gives others. Root gives it the owner of the file
    that it replaces, or else of its folder, so that a service can still read its own files.
    """
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        yield draft
        if mode is not None or path.exists():
            draft.chmod(path.stat().st_mode if mode is None else mode)
        give_to_owner(draft, path if path.exists() else path.parent)
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)


def make_folder(path: Path, mode: int = 0o777) -> None:
    """Makes a folder and its parents. Root gives each the owner of the folder that holds it."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode, exist_ok=True)
        give_to_owner(path)


def give_to_owner(path: Path, like: Path | None = None) -> None:
    """Root gives a file that it has made the owner and group of `like`, or else of its folder."""
    if os.geteuid() == 0:
        owner = (like or path.parent).stat()
        with suppress(PermissionError):  # A share or a container may not let root do that.
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
