"""What the heading of a column of orders means: which of our columns it is, and in which unit."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from scheduler.tables.orders.erps import erp_of
from scheduler.tables.reading import Reading
from scheduler.tables.texts import fold, plain, unknown, words_of
from scheduler.tables.values import UNITS_S
from taktsight_api.errors import BadInput

REQUIRED = ("job", "operation", "resources", "duration")
OF_A_LIST = ("job", "part", "quantity")
"""What a list of orders needs, whose steps come from routings."""
SPANS = ("duration", "setup", "lag", "max_lag", "wait_after")
SYNONYMS = {
    "job": "order, work order, production order, job order, shop order, manufacturing order, wo",
    "operation": "op, step, task, routing step, activity",
    "resources": "resource, machine, machines, work center, work centre, work centers, "
    "work centres, workstation, station, eligible resources, eligible machines",
    "duration": "processing time, process time, run time, operation time",
    "unit": "time unit, duration unit, run time unit of meas. code, zeiteinheit",
    "release": "release date, release time, earliest start, ready date",
    "due": "due date, due time, due by, deadline, delivery date",
    "promise": "promised, promise date, promised date, promise time, promised delivery date",
    "weight": "tardiness weight",
    "gain": "benefit, profit",
    "penalty": "late penalty",
    "split": "splittable, interruptible",
    "pin": "pinned, pinned start, fixed start",
    "family": "setup family, product family",
    "skill": "operator skill, required skill",
    "quantity": "qty, pieces, pcs",
    "recipe": "",
    "pieces_per_cycle": "cavities, parts per cycle",
    "cycles_per_piece": "strokes per piece",
    "after": "predecessor, predecessors, depends on",
    "lag": "wait, wait time, time lag",
    "setup": "setup time, setup duration",
    "needs": "need, further resources, additional resources, secondary resources",
    "attention": "operator attention",
    "transfer": "transfer batch, transfer batch size, transfer quantity, transfer qty",
    "lots": "number of lots",
    "not_before": "",
    "max_lag": "maximum lag, max wait, maximum wait",
    "after_job": "after jobs, after order, after orders",
    "part": "",
    "done": "qty done, quantity done, pieces done, good pieces, good quantity, good qty",
    "status": "operation status, op status",
    "order_status": "job status",
    "base_quantity": "",
}
"""Only words that can mean nothing else: "priority" may rise or fall, "start" may be a plan's."""

ERP_HEADINGS = {
    "job": "job num, prod. order, fertigungsauftrag, produktionsauftrag, fa, auftrag, aufnr, "
    "arbeitsauftrag, reference, referenz",
    "operation": "opr seq, operation/activity, vorgang, vornr, arbeitsgang, ag, arbeitsschritt, "
    "op code, work orders, work orders/work order, arbeitsaufträge, arbeitsaufträge/arbeitsauftrag",
    "resources": "machine center, arbeitsplatz, arbpl, maschine, ressource, arbeitsstation, "
    "resource grp, resource group, arbeitsplatzgruppe, workstation type",
    "duration": "expected duration, expected time required, est prod hours, time in mins, dauer, "
    "erwartete dauer, bearbeitungszeit, bearbeitungsdauer, ausführungszeit, vorgangsdauer, "
    "stückzeit",
    "release": "frühester start, freigabedatum",
    "due": "req due date, expected delivery date, basic finish date, basic finish, liefertermin, "
    "lieferdatum, fälligkeitsdatum, frist, eckendtermin, endtermin, voraussichtlicher liefertermin",
    "quantity": "operation quantity, input quantity, run qty, vorgangsmenge, einsatzmenge, "
    "qty to manufacture, quantity to produce, order quantity, prod qty, menge, stückzahl, "
    "auftragsmenge, zu produzierende menge, herzustellende menge",
    "family": "rüstfamilie",
    "after": "vorgänger",
    "lag": "wartezeit, liegezeit",
    "setup": "rüstzeit, rüsten, rüstdauer, est set hours",
    "done": "qty completed, completed qty, quantity completed, completed quantity, gutmenge, "
    "quantity produced, produced quantity, finished quantity, confirmed yield, istmenge, "
    "fertigmenge, gefertigte menge, rückgemeldete menge",
    "status": "vorgangsstatus, state, zustand",
    "order_status": "auftragsstatus",
    "base_quantity": "basismenge",
    "transfer": "send-ahead quantity, weitergabemenge, mindestweitergabemenge",
    "setup_unit": "setup time unit",
    "wait_after": "",
    "wait_after_unit": "",
    "sub_assembly": "",
}
"""Words of the trade that hold in any table; `erps` has those that need their product's other
headings. Where a table has several for one of our columns, the earliest here counts."""

_ID = "(?:id|no|nr|num|number|nummer|name|code)?"
PART = re.compile(
    rf"(?:part|product|item|article|artikel|produkt|teil|itemtomanufacture|productionitem){_ID}"
    "|material(?:no|nr|number|nummer)|teilenummer"
)
_FOR_PEOPLE = re.compile(
    rf"(?:remark|note|comment|memo|customer|client|part|product|item|article|material|drawing"
    rf"|kunden?|bemerkung|kommentar|zeichnung|company|plant|werk|unternehmen|responsible"
    rf"|verantwortlich|bom|routing|salesorder|uom|unitofmeasure|mengeneinheit|maßeinheit)s?{_ID}"
    rf"|\w*(?:desc|description|bezeichnung|beschreibung|shorttext)|\w*kurztext\w*|{PART.pattern}"
)
"""Headings of columns that describe the work, and can have no bearing on its plan."""
_TABLE_NAME = re.compile(
    r"^job(?:oper|head|opdtl)[_.]|^(?:work orders|arbeitsaufträge)/"
    r"|\((?:operations|arbeitsgänge|vorgänge|meinh|gmein|beaze|rstze)\)$",
    re.IGNORECASE,
)
"""What Epicor, Odoo, ERPNext and SAP put around a field's name."""

_PER_PIECE = re.compile(
    r"(?:(?<![^\W_])(?:per|je|pro)|/)[ _-]*(?:piece|pcs?|part|unit|item|ea|each|stück|stk|st)"
    r"(?![^\W_])|\beach\b|\bstück(?=zeit)"
)
_CLOCK = re.compile(r"\b(?:(hh?|std)]?:m(?:m|in)(?::ss)?|(mm?|min):s(?:s|ec|ek))\b")
UNMISTAKABLE_UNIT = re.compile(
    r"(hours|hrs|stunden|horas|heures|seconds|secs|sekunden|minutes|minuten|\bdays|\btage)$"
)
"""Others count only as a heading's last word, as the "Std" of "Std time" is no hour."""

MAPPED, OURS, FROM_AN_ERP = range(3)
"""Ranks. Of two headings that mean the same column, the one of the lower rank counts."""


class Measure(NamedTuple):
    """What a heading says of the numbers under it."""

    words: list[str]
    """The heading's other words."""
    unit_s: int | None
    per_piece: bool


class Meaning(NamedTuple):
    """The column of ours that a heading stands for."""

    name: str
    rank: int = OURS
    unit_s: int | None = None
    per_piece: bool = False


def _names(table: dict[str, str], rank: int, step: int) -> dict[str, Meaning]:
    endings = ("", "id", "no", "nr", "number", "nummer", "snr", "snummer", "nnr", "nnummer", "name")
    return {
        plain(word) + ending: Meaning(name, rank + step * at + (ending == "name"))
        for name, words in table.items()
        for at, word in enumerate(filter(None, (name, *words.split(", "))))
        for ending in (endings if name in REQUIRED[:3] else ("",))
    }


_NAMES = _names(ERP_HEADINGS, FROM_AN_ERP, 1) | _names(SYNONYMS, OURS, 0)


def measure(heading: str) -> Measure:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200])  # As in EstProdHours.
    rest, per_piece = _PER_PIECE.subn(" ", fold(spaced))
    words = words_of(
        _CLOCK.sub(lambda clock: clock[1][:1].replace("s", "h") if clock[1] else "min", rest)
    )
    for at, word in reversed(list(enumerate(words))):
        found = UNMISTAKABLE_UNIT.search(word)
        if unit := word if word in UNITS_S and at == len(words) - 1 else found and found[1]:
            others = [*words[:at], word.removesuffix(unit), *words[at + 1 :]]
            return Measure(list(filter(None, others)), UNITS_S[unit], bool(per_piece))
    return Measure(words, None, bool(per_piece))


def meaning_of(heading: str) -> Meaning | None:
    """For "Due date", "work_order_no", "Duration (h)" or "Run time (min/pc)"."""
    bare = _TABLE_NAME.sub("", heading[:200].strip())
    known = _NAMES.get(plain(heading)) or _NAMES.get(plain(bare))
    if known and known.name not in SPANS:
        return known
    if PART.fullmatch(plain(bare)):
        return Meaning("part", FROM_AN_ERP + plain(bare).endswith("name"))
    words, unit_s, per_piece = measure(bare)
    rest = "".join(words).removesuffix("in")
    known = known or (_NAMES.get(rest) if unit_s or per_piece else None)
    is_time = rest in ("time", "zeit") or (per_piece and rest == "run")
    is_unit_alone = unit_s and not rest and (per_piece or len(plain(bare)) >= 5)
    if not known and ((is_time and (unit_s or per_piece)) or is_unit_alone):
        known = Meaning("duration")
    if known and (known.name == "duration" or (known.name in SPANS and not per_piece)):
        return known._replace(unit_s=unit_s, per_piece=per_piece)
    return None


class Headings:
    """The meanings of one header's headings: the user's mapping, then an ERP's, then our own."""

    def __init__(self, reading: Reading, header: Sequence[str], of_routings: bool = False) -> None:
        self._ignored = set(map(plain, reading.ignore))
        self._header, self.erp, self.of_routings = header, erp_of(header), of_routings
        self._mapped = {}
        for theirs, ours in reading.columns.items():
            if (meaning := meaning_of(ours)) is None:
                raise BadInput(f"--column {theirs!r}: {unknown('column', ours, SYNONYMS)}")
            # "Zeit (h/Stk)=duration" is still in hours, and for one piece.
            _, unit_s, per_piece = measure(theirs)
            per_piece = meaning.name == "duration" and (meaning.per_piece or per_piece)
            unit_s = meaning.unit_s or unit_s
            self._mapped[plain(theirs)] = Meaning(meaning.name, MAPPED, unit_s, per_piece)

    def of(self, heading: str) -> Meaning | None:
        """What a heading means whatever stands beside it."""
        if self.is_ignored(heading):
            return None
        if mapped := self._mapped.get(plain(heading)):
            return mapped
        # A bare "Unit" is as often that of the quantity.
        return None if plain(heading) == "unit" else meaning_of(heading)

    def meanings(self, is_filled: Callable[[int], bool] = lambda _: True) -> dict[int, Meaning]:
        """By the column's index."""
        header = self._header
        found = {at: meaning for at, h in enumerate(header) if h and (meaning := self.of(h))}
        if not self.erp:
            return found
        mapped = {at: meaning for at, meaning in found.items() if meaning.rank == MAPPED}
        free = ["" if at in mapped or self.is_ignored(h) else h for at, h in enumerate(header)]
        theirs = self.erp.meanings(free, is_filled)
        known = {at: meaning for at, ours in theirs.items() if (meaning := meaning_of(ours))}
        taken = {meaning.name for meaning in known.values()}
        others = {at: m for at, m in found.items() if at not in theirs and m.name not in taken}
        return others | known | mapped

    def is_ignored(self, heading: str) -> bool:
        return plain(heading) in self._ignored

    def only_describes(self, heading: str) -> bool:
        return bool(_FOR_PEOPLE.fullmatch(plain(_TABLE_NAME.sub("", heading[:200]))))

    def is_unknown(self, heading: str) -> bool:
        """Whether the user has yet to say what becomes of a column that has no meaning."""
        is_left_out = "*" in self._ignored or self.is_ignored(heading)
        return not (is_left_out or self.only_describes(heading))

    def is_header(self) -> bool:
        """Three of the four will do, so that a missing column is named as such."""
        alone = (self._mapped.get(plain(c)) or meaning_of(c) for c in self._header[:1000] if c)
        in_context = self.meanings().values() if self.erp else ()
        names = {meaning.name for meaning in (*alone, *in_context) if meaning}
        if self.of_routings:
            return "part" in names and len(names.intersection(REQUIRED[1:])) >= 2
        if "part" in names and "job" not in names:
            return False
        return len(names.intersection(REQUIRED)) >= 3 or names.issuperset(OF_A_LIST)
