"""The site file: the `Site` message in TOML, mapped by its descriptors."""

import math
import re
from collections.abc import Iterator
from datetime import date, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.duration_pb2 import Duration
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message

from scheduler.domain.limits import refuse
from scheduler.domain.plant.site import DATES, check_site, dated_lists, zone_of
from scheduler.domain.work.routings import routing_faults
from scheduler.tables.periods import days_in, doubt_about, spell_period
from scheduler.tables.texts import printable, read_toml, refusal, some_of, unknown
from scheduler.tables.values import UNITS_S, parse_duration, shown_date_order
from taktsight_api.errors import BadInput
from taktsight_api.v1 import camera_pb2, site_pb2
from taktsight_api.v1.site_service_pb2 import UpdateSiteRequest
from taktsight_common.faults import MAX_FAULTS_SHOWN

_NOT_IN_FILE = {"etag"}
_SPREAD_POINT = re.compile(r"\[\n +([\d.e-]+),\n +([\d.e-]+),\n +\]")


def read_site(path: Path | None) -> site_pb2.Site:
    """Without a file: a site in UTC where every resource exists and is always open."""
    site = site_pb2.Site()
    if path is None:
        return site
    faults = list(islice(_fill(site, read_toml(path), ""), MAX_FAULTS_SHOWN + 1))
    if not faults:
        faults = list(
            islice(chain(_spell_days(site), _doubtful_shifts(site)), MAX_FAULTS_SHOWN + 1)
        )
    if not faults:
        try:
            check_site(site)
            refuse(routing_faults(site))
        except BadInput as error:
            faults = str(error).split("\n")
    if faults:
        raise refusal([f"{path}: {fault}" for fault in faults])
    if site.timezone:  # Other machines must not take `localtime` for their own zone.
        site.timezone = zone_of(site).key
    return site


def format_site(site: site_pb2.Site) -> str:
    """The text that `read_site` turns into this site again."""
    import tomli_w

    return _SPREAD_POINT.sub(r"[\1, \2]", tomli_w.dumps(_table(site)))


def site_request(old: site_pb2.Site, new: site_pb2.Site) -> UpdateSiteRequest | None:
    """None if they are alike. It is refused if somebody has changed the site since `old`."""
    return None if new == old else UpdateSiteRequest(site=new, update_mask=FieldMask(paths=["*"]))


def site_changes(old: site_pb2.Site, new: site_pb2.Site) -> Iterator[str]:
    """Lines such as "2 resources added: drill, saw"."""
    for field in filter(_is_map, old.DESCRIPTOR.fields):
        was, is_ = getattr(old, field.name), getattr(new, field.name)
        found = {
            "added": [name for name in is_ if name not in was],
            "changed": [name for name in is_ if name in was and was[name] != is_[name]],
            "removed": [name for name in was if name not in is_],
        }
        for verb, names in found.items():
            if names:
                noun = field.name if len(names) > 1 else field.name.removesuffix("s")
                yield printable(f"{len(names):,} {noun} {verb}: {some_of(sorted(names))}")


def _spell_days(site: site_pb2.Site) -> Iterator[str]:
    """Dates may be typed as any other is. The site holds them in ISO 8601."""
    lists = list(dated_lists(site))
    order = shown_date_order(day for _, texts in lists for text in texts for day in days_in(text))
    for path, texts in lists:
        for index, text in enumerate(texts[: DATES + 1]):  # `check_site` refuses more.
            try:
                texts[index] = spell_period(text, order)
            except BadInput as error:
                yield f"{path}: {error}"


def _doubtful_shifts(site: site_pb2.Site) -> Iterator[str]:
    for name, calendar in site.calendars.items():
        for doubt in filter(None, map(doubt_about, calendar.shifts)):
            yield f"calendars.{name[:200]}.shifts: {doubt}"


def _key(field: Any) -> str:
    """A field's own name, unless it has a JSON name that is more than the same in camel case."""
    usual = field.json_name.lower() == field.name.replace("_", "")
    return str(field.name if usual else field.json_name)


def _fields(message: Message) -> dict[str, Any]:
    return {_key(f): f for f in message.DESCRIPTOR.fields if f.name not in _NOT_IN_FILE}


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _map_value(field: Any) -> Any:
    return field.message_type.fields_by_name["value"]


def _enum_words(field: Any) -> dict[str, int]:
    prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
    return {v.name.removeprefix(prefix).lower(): v.number for v in field.enum_type.values[1:]}


def _plain(word: str) -> str:
    return re.sub(r"[-_ ]", "", word.lower())


def _fill(message: Message, table: object, path: str) -> Iterator[str]:
    """Sets the message's fields from the table, and yields what is wrong."""
    if isinstance(message, camera_pb2.Point) and not (isinstance(table, dict) and len(table) == 2):
        if not isinstance(table, list) or len(table) != 2:
            yield f"{path}: must be a point, such as [0.25, 0.8]"
            return
        table = dict(zip("xy", table, strict=True))
    if not isinstance(table, dict):
        yield f"{path}: must be a table of keys and values"
        return
    fields = _fields(message)
    keys, seen = {_plain(key): key for key in fields}, set()
    for written, value in table.items():
        where = f"{path}.{written[:100]}".removeprefix(".")
        if (key := keys.get(_plain(written))) is None:
            yield f"{where}: {unknown('key', written, fields)}"
        elif key in seen:
            yield f"{where}: gives {key} a second time"
        else:
            seen.add(key)
            yield from _set(message, fields[key], value, where)


def _set(message: Message, field: Any, value: object, path: str) -> Iterator[str]:
    target = getattr(message, field.name)
    try:
        if _is_map(field):
            if not isinstance(value, dict):
                raise ValueError(f"must be tables with names, such as [{path}.NAME]")
            entry = _map_value(field)
            for name, item in value.items():
                if entry.message_type:
                    yield from _fill(target[name], item, f"{path}.{name[:200]}")
                else:
                    target[name] = _scalar(entry, item)
        elif field.is_repeated:
            for index, item in enumerate(value if isinstance(value, list) else [value]):
                if field.message_type:
                    yield from _fill(target.add(), item, f"{path}[{index}]")
                else:
                    target.append(_scalar(field, item))
        elif isinstance(target, Duration):
            target.seconds = parse_duration(str(value))
        elif field.message_type:
            target.SetInParent()
            yield from _fill(target, value, path)
        else:
            setattr(message, field.name, _scalar(field, value))
    except (BadInput, ValueError, OverflowError) as error:
        yield f"{path}: {error}"


def _scalar(field: Any, value: Any) -> object:
    number = type(value) in (int, float) and math.isfinite(value)
    match field.cpp_type:
        case FieldDescriptor.CPPTYPE_STRING:
            if type(value) in (str, int, date):
                return str(value)
            wanted = "a date without a time" if isinstance(value, datetime) else "text, in quotes"
        case FieldDescriptor.CPPTYPE_BOOL:
            if isinstance(value, bool):
                return value
            wanted = "true or false, without quotes"
        case FieldDescriptor.CPPTYPE_ENUM:
            words = _enum_words(field)
            for word, member in words.items():
                if _plain(word) == _plain(str(value)):
                    return member
            raise ValueError(unknown(field.name, str(value), words))
        case FieldDescriptor.CPPTYPE_DOUBLE | FieldDescriptor.CPPTYPE_FLOAT:
            if number:
                return value
            wanted = "a number, without quotes"
        case _:
            if number and value == int(value):
                return int(value)
            wanted = "a whole number, without quotes"
    raise ValueError(
        f"must be {wanted}, not {value!r:.60}" if type(value) is str else f"must be {wanted}"
    )


def _table(message: Message) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for field, value in message.ListFields():
        if field.name in _NOT_IN_FILE:
            continue
        if _is_map(field):
            entry = _map_value(field)
            table[_key(field)] = {name: _value(entry, value[name]) for name in sorted(value)}
        elif field.is_repeated:
            table[_key(field)] = [_value(field, item) for item in value]
        else:
            table[_key(field)] = _value(field, value)
    return table


def _value(field: Any, value: Any) -> object:
    if isinstance(value, camera_pb2.Point):
        return [value.x, value.y]
    if isinstance(value, Duration):
        unit = next(unit for unit in "dhms" if value.seconds % UNITS_S[unit] == 0)
        return f"{value.seconds // UNITS_S[unit]}{unit}"
    if field.message_type:
        return _table(value)
    if field.enum_type:
        return next(word for word, member in _enum_words(field).items() if member == value)
    return value
