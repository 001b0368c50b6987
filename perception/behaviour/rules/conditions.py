"""What each kind of rule looks for, but for a person down. One function a kind."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from perception.behaviour.layout import Layout, Size, Thing, centre_of, gap_px
from perception.behaviour.relations import Relation
from perception.behaviour.rules.anomalies import Sign
from perception.behaviour.rules.rulebook import Rulebook
from perception.behaviour.sentences import describe, in_zone, noun
from perception.behaviour.workers import Worker
from taktsight_api.v1.camera_pb2 import Rule
from taktsight_api.v1.observation_pb2 import Station

Signs: TypeAlias = Iterator[tuple[Hashable, Sign]]

HIDING_M = 0.2
"""A worker who vanishes, or appears, this near an outline does so behind it."""
SEARCHED_S = 600.0
"""After this long, a colleague at the spot is taken to have looked: there may be a door there."""

_LABELS = {Rule.KIND_TOOL_BREAKAGE: "tool_breakage", Rule.KIND_MACHINE_FAILURE: "machine_failure"}
_SUSPICIONS = {
    Rule.KIND_TOOL_BREAKAGE: ": a tool may have broken",
    Rule.KIND_MACHINE_FAILURE: ": the machine may have failed",
}


@dataclass(frozen=True, slots=True)
class Scene:
    """All that the rules may ask about one moment."""

    t: float
    wall_time: float
    size: Size
    layout: Layout
    rulebook: Rulebook
    workers: Collection[Worker]
    stalled_zones: Collection[str]


def conduct(scene: Scene) -> Signs:
    """Forbidden poses, tool breakage and machine failure: a pose, or a relation to an object."""
    for worker in scene.workers:
        for kind in (Rule.KIND_FORBIDDEN_POSE, *_LABELS):
            for name, rule, zone in scene.rulebook.in_force(
                kind, worker.zones, scene.wall_time, worker.pose
            ):
                relation = _relation_under(rule, worker)
                if (
                    (not rule.poses or worker.pose in rule.poses)
                    and (not rule.object or relation)
                    and (not rule.stalled or _is_stalled(worker, scene.stalled_zones))
                ):
                    label = _LABELS.get(kind) or (worker.pose if rule.poses else rule.relation)
                    text = describe(worker.pose, relation, zone) if relation else worker.sentence
                    text += " while the cycle makes no progress" if rule.stalled else ""
                    text += _SUSPICIONS.get(kind, "")
                    yield (name, worker.track), Sign(name, rule, worker.track, zone, label, text)


def _relation_under(rule: Rule, worker: Worker) -> Relation | None:
    if not rule.object:
        return None
    matches = (it for it in worker.relations if it.satisfies(rule.relation, rule.object))
    return next(matches, None)


def _is_stalled(worker: Worker, stalled_zones: Collection[str]) -> bool:
    return any(zone in stalled_zones for zone in ("", *worker.zones))


def trespass(scene: Scene) -> Signs:
    """Anybody in a restricted zone."""
    kind = Rule.KIND_RESTRICTED_ZONE
    for worker in scene.workers:
        for name, rule, zone in scene.rulebook.in_force(kind, worker.zones, scene.wall_time):
            text = f"A worker is in {f'restricted zone {zone}' if zone else 'a restricted area'}"
            sign = Sign(name, rule, worker.track, zone, "restricted_zone", text)
            yield (name, worker.track, zone if rule.zones else ""), sign


def unattended(scene: Scene, stations: Sequence[Station]) -> Signs:
    """A running station with nobody at it, in its calendar's open time."""
    for station in stations:
        zones = (station.resource.zone,) if station.resource.zone else ()
        for name, rule, zone in scene.rulebook.in_force(
            Rule.KIND_UNATTENDED, zones, scene.wall_time
        ):
            if (
                station.task.HasField("start_time")
                and not station.task.HasField("finish_time")
                and scene.rulebook.is_open(station.resource.calendar, scene.wall_time)
                and not any(not zone or zone in worker.zones for worker in scene.workers)
            ):
                text = f"Station {station.name} is running and nobody is at it"
                yield (name, zone), Sign(name, rule, 0, zone, "unattended", text)


def tools_on_floor(scene: Scene, untouched: Sequence[Thing]) -> Signs:
    """An object that no hand is on, in a zone that outlines the floor."""
    for thing in untouched:
        zones = scene.layout.zones_at(centre_of(thing.box), scene.size)
        for name, rule, zone in scene.rulebook.in_force(
            Rule.KIND_TOOL_ON_FLOOR, zones, scene.wall_time
        ):
            if thing.is_called(rule.object):
                text = f"{noun(thing).capitalize()} is lying on the floor{in_zone(zone)}"
                yield (name, zone), Sign(name, rule, 0, zone, "tool_on_floor", text)


class OutOfSight:
    """Workers who went out of sight behind something, until they or a new track come out."""

    def __init__(self) -> None:
        self._behind: dict[int, tuple[Worker, list[Thing]]] = {}

    def signs(self, scene: Scene, unseen: Collection[Worker]) -> Signs:
        """`unseen` are the workers who were seen in the last step and are not in this one."""
        for worker in unseen:
            if screens := _screens_of(worker, scene):
                self._behind[worker.track] = worker, screens
        for worker in scene.workers:
            if worker.seen_t == scene.t:
                self._behind.pop(worker.track, None)
                self._release_for(worker, scene.t)
        for worker, screens in self._behind.values():
            for name, rule, zone in scene.rulebook.in_force(
                Rule.KIND_OUT_OF_SIGHT, worker.zones, scene.wall_time
            ):
                for screen in (it for it in screens if it.is_called(rule.object)):
                    text = f"A worker is out of sight behind {noun(screen)}"
                    sign = Sign(name, rule, worker.track, zone, "out_of_sight", text)
                    yield (name, worker.track), sign

    def _release_for(self, worker: Worker, t: float) -> None:
        """Takes a hidden worker as found when this one appears, or searches, within a stride."""
        for track, (hidden, screens) in reversed(self._behind.items()):
            accounts_for_it = worker.first_t == t or t - hidden.seen_t > SEARCHED_S
            gaps_px = (gap_px(worker.seen_box, screen.box) for screen in screens)
            if accounts_for_it and min(gaps_px) < worker.px_per_m:
                del self._behind[track]
                return


def _screens_of(worker: Worker, scene: Scene) -> list[Thing]:
    """What may be hiding a worker. Nothing is, if they stood before it or left the picture."""
    left, _, right, _ = worker.seen_box
    if worker.falls.is_down or left <= 1 or right >= scene.size[0] - 1:
        return []
    return [
        thing
        for thing in scene.layout.equipment(scene.size) + scene.layout.zones(scene.size)
        if any(map(thing.is_called, scene.rulebook.screens))
        and gap_px(worker.seen_box, thing.box) < HIDING_M * worker.px_per_m
        and worker.feet[1] < thing.box[3] + HIDING_M * worker.px_per_m
    ]
