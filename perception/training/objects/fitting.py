"""The training loop. It hands out each model that validates better than all before it."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import AveragedModel
from torchvision.models.detection import MaskRCNN

from perception.objects import network
from perception.objects.card import Card
from perception.training.objects.examples import Example
from perception.training.objects.losses import loss_of
from perception.training.objects.muon import Muon
from perception.training.objects.scenes import Scenes
from perception.training.objects.scoring import Scores, score
from taktsight_api.errors import BadInput, Failure, Unavailable

BACKBONE = "timm/resnet18.a1_in1k"
SCENES_A_STEP = 2
HEAD_RATE, BACKBONE_RATE = 0.025, 0.006
"""Muon's, for the hidden layers."""
ADAM_RATE = 2e-3
WARM_UP_STEPS = 20
FEWEST_VALIDATIONS = 8


class Validation(NamedTuple):
    """The model's scores on the held-out pictures at one step, and its file if it is the best."""

    step: int
    card: Card
    scores: Scores
    file: bytes | None
    """The model, if it is the best so far."""


def download_backbone() -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(BACKBONE, "model.safetensors"))
    except Exception as error:  # The client lets its transports' own errors through.
        raise Unavailable(
            f"cannot fetch {BACKBONE} from Hugging Face ({type(error).__name__}); fetch its"
            " model.safetensors on another machine, and name it with --backbone"
        ) from None


def fit(
    learning: Sequence[Example],
    held_out: Sequence[Example],
    card: Card,
    backbone: Path,
    steps: int,
    seed: int,
    show: Callable[[int], None],
) -> Iterator[Validation]:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    model = _pretrained(len(card.classes), backbone)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    average = AveragedModel(model, avg_fn=_towards, use_buffers=True).eval()
    optimisers = _optimisers(model)
    schedules = [LambdaLR(it, partial(_pace, steps=steps)) for it in optimisers]
    scenes, best = Scenes(learning, seed), -1.0
    # Often enough that a stop loses little, and seldom enough to cost a tenth of the time.
    between = max(1, min(steps // FEWEST_VALIDATIONS, max(250, 4 * len(held_out))))
    checks = range(steps, 0, -between)
    for step in range(1, steps + 1):
        loss = loss_of(model, scenes.batch(SCENES_A_STEP))
        if not loss.isfinite():
            raise Failure(f"training broke down at step {step}; try another --seed")
        model.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call, unused-ignore]
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        if step % 4 == 0 or step in checks:
            average.update_parameters(model)
        show(step)
        if step in checks:
            found = [network.detect(average.module, card, it.image) for it in held_out]
            scores = score(held_out, found, card)
            card = replace(card, threshold=scores.by_kind.best_threshold())
            merit = sum(matching.counts(card.threshold).f1 for matching in scores)
            file = network.to_bytes(average.module, card) if merit >= best else None
            best = max(best, merit)
            yield Validation(step, card, scores, file)


def _pretrained(classes: int, path: Path) -> MaskRCNN:
    model = network.build(classes)
    body = model.backbone.body
    try:
        weights = load_file(path)
        body.load_state_dict({name: weights[name] for name in body.state_dict()})
    except (SafetensorError, KeyError, RuntimeError):
        raise BadInput(f"{path}: this is no ResNet-18 in safetensors, like {BACKBONE}") from None
    for stem in (body.conv1, body.layer1):
        stem.requires_grad_(False)
    return model


def _optimisers(model: MaskRCNN) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers, and AdamW for the biases, norms and outputs."""
    heads = model.roi_heads
    hidden = model.backbone.fpn, model.rpn.head.conv, heads.mask_head, heads.box_head
    body = [it for it in model.backbone.body.parameters() if it.requires_grad]
    matrices = [it for part in hidden for it in part.parameters() if it.ndim > 1]
    taken = {*body, *matrices}
    rest = [it for it in model.parameters() if it.requires_grad and it not in taken]
    return [
        Muon([{"params": body, "lr": BACKBONE_RATE}, {"params": matrices, "lr": HEAD_RATE}]),
        torch.optim.AdamW(rest, ADAM_RATE, betas=(0.9, 0.99), weight_decay=0.02, fused=True),
    ]


def _pace(step: int, steps: int) -> float:
    return min((step + 1) / WARM_UP_STEPS, 1, 0.03 + 1.4 * (1 - step / steps))


def _towards(mean: torch.Tensor, latest: torch.Tensor, count: torch.Tensor | int) -> torch.Tensor:
    """A running mean over about the last tenth of the steps so far."""
    return mean.lerp(latest, 10 / (int(count) + 10)) if mean.is_floating_point() else latest
