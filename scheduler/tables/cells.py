"""What the cells of an orders file mean, a column at a time. Each distinct text is read once."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from scheduler.domain.plant.site import zone_of
from scheduler.tables.columns import REQUIRED, Column
from scheduler.tables.reading import DecimalMark, Reading
from scheduler.tables.texts import fold, look
from scheduler.tables.values import (
    parse_duration,
    parse_number,
    parse_seconds,
    parse_time,
    shown_date_order,
)
from taktsight_api.errors import BadInput
from taktsight_api.v1 import site_pb2
from taktsight_common.sheets import Sheet
from taktsight_common.workbooks import UNCALCULATED

_TIMES = ("release", "due", "pin")
_NUMBERS = ("duration", "lag", "weight", "gain", "penalty", "quantity")
_DASHES = frozenset(("-", "--", "\u2013", "\u2014"))
_NOTHING = _DASHES | {"n/a", "na", "nan", "nat", "null", "none"}
_YES = frozenset(("yes", "y", "true", "1", "1.0", "ja", "wahr", "oui", "vrai"))
_NO = frozenset(("no", "n", "false", "0", "0.0", "nein", "falsch", "non", "faux"))
_ERROR = re.compile(r"#(?:N/A|NV|[A-Z]{3,12}(?:/0)?[!?]|#{2,})")
_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+\d\d")
_LIST_MARKS = re.compile(r"[,;/\n]| or ")
_CURRENCY = "$\u20ac\xa3\xa5 \xa0\u202f"


class Cells:
    def __init__(
        self, sheet: Sheet, columns: dict[str, Column], site: site_pb2.Site, reading: Reading
    ) -> None:
        self._columns, self._site = columns, site
        self._first_spellings: dict[str, str] = {}
        self._texts = {name: [r[c.index] for _, r in sheet.rows] for name, c in columns.items()}
        self._dates = reading.dates or shown_date_order(
            {text for name in _TIMES for text in self._texts.get(name, ())}
        )
        self._comma = (
            reading.decimal == DecimalMark.COMMA
            if reading.decimal
            else sheet.decimal_comma_in(c.index for c in columns.values() if c.name in _NUMBERS)
        )

    def read(self, name: str) -> tuple[list[Any], dict[int, str]]:
        """The column's values, None where empty or wrong, and what is wrong by the row's index."""
        texts, parse = self._texts[name], self._parser(name)
        values, causes = {}, {}
        for text in dict.fromkeys(texts):
            try:
                values[text] = None if _is_empty(name, text) else parse(text)
            except BadInput as error:
                values[text], causes[text] = None, str(error)
        faults = {at: causes[t] for at, t in enumerate(texts) if t in causes} if causes else {}
        return [values[text] for text in texts], faults

    def _parser(self, name: str) -> Callable[[str], object]:
        site = self._site
        match name:
            case "release" | "due" | "pin":
                zone = zone_of(site)
                return partial(parse_time, zone=zone, dates=self._dates, end_of_day=name == "due")
            case "duration" | "lag":
                column = self._columns[name]
                parse = parse_seconds if column.per_piece else parse_duration
                return partial(parse, unit_s=column.unit_s, decimal_comma=self._comma)
            case "weight" | "gain" | "penalty":
                return lambda text: parse_number(
                    text.strip(_CURRENCY) if _priced(text) else text, self._comma
                )
            case "quantity":
                return self._quantity
            case "split":
                return _yes_or_no
            case "after":
                return lambda text: () if text in _DASHES else _names(text, self._id)
            case "resources":
                return self._resources()
            case "skill":
                return _spelling(s for operator in site.operators.values() for s in operator.skills)
            case "family":
                setups = [
                    setup for resource in site.resources.values() for setup in resource.setups
                ]
                return _spelling(
                    f for setup in setups for f in (setup.from_family, setup.to_family)
                )
        return self._id

    def _id(self, text: str) -> str:
        """Ids that cannot be told apart by eye are one id, spelled as it was first."""
        if _ROUNDED_ID.fullmatch(text):
            raise BadInput(
                f"{text!r} is an id that a spreadsheet has rounded; format the column as text"
            )
        return self._first_spellings.setdefault(look(text), text)

    def _quantity(self, text: str) -> int:
        number = parse_number(text, self._comma)
        if not number.is_integer() or not 0 <= number < 2**53:
            raise BadInput(f"{text!r} is not a whole number of pieces")
        return int(number)

    def _resources(self) -> Callable[[str], tuple[str, ...]]:
        if self._site.resources:
            return partial(self._listed, cache(_spelling(self._site.resources)))
        # With no site to refuse it, a slip of the pen would add a machine to the plant.
        first: dict[str, str] = {}
        for name in dict.fromkeys(_parts("|".join(dict.fromkeys(self._texts["resources"])))):
            first.setdefault(fold(name), name)

        @cache
        def checked(name: str) -> str:
            if look(other := first[fold(name)]) != look(name):
                raise BadInput(
                    f"{name!r} is also written {other!r}; "
                    "write it one way, or list the resources in a site file"
                )
            if re.search("[,;\n]", name):
                raise BadInput(
                    f"{name[:100]!r} looks like several resources; separate them with |, "
                    "or list the name in a site file"
                )
            return other

        return partial(_names, one=checked)

    def _listed(self, spelled: Callable[[str], str], text: str) -> tuple[str, ...]:
        """With the site's names to go by, "lathe 1, lathe 2" is as plain as with a bar."""
        known, names = self._site.resources, list[str]()
        for name in _names(text, spelled):
            parts = [spelled(part.strip()) for part in _LIST_MARKS.split(name)]
            names += parts if name not in known and all(p in known for p in parts) else [name]
        return tuple(dict.fromkeys(names))


def _is_empty(name: str, text: str) -> bool:
    if not text:
        if name in REQUIRED:
            raise BadInput("is empty")
        return True
    if text == UNCALCULATED:
        raise BadInput("holds a formula with no result; save the file from a spreadsheet program")
    if text[0] == "#" and _ERROR.fullmatch(text):
        raise BadInput(f"holds the spreadsheet error {text[:20]}")
    if name in REQUIRED or name == "after":
        return False
    return text in _DASHES if name in ("family", "skill", "recipe") else text.lower() in _NOTHING


def _priced(text: str) -> bool:
    return text[0] in _CURRENCY or text[-1] in _CURRENCY


def _parts(text: str) -> Iterable[str]:
    return filter(None, map(str.strip, text.split("|")))


def _names(text: str, one: Callable[[str], str]) -> tuple[str, ...]:
    if names := tuple(dict.fromkeys(map(one, _parts(text)))):
        return names
    raise BadInput(f"{text[:100]!r} names nothing")


def _spelling(names: Iterable[str]) -> Callable[[str], str]:
    """The site's own spelling of a name, where only one differs from it in case alone."""
    spellings: dict[str, set[str]] = {}
    for name in names:
        spellings.setdefault(fold(name), set()).add(name)
    only = {folded: found.pop() for folded, found in spellings.items() if len(found) == 1}
    return lambda text: only.get(fold(text), text)


def _yes_or_no(text: str) -> bool:
    if text.lower() not in _YES | _NO:
        raise BadInput(f"{text[:100]!r} is neither yes nor no")
    return text.lower() in _YES
