"""Says in plain words what a worker does: "A worker is sitting in front of the machine"."""

from perception.behaviour.layout import EQUIPMENT, ZONE, Thing
from perception.behaviour.posture.reader import UNKNOWN
from perception.behaviour.relations import Relation


def describe(pose: str, relation: Relation | None, zone: str) -> str:
    words = [] if pose == UNKNOWN else [pose]
    if relation is None:
        words += [f"in zone {zone}"] if zone else []
    elif relation.label == "near":
        words += [relation.position, noun(relation.thing)]
    else:
        words += [*(["and"] if words else []), relation.label, noun(relation.thing)]
    return f"A worker is {' '.join(words) or 'in view'}"


def noun(thing: Thing) -> str:
    if thing.sort == ZONE:
        return f"zone {thing.name}"
    if thing.sort == EQUIPMENT:
        return f"the {thing.kind.replace('_', ' ')}"
    word = (thing.name or thing.kind).replace("_", " ").lower()
    return f"{'an' if word[:1] in 'aeiou' else 'a'} {word}"


def in_zone(zone: str) -> str:
    return f" in zone {zone}" if zone else ""
