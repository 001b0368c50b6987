"""Another quantity for a job that keeps its steps."""

import math

from scheduler.domain import limits
from scheduler.domain.work.jobs import quantity_of, set_quantity
from scheduler.domain.work.lots import joined, lots_by_step
from taktsight_api.v1.work_pb2 import Job


def resize(job: Job, old_quantity: float) -> None:
    """Scales the pieces and the working time of each counted step to the job's quantity.

    Setups and steps without a quantity keep their time. Lots are joined, to be split anew. A job
    that had no quantity of its own had that of its largest step.
    """
    lots = lots_by_step(job)
    whole = {step.lot_of or step.operation_id: step for step in job.operations}
    steps = [joined(lots[name]) if name in lots else step for name, step in whole.items()]
    old_quantity = old_quantity or max(map(quantity_of, steps))
    if not (old_quantity and 0 < job.quantity <= limits.QUANTITY):
        return
    resized = Job(operations=steps).operations
    for step in filter(quantity_of, resized):
        pieces = round(quantity_of(step) * job.quantity / old_quantity, 6)
        if not (step.exact_quantity or job.quantity % 1):
            pieces = math.ceil(pieces)
        for option in step.options:
            work_s = min(
                option.duration.seconds * pieces / quantity_of(step), 2 * limits.DURATION_S
            )
            option.duration.seconds = max(round(work_s), min(option.duration.seconds, 1))
        set_quantity(step, min(pieces, 2 * limits.QUANTITY))
    del job.operations[:]
    job.operations.extend(resized)
