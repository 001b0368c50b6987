"""Joins the sheets of operations and of their resources in a frePPLe workbook into routings."""

import re
from collections import defaultdict
from dataclasses import replace

from scheduler.tables.texts import plain
from taktsight_common.sheets import IsHeader, Sheet, parse_sheet, tabs_with

_HEADER = ["part", "operation", "resources", "duration (s)", "setup (s)"]


def joined_routings(data: bytes, name: str) -> Sheet | None:
    """A step belongs to its own item, or to that of the routing that owns it, by its priority.

    Its fixed duration becomes its setup. Rows keep their numbers in the sheet of operations. An
    item that is made in several ways, or has a step with other than one resource, gets no routing.
    """
    steps = _sheet(data, name, _has("name", "type", "duration"))
    loads = steps and _sheet(data, name, _has("operation", "resource", without="reference"))
    if not (steps and loads):
        return None
    resources = defaultdict(list)
    for load in _records(loads).values():
        resources[load["operation"]].append(load["resource"])
    records = _records(steps)
    by_name = {record["name"]: record for record in records.values()}
    rows, unfit, makers = [], set(), dict[str, str]()
    for number, step in sorted(records.items(), key=lambda pair: _priority(pair[1]["priority"])):
        owner = by_name.get(step["owner"])
        part = (step if owner is None else owner)["item"]
        is_step = owner is None or (owner["type"] == "routing" and not owner["owner"])
        if part and is_step and step["type"] not in ("routing", "alternate", "split"):
            is_second = makers.setdefault(part, maker := step["owner"] or step["name"]) != maker
            if is_second or len(needed := resources[step["name"]]) != 1:
                unfit.add(part)
                continue
            each_s = step["durationperunit"] or step["durationper"] or "0"
            rows.append((number, [part, step["name"], needed[0], each_s, step["duration"]]))
    return replace(steps, header=_HEADER, rows=[r for r in rows if r[1][0] not in unfit], above=())


def _has(*names: str, without: str = "") -> IsHeader:
    def is_header(cells: list[str]) -> bool:
        found = set(map(plain, filter(None, cells[:1000])))
        return found.issuperset(names) and without not in found

    return is_header


def _sheet(data: bytes, name: str, is_header: IsHeader) -> Sheet | None:
    tabs = tabs_with(data, name, is_header)
    return parse_sheet(data, name, is_header, tabs[0]) if tabs else None


def _records(sheet: Sheet) -> dict[int, dict[str, str]]:
    keys = list(map(plain, sheet.header))
    return {n: defaultdict(str, zip(keys, cells, strict=True)) for n, cells in sheet.rows}


def _priority(text: str) -> int:
    return int(text) if re.fullmatch(r"-?\d{1,9}", text) else 0
