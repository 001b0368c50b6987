"""Which of an orders file's columns means what."""

import difflib
import re
from dataclasses import dataclass
from typing import NamedTuple

from scheduler.tables.reading import Reading
from scheduler.tables.texts import fold, refusal, unknown
from scheduler.tables.values import UNITS_S
from taktsight_api.errors import BadInput
from taktsight_common.sheets import Sheet

REQUIRED = ("job", "operation", "resources", "duration")
SYNONYMS = {
    "job": "order, work order, production order, job order, shop order, manufacturing order, wo",
    "operation": "op, step, task, routing step, activity",
    "resources": "resource, machine, machines, work center, work centre, work centers, "
    "work centres, workstation, station, eligible resources, eligible machines",
    "duration": "processing time, process time, run time, operation time",
    "release": "release date, release time, earliest start, ready date, not before",
    "due": "due date, due time, due by, deadline, delivery date",
    "weight": "tardiness weight",
    "gain": "benefit, profit",
    "penalty": "late penalty",
    "split": "splittable, interruptible",
    "pin": "pinned, pinned start, fixed start",
    "family": "setup family, product family",
    "skill": "operator skill, required skill",
    "quantity": "qty, pieces, pcs",
    "recipe": "",
    "after": "predecessor, predecessors, depends on",
    "lag": "wait, wait time, time lag",
}
"""Only words that can mean nothing else: "priority" may rise or fall, "start" may be a plan's."""

_FOR_PEOPLE = re.compile(
    r"(?:remark|note|comment|memo|customer|client|part|product|item|article|material|drawing)s?"
    r"(?:id|no|nr|number|name|code)?|\w*desc(?:ription)?"
)
"""Headings of columns that describe the work, and can have no bearing on its plan."""

_PER_PIECE = re.compile(
    r"(?:(?<![^\W_])(?:per|je|pro)|/)[ _-]*(?:piece|pcs?|part|unit|item|ea|each|stück|stk|st)"
    r"(?![^\W_])|\beach\b|\bstück(?=zeit)"
)
_UNITS_ANYWHERE = ("hours", "hrs", "stunden", "seconds", "secs", "sekunden", "days", "tage")
"""Others count only at a heading's end, as the "Std" of "Std time" is no hour."""


class _Meaning(NamedTuple):
    name: str
    unit_s: int | None = None
    per_piece: bool = False


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    """Ours."""
    heading: str
    """The file's."""
    index: int
    unit_s: int
    """What a bare number is, in a column of durations."""
    per_piece: bool


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", heading[:200].casefold())


def _plain(heading: str) -> str:
    return "".join(_words(heading)) or heading.strip()


_NAMES = {
    _plain(word) + suffix: name
    for name, words in SYNONYMS.items()
    for word in filter(None, (name, *words.split(", ")))
    for suffix in (("", "id", "no", "nr", "number", "name") if name in REQUIRED[:3] else ("",))
}


def _measure(heading: str) -> tuple[list[str], int | None, bool]:
    """A heading's other words, its unit, and whether it speaks of one piece."""
    rest, per_piece = _PER_PIECE.subn(" ", fold(heading[:200]))
    words = _words(rest)
    for at, word in reversed(list(enumerate(words))):
        if word in UNITS_S and (at == len(words) - 1 or word in _UNITS_ANYWHERE):
            return words[:at] + words[at + 1 :], UNITS_S[word], bool(per_piece)
    return words, None, bool(per_piece)


def _meaning(heading: str) -> _Meaning | None:
    """For "Due date", "work_order_no", "Duration (h)" or "Run time (min/pc)"."""
    whole = "".join(_words(heading))
    if name := _NAMES.get(whole):
        return _Meaning(name)
    words, unit_s, per_piece = _measure(heading)
    rest = "".join(words).removesuffix("in")
    if per_piece:
        timed = _NAMES.get(rest) == "duration" or rest in ("time", "run") or (unit_s and not rest)
        return _Meaning("duration", unit_s, True) if timed else None
    name = _NAMES.get(rest) if rest or len(whole) < 5 else "duration"
    return _Meaning(name, unit_s) if unit_s and name in ("duration", "lag") else None


class Headings:
    def __init__(self, reading: Reading) -> None:
        self._ignored = set(map(_plain, reading.ignore))
        self._mapped = {}
        for theirs, ours in reading.columns.items():
            if (meaning := _meaning(ours)) is None:
                raise BadInput(f"--column {theirs!r}: {unknown('column', ours, SYNONYMS)}")
            # "Zeit (h/Stk)=duration" is still in hours, and for one piece.
            _, unit_s, per_piece = _measure(theirs)
            per_piece = meaning.name == "duration" and (meaning.per_piece or per_piece)
            self._mapped[_plain(theirs)] = _Meaning(
                meaning.name, meaning.unit_s or unit_s, per_piece
            )

    def _of(self, heading: str) -> _Meaning | None:
        return self._mapped.get(_plain(heading)) or _meaning(heading)

    def is_header(self, cells: list[str]) -> bool:
        """Three of the four will do, so that a missing column is named as such."""
        names = {meaning.name for cell in cells[:1000] if cell and (meaning := self._of(cell))}
        return len(names.intersection(REQUIRED)) >= 3

    def columns(self, sheet: Sheet) -> dict[str, Column]:
        found: dict[str, Column] = {}
        faults, strange = [], []
        for index, written in enumerate(sheet.header):
            heading = written or _letters(index)
            meaning = self._of(heading)
            if _plain(heading) in self._ignored:
                continue
            if meaning is None:
                if "*" not in self._ignored and not _FOR_PEOPLE.fullmatch(_plain(heading)):
                    faults += _unknown_column(sheet, index)
                    strange += [written] if written else []
            elif twin := found.get(meaning.name):
                faults.append(
                    f", row {sheet.header_row}: the columns {twin.heading!r} and {heading!r} "
                    f"both mean {twin.name}; leave one out with --ignore"
                )
            else:
                name, unit_s, per_piece = meaning
                found[name] = Column(name, heading, index, unit_s or 60, per_piece)
        faults += [
            f", row {sheet.header_row}: has no column {name!r}; "
            f"if it goes by another name, give --column 'NAME={name}'"
            for name in REQUIRED
            if name not in found
        ]
        if faults:
            failure = refusal([sheet.name + fault for fault in faults])
            failure.details = {"headings": strange[:100], "meanings": list(SYNONYMS)}
            raise failure
        return found


def _letters(index: int) -> str:
    """A column as a spreadsheet names it: A, B, ... AA."""
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)


def _unknown_column(sheet: Sheet, index: int) -> list[str]:
    if heading := sheet.header[index][:100]:
        nearest = difflib.get_close_matches(heading.lower(), SYNONYMS, n=1, cutoff=0.7)
        return [
            f", row {sheet.header_row}: unknown column {heading!r}; leave it out with "
            f"--ignore {heading!r}, or give its meaning with "
            f"--column {heading + '=' + (nearest or ['NAME'])[0]!r}"
        ]
    filled = [(number, cells[index]) for number, cells in sheet.rows if cells[index]]
    row_numbers = index == 0 and any(
        all(cell == str(at) for at, (_, cell) in enumerate(filled, first)) for first in (0, 1)
    )
    if not filled or row_numbers:
        return []
    number, cell = filled[0]
    cause = f" (is a {sheet.separator!r} within a cell not quoted?)" if sheet.separator else ""
    return [
        f", row {number}, column {_letters(index)}: {cell[:100]!r} stands under no heading{cause}; "
        f"leave the column out with --ignore {_letters(index)}"
    ]
