"""What a user may say about an orders file that the file itself leaves open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class DateOrder(StrEnum):
    """Whether 03/04/2027 has its day or its month first."""

    DMY = "dmy"
    MDY = "mdy"


class DecimalMark(StrEnum):
    """Which of the marks in 1,234 and 1.234 is the decimal one."""

    POINT = "point"
    COMMA = "comma"


class StepOrder(StrEnum):
    """What decides the order of a job's numbered operations."""

    NUMBER = "number"
    ROW = "row"


@dataclass(frozen=True, slots=True)
class Reading:
    """The options for reading one file. With the defaults, an ambiguous file is refused."""

    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Our name for a column, by the file's name for it."""
    ignore: tuple[str, ...] = ()
    """Columns to leave out. "*" stands for all that we do not know."""
    sheet: str = ""
    steps: StepOrder | None = None
    encoding: str = ""
    """Of a text file, where its letters leave that open."""
    add_resources: bool = False
    """Take resources that the site does not list as new ones."""
    forget_mapping: bool = False
    """Drop the mapping that the site keeps for these headings."""
