"""What the readers share: TOML, the comparison of names, and the wording of faults."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from taktsight_api.errors import BadInput
from taktsight_common.exports import printable as printable
from taktsight_common.faults import BadFile, Fault
from taktsight_common.sheets import decode, read_bytes

MAX_TOML_BYTES = 8 * 2**20
MAX_KEY_PARTS = 16
NAMES_SHOWN = 10

_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}"""
)
"""`tomllib` takes time and memory by the square of a dotted key's parts."""


def read_toml(path: Path) -> dict[str, Any]:
    text = decode(read_bytes(path, MAX_TOML_BYTES), str(path))
    if not text.strip():
        raise BadInput(f"{path}: is empty")
    if _DEEP_KEY.search(text):
        raise BadInput(f"{path}: is nested too deeply")
    try:
        return tomllib.loads("\n".join(text.replace("\r\n", "\n").split("\r")))
    except ValueError as error:
        raise BadInput(f"{path}: is not valid TOML: {error}{_hint(text, error)}") from None
    except RecursionError:
        raise BadInput(f"{path}: is nested too deeply") from None


def _hint(text: str, error: ValueError) -> str:
    """Names what the eye misses in the line at fault: a pasted character, or a key to quote."""
    at = re.search(r"at line (\d+)", str(error))
    line = re.split(r"\r\n?|\n", text)[int(at[1]) - 1] if at else ""
    found = re.search("[\xa0\u2000-\u200b\u2018-\u201f\u202f]", line)
    if found:
        return f"; that line holds a {unicodedata.name(found[0]).lower()}"
    if not (key := re.match(r"(\s*\[*)([^]=\"'#]{1,200}?)(\s*[]=].*)", line)):
        return ""
    names = map(str.strip, key[2].split("."))
    quoted = ".".join(n if re.fullmatch(r"[\w-]*", n, re.ASCII) else f'"{n}"' for n in names)
    cure = f"; put the name in quotes: {key[1].strip()}{quoted}{key[3][:60]}"
    return printable(cure) if '"' in quoted else ""


def unknown(kind: str, word: str, known: Collection[str]) -> str:
    """Such as "unknown key 'calender'; did you mean 'calendar'?"."""
    nearest = difflib.get_close_matches(word[:100].lower(), known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"use one of {', '.join(known)}"
    return f"unknown {kind} {word[:100]!r}; {hint}"


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMES_SHOWN]) + (", ..." if len(names) > NAMES_SHOWN else "")


def look(name: str) -> str:
    """The same for names that look the same, whatever their spaces and the coding of accents."""
    if name.isascii() and name.isprintable() and " " not in name:
        return name
    return " ".join(unicodedata.normalize("NFC", name).replace("\u200b", "").split())


def fold(name: str) -> str:
    """The same for names that a person would read aloud the same."""
    return unicodedata.normalize("NFKC", look(name)).casefold().rstrip(".")


def words_of(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(heading[:200]))


@lru_cache(maxsize=4096)
def _plain(heading: str) -> str:
    return "".join(words_of(heading)) or heading.strip()


def plain(heading: str) -> str:
    """The same for headings that differ only in case, spaces and punctuation."""
    return _plain(str(heading[:200]))


def refusal(faults: Iterable[str]) -> BadFile:
    """For faults whose text already names their place."""
    return BadFile(map(Fault, faults))
