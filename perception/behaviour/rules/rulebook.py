"""Which of a camera's rules are in force in a place at a time."""

from collections.abc import Iterator, Sequence

from perception.opening import is_open
from taktsight_api.v1.camera_pb2 import Rule
from taktsight_api.v1.observation_pb2 import Briefing
from taktsight_common.rules import needs_object_model


class Rulebook:
    """A camera's rules and their exceptions, looked up by kind, zone and time."""

    def __init__(self, briefing: Briefing) -> None:
        rules = sorted(briefing.rules.items(), key=_narrowest_first)
        self.about_movables = {
            name for name, it in rules if needs_object_model(it, briefing.camera)
        }
        self._on: dict[int, list[tuple[str, Rule]]] = {}
        self._off = [rule for _, rule in rules if rule.off]
        for name, rule in rules:
            if not rule.off:
                self._on.setdefault(rule.kind, []).append((name, rule))
        self._calendars = briefing.calendars
        self.objects = {rule.object for _, rule in rules if rule.object}
        self.screens = {rule.object for _, rule in self._on.get(Rule.KIND_OUT_OF_SIGHT, ())}
        """The objects that nobody should be hidden behind."""

    def in_force(
        self, kind: Rule.Kind.ValueType, zones: Sequence[str], wall_time: float, pose: str = ""
    ) -> Iterator[tuple[str, Rule, str]]:
        """The name, the rule and the zone to report, for somebody in `zones`. Narrowest first.

        Where a calendar has run out, rules hold and exceptions do not.
        """
        for name, rule in self._on.get(kind, ()):
            zone = _zone_under(rule, zones)
            if zone is None or self.is_open(rule.calendar, wall_time) is False:
                continue
            if not any(self._excuses(off, kind, zones, wall_time, pose) for off in self._off):
                yield name, rule, zone

    def is_open(self, calendar: str, wall_time: float) -> bool | None:
        return is_open(self._calendars, calendar, wall_time)

    def _excuses(
        self, off: Rule, kind: int, zones: Sequence[str], wall_time: float, pose: str
    ) -> bool:
        return (
            off.kind == kind
            and (not off.poses or pose in off.poses)
            and _zone_under(off, zones) is not None
            and self.is_open(off.calendar, wall_time) is True
        )


def _zone_under(rule: Rule, zones: Sequence[str]) -> str | None:
    if not rule.zones:
        return zones[0] if zones else ""
    return next((zone for zone in zones if zone in rule.zones), None)


def _narrowest_first(entry: tuple[str, Rule]) -> tuple[bool, bool, bool, str]:
    name, rule = entry
    return not rule.zones, not rule.camera, not rule.calendar, name
