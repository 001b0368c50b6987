"""When running work ends, and whom it occupies until then."""

import numpy as np

from scheduler.planning.placement import placer
from scheduler.planning.placement.arrays import ANY, NEVER, Shop, Table
from scheduler.planning.placement.jobs import JobTables
from scheduler.planning.placement.resources import Occupation, ResourceTables


def occupations(
    shop: Shop, work: JobTables, plant: ResourceTables, now: int, steady_share: float
) -> dict[int, Occupation]:
    """By row. Work that started with no word of its operator has the one who was planned.

    It keeps its published end while its estimate stays within `steady_share` of its duration.
    """
    rows, facts = list(work.running), list(work.running.values())
    if not rows:
        return {}
    resources = [plant.resource_number.get(fact.resource, ANY) for fact in facts]
    operators = [
        plant.operator_number.get(fact.operator, ANY) if fact.operator else int(planned)
        for fact, planned in zip(facts, work.published["operator"][rows], strict=True)
    ]
    starts, as_of, left_s = np.array([(f.start, f.as_of, f.remaining_s) for f in facts]).T
    alone = np.append(plant.table["calendar"], ANY)[resources]
    together = alone + np.array([*plant.operator_calendars, 0])[operators]
    together = np.where(alone == ANY, ANY, together)
    # An operator who is never rostered in the resource's hours is a fact too.
    calendars = np.where(_ends(shop, together, as_of, left_s) < NEVER, together, alone)
    ends = _ends(shop, calendars, as_of, left_s)
    if steady_share:
        # The whole duration, roughly: a night's pause since the start must not count as work.
        standard_s = work.ops["shortest_s"][rows]
        elapsed_s = np.maximum(as_of - starts, 0) + left_s
        whole_s = np.clip(elapsed_s, standard_s, 2 * np.maximum(standard_s, left_s))
        band_s = (steady_share * whole_s).astype(np.int64)
        low, high = (_ends(shop, calendars, as_of, left_s + side * band_s) for side in (-1, 1))
        published = work.published["end"][rows]
        ends = np.where((low <= published) & (published <= high) & (high < NEVER), published, ends)
    return {
        row: Occupation(
            fact.start, end, resource, operator if end < NEVER else ANY, work.operations[row].family
        )
        for row, fact, end, resource, operator in zip(
            rows, facts, np.maximum(ends, now).tolist(), resources, operators, strict=True
        )
    }


def _ends(shop: Shop, calendars: Table, starts: Table, work_s: Table) -> Table:
    """A resource that the site does not have is always open."""
    table = np.column_stack([calendars, starts, np.where(calendars == ANY, 0, work_s)])
    placer.find_ends(shop, table)
    return np.where(calendars == ANY, starts + work_s, table[:, 1])
