"""What the cells of an orders file mean, a column at a time. Each distinct text is read once."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain
from typing import Any

from scheduler.domain.limits import LOTS
from scheduler.domain.plant.site import zone_of
from scheduler.domain.work.jobs import likeness, needs_in
from scheduler.tables.orders.columns import UNIT_COLUMNS, Column
from scheduler.tables.orders.headings import REQUIRED, SPANS
from scheduler.tables.orders.needs import Needs, parse_attention, parse_needs
from scheduler.tables.orders.statuses import parse_status
from scheduler.tables.reading import DecimalMark, Reading
from scheduler.tables.texts import fold, look
from scheduler.tables.values import (
    UNITS_S,
    parse_number,
    parse_seconds,
    parse_time,
    shown_date_order,
    whole_seconds,
)
from taktsight_api.errors import BadInput
from taktsight_api.v1 import site_pb2
from taktsight_common.faults import MAX_FAULTS_SHOWN, Fault, fault_of
from taktsight_common.sheets import Sheet
from taktsight_common.workbooks.cells import UNCALCULATED, Formatted

_TIMES = ("release", "due", "promise", "pin", "not_before")
_COUNTS = ("quantity", "done", "base_quantity", "transfer", "lots")
_NUMBERS = (*SPANS, "weight", "gain", "penalty", *_COUNTS)
_COUNTED_IN = re.compile(
    r"(?<=\d) ?(?:kg|g|t|m[²³23m]?|cm|l|pcs?|pieces|stk|st|stück|ea|units?)\.?$", re.I
)
_NAMES = (*REQUIRED[:3], "needs", "after", "after_job", "family", "skill", "recipe", "part")
_DASHES = frozenset(("-", "--", "\u2013", "\u2014"))
_NOTHING = _DASHES | {"n/a", "na", "nan", "nat", "null", "none"}
_YES = frozenset(("yes", "y", "true", "1", "1.0", "ja", "wahr", "oui", "vrai"))
_NO = frozenset(("no", "n", "false", "0", "0.0", "nein", "falsch", "non", "faux"))
_ERROR = re.compile(r"#(?:N/A|NV|[A-Z]{3,12}(?:/0)?[!?]|#{2,})")
_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+\d\d")
_LIST_MARKS = re.compile(r"[,;/\n]| or ")
_BRACKETED = re.compile(r"\[([^][]*)\]")
"""A list as a program prints it: [4 5] or ['M1', 'M2']."""
_CURRENCY = "$\u20ac\xa3\xa5 \xa0\u202f"


class Cells:
    """Reads columns by the date order and the decimal mark that the whole table shows."""

    def __init__(
        self, sheet: Sheet, columns: dict[str, Column], site: site_pb2.Site, reading: Reading
    ) -> None:
        self._columns, self._site, self._adds = columns, site, reading.add_resources
        self._first_spellings: dict[str, str] = {}
        self._texts = {name: [r[c.index] for _, r in sheet.rows] for name, c in columns.items()}
        for name in columns.keys() & _NAMES if not sheet.separator else ():
            self._texts[name] = [t.shown if type(t) is Formatted else t for t in self._texts[name]]
        self._dates = reading.dates or shown_date_order(
            {text for name in _TIMES for text in self._texts.get(name, ())}
        )
        numbers = [column.index for column in columns.values() if column.name in _NUMBERS]
        stated = reading.decimal == DecimalMark.COMMA if reading.decimal else None
        self._comma = sheet.decimal_comma_in(numbers) if stated is None else stated
        # Nobody orders 1.000 of a piece, so commas between the cells do not settle that.
        is_open = stated is None and "quantity" in columns
        self._count_comma = sheet.decimal_comma_in(numbers, False) if is_open else stated

    def read(self, name: str) -> tuple[list[Any], dict[int, Fault]]:
        """The column's values, None where empty or wrong, and what is wrong by the row's index."""
        keys: list[Any] = self._texts[name]
        parse = self._parser(name)
        with_units = next((c for c in UNIT_COLUMNS.get(name, ()) if c in self._columns), "")
        if name == "setup" and with_units == "unit" and self._columns[name].unit_s:
            with_units = ""
        if with_units:
            keys = list(zip(keys, self.read(with_units)[0], strict=True))
        values, causes = {}, {}
        for key in dict.fromkeys(keys):
            given = key if with_units else (key,)
            try:
                values[key] = None if _is_empty(name, given[0]) else parse(*given)
            except BadInput as error:
                causes[key] = fault_of(error)
                if len(causes) > MAX_FAULTS_SHOWN:
                    break
        faults = {at: causes[key] for at, key in enumerate(keys) if key in causes} if causes else {}
        return list(map(values.get, keys)), faults

    def _parser(self, name: str) -> Callable[..., object]:
        match name:
            case "release" | "due" | "promise" | "pin" | "not_before":
                zone = zone_of(self._site)
                is_deadline = name in ("due", "promise")
                return partial(parse_time, zone=zone, dates=self._dates, end_of_day=is_deadline)
            case "duration" | "setup" | "lag" | "max_lag" | "wait_after":
                return partial(self._seconds, self._columns[name])
            case "unit" | "setup_unit" | "wait_after_unit":
                return _unit_s
            case "pieces_per_cycle" | "cycles_per_piece":
                return self._ratio
            case "weight" | "gain" | "penalty":
                return lambda text: parse_number(
                    text.strip(_CURRENCY) if _priced(text) else text, self._comma
                )
            case "quantity" | "done" | "base_quantity" | "transfer":
                return self._quantity
            case "lots":
                return self._lots
            case "attention":
                return partial(parse_attention, decimal_comma=self._comma)
            case "status" | "order_status":
                return parse_status
            case "split":
                return _yes_or_no
        return self._name_parser(name)

    def _name_parser(self, name: str) -> Callable[[str], object]:
        site = self._site
        match name:
            case "part":
                return fold if "resources" in self._columns else self._id
            case "after_job":
                known = {self._first_spellings.setdefault(look(t), t) for t in self._texts["job"]}
                return partial(_listed, known, spelling(known))
            case "needs":
                return self._needs()
            case "after":
                return lambda text: () if text in {*_DASHES, "[]"} else _names(text, self._id)
            case "resources":
                return self._resources()
            case "skill":
                return spelling(s for operator in site.operators.values() for s in operator.skills)
            case "family":
                setups = [
                    setup for resource in site.resources.values() for setup in resource.setups
                ]
                return spelling(f for setup in setups for f in (setup.from_family, setup.to_family))
        return self._id

    def _id(self, text: str) -> str:
        """Ids that cannot be told apart by eye are one id, spelled as it was first."""
        if _ROUNDED_ID.fullmatch(text):
            raise BadInput(
                f"{text!r} is an id that a spreadsheet has rounded; format the column as text"
            )
        return self._first_spellings.setdefault(look(text), text)

    def _quantity(self, text: str) -> float:
        bare = _COUNTED_IN.sub("", text) if text[-1] > "9" else text
        if not 0 <= (number := parse_number(bare, self._count_comma)) < 2**53:
            raise BadInput(f"{text!r} is no quantity")
        return number

    def _lots(self, text: str) -> int:
        if (number := self._quantity(text)) % 1 or number > LOTS:
            raise BadInput(f"{text!r} is no whole number of lots up to {LOTS:,}")
        return int(number)

    def _known_resources(self) -> set[str]:
        steps = (step for routing in self._site.routings.values() for step in routing.steps)
        options = (option for step in steps for option in step.options)
        routed = (name for o in options for name in (o.resource, *dict(needs_in(o.needs))))
        return set(self._site.resources or routed)

    def _needs(self) -> Callable[[str], tuple[Needs, ...]]:
        """A need that the site does not list is spelled as the table has it first."""
        in_site = spelling(known := self._known_resources(), likeness)
        written = (
            name for text in dict.fromkeys(self._texts["resources"]) for name in _parts(text)
        )
        first = {likeness(name): name for name in written}

        @cache
        def spelled(name: str) -> str:
            found = in_site(name)
            return found if found in known else first.setdefault(likeness(name), name)

        return lambda text: tuple(parse_needs(text, spelled, known))

    def _seconds(self, column: Column, text: str, unit_s: int | None = None) -> float:
        """The time for one piece is rounded only once it has been multiplied."""
        seconds = parse_seconds(text, unit_s or column.unit_s, self._comma)
        return seconds if column.per_piece else whole_seconds(seconds)

    def _ratio(self, text: str) -> float:
        if (number := parse_number(text, self._comma)) <= 0:
            raise BadInput(f"{text!r} is not above 0")
        return number

    def _resources(self) -> Callable[[str], tuple[str, ...]]:
        site = self._site
        spelled = cache(spelling(known := self._known_resources(), likeness))
        if site.resources and not self._adds:
            return partial(_listed, known, spelled)
        written = dict.fromkeys(known) | {
            name: None for text in dict.fromkeys(self._texts["resources"]) for name in _parts(text)
        }

        def alternatives(name: str) -> list[str]:
            """M1/M2 is a list, and so is saw/mill where other rows name each of the two."""
            parts = [part.strip() for part in name.split("/")]
            stems = {re.sub(r"\d+$", "#", part) for part in parts}
            is_series = len(stems) == 1 and stems.pop().endswith("#") and not parts[0].isdecimal()
            return parts if is_series or all(part in written for part in parts) else [name]

        # With no site to refuse it, a slip of the pen would add a machine to the plant.
        first: dict[str, str] = {}
        for name in (part for whole in written for part in alternatives(whole)):
            first.setdefault(likeness(name), name)

        def checked(name: str) -> str:
            if spelled(name) in known:
                return spelled(name)
            if look(other := first[likeness(name)]) != look(name):
                raise BadInput(
                    f"{name!r} is also written {other!r}; "
                    "write it one way, or list the resources in a site file"
                )
            if re.search("[,;/\n]", name):
                raise BadInput(
                    f"{name[:100]!r} looks like several resources; separate them with |, "
                    "or list the name in a site file"
                )
            return other

        expanded = cache(lambda n: [n] if n in known else list(map(checked, alternatives(n))))
        names = partial(_listed, known, spelled) if site.resources else partial(_names, one=str)
        return lambda text: tuple(dict.fromkeys(chain(*map(expanded, names(text)))))


def _listed(known: set[str], spelled: Callable[[str], str], text: str) -> tuple[str, ...]:
    """With the known names to go by, "lathe 1, lathe 2" is as plain as with a bar."""
    names: list[str] = []
    for name in _names(text, spelled):
        parts = [spelled(part.strip()) for part in _LIST_MARKS.split(name)]
        names += parts if name not in known and all(p in known for p in parts) else [name]
    return tuple(dict.fromkeys(names))


def _is_empty(name: str, text: str) -> bool:
    if not text:
        if name in REQUIRED:
            raise BadInput("is empty")
        return True
    if name == "part":
        return False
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
    if text[:1] == "[" and (listed := _BRACKETED.fullmatch(text)):
        names = re.split(
            "[,;|]" if re.search("[,;|]", text) else r"(?<=['\"]) +|(?<=\d) +", listed[1]
        )
        return filter(None, (name.strip(" '\"") for name in names))
    return filter(None, map(str.strip, text.split("|")))


def _names(text: str, one: Callable[[str], str]) -> tuple[str, ...]:
    if names := tuple(dict.fromkeys(map(one, _parts(text)))):
        return names
    raise BadInput(f"{text[:100]!r} names nothing")


def spelling(names: Iterable[str], key: Callable[[str], str] = fold) -> Callable[[str], str]:
    """The site's own spelling of a name, where it has only one with the same key."""
    spellings: dict[str, set[str]] = {}
    for name in names:
        spellings.setdefault(key(name), set()).add(name)
    only = {folded: found.pop() for folded, found in spellings.items() if len(found) == 1}
    return lambda text: only.get(key(text), text)


def _unit_s(text: str) -> int:
    if (unit_s := UNITS_S.get(text.lower().rstrip("."))) is None:
        raise BadInput(f"{text[:100]!r} is no unit of time, such as s, min or h")
    return unit_s


def _yes_or_no(text: str) -> bool:
    if text.lower() not in _YES | _NO:
        raise BadInput(f"{text[:100]!r} is neither yes nor no")
    return text.lower() in _YES
