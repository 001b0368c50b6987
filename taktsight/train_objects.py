"""`taktsight train objects`: a model of movable objects, from a site's own labelled pictures."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perception.objects.card import LARGEST_SIDE_PX, SMALLEST_SIDE_PX, need_extra
from scheduler.tables.writing import check_destination
from taktsight.progress import progress_bar
from taktsight_api.errors import BadInput
from taktsight_common.files import replacing

if TYPE_CHECKING:
    from perception.training.objects.dataset import Dataset
    from perception.training.objects.fitting import Validation

STEPS = 2000


def objects(
    folder: Annotated[
        Path, typer.Argument(metavar="COCO_FOLDER", help="Pictures, and their labels in COCO JSON.")
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="A new file for the model: a camera's object_model."),
    ],
    kind: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND=CATEGORIES",
            help="What rules call these categories, as tool=hammer,*wrench. May be repeated.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="CATEGORIES", help="Treat these as background.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, max=10_000_000)] = STEPS,
    size: Annotated[
        int | None,
        typer.Option(
            min=SMALLEST_SIDE_PX,
            max=LARGEST_SIDE_PX,
            metavar="PIXELS",
            help="The longer side that pictures are scaled to. Default: to suit the objects.",
        ),
    ] = None,
    backbone: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="ResNet-18 in safetensors. Default: timm/resnet18.a1_in1k from Hugging Face.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="For the order of the scenes.")] = 0,
) -> None:
    """Train a Mask R-CNN to find tools, products and other things that move.

    Blocks of time are held out to choose the best model and its threshold. Ctrl-C keeps the best
    model so far.
    """
    from perception.training.objects.dataset import read_dataset
    from perception.training.objects.examples import split

    need_extra()
    if out.is_symlink() or (out.exists() and not out.is_dir()):
        raise BadInput(f"{out}: it exists already, and a camera may use it; choose another name")
    check_destination(out)
    with progress_bar("Reading pictures", None) as show:
        dataset = read_dataset(folder, kind or (), ignore or (), size, show)
    learning, held_out = split(dataset.examples)
    _describe(dataset, len(learning), len(held_out))

    from perception.training.objects.fitting import download_backbone, fit

    backbone, best = backbone or download_backbone(), None
    try:
        with progress_bar("Training", steps) as show:
            for check in fit(learning, held_out, dataset.card, backbone, steps, seed, show):
                if check.file:
                    with replacing(out) as part:
                        part.write_bytes(check.file)
                    best = check
                counts = check.scores.by_kind.counts(check.card.threshold)
                scores = f"precision {counts.precision:.2f}, recall {counts.recall:.2f}"
                print(f"step {check.step}: {scores}{', saved' if check.file else ''}", flush=True)
    except KeyboardInterrupt:
        print("Stopped." if out.exists() else "Stopped before the first model; nothing is written.")
        raise
    finally:
        if best:
            _report(best, out)


def _describe(dataset: "Dataset", learning: int, held_out: int) -> None:
    classes = dataset.card.classes
    for kind in sorted({it.kind for it in classes}):
        print(f"kind {kind}: {', '.join(it.name for it in classes if it.kind == kind)}")
    for note in dataset.notes:
        print(note)
    print(
        f"{len(dataset.examples)} pictures at {dataset.card.side_px} px:"
        f" {learning} to learn from, {held_out} held out in blocks of time",
        flush=True,
    )


def _report(best: "Validation", out: Path) -> None:
    card = best.card
    names, kinds = zip(*card.classes, strict=True)
    width = max(map(len, ["class", *card.words]))
    print(f"\nStep {best.step} on the held-out pictures, at IoU 0.5 and score {card.threshold:g}:")
    for title, words, matching in zip(("kind", "class"), (kinds, names), best.scores, strict=True):
        print(f"\n{title:<{width}}  labelled  found  precision  recall")
        for word in sorted(set(words)):
            it = matching.counts(card.threshold, word)
            precision = f"{it.precision:.2f}" if it.found else "-"
            recall = f"{it.recall:.2f}" if it.labelled else "-"
            print(f"{word:<{width}}  {it.labelled:>8}  {it.found:>5}  {precision:>9}  {recall:>6}")
    print(f"\nmodel: {out}")
