"""What the plan would be after some changes."""

from google.protobuf.message import Message

from scheduler.domain.plans.plan_messages import differences
from scheduler.planning.model.plan import Placement, Plan
from scheduler.service.planner.previews.trial import Basis, Preview, Trial, effects
from taktsight_api.v1.events_pb2 import OperationPinned
from taktsight_api.v1.plan_service_pb2 import EvaluateScenarioRequest, Evaluation


def evaluate(
    basis: Basis, request: EvaluateScenarioRequest, earlier: Plan | None = None
) -> tuple[Evaluation, Preview]:
    """`earlier` is the plan at the request's `plan_position`."""
    trial = Trial(basis, request)
    plan = trial.restored(earlier or {}) if _needs_no_search(trial) else trial.searched()
    preview = trial.preview(request, plan)
    evaluation = Evaluation(position=trial.position)
    if plan == trial.state.plan:  # The forecast's drift from the plan is none of its doing.
        plan = {key: basis.forecast.get(key, place) for key, place in plan.items()}
    evaluation.moves.extend(differences(basis.forecast, plan))
    evaluation.effects.extend(effects(trial.preview(request, plan)))
    return evaluation, preview


def _needs_no_search(trial: Trial) -> bool:
    """It brings an earlier plan back, or only pins work where that is."""
    return trial.scenario.HasField("plan_position") or all(
        _pins_in_place(record.message(), trial.state.plan) for record in trial.records
    )


def _pins_in_place(event: Message, plan: Plan) -> bool:
    if not isinstance(event, OperationPinned):
        return False
    place = plan.get((event.job, event.operation), Placement())
    return event.pin.start_time.seconds == place.start and event.pin.resource in (
        "",
        place.resource,
    )
