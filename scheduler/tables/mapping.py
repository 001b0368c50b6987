"""A `Reading` from a saved file and from the command line."""

from pathlib import Path

from scheduler.tables.reading import DateOrder, DecimalMark, Reading, StepOrder
from scheduler.tables.texts import read_toml, unknown
from taktsight_api.errors import BadInput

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
