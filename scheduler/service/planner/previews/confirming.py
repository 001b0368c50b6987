"""Holds a preview against the facts of the moment at which it is confirmed."""

from datetime import datetime

from scheduler.domain.commands.scenarios import Approved, jobs_named
from scheduler.domain.plans.plan_messages import moves_between
from scheduler.domain.plant.site import tolerance_s, zone_of
from scheduler.planning.model.plan import Proposal
from scheduler.service.planner.previews.trial import (
    Basis,
    Finish,
    Finishes,
    Preview,
    Trial,
    finishes_in,
)


def approve(basis: Basis, preview: Preview) -> Approved | str:
    """What to record, or else what has changed that matters, as a sentence."""
    trial = Trial(basis, preview.scenario)
    state, plan = trial.state, trial.restored(preview.plan)
    after = finishes_in(state, plan)
    if surprise := _surprise(trial, preview, after):
        return surprise
    turned = {
        job: finish.late
        for job, finish in sorted(after.items())
        if finish.late != trial.before.get(job, Finish()).late and (finish.late or finish.time)
    }
    late, recovered = ([job for job in turned if turned[job] == side] for side in (True, False))
    proposal = Proposal(moves_between(state.plan, plan), late, recovered, "unchanged")
    ended = jobs_named(preview.scenario) & trial.ended
    return Approved(trial.position, state.revision, ended, trial.records, proposal)


def _surprise(trial: Trial, preview: Preview, after: Finishes) -> str:
    """Only what the person has decided on counts: their own jobs, and the cost to the others."""
    own, slight_s = jobs_named(preview.scenario), tolerance_s(trial.state.site)

    def when(time: int | None) -> str:
        at = datetime.fromtimestamp(time or 0, zone_of(trial.state.site))
        return f"{at:%a} {at.day} {at:%b %H:%M}" if time else "no known time"

    for job in sorted(after, key=lambda job: job not in own):
        would, shown = after[job], preview.after.get(job, Finish())
        now, then = trial.before.get(job, Finish()), preview.before.get(job, Finish())
        slip_s = (would.time or 0) - (shown.time or 0)
        if job in own:
            matters = abs(slip_s) > slight_s
        else:
            is_delayed = (shown.time or 0) > (then.time or 0) + slight_s
            matters = is_delayed and slip_s > slight_s
        if matters and job in preview.after:
            return f"Job {job} would now end at {when(would.time)}, not at {when(shown.time)}"
        if job in trial.before and would.harms(now) and not shown.harms(then):
            return f"Job {job} would now {'be late' if would.late else 'miss its promise'}"
    return ""
