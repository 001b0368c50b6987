"""Mask R-CNN's losses, with a score that tells how well a box fits."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.models.detection import MaskRCNN
from torchvision.ops import box_iou, generalized_box_iou_loss, roi_align

from perception.objects.network import batch_of, features_of, judge, surroundings
from perception.training.objects.scenes import TrainingScene

NEAR_MISSES = 1
"""Regions made by shaking each true box, so that the heads learn before the proposals are good."""
NO_FIT_IOU, FULL_FIT_IOU = 0.35, 0.85
"""A score rises between these. Were it only "object or not", a box round two tools would score as
well as the box of either, and could suppress both."""


def loss_of(model: MaskRCNN, scenes: list[TrainingScene]) -> Tensor:
    batch = batch_of(model, [scene.image for scene in scenes])
    device = batch.tensors.device
    targets = [
        {
            "boxes": torch.from_numpy(scene.boxes).to(device),
            "labels": torch.from_numpy(scene.labels + 1).to(device),
            "masks": torch.empty(0),  # Torchvision asks for the key; `_mask_loss` has the masks.
        }
        for scene in scenes
    ]
    features = features_of(model, batch)
    proposals, proposal_losses = model.rpn(batch, features.pyramid, targets)
    proposals = [
        torch.cat([found, _shaken(target["boxes"].repeat(NEAR_MISSES, 1))])
        for found, target in zip(proposals, targets, strict=True)
    ]
    regions, matches, labels, _ = model.roi_heads.select_training_samples(proposals, targets)
    verdicts, counts = judge(model, features, regions), [len(it) for it in regions]
    boxes = model.roi_heads.box_coder.decode_single(verdicts.corrections, torch.cat(regions))
    fits = [
        _fit(own, target["boxes"])
        for own, target in zip(boxes.detach().split(counts), targets, strict=True)
    ]
    total: Tensor = (
        3 * proposal_losses["loss_objectness"]
        + 6 * proposal_losses["loss_rpn_box_reg"]
        + 3 * functional.binary_cross_entropy_with_logits(verdicts.fits, torch.cat(fits))
    )
    label = torch.cat(labels)
    hit = label > 0
    if not hit.any():
        return total
    hits = [
        (it[own > 0], at[own > 0]) for it, at, own in zip(regions, matches, labels, strict=True)
    ]
    true = torch.cat([it["boxes"][at] for it, (_, at) in zip(targets, hits, strict=True)])
    total += 4 * generalized_box_iou_loss(boxes[hit], true, "mean")
    total += 0.7 * functional.cross_entropy(
        verdicts.classes[hit], label[hit] - 1, label_smoothing=0.02
    )
    return total + 2 * _mask_loss(verdicts.masks[hit], scenes, hits)


def _fit(boxes: Tensor, true: Tensor) -> Tensor:
    ious = functional.pad(box_iou(boxes, true), (0, 1)).amax(1)
    return ((ious - NO_FIT_IOU) / (FULL_FIT_IOU - NO_FIT_IOU)).clamp(0, 1)


def _shaken(boxes: Tensor) -> Tensor:
    sizes = (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
    return boxes + sizes * (0.17 * torch.randn_like(boxes)).clamp(-0.4, 0.4)


def _mask_loss(
    logits: Tensor, scenes: list[TrainingScene], hits: list[tuple[Tensor, Tensor]]
) -> Tensor:
    """`hits` holds, for each scene, the regions that lie on an object and which object that is.

    An object with no outline is taken to fill its box, since the classes need some mask.
    """
    wanted = []
    for scene, (regions, matches) in zip(scenes, hits, strict=True):
        if len(regions):
            masks = torch.from_numpy(np.stack(scene.masks)).to(regions)[:, None]
            numbered = torch.column_stack([matches, surroundings(regions)])
            wanted.append(roi_align(masks, numbered, logits.shape[-1], 1, 2, aligned=True)[:, 0])
    return functional.binary_cross_entropy_with_logits(logits, torch.cat(wanted) / 255)
