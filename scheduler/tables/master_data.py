"""Tables of resources, shifts, dated hours, skills, changeovers and routings, for a site.

A table's headings say which kind it is. It replaces what the site has for each name that it
mentions, and leaves the rest alone.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from scheduler.calendars import parse_period, parse_shift
from scheduler.domain import limits
from scheduler.domain.plant.site import FASTEST, SLOWEST, add_resources, check_site
from scheduler.domain.work.jobs import likeness
from scheduler.domain.work.routings import routing_faults
from scheduler.tables.orders import Orders, whole_file_faults
from scheduler.tables.orders.headings import measure
from scheduler.tables.orders.layouts import TOTAL_OR_COMMENT
from scheduler.tables.orders.tables import TableFinder
from scheduler.tables.periods import days_in, doubt_about, spell_period
from scheduler.tables.reading import DecimalMark, Reading
from scheduler.tables.texts import fold, plain
from scheduler.tables.values import parse_number, parse_seconds, shown_date_order
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Calendar, Operator, Resource, Site
from taktsight_common.faults import BadFile, Fault
from taktsight_common.sheets import Sheet, parse_sheet, read_bytes, tabs_with

HOLIDAYS_IN_A_ROW = 366

_HEADINGS = {
    "resource": "resources, machine, work center, work centre, workstation, station, ressource, "
    "maschine, arbeitsplatz",
    "calendar": "working hours, shift model, shift plan, kalender, schichtmodell, arbeitszeit",
    "capacity": "kapazität",
    "speed": "efficiency, speed factor, zeitgrad, leistungsgrad, effektivität",
    "batch": "batches, batch resource, charge",
    "extra": "overtime, extra hours, überstunden, zusatzschicht, sonderschicht",
    "days": "day, weekday, weekdays, day of week, tage, tag, wochentag, wochentage",
    "start": "begin, start time, work from, beginn, anfang",
    "end": "end time, work to, ende",
    "shift": "shifts, schicht",
    "date": "holiday, closed, datum, feiertag",
    "operator": "employee, worker, person, mitarbeiter, bediener, werker",
    "skills": "skill, qualification, qualifikation, qualifikationen",
    "from": "from family, from setup, from/to, von, von/nach",
    "to": "until, to family, to setup, bis, nach",
    "minutes": "setup, setup time, changeover, duration, rüstzeit, dauer",
    "remark": "remarks, note, notes, comment, description, name, reason, bezeichnung, bemerkung",
}
_NAMES = {
    plain(word) + ending: name
    for name, words in _HEADINGS.items()
    for word in (name, *words.split(", "))
    for ending in ("", "id", "no", "nr", "name")
}
_KINDS = (
    ("date", "holidays"),
    ("extra", "holidays"),
    ("operator from to", "holidays"),
    ("operator", "skills"),
    ("calendar days", "shifts"),
    ("calendar shift", "shifts"),
    ("calendar start", "shifts"),
    ("resource from minutes", "changeovers"),
    ("from to", "holidays"),
    ("resource from", "changeovers"),
    ("resource", "resources"),
)
"""The first whose columns a table has."""
_COLUMNS = {
    "resources": "resource calendar capacity speed batch",
    "shifts": "calendar days start end from to shift",
    "skills": "operator skills calendar",
    "holidays": "date extra from to start end shift calendar resource operator",
    "changeovers": "resource from to minutes",
}
"""In the order in which they are read, as later kinds refer to earlier ones."""
_GERMAN_DAYS = {"mo": "Mon", "di": "Tue", "mi": "Wed", "do": "Thu", "so": "Sun"}
_GERMAN_DAY = re.compile(
    r"\b(?:(mo|di|do|so|fr|sa)(?:n?tag|enstag|nnerstag|nntag|eitag|mstag)?|(mi)(?:ttwoch)?)\b\.?"
)
_CLOCK = re.compile(r"\d\d?(?:[:.]\d\d)?")
_MIDNIGHT = re.compile(r"[ T]0?0:00(?::00)?")
_NO_MARK = ("", "-", "0", "no", "n", "nein", "false")


def read_master_data(paths: Sequence[Path], site: Site, reading: Reading) -> Orders:
    return parse_master_data(((read_bytes(path), str(path)) for path in paths), site, reading)


def parse_master_data(files: Iterable[tuple[bytes, str]], site: Site, reading: Reading) -> Orders:
    """Returns no jobs, but the changed site and the notes. Raises `BadFile`."""
    result, tables, routings = Orders(site), [], []
    has_routings = TableFinder(site, reading, of_routings=True).is_header

    def is_header(cells: list[str]) -> bool:
        return bool(_kind_of(cells, reading)) or has_routings(cells)

    for data, name in files:
        with whole_file_faults(name):
            chosen = [reading.sheet] if reading.sheet else tabs_with(data, name, is_header)
            for tab in chosen or [""]:
                sheet = parse_sheet(data, name, is_header, tab, reading.encoding)
                if has_routings(sheet.header):
                    routings.append((data, name, reading, tab))
                else:
                    tables.append(_MasterTable(sheet, result.site, reading))
    cleared: set[tuple[str, str]] = set()
    tables.sort(key=lambda table: (table.kind != "shifts", list(_COLUMNS).index(table.kind)))
    if faults := [fault for table in tables for fault in table.read(cleared)]:
        raise BadFile(faults)
    for given in routings:
        result.take_routings(*given)
    check_site(result.site)
    limits.refuse(routing_faults(result.site))
    return result


def _name_of(heading: str, reading: Reading) -> str:
    if plain(heading) in map(plain, reading.ignore):
        return "remark"
    mapped = {plain(theirs): ours for theirs, ours in reading.columns.items()}
    heading = mapped.get(plain(heading), heading)
    if name := _NAMES.get(plain(heading)):
        return name
    words, unit_s, _ = measure(heading)
    return "minutes" if unit_s and _NAMES.get("".join(words) or "setup") == "minutes" else ""


def _kind_of(header: list[str], reading: Reading) -> str:
    names = {_name_of(heading, reading) for heading in header[:1000] if heading}
    return next((kind for needed, kind in _KINDS if names.issuperset(needed.split())), "")


class _MasterTable:
    """One sheet of master data. Headings that are not ours may be a matrix's skills or families."""

    def __init__(self, sheet: Sheet, site: Site, reading: Reading) -> None:
        self._sheet, self._site, self._reading = sheet, site, reading
        self.kind = _kind_of(sheet.header, reading)
        if not self.kind:
            kinds = f"{', '.join(_COLUMNS)} or routings"
            raise BadFile([self._fault(sheet.header_row, f"the headings are none of {kinds}")])
        self._at: dict[str, int] = {}
        self._others: dict[int, str] = {}
        for at, heading in enumerate(sheet.header):
            if (name := _name_of(heading, reading)) in _COLUMNS[self.kind].split():
                if self._at.setdefault(name, at) != at:
                    raise BadFile([self._fault(sheet.header_row, f"two columns mean {name}")])
            elif name != "remark" and any(cells[at] for _, cells in sheet.rows):
                self._others[at] = heading
        stated = reading.decimal == DecimalMark.COMMA
        self._comma = stated if reading.decimal else sheet.decimal_comma
        texts = (
            {cell for _, cells in sheet.rows for cell in cells} if self.kind == "holidays" else ()
        )
        self._dates = reading.dates or shown_date_order(d for t in texts for d in days_in(t))
        self._changeovers: dict[tuple[str, str, str], float] = {}

    def read(self, cleared: set[tuple[str, str]]) -> Iterator[Fault]:
        """Changes the site. `cleared` holds the lists that an earlier row has begun anew."""
        site, self._cleared = self._site, cleared
        self._spellings = {likeness(name): name for name in site.resources}
        skills = (skill for operator in site.operators.values() for skill in operator.skills)
        known: dict[str, Iterable[str]]
        known = {"calendar": site.calendars, "operator": site.operators, "skill": skills}
        self._first_written = {(k, fold(name)): name for k in known for name in known[k]}
        listed = {"skills": "skills", "changeovers": "to"}.get(self.kind)
        is_matrix = listed is not None and listed not in self._at
        if "*" in self._reading.ignore and not is_matrix:
            self._others = {}
        if unknown := [h for h in self._others.values() if not (is_matrix and h)]:
            for heading in unknown:
                cause = f"unknown column {heading[:100]!r} in a table of {self.kind}"
                yield self._fault(self._sheet.header_row, f"{cause}; leave it out with --ignore")
            return
        take: Callable[[dict[str, str], list[str]], None] = getattr(self, f"_take_{self.kind}")
        for number, cells in self._sheet.rows:
            label = next(filter(None, cells))[:200]
            if TOTAL_OR_COMMENT.search(label) or not re.search(r"\w", "".join(cells)):
                continue
            try:
                take({name: cells[at] for name, at in self._at.items()}, cells)
            except (BadInput, ValueError) as error:
                yield self._fault(number, str(error))

    def _take_resources(self, row: dict[str, str], cells: list[str]) -> None:
        name = _checked(row, "resource")
        name = name if name in self._site.resources else self._spellings.get(likeness(name), name)
        self._spellings.setdefault(likeness(name), name)
        if not self._is_first(name):
            raise BadInput(f"the resource {name!r} is listed twice")
        if name not in self._site.resources and "calendar" not in row:
            add_resources(self._site, [name])
        resource = self._site.resources[name]
        if "calendar" in row:
            resource.calendar = self._calendar(row["calendar"])
        if text := row.get("capacity"):
            if (number := parse_number(text, self._comma)) % 1 or not 1 <= number <= 10_000:
                raise BadInput(f"the capacity {text!r} is no whole number from 1 to 10,000")
            resource.capacity = int(number)
        if "speed" in row:
            resource.ClearField("speed")
        if text := row.get("speed"):
            resource.speed = self._speed(text)
        if "batch" in row:
            resource.batch = row["batch"].lower() not in _NO_MARK

    def _speed(self, text: str) -> float:
        """An ERP gives an efficiency of 80, and means percent."""
        speed = parse_number(text.removesuffix("%").strip(), self._comma)
        speed /= 100 if text.endswith("%") or speed > FASTEST else 1
        limits.refuse(limits.range_faults(speed, "speed", FASTEST, SLOWEST))
        return speed

    def _take_shifts(self, row: dict[str, str], cells: list[str]) -> None:
        name = self._spelled("calendar", _checked(row, "calendar"))
        if "days" in row:
            _checked(row, "days")
        ends = (row.get("start") or row.get("from", ""), row.get("end") or row.get("to", ""))
        hours = "-".join(map(_clock, ends)) if any(ends) else row.get("shift", "")
        text = _GERMAN_DAY.sub(_english_day, f"{row.get('days', '')} {hours}"[:300].strip().lower())
        parse_shift(text := text.title())
        if doubt := doubt_about(text):
            raise BadInput(doubt)
        shifts = self._site.calendars[name].shifts
        if self._is_first(name):
            del shifts[:]
        shifts.append(text)

    def _take_holidays(self, row: dict[str, str], cells: list[str]) -> None:
        """They add to the closed times, or under "extra" to the open ones."""
        given = list(filter(None, map(row.get, ("date", "extra", "from", "start", "to", "end"))))
        clocks = [clock for clock in map(_clock, given) if _CLOCK.fullmatch(clock)]
        days = "..".join(text for text in given if not _CLOCK.fullmatch(_clock(text)))
        if days.count(":") == "".join(_MIDNIGHT.findall(days)).count(":"):  # They are whole days.
            days = _MIDNIGHT.sub("", days)
        text = spell_period(f"{days} {'-'.join(clocks) or row.get('shift', '')}", self._dates)
        first, last, hours = parse_period(text)
        if (last - first).days >= HOLIDAYS_IN_A_ROW:
            raise BadInput(f"it must last 1 to {HOLIDAYS_IN_A_ROW} days")
        if row.get("extra") and not hours:
            raise BadInput("extra time needs its hours, under start and end")
        for owner in self._owners(row):
            texts = owner.extra if row.get("extra") else owner.closed
            texts.extend({text}.difference(texts))

    def _owners(self, row: dict[str, str]) -> list[Calendar | Resource | Operator]:
        """Whose dates a row gives. If it names nobody, every calendar's."""
        site, owners = self._site, list[Calendar | Resource | Operator]()
        if row.get("resource"):
            owners += (site.resources[self._resource(name)] for name in row["resource"].split("|"))
        if written := row.get("operator"):
            if (name := self._spelled("operator", written)) not in site.operators:
                raise BadInput(f"the site has no operator {name[:200]!r}")
            owners.append(site.operators[name])
        if not (owners or site.calendars):
            raise BadInput("the site has no calendar to close; give its shifts first")
        one = self._calendar(row.get("calendar", ""))
        return owners or [site.calendars[name] for name in ([one] if one else site.calendars)]

    def _take_skills(self, row: dict[str, str], cells: list[str]) -> None:
        operator = self._site.operators[
            name := self._spelled("operator", _checked(row, "operator"))
        ]
        if self._is_first(name) and ("skills" in row or self._others):
            del operator.skills[:]
        marked = (skill for at, skill in self._others.items() if cells[at].lower() not in _NO_MARK)
        for written in map(str.strip, (*re.split("[|,;\n]", row.get("skills", "")), *marked)):
            if written and (skill := self._spelled("skill", written)) not in operator.skills:
                operator.skills.append(_checked({"skill": skill}, "skill"))
        if row.get("calendar"):
            operator.calendar = self._calendar(row["calendar"])

    def _take_changeovers(self, row: dict[str, str], cells: list[str]) -> None:
        times = [(family, cells[at]) for at, family in self._others.items()]
        if "to" in row:
            times = [(_checked(row, "to"), _checked(row, "minutes"))]
        unit_s = measure(self._sheet.header[self._at["minutes"]]).unit_s if "to" in row else None
        times = [(self._spelled("family", family), text) for family, text in times]
        before = self._spelled("family", _checked(row, "from"))
        known = self._site.resources
        for name in map(self._resource, _checked(row, "resource").split("|")):
            if self._is_first(name):
                del known[name].setups[:]
            for after, text in (pair for pair in times if pair[1] not in ("", "-")):
                minutes = parse_seconds(text, unit_s, self._comma) / 60
                if (name, before, after) in self._changeovers:
                    raise BadInput(f"from {before} to {after} is listed twice")
                self._changeovers[name, before, after] = minutes
                known[name].setups.add(from_family=before, to_family=after, minutes=minutes)

    def _spelled(self, kind: str, name: str) -> str:
        """As the site or an earlier row has it, whatever the letter case."""
        if name in getattr(self._site, f"{kind}s", ()):
            return name
        return self._first_written.setdefault((kind, fold(name)), name)

    def _is_first(self, name: str) -> bool:
        is_first = (self.kind, name) not in self._cleared
        self._cleared.add((self.kind, name))
        return is_first

    def _calendar(self, text: str) -> str:
        if (name := self._spelled("calendar", text)) and name not in self._site.calendars:
            raise BadInput(f"the site has no calendar {name[:200]!r}")
        return name

    def _resource(self, text: str) -> str:
        written = text.strip()
        name = (
            written if written in self._site.resources else self._spellings.get(likeness(written))
        )
        if name is None:
            raise BadInput(f"the site has no resource {written[:200]!r}")
        return name

    def _fault(self, row: int, cause: str) -> Fault:
        sheet = self._sheet
        place = f"{sheet.name}, sheet {sheet.tab}" if sheet.tab else sheet.name
        return Fault(cause, file=place, sheet=sheet.tab, row=row)


def _checked(row: dict[str, str], column: str) -> str:
    limits.refuse(limits.name_faults(text := row.get(column, ""), column))
    return str(getattr(text, "shown", text))


def _clock(text: str) -> str:
    """A spreadsheet gives a time of day with its seconds."""
    return re.sub(r"^(\d\d?:\d\d):00$", r"\1", text.lower().removesuffix("uhr").strip())


def _english_day(day: re.Match[str]) -> str:
    short = day[1] or day[2]
    return _GERMAN_DAYS.get(short, short)
