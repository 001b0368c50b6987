"""The pieces of the network and its optimiser, each against a plain reference."""

import numpy as np
import pytest

pytestmark = pytest.mark.extras


def test_small_regions_are_pooled_as_torchvision_pools_them():
    import torch
    from torchvision.ops import roi_align

    from perception.objects.roi_align import pooled

    torch.manual_seed(0)
    features, corners = torch.randn(5, 20, 30), 10 * torch.rand(40, 2)
    boxes = torch.cat([corners, corners + 1 + 7 * torch.rand(40, 2)], 1)
    wanted = roi_align(features[None], [boxes], 8, sampling_ratio=1, aligned=True)
    assert torch.allclose(pooled(features, boxes, 8), wanted, atol=1e-4)


def test_a_large_region_skips_no_cell():
    import torch

    from perception.objects.roi_align import pooled

    features = torch.randn(1, 16, 32, generator=torch.Generator().manual_seed(0))
    found = pooled(features, torch.tensor([[0.0, 0, 32, 16]]), 4)[0]
    assert torch.allclose(found, torch.nn.functional.avg_pool2d(features, (4, 8)), atol=1e-5)


def test_an_object_s_appearance_leaves_out_its_neighbour_in_the_same_box():
    import torch

    from perception.objects.roi_align import mean_under

    features, mask = torch.full((1, 12, 12), 9.0), torch.zeros(1, 8, 8)
    features[:, :, :6], mask[:, :, :4] = 2, 1
    assert mean_under(features, torch.tensor([[2.0, 2, 10, 10]]), mask).item() == pytest.approx(2)


def test_a_handle_is_part_of_its_tool_and_a_small_tool_in_the_same_box_is_not():
    import torch

    from perception.objects.network import parts

    regions = torch.tensor([[20.0, 20, 180, 180], [20, 20, 50, 60], [130, 120, 170, 160]])
    masks = torch.full((3, 16, 16), 9.0)
    masks[0, :, 8:] = -9
    assert parts(masks, regions, torch.zeros(3), (200, 200)).tolist() == [False, True, False]
    assert not parts(masks, regions, torch.arange(3), (200, 200)).any()


@pytest.mark.parametrize("side_px", [208, 216, 288])
def test_anchors_lie_on_their_cells_at_any_picture_size(side_px):
    from perception.objects import network

    model = network.build(2).eval()
    batch = network.batch_of(model, [np.zeros((side_px, side_px, 3), np.uint8)])
    levels = list(network.features_of(model, batch).pyramid.values())
    left, _, right, _ = model.rpn.anchor_generator(batch, levels)[0][-1].tolist()
    assert (left + right) / 2 == 32 * (levels[-1].shape[-1] - 1)


@pytest.mark.parametrize("shape", [(6, 4, 3, 3), (20, 5)])
def test_a_step_goes_downhill_equally_far_in_every_direction(shape):
    import torch

    from perception.training.objects.muon import Muon

    torch.manual_seed(0)
    weights = torch.nn.Parameter(torch.randn(shape))
    before, weights.grad = weights.detach().clone(), torch.randn(shape)
    weights.grad[0] *= 10
    Muon([{"params": [weights], "lr": 0.1}]).step()
    step = weights.detach() - before
    sizes = torch.linalg.svdvals(step.flatten(1))
    assert sizes.min() > 0.98 * sizes.max()
    assert step.norm().item() == pytest.approx(0.1 * before.norm().item(), rel=1e-3)
    assert (step * weights.grad).sum() < 0
