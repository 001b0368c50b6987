"""A workbook's cell as text, by its value and its number format."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from functools import lru_cache, partial
from typing import Any, Protocol, Self, TypeAlias

MAX_CELLS = 20_000_000
UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula that was saved without its result."""

Grid: TypeAlias = list[list[Any]]
Merged: TypeAlias = tuple[int, int, int]
"""The first row, the last row and the first column of merged cells, counted from 0."""

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]|general|.', re.IGNORECASE)


class Book(Protocol):
    """An open workbook of any format."""

    tabs: dict[str, bool]
    """Whether each sheet is visible, by its title."""

    def read(self, title: str) -> tuple[Grid, list[Merged]]: ...


class TooLarge(Exception):
    """The workbook is past a limit, which the message names."""


class Number(str):
    """The text of a numeric cell, whose point is certainly a decimal point."""

    __slots__ = ()


class Formatted(Number):
    """A number whose format shows more than its value: `PO-00042`, `1.10` or `1.5 h`."""

    shown: str

    def __new__(cls, value: float, shown: str) -> Self:
        number = super().__new__(cls, f"{value:.15g}")
        number.shown = shown.strip()
        return number

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True and self.shown == getattr(other, "shown", None)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def check_span(cells: int) -> None:
    """Refuses a sheet whose full grid, up to its furthest cell, would fill memory."""
    if cells > MAX_CELLS:
        raise TooLarge(
            f"spans more than the limit of {MAX_CELLS:,} cells; "
            "delete what lies far below or beside the table"
        )


def text_of(value: object) -> str:
    match value:
        case str():
            return value
        case bool():
            return "yes" if value else "no"
        case float() | int():
            return Number(f"{value:.15g}")
        case datetime() if value.year > 1904:
            # A time is stored as a fraction of a day, so 08:00 may come back as 07:59:59.999.
            rounded = value + timedelta(milliseconds=500 * (value.year < 9999))
            return rounded.isoformat(" ", "seconds")
        case date() if value.year > 1904:
            return value.isoformat()
        case date() | time() | timedelta():
            total_ms = round(1000 * _elapsed(value).total_seconds())
            minutes, ms = divmod(abs(total_ms), 60_000)
            seconds = f"{ms / 1000:06.3f}".removesuffix(".000")
            return f"{'-' * (total_ms < 0)}{minutes // 60}:{minutes % 60:02}:{seconds}"
    return str(getattr(value, "value", value))  # An error, such as #REF!.


def _elapsed(value: date | time | timedelta) -> timedelta:
    """26:30 in an `h:mm` cell arrives as 02:30 on the first day of the spreadsheet's calendar."""
    if isinstance(value, timedelta):
        return value
    if isinstance(value, time):
        return datetime.combine(date.min, value) - datetime.combine(date.min, time())
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    # The calendar starts in 1900 and counts a 29 February in it, or it starts in 1904.
    start = date(1904, 1, 1) if value.year == 1904 else date(1899, 12, 31 - (value.month > 2))
    return moment - datetime.combine(start, time())


@lru_cache(maxsize=1024)
def formatter(code: str) -> Callable[[Any], Any] | None:
    """What a number format does to a cell's value. None if it adds nothing to the meaning."""
    tokens = _TOKEN.findall(code[:255])
    tokens = tokens[: tokens.index(";")] if ";" in tokens else tokens
    bare = "".join(t for t in tokens if len(t) == 1 or re.fullmatch(r"\[h+\]", t, re.I)).lower()
    if re.search("[0#]", bare) or any(token.lower() == "general" for token in tokens):
        is_plain = code.lower() in ("general", "0") or re.search(r"[%?@]|e[+-]|s\.0", bare)
        return None if is_plain else partial(_with_digits, tuple(tokens))
    if "h" in bare and "d" in bare:
        return _with_clock
    return _without_seconds if "h" in bare and "s" not in bare else None


def _with_clock(value: Any) -> Any:
    """Turns a date into midnight of that day, for a cell whose format shows a time."""
    return datetime.combine(value, time()) if type(value) is date else value


def _without_seconds(value: Any) -> Any:
    """Writes a time of day or span as a CSV file would, so that 60:00 can be minutes."""
    if isinstance(value, date | time | timedelta) and getattr(value, "year", 0) <= 1904:
        return text_of(value).removesuffix(":00")
    return value


def _with_digits(tokens: tuple[str, ...], value: Any) -> Any:
    return _filled(tokens, value) if type(value) in (int, float) and 0 <= value < 1e15 else value


@lru_cache(maxsize=4096)
def _filled(tokens: tuple[str, ...], value: float) -> Formatted:
    """Fills a format's places for digits from the right, and keeps its text between them."""
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole, _, fraction = f"{value:.15g}".partition(".")
    fraction = fraction.ljust(tokens[point:].count("0"), "0")  # Never rounded: ids must differ.
    places = [
        at for at, token in enumerate(tokens[:point]) if token.lower() in ("0", "#", "general")
    ]
    digits, parts = list(whole), [_literal(token) for token in tokens]
    for at in reversed(places):
        parts[at] = digits.pop() if digits else "0" * (tokens[at] == "0")
    first, last = (places[0], places[-1]) if places else (0, 0)
    parts[last] += f".{fraction}" if fraction else ""
    parts[first] = "".join(digits) + parts[first]
    return Formatted(value, "".join(parts))


def _literal(token: str) -> str:
    if token[0] in '"\\':
        return token[1:].removesuffix('"')
    return token if len(token) == 1 and token not in "0#.," else ""
