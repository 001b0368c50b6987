"""What the rules of a site mean: the ready-made ones, their defaults, and what is refused."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from taktsight_api.errors import BadInput
from taktsight_api.v1.camera_pb2 import (
    PRIORITY_EMERGENCY,
    PRIORITY_HIGH,
    PRIORITY_LOW,
    PRIORITY_MEDIUM,
    Camera,
    Point,
    Priority,
    Rule,
)
from taktsight_api.v1.site_pb2 import Site
from taktsight_common.aspects import aspect_fault

POSES = ("standing", "walking", "bending", "sitting", "squatting", "crawling", "climbing", "lying")
RELATIONS = ("near", "touching", "holding")
PERSON_DOWN = "person-down"
"""The name of the rule that every camera has."""
CONFIRM_S = 3.0
LONGEST_S = 86_400.0

RULE_SETS = {
    "unsafe-postures": {
        "squatting": Rule(kind=Rule.KIND_FORBIDDEN_POSE, poses=["squatting"]),
        "crawling": Rule(kind=Rule.KIND_FORBIDDEN_POSE, poses=["crawling"]),
        "climbing": Rule(kind=Rule.KIND_FORBIDDEN_POSE, poses=["climbing"]),
    },
    "machine-work": {
        "sitting-at-machine": Rule(
            kind=Rule.KIND_FORBIDDEN_POSE, poses=["sitting"], object="machine"
        ),
        "bending-at-machine": Rule(
            kind=Rule.KIND_FORBIDDEN_POSE, poses=["bending"], object="machine"
        ),
        "behind-machine": Rule(kind=Rule.KIND_OUT_OF_SIGHT, object="machine"),
    },
}

_DEFAULTS = {
    Rule.KIND_PERSON_DOWN: Rule(priority=PRIORITY_EMERGENCY, seconds=2),
    Rule.KIND_FORBIDDEN_POSE: Rule(priority=PRIORITY_MEDIUM, seconds=0.5),
    Rule.KIND_RESTRICTED_ZONE: Rule(priority=PRIORITY_HIGH, seconds=0.5),
    Rule.KIND_UNATTENDED: Rule(priority=PRIORITY_LOW, seconds=60),
    Rule.KIND_OUT_OF_SIGHT: Rule(priority=PRIORITY_MEDIUM, seconds=10),
    Rule.KIND_TOOL_ON_FLOOR: Rule(priority=PRIORITY_LOW, seconds=30),
    Rule.KIND_TOOL_BREAKAGE: Rule(priority=PRIORITY_MEDIUM, seconds=60),
    Rule.KIND_MACHINE_FAILURE: Rule(priority=PRIORITY_HIGH, seconds=60),
}

# What a kind looks for when its rule names neither a pose nor an object.
_USUAL_SIGNS = {
    Rule.KIND_OUT_OF_SIGHT: Rule(object="machine"),
    Rule.KIND_TOOL_ON_FLOOR: Rule(object="tool"),
    Rule.KIND_TOOL_BREAKAGE: Rule(object="tool", relation="holding", stalled=True),
    Rule.KIND_MACHINE_FAILURE: Rule(object="control_box", relation="touching", stalled=True),
}

_SIGNS = ("poses", "object", "relation", "stalled")
_SIGNS_OF_KIND = {
    Rule.KIND_FORBIDDEN_POSE: _SIGNS,
    Rule.KIND_TOOL_BREAKAGE: _SIGNS,
    Rule.KIND_MACHINE_FAILURE: _SIGNS,
    Rule.KIND_OUT_OF_SIGHT: ("object",),
    Rule.KIND_TOOL_ON_FLOOR: ("object",),
}


def rules_for(site: Site, camera: str) -> dict[str, Rule]:
    """The rules that one camera applies, by name, with every default filled in.

    The camera need not be in the site: it then has the rules that name no place and no object.
    """
    return {name: rule for name, rule in _all_rules(site).items() if _applies(rule, site, camera)}


def check_rules(site: Site) -> None:
    """Refuses a misdrawn camera, and a rule that is misspelt or could never raise its alarm."""
    every = chain(
        ((f"cameras.{name}.{field}", fault)
         for name, camera in sorted(site.cameras.items())
         for field, fault in _camera_faults(camera)),
        (("rule_sets", _unknown("rule set", name, list(RULE_SETS)))
         for name in site.rule_sets if name not in RULE_SETS),
        ((f"rules.{name}" if name in site.rules else f"rule_sets: {name}", fault)
         for name, rule in _all_rules(site).items()
         for fault in _rule_faults(name, rule, site)),
    )  # fmt: skip
    if faults := list(islice(every, 50)):
        message = "\n".join(f"{field}: {fault}" for field, fault in faults)
        raise BadInput(message, field=faults[0][0].partition(":")[0])


def needs_object_model(rule: Rule, camera: Camera) -> bool:
    """Whether the rule names an object that no outline on this camera stands for."""
    if rule.off or not rule.object:
        return False
    return rule.kind == Rule.KIND_TOOL_ON_FLOOR or not _is_outlined(rule.object, camera)


def _ready_made(site: Site) -> dict[str, Rule]:
    rules = {PERSON_DOWN: Rule(kind=Rule.KIND_PERSON_DOWN)}
    for name in site.rule_sets:
        rules |= RULE_SETS.get(name, {})
    return rules


def _all_rules(site: Site) -> dict[str, Rule]:
    """A rule of the site replaces a ready-made one of the same name or, if off, removes it."""
    ready = _ready_made(site)
    return {
        name: _with_defaults(rule)
        for name, rule in (ready | dict(sorted(site.rules.items()))).items()
        if not (name in ready and rule.off and not _is_narrowed(rule))
    }


def _is_narrowed(rule: Rule) -> bool:
    return bool(rule.camera or rule.zones or rule.calendar)


def _with_defaults(rule: Rule) -> Rule:
    full = Rule(confirm_seconds=CONFIRM_S)
    full.MergeFrom(_DEFAULTS.get(rule.kind, Rule()))
    if not (rule.off or rule.object or rule.poses):
        full.MergeFrom(_USUAL_SIGNS.get(rule.kind, Rule()))
    full.MergeFrom(rule)
    if full.object and not full.relation and "relation" in _SIGNS_OF_KIND.get(rule.kind, ()):
        full.relation = "near"
    return full


def _is_outlined(thing: str, camera: Camera) -> bool:
    kinds = {equipment.kind for equipment in camera.equipment.values()}
    return thing in kinds or thing in camera.equipment or thing in camera.zones


def _applies(rule: Rule, site: Site, name: str) -> bool:
    camera = site.cameras.get(name) or Camera()
    has_zone = not rule.zones or any(zone in camera.zones for zone in rule.zones)
    return rule.camera in ("", name) and has_zone and _can_see_object(rule, camera)


def _can_see_object(rule: Rule, camera: Camera) -> bool:
    can_move = rule.kind != Rule.KIND_OUT_OF_SIGHT
    return not needs_object_model(rule, camera) or (can_move and bool(camera.object_model))


def _unknown(what: str, name: str, known: Sequence[str]) -> str:
    choice = f"choose from {', '.join(known[:30])}" if known else "the site has none"
    return f"there is no {what} {name[:200]!r}; {choice}{', ...' * (len(known) > 30)}"


def _camera_faults(camera: Camera) -> Iterator[tuple[str, str]]:
    if camera.rotation not in (0, 90, 180, 270):
        yield "rotation", f"{camera.rotation} is not 0, 90, 180 or 270"
    if camera.aspect and (fault := aspect_fault(camera.aspect)):
        yield "aspect", fault
    outlines = {
        **{f"zones.{name}": area.polygon for name, area in camera.zones.items()},
        **{f"masks.{name}": area.polygon for name, area in camera.masks.items()},
        **{f"equipment.{name}": item.polygon for name, item in camera.equipment.items()},
    }
    for field, polygon in sorted(outlines.items()):
        if not all(0 <= corner.x <= 1 and 0 <= corner.y <= 1 for corner in polygon):
            yield field, "corners are fractions of the picture's width and height, from 0 to 1"
        elif not _encloses_area(polygon):
            yield field, "a polygon needs three or more corners, in order around its edge"
    for name, item in sorted(camera.equipment.items()):
        if not item.kind:
            yield f"equipment.{name}", "it needs a kind, such as machine or control_box"
    if "" in camera.zones:
        yield "zones", "a zone needs a name"


def _encloses_area(polygon: Sequence[Point]) -> bool:
    edges = zip(polygon, [*polygon[1:], *polygon[:1]], strict=True)
    return abs(sum(a.x * b.y - b.x * a.y for a, b in edges)) > 1e-9


def _rule_faults(name: str, rule: Rule, site: Site) -> Iterator[str]:
    if rule.kind not in _DEFAULTS:
        yield f"it needs a kind; choose from {', '.join(map(_kind_name, _DEFAULTS))}"
        return
    if name == PERSON_DOWN and (_is_narrowed(rule) or rule.kind != Rule.KIND_PERSON_DOWN):
        yield "this name is the rule for a person down anywhere; give a narrower rule another name"
    elif rule.off and name in _ready_made(site):
        yield "this would replace the ready-made rule everywhere; give the exception another name"
    yield from _sign_faults(rule)
    yield from _value_faults(rule)
    yield from list(islice(_name_faults(rule, site), 50)) or _blind_spots(rule, site)


def _kind_name(kind: Rule.Kind.ValueType) -> str:
    return Rule.Kind.Name(kind).removeprefix("KIND_").lower()


def _sign_faults(rule: Rule) -> Iterator[str]:
    allowed = _SIGNS_OF_KIND.get(rule.kind, ())
    for sign in _SIGNS:
        if sign == "poses" and rule.poses and rule.off and rule.kind == Rule.KIND_PERSON_DOWN:
            if set(rule.poses) != {"lying"}:
                yield 'the only pose that an exception to person_down can allow is "lying"'
        elif getattr(rule, sign) and sign not in allowed:
            yield f"{sign} means nothing to a rule of kind {_kind_name(rule.kind)}"
    if rule.off:
        if rule.object or rule.relation or rule.stalled:
            yield "a rule that is off may name a camera, zones, a calendar and poses, and no more"
    elif rule.kind == Rule.KIND_FORBIDDEN_POSE and not (rule.poses or rule.object):
        yield "it needs poses, or an object"
    elif rule.relation and not rule.object:
        yield f"{rule.relation} needs an object"
    elif rule.kind == Rule.KIND_TOOL_ON_FLOOR and not rule.zones:
        yield "it needs zones that outline the floor, or a tool on a bench would count"


def _value_faults(rule: Rule) -> Iterator[str]:
    yield from (_unknown("pose", pose, POSES) for pose in rule.poses if pose not in POSES)
    if rule.relation not in ("", *RELATIONS):
        yield _unknown("relation", rule.relation, RELATIONS)
    if rule.priority not in Priority.values():
        yield f"there is no priority {rule.priority}"
    for field in ("seconds", "confirm_seconds"):
        if not 0 <= getattr(rule, field) <= LONGEST_S:
            yield f"{field} must be from 0 to {LONGEST_S:.0f}"


def _cameras_of(rule: Rule, site: Site) -> dict[str, Camera]:
    return {name: camera for name, camera in site.cameras.items() if rule.camera in ("", name)}


def _name_faults(rule: Rule, site: Site) -> Iterator[str]:
    if rule.calendar and rule.calendar not in site.calendars:
        yield _unknown("calendar", rule.calendar, sorted(site.calendars))
    if rule.camera and rule.camera not in site.cameras:
        yield _unknown("camera", rule.camera, sorted(site.cameras))
        return
    cameras = _cameras_of(rule, site).values() if rule.zones else ()
    for zone in dict.fromkeys(rule.zones):
        if not any(zone in camera.zones for camera in cameras):
            yield _unknown("zone", zone, sorted({z for camera in cameras for z in camera.zones}))


def _blind_spots(rule: Rule, site: Site) -> Iterator[str]:
    """A rule that cannot fire would be taken for a guard."""
    if rule.off:
        return
    cameras = _cameras_of(rule, site)
    if rule.object and not any(_applies(rule, site, name) for name in cameras):
        yield _missing_object(rule)
    elif rule.object and rule.zones:
        for name, camera in sorted(cameras.items()):
            if set(rule.zones) & set(camera.zones) and not _can_see_object(rule, camera):
                yield f"on camera {name!r}, {_missing_object(rule)}"
    watched = (
        station.camera
        and rule.camera in ("", station.camera)
        and (not rule.zones or station.zone in rule.zones or (rule.stalled and not station.zone))
        for station in site.resources.values()
    )
    if (rule.stalled or rule.kind == Rule.KIND_UNATTENDED) and not any(watched):
        yield "it needs a station: give a resource this rule's camera and zone"


def _missing_object(rule: Rule) -> str:
    outline = "outline it as the camera's equipment"
    model = "set the camera's object_model (`taktsight train objects` makes one)"
    cure = {Rule.KIND_OUT_OF_SIGHT: outline, Rule.KIND_TOOL_ON_FLOOR: model}
    return f"nothing can find {rule.object!r}: {cure.get(rule.kind, f'{outline}, or {model}')}"
