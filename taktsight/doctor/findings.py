"""The results of the doctor's checks."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    """The word that begins a line of the doctor's report."""

    OK = "ok"
    NOTE = "note"
    """Not checked, or not needed on every machine."""
    FAULT = "FAULT"


class Finding(NamedTuple):
    """The result of one check, and what the user should do about it."""

    verdict: Verdict
    text: str
    advice: str = ""


def ok(text: str) -> Finding:
    return Finding(Verdict.OK, text)


def note(text: str, advice: str) -> Finding:
    return Finding(Verdict.NOTE, text, advice)


def fault(text: object, advice: str) -> Finding:
    return Finding(Verdict.FAULT, str(text), advice)
