"""How much of an operation has been made, and how much time the rest takes."""

from math import ceil

from scheduler.domain import limits
from scheduler.domain.work.jobs import left_s, quantity_of, standard_s
from taktsight_api.v1.work_pb2 import Operation, Progress


def good_of(progress: Progress) -> float:
    return progress.exact_good or progress.good_quantity


def scrap_of(progress: Progress) -> float:
    return progress.exact_scrap or progress.scrap_quantity


def to_make(operation: Operation) -> float:
    """Its quantity, less the pieces that earlier steps will not deliver."""
    return round(quantity_of(operation) - operation.progress.lost_quantity, 9)


def pieces_to_count(operation: Operation) -> int:
    """For a camera, to which work without a quantity is one piece."""
    return max(ceil(to_make(operation)), 1)


def expected_s(operation: Operation, resource: str) -> int:
    """The time for the whole quantity: the standard, corrected by the pace where it has one.

    A standard that has been changed since counts as far as the old one did.
    """
    whole_s, pace = standard_s(operation, resource), operation.progress.pace
    if not (pace.weight and whole_s):
        return whole_s
    piece_s = standard_s(operation, pace.resource) / (quantity_of(operation) or 1)
    changed = piece_s / pace.standard_piece_seconds or 1.0
    factor = pace.piece_seconds / pace.standard_piece_seconds / changed**pace.weight
    return min(max(int(whole_s * factor + 0.5), 1), limits.DURATION_S)


def share_left_s(operation: Operation, whole_s: int, good: float | None = None) -> int:
    """What is left of `whole_s`: by the pieces where they are counted, or else by the time worked.

    Work that was paused after more than its standard time is given a tenth of it again.
    """
    progress, quantity = operation.progress, quantity_of(operation)
    made = max(good_of(progress) if good is None else good, progress.passed_quantity)
    worked_s = (
        0
        if progress.state == Progress.STATE_FINISHED
        else progress.worked.seconds - progress.set_up.seconds
    )
    by_pieces_s = left_s(whole_s, quantity, made + progress.lost_quantity)
    if not worked_s or (quantity and (made or _is_counted(progress))):
        return by_pieces_s
    allowed_s = left_s(expected_s(operation, progress.resource), quantity, progress.lost_quantity)
    share = 1 - worked_s / allowed_s if worked_s < allowed_s else 0.1
    return round(by_pieces_s * share)


def _is_counted(progress: Progress) -> bool:
    return any(one.HasField("good") and not one.taken_back for one in progress.bookings)


def amount_text(amount: float) -> str:
    """Such as "3,430" or "12.5"."""
    return f"{amount:,.6f}".rstrip("0").rstrip(".")
