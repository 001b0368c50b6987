"""The shape of a picture, as a site or an option writes it: `16:9`, `4/3` or `1.78`."""

import re

_ASPECT = re.compile(r"\s*(\d{1,5}(?:\.\d+)?)\s*(?:[:/x]\s*(\d{1,5}(?:\.\d+)?)\s*)?")
_MOST = 8


def parse_aspect(text: str) -> float | None:
    """Width over height; None if the text is no such shape."""
    if match := _ASPECT.fullmatch(text):
        width, height = float(match[1]), float(match[2] or 1)
        if 0 < width <= _MOST * height and height <= _MOST * width:
            return width / height
    return None


def aspect_fault(text: str) -> str:
    """Why the text cannot be used; empty if it can."""
    if parse_aspect(text):
        return ""
    return f"{text[:50]!r} is not a width:height such as 16:9, from 1:{_MOST} to {_MOST}:1"
