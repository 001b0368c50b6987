"""Torchvision's Mask R-CNN, cut down until one core can train it in minutes.

ResNet-18 stops after its third stage, the pyramid and heads are narrow, and boxes and masks are
the same for every class, so that a rare class gains from the common ones.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torchvision.models import resnet18
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.detection.rpn import RPNHead
from torchvision.ops import batched_nms, clip_boxes_to_image
from torchvision.ops.misc import FrozenBatchNorm2d

from perception.objects.card import Card, not_a_model, read_card
from perception.objects.pictures import ObjectDetections
from perception.objects.roi_align import mean_under, pooled, spread
from perception.video.frame import Image

CHANNELS = 96
FINE_PX, COARSE_PX = 8, 16
"""The cells of the two stages that the heads read."""
STRIDE_PX = 32
"""The coarsest anchors' spacing. Torchvision misplaces them unless it divides both sides."""
BINS = 8
MARGIN = 0.15
"""The heads see this share of a box beyond each side, and so can tell a part from a whole."""
ANCHOR_SIDES_PX = ((20, 32, 50), (78, 120, 180), (270, 400, 600))
ANCHOR_SHAPES = (0.2, 0.45, 1.0, 2.2, 5.0)
"""Height over width. Tools are long and thin."""
LEAST_SCORE = 0.05
SAME_OBJECT_IOU = 0.55
"""Lower leaves fewer doubles, and loses more of the objects that lie across each other."""
PART_SHARE = 0.65
"""A mask of which a better one covers so much is a part of that object."""
MASK_CELL_PX = 4


class Features(NamedTuple):
    """The backbone: three stages of ResNet-18 under a feature pyramid."""

    stages: dict[str, Tensor]
    pyramid: dict[str, Tensor]


class Verdicts(NamedTuple):
    """The box head's outputs, a row for each region. All but the corrections are logits."""

    fits: Tensor
    """How well the corrected box fits one object."""
    corrections: Tensor
    masks: Tensor
    classes: Tensor


class Predictor(nn.Module):  # type: ignore[misc, unused-ignore]
    """The last layers: a box's fit and correction, and apart from them its class."""

    def __init__(self, features: int, appearance: int, classes: int) -> None:
        super().__init__()
        self.fit = nn.Linear(features, 1)
        self.correction = nn.Linear(features, 4)
        self.classes = nn.Sequential(
            nn.BatchNorm1d(features + appearance),
            nn.Linear(features + appearance, 128),
            nn.ReLU(),
            nn.Linear(128, classes),
        )
        for layer in (self.fit, self.correction):
            nn.init.normal_(layer.weight, std=0.005)


def build(classes: int) -> MaskRCNN:
    stages = {"layer2": "0", "layer3": "1"}
    resnet = resnet18(norm_layer=FrozenBatchNorm2d)
    model = MaskRCNN(
        BackboneWithFPN(resnet, stages, [128, 256], CHANNELS),
        rpn_anchor_generator=AnchorGenerator(ANCHOR_SIDES_PX, (ANCHOR_SHAPES,) * 3),
        rpn_head=RPNHead(CHANNELS, len(ANCHOR_SIDES_PX[0]) * len(ANCHOR_SHAPES)),
        rpn_fg_iou_thresh=0.55,
        rpn_bg_iou_thresh=0.35,
        rpn_batch_size_per_image=512,
        rpn_pre_nms_top_n_train=400,
        rpn_post_nms_top_n_train=100,
        rpn_post_nms_top_n_test=300,
        box_head=nn.Sequential(
            nn.Flatten(),
            nn.Linear(48 * BINS**2, 192, bias=False),
            nn.BatchNorm1d(192),  # Lets so wide a layer take the learning rate of a short run.
            nn.ReLU(),
        ),
        box_predictor=Predictor(192, 128 + 256, classes),
        box_fg_iou_thresh=0.4,
        box_bg_iou_thresh=0.4,
        box_batch_size_per_image=64,
        box_positive_fraction=0.5,
        mask_head=MaskRCNNHeads(CHANNELS, [48, 48], 1, norm_layer=partial(nn.GroupNorm, 4)),
        mask_predictor=MaskRCNNPredictor(48, 16, 1),
    )
    for part in (model.backbone, model.roi_heads.mask_head):
        part.to(memory_format=torch.channels_last)
    return model


def batch_of(model: MaskRCNN, images: Sequence[Image]) -> ImageList:
    """Stacks pictures of one size into a batch, with padding and no scaling."""
    height, width = images[0].shape[:2]
    pixels = torch.from_numpy(np.stack(images)[..., ::-1].copy()).permute(0, 3, 1, 2)
    batch = model.transform.normalize(pixels.to(next(model.parameters()).device) / 255)
    batch = nn.functional.pad(batch, (0, -width % STRIDE_PX, 0, -height % STRIDE_PX))
    batch = batch.contiguous(memory_format=torch.channels_last)
    return ImageList(batch, [(height, width)] * len(images))


def features_of(model: MaskRCNN, batch: ImageList) -> Features:
    stages = model.backbone.body(batch.tensors)
    return Features(stages, model.backbone.fpn(stages))


def surroundings(boxes: Tensor) -> Tensor:
    margins = MARGIN * (boxes[:, 2:] - boxes[:, :2])
    return boxes + torch.cat([-margins, margins], 1)


def judge(model: MaskRCNN, features: Features, regions: list[Tensor]) -> Verdicts:
    """The box head reads the mask head's layers, which tell an object from those across it.

    The class comes from the backbone's mean under the mask. That is much the same however the
    object is turned, and leaves out its neighbours.
    """
    heads, finest = model.roi_heads, features.pyramid["0"]
    regions = [surroundings(it) for it in regions]
    crops = [pooled(it, own / FINE_PX, BINS) for it, own in zip(finest, regions, strict=True)]
    shapes = heads.mask_head(torch.cat(crops))
    masks, summary = heads.mask_predictor(shapes)[:, 0], heads.box_head(shapes)
    covers = masks.detach().sigmoid().split([len(it) for it in regions])
    appearance = [
        torch.cat(
            [
                mean_under(it, own / cell_px, cover)
                for it, own, cover in zip(stage, regions, covers, strict=True)
            ]
        )
        for stage, cell_px in zip(features.stages.values(), (FINE_PX, COARSE_PX), strict=True)
    ]
    last = heads.box_predictor
    classes = last.classes(torch.cat([summary, *appearance], 1))
    return Verdicts(last.fit(summary)[:, 0], last.correction(summary), masks, classes)


def detect(model: MaskRCNN, card: Card, image: Image) -> ObjectDetections:
    """Finds objects by kind: what may be a spanner or a wrench is surely a tool, and is one tool.

    Each box is judged again where its correction has put it.
    """
    with torch.inference_mode():
        batch = batch_of(model, [image])
        features = features_of(model, batch)
        (boxes,), _ = model.rpn(batch, features.pyramid)
        for _ in range(2):
            regions, verdicts = boxes, judge(model, features, [boxes])
            likely = verdicts.fits.sigmoid() >= LEAST_SCORE
            boxes = model.roi_heads.box_coder.decode_single(verdicts.corrections, regions)[likely]
            boxes = clip_boxes_to_image(boxes, image.shape[:2])
        fits, _, masks, logits, regions = (it[likely].cpu() for it in (*verdicts, regions))
        boxes, chances = boxes.cpu(), fits.sigmoid()[:, None] * logits.softmax(1)
        kind_of = torch.from_numpy(
            np.unique([c.kind for c in card.classes], return_inverse=True)[1]
        )
        scores, kinds = (chances @ nn.functional.one_hot(kind_of).float()).max(1)
        class_scores, classes = (chances * (kind_of == kinds[:, None])).max(1)
        kept = batched_nms(boxes, scores, kinds, SAME_OBJECT_IOU)
        kept = kept[~parts(masks[kept], regions[kept], kinds[kept], image.shape[:2])]
        columns = boxes, classes, scores, class_scores > scores / 2
        return ObjectDetections(*(column[kept].numpy() for column in columns))


def parts(masks: Tensor, regions: Tensor, kinds: Tensor, size: Sequence[int]) -> Tensor:
    """Marks the detections whose masks lie within an earlier one's, such as a handle."""
    cells = (side // MASK_CELL_PX + 1 for side in size)
    covers = (spread(masks.sigmoid(), surroundings(regions) / MASK_CELL_PX, *cells) > 0.5).float()
    covered = covers @ covers.T > PART_SHARE * covers.sum(1, keepdim=True)
    return (covered & (kinds == kinds[:, None])).tril(-1).any(1)


def to_bytes(model: MaskRCNN, card: Card) -> bytes:
    weights = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    return bytes(save(weights, card.metadata()))


def load(path: Path) -> tuple[MaskRCNN, Card]:
    card = read_card(path)
    model = build(len(card.classes))
    try:
        model.load_state_dict(load_file(path))
    except (SafetensorError, RuntimeError):
        raise not_a_model(path) from None
    if not all(weights.isfinite().all() for weights in model.parameters()):
        raise not_a_model(path)
    return model.eval(), card
