"""How many pieces one cycle makes: as the order or the recipe states, or as a booking shows."""

from scheduler.domain.facts import Fact, Facts, seconds_of
from scheduler.domain.plant.site import resource_named
from scheduler.domain.state import State
from scheduler.planning.model.plan import Key
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.observation_pb2 import SightObservation
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.station_pb2 import STATION_STATE_RUNNING, LearnedRatio, StationStatus
from taktsight_api.v1.work_pb2 import Operation

LEAST_CYCLES = 4
"""Fewer say too little about a ratio."""
MISCOUNT = 0.03
"""The share of the cycles, beyond one, by which a camera's count may be off."""


def recipe_of(operation: Operation) -> str:
    return operation.recipe or operation.operation_id


def stated_ratio(site: Site, operation: Operation) -> float:
    """Pieces a cycle, by the order or else by the site's recipe. 0 if neither says."""
    if operation.pieces_per_cycle or not (recipe := site.recipes.get(recipe_of(operation))):
        return operation.pieces_per_cycle
    return 1 / recipe.cycles_per_piece if recipe.cycles_per_piece else recipe.pieces_per_cycle


def learned_ratio(state: State, resource: str, operation: Operation) -> LearnedRatio | None:
    """A ratio belongs to one station, since another camera may see another cycle in the work."""
    ratios = (state.stations.get(resource) or StationStatus()).ratios
    return next((ratio for ratio in ratios if ratio.recipe == recipe_of(operation)), None)


def learn_ratio(state: State, key: Key, made: int, at: float, finished: bool = False) -> Facts:
    """Compares a booking of `made` good and scrapped pieces with the cycles counted until `at`.

    A ratio that is kept stays for as long as it explains the booking.
    """
    operation = state.operations[key]
    resource = operation.progress.resource
    status = state.stations.get(resource) or StationStatus()
    count = status.count
    if (
        (count.job, count.operation) != key
        or not count.HasField("from_pieces")
        or stated_ratio(state.site, operation)
        or not _is_watched(state, status)
    ):
        return
    unsent = _cycles_since_tally(status, at)
    pieces, cycles = made - count.from_pieces, count.cycles + unsent
    if pieces < 1 or cycles < max(LEAST_CYCLES, -3 * unsent):
        return
    doubt = 1 + MISCOUNT * cycles + 0.1 * abs(unsent)
    in_hand = 0 if finished else 1
    least, most = pieces / (cycles + doubt), (pieces + in_hand) / (cycles - doubt)
    kept = learned_ratio(state, resource, operation)
    if kept and least <= kept.pieces_per_cycle <= most:
        return
    whole = round(pieces / cycles) if pieces >= cycles else 1 / round(cycles / pieces)
    ratio = LearnedRatio(
        recipe=recipe_of(operation),
        pieces_per_cycle=whole if least <= whole <= most else pieces / cycles,
        cycle_seconds=status.cycle_seconds,
    )
    yield Fact(events.RatioLearned(resource=resource, ratio=ratio), at)


def _is_watched(state: State, status: StationStatus) -> bool:
    """Whether no cycle can have gone uncounted. A recording that has ended has shown them all."""
    camera = resource_named(state.site, status.resource).camera
    if state.sight.get(camera) == SightObservation.STATE_ENDED:
        return True
    return bool(status.state) and camera not in state.silent_cameras


def _cycles_since_tally(status: StationStatus, at: float) -> float:
    """At the latest cycle time. Negative for a moment before the last cycle that was counted."""
    runs = status.state == STATION_STATE_RUNNING
    ahead_s = at - seconds_of(status.count.count_time if runs else status.change_time)
    return (ahead_s if runs else min(ahead_s, 0)) / (status.cycle_seconds or float("inf"))
