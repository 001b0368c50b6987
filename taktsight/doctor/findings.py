"""What a check comes to."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    OK = "ok"
    NOTE = "note"
    """Not checked, or not needed on every machine."""
    FAULT = "FAULT"


class Finding(NamedTuple):
    verdict: Verdict
    text: str
    mend: str = ""


def ok(text: str) -> Finding:
    return Finding(Verdict.OK, text)


def note(text: str, mend: str) -> Finding:
    return Finding(Verdict.NOTE, text, mend)


def fault(text: object, mend: str) -> Finding:
    return Finding(Verdict.FAULT, str(text), mend)
