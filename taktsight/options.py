"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from scheduler.tables.reading import DateOrder, DecimalMark, StepOrder
from scheduler.tables.reading import Reading as Reading

DEFAULT_DB = "sqlite:///taktsight.db"
DEFAULT_SERVER = "127.0.0.1:50051"


class Format(StrEnum):
    """How a command prints its rows."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Db = Annotated[
    str, typer.Option("--db", metavar="URL", envvar="TAKTSIGHT_DB", help="The event log.")
]
Server = Annotated[
    str,
    typer.Option(
        "--server", metavar="HOST:PORT", envvar="TAKTSIGHT_SERVER", help="The running scheduler."
    ),
]
SiteFile = Annotated[Path | None, typer.Option("--site", metavar="FILE", help="The site, in TOML.")]
RoutingsFile = Annotated[
    Path | None,
    typer.Option("--routings", metavar="FILE", help="The steps of the parts that orders name."),
]
AddResources = Annotated[
    bool, typer.Option("--add-resources", help="Add the resources that the site does not list.")
]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write .csv, .xlsx or .json.")]
OutputFormat = Annotated[Format, typer.Option("--format", case_sensitive=False)]


def _reading(
    *,
    dates: Annotated[
        DateOrder | None,
        typer.Option(case_sensitive=False, help="Whether 03/04/2027 has the day or month first."),
    ] = None,
    decimal: Annotated[
        DecimalMark | None,
        typer.Option(case_sensitive=False, help="The decimal mark, where 1,234 leaves it open."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="YOURS=OURS", help="What one of the file's columns means. Repeatable."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column to leave out; '*' for all unknown ones."),
    ] = None,
    sheet: Annotated[str, typer.Option(metavar="NAME", help="The workbook's sheet.")] = "",
    steps: Annotated[
        StepOrder | None,
        typer.Option(case_sensitive=False, help="What orders a job's numbered operations."),
    ] = None,
    mapping: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The six options above, saved in TOML.")
    ] = None,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="Such as cp1250, where a few letters leave it open.")
    ] = "",
) -> Reading:
    from scheduler.tables.mapping import combine, read_mapping

    saved = read_mapping(mapping) if mapping else Reading()
    reading = combine(saved, dates, decimal, column or [], ignore or [], sheet, steps)
    return replace(reading, encoding=encoding)


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the options for reading orders in the place of a command's `reading` parameter."""
    options = inspect.signature(_reading).parameters
    own = inspect.signature(command, eval_str=True).parameters
    parameters = [*(p for p in own.values() if p.name != "reading"), *options.values()]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        reading = _reading(**{name: given.pop(name) for name in options})
        command(**given, reading=reading)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
