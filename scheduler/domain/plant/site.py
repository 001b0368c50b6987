"""What a site's settings mean, and what makes a site acceptable."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, MutableSequence
from functools import lru_cache
from itertools import islice
from zoneinfo import ZoneInfo

from scheduler.calendars import Calendar, parse_period, parse_shift
from scheduler.domain import limits
from scheduler.domain.limits import Faults
from scheduler.planning.checks.calendar import Hours, open_time
from scheduler.planning.model.plan import Planner
from scheduler.planning.model.problem import Objective, Outage
from scheduler.zones import find_zone, zone_named
from taktsight_api.errors import BadInput
from taktsight_api.v1 import site_pb2
from taktsight_api.v1.site_pb2 import Operator, Recipe, Resource, Site
from taktsight_common.rules import check_rules

SITE_BYTES = 8_000_000
_COLLECTIONS = {
    "calendars": 1_000,
    "resources": limits.RESOURCES,
    "operators": 10_000,
    "cameras": limits.CAMERAS,
    "rules": 1_000,
    "boards": 100,
    "webhooks": 100,
    "recipes": 100_000,
    "routings": 100_000,
    "mappings": 1_000,
}
"""With the most entries of each."""
SHIFTS, OUTLINES = 100, 1_000
"""In one calendar; in one camera's picture."""
DATES, DATED_SPANS = 10_000, 1_000_000
"""In one list of `closed` or `extra`; in the site, with a calendar's counted for each own use."""
SLOWEST, FASTEST = 0.01, 20
SETUP_PAIRS, CALENDAR_PAIRS = 10_000_000, 100_000
"""The planner keeps a table of each."""
_MAPPING_CHOICES = {
    "dates": ("dmy", "mdy"),
    "decimal": ("point", "comma"),
    "steps": ("number", "row"),
}
_WEEK_MINUTES = 7 * 24 * 60


def zone_of(site: Site) -> ZoneInfo:
    return zone_named(site.timezone)


def calendar_named(site: Site, name: str) -> Calendar | None:
    if not name:
        return None
    entry = site.calendars[name]
    return _parsed(zone_of(site).key, *map(tuple, (entry.shifts, entry.closed, entry.extra)))


def resource_calendar(site: Site, name: str) -> Calendar | None:
    """Its calendar with its own dates. None if it is always open."""
    return _own_calendar(site, resource_named(site, name))


def operator_calendar(site: Site, name: str) -> Calendar | None:
    return _own_calendar(site, site.operators[name]) if name in site.operators else None


def _own_calendar(site: Site, entry: Resource | Operator) -> Calendar | None:
    calendar = calendar_named(site, entry.calendar)
    if not (entry.closed or (calendar and entry.extra)):
        return calendar
    calendar = calendar or _parsed(zone_of(site).key, ("00:00-24:00",))
    return _dated(calendar, tuple(entry.closed), tuple(entry.extra))


_parsed = lru_cache(maxsize=1024)(Calendar.parse)
_dated = lru_cache(maxsize=2 * limits.RESOURCES)(Calendar.dated)


def dated_lists(site: Site) -> Iterator[tuple[str, MutableSequence[str]]]:
    """Each list of `closed` or `extra` that has entries, with its path."""
    entry: site_pb2.Calendar | Resource | Operator
    for collection in ("calendars", "resources", "operators"):
        for name, entry in getattr(site, collection).items():
            for field, texts in (("closed", entry.closed), ("extra", entry.extra)):
                if texts:
                    yield f"{collection}.{name[: limits.NAME_LENGTH]}.{field}", texts


def changeovers_s(resource: Resource) -> dict[tuple[str, str], int]:
    return {(one.from_family, one.to_family): round(60 * one.minutes) for one in resource.setups}


def speeds_of(site: Site) -> dict[str, float]:
    """Of the resources that are faster or slower than the standard."""
    return {
        name: entry.speed for name, entry in site.resources.items() if entry.speed not in (0, 1)
    }


def resource_named(site: Site, name: str) -> Resource:
    """One that the site does not list works the default calendar and has no camera."""
    return site.resources.get(name) or Resource(calendar=site.default_calendar)


def add_resources(site: Site, names: Iterable[str]) -> None:
    """Each works the default calendar, or else the hours that most of the others do."""
    calendars = Counter(sorted((r.calendar for r in site.resources.values()), reverse=True))
    usual = site.default_calendar or max(calendars, key=calendars.__getitem__, default="")
    for name in names:
        site.resources[name].calendar = usual


def working_hours(
    site: Site, resource: str, operator: str, start: int, end: int, outages: tuple[Outage, ...] = ()
) -> Hours:
    """When, between the two times, both the resource and the operator, if any, can work."""
    calendars = resource_calendar(site, resource), operator_calendar(site, operator)
    return open_time(frozenset(filter(None, calendars)), outages, start, end)


def cameras_of(site: Site) -> set[str]:
    return {*site.cameras, *(r.camera for r in site.resources.values() if r.camera)}


def tolerance_s(site: Site) -> int:
    planning = site.planning
    return round(60 * (planning.tolerance_minutes if planning.HasField("tolerance_minutes") else 5))


def check_site(site: Site) -> None:
    """Raises one BadInput with a line for each fault."""
    if site.ByteSize() > SITE_BYTES:
        raise BadInput(f"the site is larger than {SITE_BYTES // 10**6} MB")
    if faults := list(islice(_size_faults(site), 1)) or list(islice(_site_faults(site), 50)):
        lines = (f"{fault.field}: {fault}" for fault in faults)
        raise BadInput("\n".join(lines), faults[0].field)
    check_rules(site)


def _size_faults(site: Site) -> Faults:
    for field, count, most, what in _sizes(site):
        if count > most:
            yield BadInput(f"there are more than the limit of {most:,} {what}", field)


def _sizes(site: Site) -> Iterator[tuple[str, int, int, str]]:
    for collection, most in _COLLECTIONS.items():
        yield collection, len(getattr(site, collection)), most, collection
    for name, calendar in site.calendars.items():
        yield f"calendars.{name}.shifts", len(calendar.shifts), SHIFTS, "shifts"
    for path, texts in dated_lists(site):
        yield path, len(texts), DATES, "dates"
    for name, camera in site.cameras.items():
        outlines = len(camera.zones) + len(camera.masks) + len(camera.equipment)
        yield f"cameras.{name}", outlines, OUTLINES, "zones, masks and pieces of equipment"
    families = (
        {family for setup in resource.setups for family in (setup.from_family, setup.to_family)}
        for resource in site.resources.values()
    )
    pairs = sum(len(of_one) ** 2 for of_one in families)
    yield "resources", pairs, SETUP_PAIRS, "pairs of setup families"
    hours = {(one.calendar, *one.closed, "", *one.extra) for one in site.operators.values()}
    pairs = len(site.resources) * len(hours)
    yield "operators", pairs, CALENDAR_PAIRS, "pairs of a resource and an operator's calendar"


def _site_faults(site: Site) -> Faults:
    if not find_zone(site.timezone or "UTC"):
        fault = f'{site.timezone[:100]!r} is no time zone, such as "Europe/Berlin"'
        yield BadInput(fault, "timezone")
    for collection in _COLLECTIONS:
        for name in getattr(site, collection):
            yield from limits.name_faults(name, collection)
    for name, camera in site.cameras.items():
        # An observation that quotes a longer name could pass its own limit, and be dropped.
        for outline in (*camera.zones, *camera.masks, *camera.equipment):
            yield from limits.text_faults(outline, f"cameras.{name}", limits.NAME_LENGTH)
    yield from _calendar_faults(site)
    if (name := site.default_calendar) and name not in site.calendars:
        yield BadInput(f"the site has no calendar {name[:200]!r}", "default_calendar")
    for name, resource in site.resources.items():
        yield from _resource_faults(resource, site, f"resources.{name}")
    for name, operator in site.operators.items():
        yield from _reference_faults(operator.calendar, site, "calendar", f"operators.{name}")
        for skill in operator.skills:
            yield from limits.name_faults(skill, f"operators.{name}.skills")
    for name, recipe in site.recipes.items():
        yield from _recipe_faults(recipe, f"recipes.{name}")
    yield from _output_faults(site)
    yield from _setting_faults(site)


def _reference_faults(name: str, site: Site, kind: str, path: str) -> Faults:
    if name and name not in getattr(site, f"{kind}s"):
        yield BadInput(f"the site has no {kind} {name!r}", f"{path}.{kind}")


def _calendar_faults(site: Site) -> Faults:
    for name, calendar in site.calendars.items():
        if not (calendar.shifts or calendar.extra):
            yield BadInput("a calendar needs a shift", f"calendars.{name}.shifts")
        for shift in calendar.shifts:
            try:
                parse_shift(shift)
            except ValueError as error:
                yield BadInput(str(error), f"calendars.{name}.shifts")
    spans: Counter[str] = Counter()
    for path, texts in dated_lists(site):
        for text in texts:
            try:
                first, last, hours = parse_period(text)
            except ValueError as error:
                yield BadInput(str(error), path)
                continue
            spans[path.rpartition(".")[0]] += (last - first).days + 1 if hours else 1
            if path.endswith(".extra") and not hours:
                yield BadInput(f'{text!r} needs its hours, as in "{text} 08:00-16:00"', path)
    users: list[Resource | Operator] = [*site.resources.values(), *site.operators.values()]
    copied = (spans[f"calendars.{one.calendar}"] for one in users if one.closed or one.extra)
    if spans.total() + sum(copied) > DATED_SPANS:
        yield BadInput(f"there are more than the limit of {DATED_SPANS:,} dates", "calendars")


def _resource_faults(resource: Resource, site: Site, path: str) -> Faults:
    yield from _reference_faults(resource.calendar, site, "calendar", path)
    yield from limits.text_faults(resource.camera, f"{path}.camera", limits.NAME_LENGTH)
    if resource.HasField("capacity"):
        yield from limits.range_faults(resource.capacity, f"{path}.capacity", limits.CAPACITY, 1)
    if resource.HasField("speed"):
        yield from limits.range_faults(resource.speed, f"{path}.speed", FASTEST, SLOWEST)
    if resource.setups and resource.capacity > 1 and not resource.batch:
        fault = "a resource with a capacity above one cannot have setups, unless it runs batches"
        yield BadInput(fault, f"{path}.setups")
    changes = set()
    for setup in resource.setups:
        change = (setup.from_family, setup.to_family)
        yield from limits.name_faults(setup.from_family, f"{path}.setups.from")
        yield from limits.name_faults(setup.to_family, f"{path}.setups.to")
        yield from limits.range_faults(setup.minutes, f"{path}.setups.minutes", 10 * _WEEK_MINUTES)
        if change in changes:
            yield BadInput(f"from {change[0]} to {change[1]} is listed twice", f"{path}.setups")
        changes.add(change)
    yield from _station_faults(resource, site, path)


def _station_faults(resource: Resource, site: Site, path: str) -> Faults:
    if ends := [(end.x, end.y) for end in resource.line]:
        inside = all(0 <= share <= 1 for end in ends for share in end)
        if len(ends) != 2 or ends[0] == ends[1] or not inside:
            fault = "must be two points in the picture, such as [[0.5, 0.2], [0.5, 0.8]]"
            yield BadInput(fault, f"{path}.line")
        if not resource.camera:
            yield BadInput("a line needs a camera", f"{path}.line")
    yield from limits.range_faults(resource.stop_minutes, f"{path}.stop_minutes", _WEEK_MINUTES)
    if resource.zone and not _has_zone(site, resource.camera, resource.zone):
        yield BadInput(
            f"the camera {resource.camera!r} has no zone {resource.zone!r}", f"{path}.zone"
        )


def _recipe_faults(recipe: Recipe, path: str) -> Faults:
    if len(given := recipe.ListFields()) != 1:
        yield BadInput("give either pieces_per_cycle or cycles_per_piece", path)
    for field, ratio in given:
        yield from limits.range_faults(ratio, f"{path}.{field.name}", 1e6, least=1e-6)


def _has_zone(site: Site, camera: str, zone: str) -> bool:
    return camera in site.cameras and zone in site.cameras[camera].zones


def _output_faults(site: Site) -> Faults:
    for name, board in site.boards.items():
        yield from limits.name_faults(board.port, f"boards.{name}.port")
        for place in board.zones:
            camera, _, zone = place.partition("/")
            if place not in site.cameras and not _has_zone(site, camera, zone):
                fault = f'{place!r} is no "camera" or "camera/zone" of the site'
                yield BadInput(fault, f"boards.{name}.zones")
    for name, webhook in site.webhooks.items():
        for field in ("url_env", "secret_env") if webhook.secret_env else ("url_env",):
            # The value is not repeated in the message: it may be the secret itself.
            if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,99}", getattr(webhook, field)):
                fault = "give the name of an environment variable, in capitals"
                yield BadInput(fault, f"webhooks.{name}.{field}")


def _setting_faults(site: Site) -> Faults:
    planning = site.planning
    for field, choices in (
        ("objective", tuple(Objective)),
        ("planner", tuple(Planner)),
        ("durations", ("learned", "standard")),
    ):
        if (choice := getattr(planning, field)) and choice not in choices:
            yield BadInput(f"{choice!r} is none of {', '.join(choices)}", f"planning.{field}")
    for field in ("freeze_minutes", "tolerance_minutes"):
        yield from limits.range_faults(
            getattr(planning, field), f"planning.{field}", 10 * _WEEK_MINUTES
        )
    yield from limits.duration_faults(planning.just_in_time, "planning.just_in_time")
    for name, mapping in site.mappings.items():
        for field, words in _MAPPING_CHOICES.items():
            if (word := getattr(mapping, field)) and word not in words:
                yield BadInput(f"must be {' or '.join(words)}", f"mappings.{name}.{field}")
    if site.alarms.HasField("escalate_minutes"):
        minutes = site.alarms.escalate_minutes
        yield from limits.range_faults(
            minutes, "alarms.escalate_minutes", _WEEK_MINUTES, least=0.01
        )
