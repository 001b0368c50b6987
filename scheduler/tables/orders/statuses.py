"""The words that ERPs have for where an order or an operation stands."""

from scheduler.tables.texts import plain
from taktsight_api.errors import BadInput
from taktsight_api.v1.work_pb2 import Listing

_WORDS = {
    Listing.STATUS_OPEN: "open, new, draft, planned, firm planned, simulated, released, confirmed, "
    "proposed, approved, submitted, scheduled, created, not started, pending, waiting, ready, "
    "to do, queued, waiting for another wo, waiting for components, blocked, material transferred, "
    "partially transferred, stock reserved, inquiry, quote, false, no, 0, offen, neu, entwurf, "
    "geplant, fest geplant, simuliert, freigegeben, bestätigt, eröffnet, gebucht, nicht begonnen, "
    "ausstehend, wartend, bereit, zu erledigen, warten auf komponenten, "
    "warten auf anderen arbeitsauftrag, falsch, nein",
    Listing.STATUS_STARTED: "started, running, in progress, progress, in process, wip, active, "
    "work in progress, partially confirmed, begonnen, gestartet, in arbeit, in bearbeitung, "
    "läuft, laufend, teilrückgemeldet, teilfertig",
    Listing.STATUS_FINISHED: "finished, done, complete, completed, closed, to close, delivered, "
    "true, yes, 1, fertig, erledigt, beendet, abgeschlossen, geschlossen, abzuschließen, "
    "rückgemeldet, fertiggemeldet, geliefert, wahr, ja",
    Listing.STATUS_HELD: "held, hold, on hold, stopped, suspended, locked, angehalten, gesperrt, "
    "gestoppt, zurückgestellt",
    Listing.STATUS_CANCELLED: "cancelled, canceled, cancel, deleted, void, storniert, abgebrochen, "
    "gelöscht, annulliert",
}
_STATUSES = {plain(word): status for status, words in _WORDS.items() for word in words.split(", ")}
_SAP_CODES = {
    Listing.STATUS_CANCELLED: "DLFL DLT LÖVM LÖKZ",
    Listing.STATUS_FINISHED: "CNF TECO DLV CLSD RÜCK TABG GLFT ABGS",
    Listing.STATUS_HELD: "LKD SPER",
    Listing.STATUS_STARTED: "PCNF TRÜC",
    Listing.STATUS_OPEN: "CRTD REL PREL EROF FREI TFRE",
}
"""SAP lists all the codes that apply. The first group here that has one of them counts."""


def parse_status(text: str) -> Listing.Status.ValueType:
    if status := _STATUSES.get(plain(text)):
        return status
    codes = set(text[:200].upper().split())
    for status, group in _SAP_CODES.items():
        if not codes.isdisjoint(group.split()):
            return status
    raise BadInput(
        f"{text[:100]!r} is no status that is known; write open, started, finished, held or "
        "cancelled, or leave the column out with --ignore"
    )
