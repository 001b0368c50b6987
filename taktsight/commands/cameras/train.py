"""`taktsight train`: record labelled landmarks, and train models on them."""

import math
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scheduler.tables.writing import check_destination
from taktsight.progress import progress_bar
from taktsight.train_objects import objects
from taktsight_api.errors import BadInput, Failure
from taktsight_common.files import replacing

if TYPE_CHECKING:
    from perception.training.poses.recordings import Span

app = typer.Typer(name="train", help="Train models on your own data.", no_args_is_help=True)

app.command()(objects)

Seed = Annotated[int, typer.Option(min=0, max=2**32, help="The same seed gives the same model.")]


@app.command()
def record(
    video: Annotated[Path, typer.Argument(help="A video of one person.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new CSV for the landmarks.")],
    pose: Annotated[
        str, typer.Option(metavar="NAME", help="The pose that is held throughout.")
    ] = "",
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Or a table of start_s, end_s and pose.")
    ] = None,
    person: Annotated[
        str, typer.Option(metavar="CODE", help="Any code for who is shown, to test on others.")
    ] = "a",
) -> None:
    """Write a video's landmarks to CSV, labelled with poses. The CSV holds no picture."""
    from perception.training.poses.recordings import samples_of, write_samples
    from perception.training.poses.shipped import tracked

    spans = _spans(video, pose.strip().lower(), labels, person)
    if out.exists():
        raise BadInput(f"{out}: it exists already, and may hold labels; choose another name")
    check_destination(out)
    with replacing(out) as part, progress_bar("Finding landmarks", None) as show:
        scenes = (show(count) or scene for count, scene in enumerate(tracked(video)))
        samples = samples_of(scenes, spans)
        if not (labelled := sum(bool(sample.pose) for sample in samples)):
            raise Failure(f"{video}: nobody was found in the labelled part of the video")
        write_samples(part, samples)
    print(f"{out}: {len(samples)} frames, {labelled} with a pose")


@app.command()
def poses(
    recordings: Annotated[list[Path], typer.Argument(help="CSV files from `train record`.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model, for --pose-model.")],
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An HTML page. Default: beside the model.")
    ] = None,
    steps: Annotated[int, typer.Option(min=20, max=1_000_000)] = 400,
    seed: Seed = 0,
) -> None:
    """Adapt the pose network to your own recordings, and report how well it does."""
    from perception.training.poses.recordings import clips_of, read_samples

    report = report or out.with_name(f"{out.stem}-report.html")
    _check_apart([out, report], recordings)
    clips = [clip for path in recordings for clip in clips_of(read_samples(path), str(path))]
    need_torch()
    from perception.training.poses.report import report_page, score_rows
    from perception.training.poses.retraining import retrain

    with replacing(out) as model_part, replacing(report) as report_part:
        with progress_bar("Training", 2 * steps) as show:
            result = retrain(clips, steps, seed, show)
        result.network.save(model_part)
        report_part.write_text(report_page(result), encoding="utf-8")
    print(result.split)
    for name, *scores in score_rows(result):
        print(f"{name:<10}", *(f"{score:>12}" for score in scores))
    print(f"model: {out}\nreport: {report}")


@app.command()
def shipped_poses(
    data: Annotated[Path, typer.Argument(help="The public data: mocap/, cycles/ and video/.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model.")],
    seed: Seed = 0,
) -> None:
    """Build the pose network that ships with Taktsight, from nothing."""
    check_destination(out)
    need_torch()
    from perception.training.poses import fitting, shipped

    with replacing(out) as part, progress_bar("Training", shipped.STEPS) as show:
        model = fitting.from_nothing(shipped.public_clips(data), shipped.STEPS, seed, show)
        model.export().save(part)
    print(f"model: {out}")


def need_torch() -> None:
    if find_spec("torch") is None:
        raise Failure("training needs torch: pip install 'taktsight[torch]'")


def _check_apart(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        check_destination(path)
        if path.resolve() in taken or path.suffix.lower() in (".csv", ".xlsx"):
            raise BadInput(f"{path}: this could overwrite a recording or the model")
        taken.add(path.resolve())


def _spans(video: Path, pose: str, labels: Path | None, person: str) -> list["Span"]:
    from perception.training.poses.recordings import Span, read_spans
    from taktsight_common.rules import POSES

    if bool(pose) == bool(labels):
        raise BadInput("give either --pose or --labels")
    if labels is None:
        if pose not in POSES:
            raise BadInput(f"--pose: {pose!r} is not one of {', '.join(POSES)}")
        return [Span(pose, person, 0, math.inf)]
    by_file = read_spans(labels, person)
    spans = [it for file in by_file if Path(file).name in ("", video.name) for it in by_file[file]]
    if not spans:
        raise BadInput(f"{labels}: no row's file is {video.name}")
    return spans
