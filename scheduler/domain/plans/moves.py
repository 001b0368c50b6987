"""Moves, packed into columns for the log and unpacked again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from scheduler.planning.model.plan import Key, Move, MoveKind, Placement
from scheduler.planning.model.problem import Need
from taktsight_api.v1 import plan_pb2
from taktsight_api.v1.events_pb2 import PackedMoves

KINDS = {kind: plan_pb2.MoveKind.Value(f"MOVE_KIND_{kind.name}") for kind in MoveKind}


def pack(moves: Sequence[Move], cause_numbers: Mapping[str, int] | None = None) -> PackedMoves:
    """`cause_numbers` gives, for a move's cause, its place in the revision's causes."""
    words: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    places = [move.placement for move in moves]
    origin = min((p.start for p in places if p.start is not None), default=0)
    packed = PackedMoves(
        jobs=[words[move.key[0]] for move in moves],
        operations=[words[move.key[1]] for move in moves],
        resources=[words[p.resource] for p in places],
        operators=[words[p.operator] for p in places],
        notes=[words[p.note] for p in places],
        kinds=[KINDS[move.kind] for move in moves],
        origin=origin,
        starts=[0 if p.start is None else p.start - origin for p in places],
        lengths=[-1 if p.start is None or p.end is None else p.end - p.start for p in places],
        setups=[
            0 if p.start is None or p.setup_start is None else p.start - p.setup_start
            for p in places
        ],
        causes=[(cause_numbers or {}).get(move.cause, 0) for move in moves],
    )
    for number, place in enumerate(places):
        for resource, amount in place.needs:
            packed.need_moves.append(number)
            packed.need_resources.append(words[resource])
            packed.need_amounts.append(amount)
        for time, operator in place.handovers:
            packed.handover_moves.append(number)
            packed.handover_times.append(time - origin)
            packed.handover_operators.append(words[operator])
    packed.words.extend(words)
    return packed


def placements_in(packed: PackedMoves) -> Iterator[tuple[Key, Placement]]:
    words, origin = list(packed.words), packed.origin
    texts = (packed.jobs, packed.operations, packed.resources, packed.operators, packed.notes)
    columns = [[words[index] for index in column[:]] for column in texts]
    needs: list[tuple[Need, ...]] = [()] * len(packed.jobs)
    for move, word, amount in zip(
        packed.need_moves, packed.need_resources, packed.need_amounts, strict=True
    ):
        needs[move] += (Need(words[word], amount),)
    handovers: list[tuple[tuple[int, str], ...]] = [()] * len(packed.jobs)
    for move, time, word in zip(
        packed.handover_moves, packed.handover_times, packed.handover_operators, strict=True
    ):
        handovers[move] += ((origin + time, words[word]),)
    numbers = packed.starts[:], packed.lengths[:], packed.setups[:]
    for job, operation, resource, operator, note, offset, length, setup, held, relief in zip(
        *columns, *numbers, needs, handovers, strict=True
    ):
        if length < 0:
            yield (job, operation), Placement(note=note)
        else:
            start = origin + offset
            end, setup_start = start + length, start - setup if setup else None
            place = Placement(resource, start, end, setup_start, operator, note, held, relief)
            yield (job, operation), place
