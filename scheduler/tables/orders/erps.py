"""The exports of common ERPs: the headings that give each away, and what its headings mean."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from scheduler.tables.texts import plain


@dataclass(frozen=True)
class Erp:
    """One product's names, in English and German. Lists are parted by commas."""

    name: str
    marks: str
    """Any one of these shows the product. `a + b` needs both."""
    columns: dict[str, str]
    """By our heading, theirs: the first that a table has counts, and each is used once."""
    misleading: str = ""
    """Headings that would otherwise be taken for ours."""
    noise: str = "$^"
    """A pattern for what the product writes around a field's name."""

    def key(self, heading: str) -> str:
        return plain(re.sub(self.noise, "", heading[:200].strip(), flags=re.IGNORECASE))

    def wrote(self, keys: set[str]) -> bool:
        return any(keys.issuperset(mark) for mark in self._marks)

    def meanings(self, header: Sequence[str], is_filled: Callable[[int], bool]) -> dict[int, str]:
        """Our heading by a column's index; empty where the column means nothing to a plan."""
        indices: dict[str, list[int]] = {}
        for at, heading in enumerate(header):
            for key in {plain(heading), self.key(heading)}:
                indices.setdefault(key, []).append(at)
        found: dict[int, str] = {}
        others = [at for key in _keys(self.misleading) for at in indices.get(key, ())]
        for ours, theirs in self.columns.items():
            free = [at for key in _keys(theirs) for at in indices.get(key, ()) if at not in found]
            others += free
            if free and (ours != "resources" or "operation" in found.values()):
                found[next(filter(is_filled, free), free[0])] = ours
        return dict.fromkeys(others, "") | found

    @cached_property
    def _marks(self) -> list[set[str]]:
        return [set(map(plain, mark.split(" + "))) for mark in self.marks.split(", ")]


def _keys(names: str) -> list[str]:
    return list(map(plain, filter(None, names.split(", "))))


def _under(parents: str, fields: str) -> str:
    """Odoo heads a field of an order's lines "Lines/Field"."""
    return ", ".join(f"{p}/{field}" for p in parents.split(", ") for field in fields.split(", "))


_LINES = "work orders, arbeitsaufträge, workorder_ids, operations, vorgänge, operation_ids"
_CENTER = "work center, arbeitsplatz, workcenter_id, work center/work center, workcenter_id/name"

ERPS = (
    Erp(
        "Odoo",
        f"{_under(_LINES, _CENTER)}, manufacturing order + work center + expected duration, "
        "fertigungsauftrag + erwartete dauer, production_id + workcenter_id, "
        "reference + product + state, reference + product + component status, "
        "referenz + produkt + status, name + product_id + product_qty, "
        "bill of material + work center, stückliste + arbeitsplatz",
        {
            "job": "manufacturing order, fertigungsauftrag, production_id, reference, referenz, "
            "name",
            "operation": _under(_LINES, "work order, arbeitsauftrag, operation, vorgang, name")
            + ", work order, arbeitsauftrag, operation, vorgang, name, work orders, operations, "
            "arbeitsaufträge, vorgänge",
            "resources": f"{_under(_LINES, _CENTER)}, {_CENTER}",
            "duration (min)": _under(
                _LINES,
                "expected duration, erwartete dauer, duration_expected, manual duration, "
                "manuelle dauer, time_cycle_manual, default duration, duration, dauer",
            )
            + ", expected duration, erwartete dauer, duration_expected, manual duration, "
            "manuelle dauer, duration (minutes), dauer (minuten)",
            "part": "product, produkt, product_id, product_tmpl_id, product/internal reference, "
            "bill of material, stückliste",
            "quantity": "quantity to produce, zu produzierende menge, qty, product_qty, "
            "qty_production, original production quantity, ursprüngliche produktionsmenge, "
            "quantity, menge",
            "done": _under(_LINES, "quantity produced, produzierte menge, qty_produced")
            + ", quantity produced, produzierte menge, qty_produced",
            "due": "deadline, frist, date_deadline",
            "status": _under(_LINES, "status, state"),
            "order status": "state, status",
        },
        "duration, dauer",
    ),
    Erp(
        "ERPNext",
        "operation (operations), workstation (operations), arbeitsplatz (arbeitsgänge), "
        "arbeitsgang (arbeitsgänge), item to manufacture, production_item, qty to manufacture, "
        "herzustellende menge, herzustellender artikel, time_in_mins, expected time required "
        "(in mins)",
        {
            "job": "work order, arbeitsauftrag, work_order, parent, id, name",
            "operation": "operation, arbeitsgang, vorgang",
            "resources": "workstation, arbeitsplatz, arbeitsstation, workstation type",
            "duration (min)": "operation time, operation time (minutes), time, time_in_mins, "
            "time in mins, expected time required (in mins), betriebszeit, zeit, vorgangszeit",
            "part": "item to manufacture, production_item, production item, item, item code, "
            "herzustellender artikel, artikel",
            "quantity": "qty to manufacture, herzustellende menge, for_quantity, qty, quantity, "
            "menge",
            "done": "completed qty, total completed qty, gefertigte menge, manufactured qty, "
            "produced_qty, produzierte menge",
            "due": "expected delivery date, voraussichtlicher liefertermin, geplanter liefertermin",
            "status": "status (operations), status (arbeitsgänge), status (vorgänge)",
            "order status": "status",
        },
        noise=r"\((?:operations|arbeitsgänge|vorgänge)\)$",
    ),
    Erp(
        "Epicor",
        "job num, opr seq, est prod hours, job + opr + asm",
        {
            "job": "job num, job",
            "sub assembly": "assembly seq, asm",
            "operation": "opr seq, opr, op code, operation",
            "resources": "resource id, resource grp id, resource group id, resource group, "
            "resource grp, op code, operation",
            "duration (h)": "est prod hours, est. prod hours, est prod hrs, est. production hours",
            "setup (h)": "est set hours, est. setup hours, est setup hrs",
            "part": "jobhead_partnum, part num, part",
            "quantity": "run qty, prod qty, prod. qty",
            "done": "joboper_qtycompleted, qty completed, completed qty",
            "due": "req due date, req. by, jobhead_duedate",
            "status": "op complete",
            "order status": "job complete, job closed",
        },
        "joboper_duedate",
        r"^(?:job(?:oper|head|opdtl|asmbl)|resource(?:group)?)[_.](?=\w{5})",
    ),
    Erp(
        "Business Central",
        "prod. order no., fa-nr., routing no. + operation no., arbeitsplannr. + arbeitsgangnr., "
        "source no. + no., herkunftsnr. + nr.",
        {
            "operation": "operation no., arbeitsgangnr.",
            "resources": "no., nr., machine center no., work center no., arbeitsplatznr., "
            "arbeitsplatzgruppennr.",
            "job": "prod. order no., fa-nr., no., nr.",
            "duration per piece": "run time, bearbeitungszeit",
            "unit": "run time unit of meas. code, bearbeitungszeiteinheitencode",
            "setup": "setup time, rüstzeit",
            "setup unit": "setup time unit of meas. code, rüstzeiteinheitencode",
            "wait after": "wait time, wartezeit",
            "wait after unit": "wait time unit of meas. code, wartezeiteinheitencode",
            "base quantity": "lot size, losgröße",
            "part": "routing no., arbeitsplannr., source no., herkunftsnr., item no., artikelnr.",
            "quantity": "input quantity, einsatzmenge, eingangsmenge, quantity, menge",
            "done": "posted output quantity, finished quantity, gebuchte istmenge, "
            "fertig gestellte menge",
            "due": "due date, fälligkeitsdatum",
            "status": "routing status, arbeitsplanstatus",
            "order status": "status",
        },
    ),
    Erp(
        "SAP",
        "system status, systemstatus, operation/activity, operation short text, kurztext vorgang, "
        "aufnr, basic finish date, eckendtermin, control key, steuerschlüssel, vorgangsmenge, "
        "operation quantity (meinh), order quantity (gmein)",
        {
            "job": "order, auftrag, aufnr",
            "operation": "operation/activity, oper./act., activity, operation, vorgang, vornr",
            "resources": "work center, work centre, work ctr, arbeitsplatz, arbpl",
            "part": "material, material number, materialnummer, matnr",
            "base quantity": "base quantity, basismenge, bmsch",
            "quantity": "operation quantity, vorgangsmenge, mgvrg, order quantity, auftragsmenge, "
            "target quantity, sollmenge, gamng",
            "done": "confirmed yield, rückgem. gutmenge, rückgemeldete gutmenge, gutmenge, lmnga, "
            "confirmed quantity, rückgemeldete menge, delivered quantity, gelieferte menge",
            "due": "basic finish date, basic finish, eckendtermin, eckende, gltrp",
            "status": "system status, systemstatus",
        },
        "operation short text, wait time, liegezeit, wartezeit",
        r"\((?:meinh|gmein)\)$",
    ),
    Erp(
        "frePPLe",
        "name + item + location + due, reference + operation + quantity + start date, "
        "name + artikel + standort + fällig",
        {
            "job": "name, reference",
            "part": "item, artikel, operation",
            "quantity": "quantity, menge",
            "done": "quantity completed, completed quantity",
            "due": "due, fällig, due date",
            "order status": "status",
        },
    ),
)


def erp_of(header: Sequence[str]) -> Erp | None:
    cells = [cell for cell in header[:1000] if cell]
    plains = set(map(plain, cells))
    return next((erp for erp in ERPS if erp.wrote(plains | set(map(erp.key, cells)))), None)
