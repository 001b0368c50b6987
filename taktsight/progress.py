"""Progress on standard error that shows only on a terminal, and leaves no trace."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


@contextmanager
def progress_bar(
    title: str, total: int | None, shown: bool = True
) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes how much has been done so far. Work that has no total, and
    may never call it, shows the time that it has taken.
    """
    if not (shown and sys.stderr.isatty()):
        yield lambda done: None
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    if total is None:
        count = progress.TextColumn("{task.fields[count]}")
        columns = (*columns[:2], progress.TimeElapsedColumn(), count)
    bar = progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    task = bar.add_task(title, total=total, count="")
    try:
        bar.start()  # It hides the cursor, which has to come back even if Ctrl-C strikes here.
        yield lambda done: bar.update(task, completed=done, count=f"{done:,}")
    finally:
        bar.stop()


def counted(items: Iterable[Item], show: Callable[[int], None]) -> Iterator[Item]:
    """Passes the items on, and now and then tells `show` how many there have been."""
    for count, item in enumerate(items):
        if count % 500 == 0:
            show(count)
        yield item
