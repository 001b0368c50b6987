"""The one way in which functions are compiled with Numba, and where their code is cached.

The cache only saves time: with no folder to write, a full disk or a damaged file, a kernel is
compiled again.
"""

import inspect
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])
_numba: Any = numba
_register: Any = register_jitable
_FunctionCache: Any = FunctionCache


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(*, allocates: bool = False, **options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, **options: Any) -> Any:
    """Compiles a function that Python calls. It runs without the interpreter's lock.

    Unless it `allocates` arrays or returns one, it is built without reference counts, for which
    threads that share arrays would contend. Further options, such as `fastmath`, are Numba's.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **options)
    # Numba's cache watches only the kernel's own file. The name, under which it is cached, stands
    # in for the files that it calls into, and for the options that are set here.
    function.__qualname__ += f"_{_checksum(function.__module__):08x}"
    compiled = _numba.njit(
        function, nogil=True, no_cfunc_wrapper=True, error_model="numpy", _nrt=allocates, **options
    )
    with suppress(RuntimeError, OSError):
        compiled._cache = _open_cache(function)
    return compiled


def part(function: F, **options: Any) -> F:
    """Compiles a function that kernels call, and that allocates nothing."""
    return cast(F, _register(error_model="numpy", _nrt=False, **options)(function))


def inlined(function: F) -> F:
    """Compiles a `part` that is called so often that passing its arrays would cost too much."""
    return part(function, forceinline=True)


class _OptionalCache(_FunctionCache):  # type: ignore[misc]
    """Numba's cache of one function, in which a failed read or write counts as a miss."""

    def load_overload(self, *key: Any) -> Any:
        try:
            return super().load_overload(*key)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(Exception):  # Saving first reads the index, which may be damaged.
            super().save_overload(*entry)


def _open_cache(function: Callable[..., Any]) -> _OptionalCache:
    """Opens the cache in one of Numba's own places, or else in the temporary folder."""
    try:
        return _OptionalCache(function)
    except RuntimeError:
        _numba.config.CACHE_DIR = str(_private_folder())
        return _OptionalCache(function)


def _private_folder() -> Path:
    """Makes this user's temporary cache. It holds code, so nobody else may be able to write it."""
    folder = Path(tempfile.gettempdir(), f"taktsight-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    return folder


@cache
def _checksum(name: str) -> int:
    """Sums the sources of a module, and of those in its package whose functions it imports."""
    module = sys.modules[name]
    ours = (name.partition(".")[0] + ".", __name__)
    used = {str(getattr(v, "__module__", "")) for v in vars(module).values() if callable(v)}
    others = sorted(other for other in used - {name} if other.startswith(ours))
    source = Path(inspect.getfile(module)).read_bytes()
    return zlib.crc32(source + repr([_checksum(other) for other in others]).encode())
