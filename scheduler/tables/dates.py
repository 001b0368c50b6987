"""Quotes, chances and remedies as columns and rows."""

from collections.abc import Iterable, Sequence
from datetime import tzinfo

from scheduler.planning.model.plan import duration_text
from scheduler.tables.listings import Listing, local_time
from scheduler.tables.texts import some_of
from scheduler.tables.writing import Cell
from taktsight_api.v1.plan_service_pb2 import Evaluation, ListChancesResponse, Quote, Remedy
from taktsight_api.v1.work_pb2 import Chance


def quoted(lines: Iterable[Quote.Line], zone: tzinfo) -> Listing:
    rows: list[tuple[Cell, ...]] = []
    for line in lines:
        dates = (local_time(line, f"{name}_time", zone) for name in ("finish", "promise"))
        rows.append((line.job, *dates, *_chances(line.chance), line.note))
    return ("job", "finish", "promise", "on_time", "promise_kept", "note"), rows


def delayed(effects: Iterable[Evaluation.Effect], zone: tzinfo) -> Listing:
    """The jobs that would end later, those that it harms first."""
    rows: list[tuple[Cell, ...]] = []
    for one in sorted(filter(_is_delayed, effects), key=lambda one: not _harm(one)):
        times = (local_time(one, f"{name}_time", zone) for name in ("before", "after"))
        delay = duration_text(_delay_s(one)) if one.HasField("after_time") else ""
        rows.append((one.job, *times, delay, _harm(one)))
    return ("job", "from", "to", "delay", "note"), rows


def chances(entries: Iterable[ListChancesResponse.Entry], zone: tzinfo) -> Listing:
    columns = ("job", "due", "promise", "planned", "p50", "p80", "on_time", "promise_kept", "note")
    rows: list[tuple[Cell, ...]] = []
    for one in entries:
        dates = [local_time(one, f"{name}_time", zone) for name in ("due", "promise", "forecast")]
        dates += [local_time(one.chance, f"{name}_time", zone) for name in ("p50", "p80")]
        rows.append((one.job, *dates, *_chances(one.chance), _standing(one)))
    return columns, rows


def remedies(found: Iterable[Remedy], zone: tzinfo) -> Listing:
    rows: list[tuple[Cell, ...]] = [
        (
            one.preview,
            one.text,
            local_time(one, "finish_time", zone),
            "yes" if one.on_time else "no",
            _cost(one.effects),
        )
        for one in found
    ]
    return ("preview", "remedy", "finish", "on_time", "cost"), rows


def _chances(chance: Chance) -> list[float | None]:
    return [
        round(chance.on_time, 2) if chance.HasField("on_time") else None,
        round(chance.promise_kept, 2) if chance.HasField("promise_kept") else None,
    ]


def _standing(entry: ListChancesResponse.Entry) -> str:
    if not entry.HasField("forecast_time"):
        return "not planned"
    if entry.HasField("promise_time") and entry.forecast_time.seconds > entry.promise_time.seconds:
        return "past its promise"
    if entry.chance.at_risk:
        return "at risk"
    is_late = entry.HasField("due_time") and entry.forecast_time.seconds > entry.due_time.seconds
    return "late" if is_late else ""


def _cost(effects: Sequence[Evaluation.Effect]) -> str:
    if not (later := list(filter(_is_delayed, effects))):
        return "delays no other job"
    most = duration_text(max(map(_delay_s, later)))
    text = f"delays {some_of([one.job for one in later])} by up to {most}"
    return "; ".join([text, *(f"{one.job} {_harm(one)}" for one in later if _harm(one))][:6])


def _is_delayed(effect: Evaluation.Effect) -> bool:
    return _delay_s(effect) >= 60 or bool(_harm(effect))


def _delay_s(effect: Evaluation.Effect) -> int:
    has_both = effect.HasField("before_time") and effect.HasField("after_time")
    return effect.after_time.seconds - effect.before_time.seconds if has_both else 0


def _harm(effect: Evaluation.Effect) -> str:
    if effect.breaks_promise:
        return "misses its promise"
    return "turns late" if effect.late_after and not effect.late_before else ""
