"""Moves, packed into columns for the log and unpacked again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from scheduler.planning.model.plan import Key, Move, MoveKind, Placement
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
    packed.words.extend(words)
    return packed


def placements_in(packed: PackedMoves) -> Iterator[tuple[Key, Placement]]:
    words, origin = list(packed.words), packed.origin
    texts = (packed.jobs, packed.operations, packed.resources, packed.operators, packed.notes)
    columns = [[words[index] for index in column[:]] for column in texts]
    for job, operation, resource, operator, note, offset, length, setup in zip(
        *columns, packed.starts[:], packed.lengths[:], packed.setups[:], strict=True
    ):
        if length < 0:
            yield (job, operation), Placement(note=note)
        else:
            start = origin + offset
            setup_start = start - setup if setup else None
            place = Placement(resource, start, start + length, setup_start, operator, note)
            yield (job, operation), place
