"""A planner's proposal becomes a revision, with its causes."""

from collections.abc import Sequence

from scheduler.domain.facts import Fact, Facts
from scheduler.domain.plans.causes import DECIDED, Cause, step_named
from scheduler.domain.plans.moves import pack
from scheduler.domain.state import State
from scheduler.domain.work.jobs import needs_text
from scheduler.planning.model.plan import Move, MoveKind, Placement, Plan, Proposal
from taktsight_api.v1.events_pb2 import ScheduleRevised
from taktsight_api.v1.plan_pb2 import Revision

CAUSES_KEPT = 1_000
SLIGHT_S = 60
"""A summary does not count work that is retimed by less."""


def draft(state: State, proposal: Proposal, causes: Sequence[Cause]) -> ScheduleRevised:
    """`state` is the one that was planned from; `causes` came since the last revision."""
    named = {move.cause for move in proposal.moves}

    def rank(cause: Cause) -> tuple[bool, float, int]:
        blamed = cause.job in named if cause.job else cause.weight == DECIDED
        return blamed or bool(cause.freed), cause.weight, cause.position

    # The last is what the sentence speaks of.
    ranked = sorted(causes, key=rank)
    kept = ranked[-CAUSES_KEPT:]
    ordered = sorted(kept, key=lambda cause: cause.position)
    numbers = {cause.job: number for number, cause in enumerate(ordered, 1)}
    if kept:
        numbers[""] = ordered.index(kept[-1]) + 1
    revision = Revision(
        number=state.revision + 1,
        summary=f"{_why(ranked)}; {_what(proposal, state.plan)}",
        cause_positions=[cause.position for cause in ordered],
        clustering=proposal.clustering,
        late_jobs=proposal.late_jobs,
        recovered_jobs=proposal.recovered_jobs,
        quiet=proposal.quiet and not any(c.weight == DECIDED for c in kept),
    )
    moves = pack(proposal.moves, numbers)
    return ScheduleRevised(
        revision=revision, basis_position=state.position, moves=moves, leaves_promises=True
    )


def is_current(state: State, event: ScheduleRevised) -> bool:
    """A draft is taken if only estimates have come since it was planned."""
    follows = event.revision.number == state.revision + 1
    return follows and event.basis_position >= state.reshaped_position


def publish(state: State, event: ScheduleRevised) -> Facts:
    if is_current(state, event):
        yield Fact(event)


def _why(causes: Sequence[Cause]) -> str:
    if not causes:
        return "The search found a better plan"
    others = sum(cause.weight >= causes[-1].weight > 0 for cause in causes) - 1
    return causes[-1].text + (f" (and {_count(others, 'other change')})" if others > 0 else "")


def _what(proposal: Proposal, before: Plan) -> str:
    by_kind: dict[MoveKind, list[Move]] = {kind: [] for kind in MoveKind}
    for move in proposal.moves:
        if not _is_slight(move, before):
            by_kind[move.kind].append(move)
    clauses = []
    if 0 < len(reassigned := by_kind[MoveKind.REASSIGNED]) <= 2:
        clauses += [_reassignment(move, before) for move in reassigned]
        del by_kind[MoveKind.REASSIGNED]
    verbs = {MoveKind.PLACED: "planned", MoveKind.UNPLACED: "left without a place"}
    clauses += [
        f"{_count(len(moves), 'operation')} {verbs.get(kind, kind)}"
        for kind, moves in by_kind.items()
        if moves
    ]
    for jobs, state in ((proposal.recovered_jobs, "back on time"), (proposal.late_jobs, "late")):
        if jobs:
            subject = " and ".join(jobs) if len(jobs) <= 2 else _count(len(jobs), "job")
            clauses.append(f"{subject} {'is' if len(jobs) == 1 else 'are'} {state}")
    return ", ".join(clauses) or ("times shift by seconds" if proposal.moves else "nothing moves")


def _is_slight(move: Move, before: Plan) -> bool:
    old, new = before.get(move.key, Placement()), move.placement
    shifts = (abs((a or 0) - (b or 0)) for a, b in ((old.start, new.start), (old.end, new.end)))
    return move.kind is MoveKind.RETIMED and max(shifts) < SLIGHT_S


def _reassignment(move: Move, before: Plan) -> str:
    place = move.placement
    stays = place.resource == before.get(move.key, Placement()).resource
    if stays and place.needs != before[move.key].needs:
        return f"{step_named(*move.key)} takes {needs_text(place.needs) or 'nothing further'} now"
    target = place.operator if stays else place.resource
    return f"{step_named(*move.key)} {f'moved to {target}' if target else 'has no operator now'}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
