"""Lots: an operation that is split into equal parts, each an operation of its own."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from scheduler.domain.field_masks import copy_of
from scheduler.domain.work.jobs import is_booked, lot_id, quantity_of, set_quantity
from scheduler.domain.work.remainders import good_of, to_make
from taktsight_api.v1.work_pb2 import Job, Operation, Progress


def lots_by_step(job: Job) -> dict[str, list[Operation]]:
    """By the id of each operation that was split."""
    lots: dict[str, list[Operation]] = {}
    for operation in job.operations:
        if operation.lot_of:
            lots.setdefault(operation.lot_of, []).append(operation)
    return lots


def lots_asked_for(job: Job) -> int:
    return sum([operation.lots for operation in job.operations[:]])


def split(job: Job, old: Job | None = None) -> None:
    """Puts lots in the place of each operation that has them.

    Where `old` has a booking on that step, the step stays split as it was, and its finished lots
    keep their quantity.
    """
    were = lots_by_step(old) if old else {}
    if not (were or lots_asked_for(job)):
        return
    booked = {s.lot_of or s.operation_id for s in (old.operations if old else ()) if is_booked(s)}
    operations: list[Operation] = []
    for step in map(copy_of, job.operations):
        name, count, step.lots = step.operation_id, step.lots, 0
        earlier = were.get(name, []) if name in booked else []
        if name not in booked and count > 1:
            operations += _lots(
                step, [Operation(operation_id=lot_id(name, n)) for n in range(count)]
            )
        else:
            operations += _lots(step, earlier) if earlier else [step]
    del job.operations[:]
    job.operations.extend(operations)


def _lots(step: Operation, earlier: Sequence[Operation]) -> list[Operation]:
    """One for each of `earlier`, under its id."""
    quantities = _quantities(whole := quantity_of(step), earlier)
    lots, reached = [], 0.0
    for before, quantity in zip(earlier, quantities, strict=True):
        lots.append(lot := copy_of(step))
        lot.operation_id, lot.lot_of = before.operation_id, step.operation_id
        set_quantity(lot, quantity)
        since, reached = reached, reached + (quantity / whole if whole else 1 / len(earlier))
        for option in lot.options:  # Rounded so that they add up.
            whole_s = option.duration.seconds
            own_s = round(whole_s * reached) - round(whole_s * since)
            option.duration.seconds = max(own_s, min(whole_s, 1))
        if len(lots) > 1:  # Side by side on one resource, they could not all keep it.
            lot.ClearField("pin")
    return lots


def _quantities(whole: float, earlier: Sequence[Operation]) -> list[float]:
    """Whole pieces stay whole, so the first lots may have one more."""
    kept = {at: quantity_of(lot) for at, lot in enumerate(earlier) if _is_finished(lot)}
    if len(kept) == len(earlier) or whole - sum(kept.values()) < len(earlier) - len(kept):
        kept = {}
    rest, count = round(whole - sum(kept.values()), 9), len(earlier) - len(kept)
    each, more = (round(rest / count, 9), 0) if rest % 1 or rest < count else divmod(rest, count)
    shares = iter(each + (number < more) for number in range(count))
    return [kept[at] if at in kept else next(shares) for at in range(len(earlier))]


def joined(lots: Sequence[Operation]) -> Operation:
    """The whole step as an orders file would list it, with its lots' pieces and their state."""
    step, states = copy_of(lots[0]), {lot.progress.state for lot in lots}
    step.operation_id, step.lot_of, step.lots = step.lot_of, "", len(lots)
    set_quantity(step, round(sum(map(quantity_of, lots)), 6))
    for options, option in zip(
        zip(*(lot.options for lot in lots), strict=False), step.options, strict=False
    ):
        option.duration.seconds = sum(one.duration.seconds for one in options)
    state = states.pop() if len(states) == 1 else Progress.STATE_RUNNING
    step.progress.CopyFrom(
        Progress(state=state, exact_good=sum(good_of(lot.progress) for lot in lots))
    )
    return step


def spread(lots: Sequence[Operation], total: float) -> dict[str, float]:
    """Each lot's good pieces, where the whole step has `total`.

    New pieces fill the running lots and then the others, in the given order. Finished lots keep
    theirs, unless all are finished.
    """
    goods = {lot.operation_id: good_of(lot.progress) for lot in lots}
    free = [lot for lot in lots if not _is_finished(lot)] or list(lots)
    free.sort(key=lambda lot: lot.progress.state != Progress.STATE_RUNNING)
    more = total - sum(goods.values())
    for lot in free if more > 0 else reversed(free):
        good = goods[lot.operation_id]
        room = more if lot is free[-1] else max(to_make(lot) - good, 0)
        change = min(more, room) if more > 0 else max(more, -good)
        goods[lot.operation_id], more = round(good + change, 9), more - change
    return goods


class LotShares:
    """Converts between shares of a whole step and of its lots. Other operations are whole steps."""

    def __init__(self, job: Job) -> None:
        self._lots = lots_by_step(job)
        self.has_lots = bool(self._lots)
        self._places: dict[str, tuple[str, float, float]] = {}
        """By lot: its step, the share of that before it, and its own."""
        for step, lots in self._lots.items():
            whole, before = sum(map(quantity_of, lots)), 0.0
            for lot in lots:
                own = quantity_of(lot) / whole if whole else 1 / len(lots)
                self._places[lot.operation_id], before = (step, before, own), before + own

    def of(self, lot: Operation) -> float:
        return self._places[lot.operation_id][2]

    def count(self, lot: Operation) -> int:
        return len(self._lots[lot.lot_of])

    def delivered(self, names: Sequence[str], shares: Mapping[str, float]) -> float:
        """The least share that any of the named steps delivers. Lots deliver together."""
        if not self.has_lots:
            return min((shares[name] for name in names), default=1.0)
        steps: dict[str, list[tuple[float, float]]] = {}
        for name in names:
            step, _, weight = self._places.get(name, (name, 0, 1))
            steps.setdefault(step, []).append((shares[name], weight or 1e-12))
        return min((fmean(*zip(*pairs, strict=True)) for pairs in steps.values()), default=1.0)

    def lost(self, operation: Operation, delivered: float) -> float:
        """The pieces that it does not get. Whole pieces stay whole in each lot."""
        lost = round(quantity_of(operation) * (1 - delivered), 6)
        if not (lost and operation.lot_of):
            return lost
        _, before, own = self._places[operation.operation_id]
        total = round(sum(map(quantity_of, self._lots[operation.lot_of])) * (1 - delivered), 6)
        return lost if total % 1 else round(total * (before + own)) - round(total * before)

    def passed(self, operation: Operation, share: float) -> float:
        """The least share of it that later steps have had, if they have `share` of the whole."""
        if not operation.lot_of or share >= 1:
            return share
        return max(1 - (1 - share) / (self.of(operation) or 1e-12), 0.0)


def _is_finished(lot: Operation) -> bool:
    return lot.progress.state == Progress.STATE_FINISHED
