"""The parts of training that need no torch: kinds, the split, scenes and scores."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.objects.pictures import ObjectDetections
from perception.training.objects.dataset import read_dataset
from perception.training.objects.examples import Example, Item, split
from perception.training.objects.kinds import classes_of, word_for
from perception.training.objects.scenes import INSIDE, Scenes
from perception.training.objects.scoring import Matching
from taktsight_api.errors import BadInput
from tests.objects.bench import drawn, save


@pytest.mark.parametrize(
    ("category", "kind"),
    [
        ("Needle-nose pliers", "tool"),
        ("Wrenches", "tool"),
        ("Spanner 13mm", "tool"),
        ("Tool box", "toolbox"),
        ("Finished product", "product"),
        ("Hand", "hand"),
        ("Saw dust", "saw_dust"),
        ("Stool", "stool"),
        ("हथौड़ा", "हथौड़ा"),
    ],
)
def test_a_common_name_gets_its_kind_and_any_other_is_its_own(category, kind):
    assert classes_of([word_for(category)])[0].kind == kind


def test_a_later_kind_overrules_an_earlier_one():
    classes = classes_of(
        ["big_gear", "hand", "jig", "small_gear"], ["Tool=*", "product=* gear"], ["Hand"]
    )
    assert classes == (("big_gear", "product"), ("jig", "tool"), ("small_gear", "product"))


@pytest.mark.parametrize(
    ("kinds", "ignored", "cause"),
    [
        (["tool=jgi"], [], "nothing is labelled 'jgi'; there are hand, jig"),
        (["tool"], [], "write a kind and its categories"),
        ([], ["*"], "leaves no category"),
    ],
)
def test_a_mistyped_kind_is_refused(kinds, ignored, cause):
    with pytest.raises(BadInput, match=cause):
        classes_of(["hand", "jig"], kinds, ignored)


def example(name, *labels_and_boxes):
    items = (Item(label, box, (0, 0), None, True) for label, box in labels_and_boxes)
    return Example(str(name), None, tuple(items))


@given(st.integers(10, 400))
def test_no_held_out_picture_has_a_neighbour_among_those_learnt(count):
    learning, held_out = split([example(i, (0, None)) for i in range(count)])
    assert len(learning) >= count / 2
    assert held_out
    assert min(abs(int(a.name) - int(b.name)) for a in learning for b in held_out) == 2


def test_a_class_photographed_only_in_a_held_out_block_is_still_learnt():
    examples = [example(i, (0, None)) for i in range(100)]
    rare = split(examples)[1][0].name
    examples[int(rare)] = example(rare, (1, None))
    learning, held_out = split(examples)
    assert rare in {it.name for it in learning} - {it.name for it in held_out}


def test_something_is_held_out_even_if_those_pictures_alone_show_their_classes():
    learning, held_out = split([example(i, (i, None)) for i in range(12)])
    assert held_out
    assert not {it.name for it in learning} & {it.name for it in held_out}


@pytest.fixture
def examples(tmp_path):
    return read_dataset(save(drawn(tmp_path), tmp_path / "a.json"), side_px=160).examples


def test_labels_follow_their_objects_through_every_turn_and_paste(examples):
    scenes = Scenes(examples, seed=1)
    shown = [scene for _ in range(10) for scene in scenes.batch(2)]
    assert max(len(scene.boxes) for scene in shown) > 4
    for scene in shown:
        for box, label, mask in zip(scene.boxes, scene.labels, scene.masks, strict=True):
            blue, _, red = np.median(scene.image[mask > 200], axis=0)
            assert abs(blue - red) < 8 or (red > blue) == (label == 0)  # Some scenes are grey.
            rows, columns = np.nonzero(mask > INSIDE)
            extent = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
            assert tuple(box) == extent


def test_a_box_with_no_outline_is_only_turned_by_right_angles(examples):
    boxed = [
        replace(it, items=tuple(item._replace(outlined=False) for item in it.items))
        for it in examples
    ]
    for scene in Scenes(boxed, seed=1).batch(20):
        assert len(scene.boxes) <= 2
        for mask in scene.masks:
            left, top, width, height = cv2.boundingRect((mask > 127).view(np.uint8))
            assert mask[top : top + height, left : left + width].mean() > 230


def found(*rows):
    classes, boxes, scores = zip(*rows, strict=True)
    return ObjectDetections(np.array(boxes, np.float32), np.array(classes), np.array(scores), None)


def test_an_object_counts_once_and_only_when_half_its_box_is_shared():
    truth = example("a", (0, (0, 0, 10, 10)), (0, (20, 0, 30, 10)))
    boxes = found((0, (0, 0, 10, 20), 0.9), (0, (0, 0, 10, 10), 0.8), (0, (20, 0, 30, 21), 0.7))
    counts = Matching([truth], [boxes], ["tool"]).counts(0.5)
    assert (counts.precision, counts.recall) == (1 / 3, 1 / 2)


def test_the_wrong_tool_is_right_by_kind_and_wrong_by_class():
    truth, boxes = [example("a", (0, (0, 0, 9, 9)))], [found((1, (0, 0, 9, 9), 0.9))]
    assert Matching(truth, boxes, ["tool", "tool"]).counts(0.5) == (1, 1, 1)
    by_class = Matching(truth, boxes, ["saw", "drill"])
    assert (by_class.counts(0.5, "saw"), by_class.counts(0.5, "drill")) == ((1, 0, 0), (0, 1, 0))


def test_the_threshold_lies_midway_between_right_and_wrong():
    boxes = found((0, (0, 0, 9, 9), 0.8), (0, (50, 50, 59, 59), 0.4))
    matching = Matching([example("a", (0, (0, 0, 9, 9)))], [boxes], ["tool"])
    assert matching.best_threshold() == pytest.approx(0.6, abs=0.03)


def test_the_bench_photos_are_read_whole(shared):
    dataset = read_dataset(shared / "data/objects")
    assert (len(dataset.examples), sum(len(it.items) for it in dataset.examples)) == (254, 1720)
    assert {it.name for it in dataset.card.classes if it.kind != "tool"} == {"gun", "hand"}
