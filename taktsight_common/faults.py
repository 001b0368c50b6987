"""The faults of a user's file as data, so that a page can offer the cure for each."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

from taktsight_api.errors import BadInput
from taktsight_common.exports import printable

MAX_FAULTS_SHOWN = 1000


@dataclass(frozen=True, slots=True)
class Fault:
    """One fault, with its place as far as that is known."""

    cause: str
    kind: str = "value"
    """Such as `value`, `file`, `date_order` or `unknown_column`; `docs/files.md` lists them."""
    option: str = ""
    """The cure in the words of the command line."""
    setting: str = ""
    """The option that cures it: `dates`, `decimal`, `steps`, `sheet`, `column`, `ignore`."""
    value: str = ""
    """The heading to ignore, or the column that is missing."""
    choices: tuple[str, ...] = ()
    """The values that the setting may take."""
    file: str = ""
    sheet: str = ""
    row: int = 0
    column: str = ""

    @property
    def text(self) -> str:
        row, column = self.row and f"row {self.row}", self.column and f"column {self.column}"
        place = ", ".join(part for part in (self.file, row, column) if part)
        return printable(f"{place}: {self.cause}" if place else self.cause)

    def __str__(self) -> str:
        return f"{self.text}; {printable(self.option)}" if self.option else self.text


class BadFile(BadInput):
    """A refusal with a line for each fault. It asks for no more faults than it shows."""

    def __init__(self, faults: Iterable[Fault], **details: list[str]) -> None:
        self.faults = list(islice(faults, MAX_FAULTS_SHOWN + 1))
        if len(self.faults) > MAX_FAULTS_SHOWN:
            self.faults[-1] = Fault("and more faults", "file")
        super().__init__("\n".join(map(str, self.faults)))
        listed = [asdict(fault) | {"text": fault.text} for fault in self.faults]
        self.details: dict[str, Any] = {"faults": listed, **details}


def fault_of(error: BadInput, kind: str = "value") -> Fault:
    return error.faults[0] if isinstance(error, BadFile) else Fault(str(error), kind)
