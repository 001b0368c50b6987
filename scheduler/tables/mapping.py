"""A `Reading` from a saved file, from the command line and from the site."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from scheduler.tables.reading import DateOrder, DecimalMark, Reading, StepOrder
from scheduler.tables.texts import plain, read_toml, unknown
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Site, TableMapping

_FORMS = {
    "dates": '"dmy" or "mdy"',
    "decimal": '"point" or "comma"',
    "columns": 'a table of lines such as "Order no" = "job"',
    "ignore": "a list of column names",
    "sheet": "a sheet's name",
    "steps": '"number" or "row"',
}


def read_mapping(path: Path) -> Reading:
    table = read_toml(path)
    for key, value in table.items():
        match key, value:
            case ("dates", "dmy" | "mdy") | ("decimal", "point" | "comma") | ("sheet", str()):
                pass
            case "steps", "number" | "row":
                pass
            case "columns", dict() if all(isinstance(ours, str) for ours in value.values()):
                pass
            case "ignore", list() if all(isinstance(name, str) for name in value):
                pass
            case _ if key in _FORMS:
                raise BadInput(f"{path}: {key}: must be {_FORMS[key]}")
            case _:
                raise BadInput(f"{path}: {unknown('key', key, _FORMS)}")
    return Reading(
        DateOrder(table["dates"]) if "dates" in table else None,
        DecimalMark(table["decimal"]) if "decimal" in table else None,
        table.get("columns", {}),
        tuple(table.get("ignore", ())),
        table.get("sheet", ""),
        StepOrder(table["steps"]) if "steps" in table else None,
    )


def combine(
    saved: Reading,
    dates: DateOrder | None,
    decimal: DecimalMark | None,
    columns: list[str],
    ignore: list[str],
    sheet: str,
    steps: StepOrder | None = None,
) -> Reading:
    """The command line adds to a saved mapping, and overrides it."""
    named = dict(saved.columns)
    for pair in columns:
        theirs, equals, ours = pair.rpartition("=")
        if not equals:
            raise BadInput(f"--column {pair!r}: write it as YOURS=OURS, as in 'Order no=job'")
        named[theirs] = ours
    left_out = (*saved.ignore, *ignore)
    sheet, steps = sheet or saved.sheet, steps or saved.steps
    return Reading(dates or saved.dates, decimal or saved.decimal, named, left_out, sheet, steps)


def kept_mapping(site: Site, header: Sequence[str]) -> str:
    """The name of the site's mapping for these headings, or else of its general one, if any."""
    headings = _heading_set(header) if site.mappings else set()
    fitting = (
        (not mapping.headings, name)
        for name, mapping in site.mappings.items()
        if not mapping.headings or _heading_set(mapping.headings) == headings
    )
    return min(fitting, default=(True, ""))[1]


def reading_with(kept: TableMapping, given: Reading) -> Reading:
    """What is given overrides what is kept, a column at a time."""
    named = set(map(plain, (*given.columns, *given.ignore)))
    columns = {theirs: ours for theirs, ours in kept.columns.items() if plain(theirs) not in named}
    return replace(
        given,
        columns=columns | dict(given.columns),
        ignore=(*(name for name in kept.ignore if plain(name) not in named), *given.ignore),
        dates=given.dates or (DateOrder(kept.dates) if kept.dates else None),
        decimal=given.decimal or (DecimalMark(kept.decimal) if kept.decimal else None),
        steps=given.steps or (StepOrder(kept.steps) if kept.steps else None),
    )


def keep_mapping(site: Site, file: str, header: Sequence[str], given: Reading) -> None:
    """Gives the site a mapping that reads a table with this header as `given` does."""
    if given.forget_mapping and (name := kept_mapping(site, header)):
        del site.mappings[name]
    if not (given.columns or given.ignore or given.dates or given.decimal or given.steps):
        return
    name = kept_mapping(site, header)
    kept = site.mappings[name] if name else TableMapping()
    reading = reading_with(kept, given)
    if not kept.headings:
        stem = "".join(filter(str.isprintable, PurePath(file).stem[:100])).strip() or "orders"
        mark = zlib.crc32(" ".join(sorted(_heading_set(header))).encode())
        name = f"{stem}-{mark:08x}" if stem in site.mappings else stem
    mapping = TableMapping(
        headings=[heading[:200] for heading in header if heading],
        columns=reading.columns,
        ignore=sorted(set(reading.ignore)),
        dates=reading.dates or "",
        decimal=reading.decimal or "",
        steps=reading.steps or "",
    )
    site.mappings[name].CopyFrom(mapping)


def _heading_set(header: Sequence[str]) -> set[str]:
    return {plain(heading) for heading in header if heading}
