"""`taktsight estimate`: the time left in executions that are under way, from curve files."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from taktsight.progress import progress_bar

app = typer.Typer()


class Method(StrEnum):
    """How the time left is estimated."""

    DEFAULT = "default"
    CURVATURE = "curvature"
    CLOCK = "clock"


@app.command()
def estimate(
    partials: Annotated[
        list[str], typer.Argument(metavar="PARTIAL.csv...", help="Each from its start until now.")
    ],
    references: Annotated[
        Path, typer.Option(metavar="DIR", help="Whole executions of the same work, one a file.")
    ],
    method: Annotated[
        Method,
        typer.Option(
            case_sensitive=False,
            help="default weighs the match and the clock; the others are baselines.",
        ),
    ] = Method.DEFAULT,
) -> None:
    """Print the time left for each partial curve, with an 80% range, as JSON Lines."""
    from threadpoolctl import threadpool_limits

    from perception.progress.curves.curve import read_curve, read_references
    from perception.progress.matching.execution import estimator

    lines = []
    # The matrices are small: more threads only wait for each other.
    with threadpool_limits(1), progress_bar("Estimating", len(partials)) as show:
        estimate_of = estimator(read_references(references), method)
        for done, name in enumerate(partials, 1):
            found = estimate_of(read_curve(Path(name)))
            seconds = {
                "remaining_s": found.remaining_s,
                "low_s": found.low_s,
                "high_s": found.high_s,
            }
            rounded = {key: round(value, 4) for key, value in seconds.items()}
            lines.append(json.dumps({"file": name, **rounded, "basis": found.basis}))
            show(done)
    print("\n".join(lines))
