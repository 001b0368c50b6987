"""What the readers share: TOML, and the wording of faults."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from taktsight_api.errors import BadInput
from taktsight_common.exports import printable as printable
from taktsight_common.sheets import decode, read_bytes

MAX_TOML_BYTES = 8 * 2**20
MAX_KEY_PARTS = 16
MAX_FAULTS_SHOWN = 1000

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
        raise BadInput(f"{path}: is not valid TOML: {error}{_look_alike(text, error)}") from None
    except RecursionError:
        raise BadInput(f"{path}: is nested too deeply") from None


def _look_alike(text: str, error: ValueError) -> str:
    """What pasting from a document leaves in the line at fault, and the eye does not see."""
    at = re.search(r"at line (\d+)", str(error))
    line = re.split(r"\r\n?|\n", text)[int(at[1]) - 1] if at else ""
    found = re.search("[\xa0\u2000-\u200b\u2018-\u201f\u202f]", line)
    return f"; that line holds a {unicodedata.name(found[0]).lower()}" if found else ""


def unknown(kind: str, word: str, known: Collection[str]) -> str:
    """Such as "unknown key 'calender'; did you mean 'calendar'?"."""
    nearest = difflib.get_close_matches(word[:100].lower(), known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"use one of {', '.join(known)}"
    return f"unknown {kind} {word[:100]!r}; {hint}"


def look(name: str) -> str:
    """The same for names that look the same, whatever their spaces and the coding of accents."""
    if name.isascii() and name.isprintable() and " " not in name:
        return name
    return " ".join(unicodedata.normalize("NFC", name).replace("\u200b", "").split())


def fold(name: str) -> str:
    """The same for names that a person would read aloud the same."""
    return unicodedata.normalize("NFKC", look(name)).casefold().rstrip(".")


def refusal(faults: Iterable[str]) -> BadInput:
    """One error with a line for each fault. It asks for no more than it shows."""
    lines = list(map(printable, islice(faults, MAX_FAULTS_SHOWN + 1)))
    if len(lines) > MAX_FAULTS_SHOWN:
        lines[-1] = "and more faults"
    return BadInput("\n".join(lines))
