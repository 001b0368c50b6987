"""RoIAlign as two matrix products. On a CPU its gradient is far cheaper than torchvision's."""

import torch
from torch import Tensor


def pooled(features: Tensor, boxes: Tensor, bins: int) -> Tensor:
    """One picture's features under each box, in a square of bins. Boxes count in cells."""
    channels, height, width = features.shape
    down, across = _shares(boxes[:, 1::2], bins, height), _shares(boxes[:, ::2], bins, width)
    rows = down @ features.permute(1, 2, 0).reshape(height, -1)
    cells = across[:, None] @ rows.view(len(boxes), bins, width, channels)
    return cells.permute(0, 3, 1, 2)


def spread(masks: Tensor, boxes: Tensor, height: int, width: int) -> Tensor:
    """Square masks that fill their boxes, laid on a picture of so many cells, a row for each."""
    bins = masks.shape[-1]
    down, across = _shares(boxes[:, 1::2], bins, height), _shares(boxes[:, ::2], bins, width)
    cells_a_bin = (boxes[:, 2:] - boxes[:, :2]).prod(1, keepdim=True) / bins**2
    return (down.mT @ masks @ across).flatten(1) * cells_a_bin


def mean_under(features: Tensor, boxes: Tensor, masks: Tensor) -> Tensor:
    """The mean of one picture's features under each mask."""
    weights = spread(masks, boxes, *features.shape[1:])
    return (weights / (weights.sum(1, keepdim=True) + 1e-6)) @ features.flatten(1).T


def _shares(spans: Tensor, bins: int, cells: int) -> Tensor:
    """For each span and bin, the share of each cell. A bin narrower than a cell interpolates."""
    start, step = spans[:, :1, None], spans.diff()[:, None] / bins
    middles = start + step * (torch.arange(bins, device=spans.device)[:, None] + 0.5)
    away = (middles.clamp(0.5, cells - 0.5) - 0.5 - torch.arange(cells, device=spans.device)).abs()
    shares = (step.clamp(min=1) / 2 + 0.5 - away).clamp(0, 1)
    return shares / shares.sum(2, keepdim=True)
