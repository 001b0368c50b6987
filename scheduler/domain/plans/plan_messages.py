"""Placements, moves and revisions as the API's messages."""

from collections import defaultdict
from collections.abc import Iterator

from scheduler.domain.facts import optional_seconds, stamp_us
from scheduler.domain.plans.moves import KINDS, placements_in
from scheduler.domain.plans.views import Row, in_order
from scheduler.domain.records import Record
from scheduler.domain.work.jobs import needs_in
from scheduler.planning.model.plan import Key, Move, Placement, Plan, duration_text, kind_of_move
from taktsight_api.v1 import plan_pb2
from taktsight_api.v1.events_pb2 import ScheduleRevised


def placement_message(key: Key, place: Placement) -> plan_pb2.Placement:
    message = plan_pb2.Placement(
        job=key[0],
        operation=key[1],
        resource=place.resource,
        operator=place.operator,
        note=place.note,
    )
    if place.start is not None and place.end is not None:
        message.start_time.seconds, message.end_time.seconds = place.start, place.end
    if place.setup_start is not None:
        message.setup_time.seconds = place.setup_start
    for resource, amount in place.needs:
        message.needs.add(resource=resource, amount=amount)
    for time, operator in place.handovers:
        message.handovers.add(operator=operator).time.seconds = time
    return message


def row_of(message: plan_pb2.Placement) -> Row:
    times = (optional_seconds(message, field) for field in ("start_time", "end_time", "setup_time"))
    start, end, setup_start = times
    place = Placement(message.resource, start, end, setup_start, message.operator, message.note)
    if message.needs or message.handovers:
        handovers = tuple((one.time.seconds, one.operator) for one in message.handovers)
        place = place._replace(needs=needs_in(message.needs), handovers=handovers)
    return (message.job, message.operation), place


def expected_row(message: plan_pb2.Placement) -> Row:
    """With the end that running work is expected to have, and a note on a corrected duration."""
    key, place = row_of(message)
    if message.HasField("learned_duration"):
        place = place._replace(note="; ".join(filter(None, (place.note, _corrected(message)))))
    return key, place._replace(end=optional_seconds(message, "expected_end_time") or place.end)


def _corrected(message: plan_pb2.Placement) -> str:
    learned, standard = message.learned_duration.seconds, message.standard_duration.seconds
    text = f"takes {duration_text(learned)}, against a standard of {duration_text(standard)}"
    if high_s := message.outlook.high.seconds:
        low = duration_text(message.outlook.low.seconds)
        text += f"; {low} to {duration_text(high_s)} were left at the last news (80%)"
    return text


def revision_message(
    record: Record, show_moves: bool, into: plan_pb2.Revision | None = None
) -> plan_pb2.Revision:
    """`into` is filled in place, which saves copying a revision of many moves."""
    event = ScheduleRevised.FromString(record.data)
    revision = plan_pb2.Revision() if into is None else into
    revision.MergeFrom(event.revision)
    revision.position = record.position
    revision.record_time.CopyFrom(stamp_us(record.recorded_us))
    if show_moves:
        causes, packed = [0, *revision.cause_positions], event.moves
        for row, kind, cause in zip(
            placements_in(packed), packed.kinds, packed.causes, strict=True
        ):
            revision.moves.add(
                kind=kind, after=placement_message(*row), cause_position=causes[cause]
            )
    return revision


def moves_between(before: Plan, after: Plan) -> list[Move]:
    """A move for each operation of `after` whose place differs, by its new start."""
    reordered, moves = _out_of_order(before, after), []
    for key, new in in_order(row for row in after.items() if row[1] != before.get(row[0])):
        moves.append(Move(key, kind_of_move(before.get(key), new, key in reordered), new))
    return moves


def differences(before: Plan, after: Plan) -> Iterator[plan_pb2.Move]:
    """The moves between two plans, and then the operations that have left."""
    for key, kind, new, _ in moves_between(before, after):
        was = placement_message(key, before[key]) if key in before else None
        yield plan_pb2.Move(kind=KINDS[kind], before=was, after=placement_message(key, new))
    for key in sorted(before.keys() - after.keys()):
        yield plan_pb2.Move(
            kind=plan_pb2.MOVE_KIND_UNPLACED, before=placement_message(key, before[key])
        )


def _out_of_order(before: Plan, after: Plan) -> set[Key]:
    """The operations that stay on their resource, and have another rank among those that do."""
    stayed = defaultdict(list)
    for key, old in in_order(before.items()):
        if old.resource and key in after and after[key].resource == old.resource:
            stayed[old.resource].append(key)
    return {
        key
        for keys in stayed.values()
        for key, (new_key, _) in zip(keys, in_order((k, after[k]) for k in keys), strict=True)
        if key != new_key
    }
