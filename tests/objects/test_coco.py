import json
import struct
from itertools import groupby

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.training.objects.dataset import read_dataset
from perception.training.objects.outlines import read_outline
from taktsight_api.errors import BadInput
from tests.objects.bench import HEIGHT, WIDTH, drawn, picture, save

HAMMER = (10, 10, 56, 24)


def contents(path):
    dataset = read_dataset(path, side_px=WIDTH)
    return dataset.card, [
        (it.jpeg.tobytes(), [(item.label, item.box, item.mask.tobytes()) for item in it.items])
        for it in dataset.examples
    ]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return contents(save(drawn(folder), folder / "annotations.json"))


def refusal(path):
    with pytest.raises(BadInput) as caught:
        read_dataset(path)
    return str(caught.value)


def test_labels_become_boxes_and_masks_in_the_order_of_time(clean):
    card, examples = clean
    assert card.classes == (("claw_hammer", "tool"), ("crate", "crate"))
    assert [items[0][1] for _, items in examples] == [
        (10 + i, 10 + 5 * i, 66 + i, 34 + 5 * i) for i in range(12)
    ]
    assert examples[0][1][0][2] == b"\xff" * 56 * 24


@pytest.mark.parametrize(
    ("pictures", "labels", "prefix"),
    [
        ("images", "annotations.json", ""),
        ("images", "result.json", "images/"),
        ("images", "labels.json", "images\\"),
        ("data", "labels.JSON", ""),
        ("images/default", "annotations/instances_default.json", ""),
        ("images", "result.json", "../../label-studio/media/upload/"),
        ("images", "result.json", "C:\\Users\\Public\\Pictures\\"),
    ],
)
def test_each_labelling_tool_s_layout_reads_the_same(tmp_path, clean, pictures, labels, prefix):
    coco = drawn(tmp_path / pictures)
    for image in coco["images"]:
        image["file_name"] = prefix + image["file_name"]
    save(coco, tmp_path / labels)
    (tmp_path / "notes.json").write_text("[1]")
    (tmp_path / "._labels.json").write_bytes(b"\0\5\x16\7")
    assert contents(tmp_path) == contents(tmp_path / labels) == clean


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_does_not_matter(tmp_path, encoding):
    coco = drawn(tmp_path)
    coco["categories"][1]["name"] = "Behälter"
    card, _ = contents(save(coco, tmp_path / "a.json", encoding))
    assert card.classes[0].name == "behälter"


def test_roboflow_s_random_split_is_joined_and_put_back_in_order(tmp_path, clean):
    for part, name in enumerate(("train", "valid", "test")):
        coco = drawn(tmp_path / name)
        coco["categories"].append({"id": 0, "name": "workshop", "supercategory": "none"})
        exported = {"date_captured": f"2024-02-14T10:00:0{part}+00:00"}
        coco["images"] = [it | exported for it in coco["images"][part::3]]
        coco["annotations"] = [it for it in coco["annotations"] if it["image_id"] % 3 == part]
        save(coco, tmp_path / name / "_annotations.coco.json")
    assert contents(tmp_path) == clean


def test_real_dates_overrule_names(tmp_path, clean):
    coco = drawn(tmp_path)
    for i, image in enumerate(coco["images"]):
        image["date_captured"] = f"2024-02-14 10:{59 - i}:00"
    assert contents(save(coco, tmp_path / "a.json"))[1] == clean[1][::-1]


def run_lengths(mask):
    runs = [len(list(run)) for _, run in groupby(mask.T.ravel())]
    return [0, *runs] if mask[0, 0] else runs


def as_runs(coco):
    for annotation in coco["annotations"]:
        left, top, width, height = annotation["bbox"]
        mask = np.zeros((HEIGHT, WIDTH), bool)
        mask[top : top + height, left : left + width] = True
        annotation["segmentation"] = {"size": [HEIGHT, WIDTH], "counts": run_lengths(mask)}


def as_boxes(coco):
    for annotation in coco["annotations"]:
        annotation.update(segmentation=[], bbox=[str(it) for it in annotation["bbox"]])


def as_bare_polygons(coco):
    for annotation in coco["annotations"]:
        annotation.update(segmentation=annotation["segmentation"][0], bbox=None)


def with_text_ids(coco):
    for annotation in coco["annotations"]:
        annotation["image_id"] = str(annotation["image_id"])


def without_sizes(coco):
    for image in coco["images"]:
        del image["width"], image["height"]


def labelled_before_shrinking(coco):
    for image in coco["images"]:
        image.update(width=2 * WIDTH, height=2 * HEIGHT)
    for annotation in coco["annotations"]:
        annotation["segmentation"] = [[2 * it for it in annotation["segmentation"][0]]]


def with_a_stray_click(coco):
    coco["annotations"].append({"image_id": 0, "category_id": 7, "bbox": [5, 5, 0, 0]})


def with_a_category_spelt_twice(coco):
    coco["categories"].append({"id": 8, "name": " claw-Hammer"})
    coco["annotations"][0]["category_id"] = 8


@pytest.mark.parametrize(
    "change",
    [
        as_runs,
        as_boxes,
        as_bare_polygons,
        with_text_ids,
        without_sizes,
        labelled_before_shrinking,
        with_a_stray_click,
        with_a_category_spelt_twice,
    ],
)
def test_the_same_labels_written_another_way_read_the_same(tmp_path, clean, change):
    coco = drawn(tmp_path)
    change(coco)
    assert contents(save(coco, tmp_path / "a.json")) == clean


def test_packed_run_lengths_are_unpacked():
    outline = read_outline(
        {"segmentation": {"size": [40, 50], "counts": "eU1n0=^O9h0dd0"}}, (50, 40)
    )
    assert outline.runs.tolist() == [1205, 30, 13, 12, 22, 36, 682]
    assert outline.box == (30, 2, 33, 38)


def turned_jpeg(image):
    """Stored on its side, with EXIF orientation 6, as a phone does."""
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


@pytest.mark.parametrize("labelled_upright", [True, False])
def test_labels_lie_on_their_objects_whether_or_not_the_tool_obeyed_exif(
    tmp_path, labelled_upright
):
    coco, image = drawn(tmp_path), picture(HAMMER)
    stored = cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE) if labelled_upright else image
    (tmp_path / "frame0.jpg").write_bytes(turned_jpeg(stored))
    coco["images"][0]["file_name"] = "frame0.jpg"
    first = read_dataset(save(coco, tmp_path / "a.json"), side_px=WIDTH).examples[0]
    assert cv2.absdiff(first.image, image).mean() < 2


def test_a_crowd_is_painted_out_and_the_user_is_told(tmp_path):
    coco = drawn(tmp_path)
    coco["annotations"][0]["iscrowd"] = 1
    dataset = read_dataset(save(coco, tmp_path / "a.json"), side_px=WIDTH)
    assert [item.label for item in dataset.examples[0].items] == [1]
    assert abs(dataset.examples[0].image[22, 38].astype(int) - 114).max() < 4
    assert dataset.notes == ["crowds, painted out: 1"]


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("images", {"file_name": "gone.png"}, "picture 'gone.png': it is not in"),
        ("images", {"file_name": "a.json"}, "it is damaged"),
        ("images", {"file_name": "frame1.png"}, "listed twice"),
        ("images", {"id": 1}, "another has the id 1"),
        ("images", {"width": 320}, "it is 160 x 120, but was labelled as 320 x 120"),
        ("images", {"width": 10**9}, "more than 120,000,000 pixels"),
        ("categories", {"name": " "}, "category 7: it needs a name"),
        ("annotations", {"category_id": 3}, "annotation 0: its category_id 3 is not listed"),
        ("annotations", {"image_id": 99}, "its image_id 99 is not listed"),
        ("annotations", {"segmentation": [[1, 2, 3]]}, "polygon is not pairs of numbers"),
        ("annotations", {"segmentation": [[200, 0, 300, 0, 300, 50]]}, "outside the picture"),
        ("annotations", {"segmentation": [[0, 0, float("nan"), 0, 9, 9]]}, "outside the picture"),
        ("annotations", {"segmentation": [], "bbox": []}, "needs a polygon, or a bbox"),
        ("annotations", {"segmentation": {"size": [120, 160], "counts": [10**15]}}, "do not fill"),
    ],
)
def test_a_label_that_cannot_be_right_is_refused_with_its_place(tmp_path, part, change, cause):
    coco = drawn(tmp_path)
    coco[part][0].update(change)
    assert cause in refusal(save(coco, tmp_path / "a.json"))


def test_a_picture_outside_the_folder_is_not_read(tmp_path):
    coco = drawn(tmp_path / "set")
    (tmp_path / "set/frame0.png").rename(tmp_path / "frame0.png")
    for name in ("../frame0.png", str(tmp_path / "frame0.png")):
        coco["images"][0]["file_name"] = name
        assert "outside it are not read" in refusal(save(coco, tmp_path / "set/a.json"))


def test_a_name_that_fits_two_pictures_is_not_guessed(tmp_path):
    drawn(tmp_path / "monday")
    lines = refusal(save(drawn(tmp_path / "tuesday"), tmp_path / "a.json")).splitlines()
    assert "it could be" in lines[0]
    assert lines[-1] == "and 2 more"


def test_a_folder_that_cannot_teach_says_why(tmp_path):
    assert "no such folder" in refusal(tmp_path / "gone")
    assert "found no COCO labels" in refusal(tmp_path)
    coco = drawn(tmp_path, count=3)
    assert "3 pictures have labels; training needs 10" in refusal(save(coco, tmp_path / "a.json"))
    for annotation in coco["annotations"]:
        annotation.update(segmentation=[], bbox=[0.1, 0.1, 0.3, 0.3])
    assert "pixels, not fractions" in refusal(save(coco, tmp_path / "a.json"))
    (tmp_path / "a.json").write_text(json.dumps(coco)[:-9])
    assert "a.json: this is not JSON" in refusal(tmp_path)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=6) | st.fixed_dictionaries({"counts": inner}),
    max_leaves=8,
)
FIELDS = [
    *(("images", key) for key in ("id", "file_name", "width", "date_captured")),
    *(("annotations", key) for key in ("image_id", "category_id", "segmentation", "iscrowd")),
    *(("categories", key) for key in ("id", "name")),
]


def test_any_value_in_any_field_is_read_or_refused(tmp_path):
    labels = json.dumps(drawn(tmp_path))

    @given(st.sampled_from(FIELDS), JSON)
    def check(field, value):
        coco = json.loads(labels)
        coco[field[0]][0][field[1]] = value
        try:
            assert len(read_dataset(save(coco, tmp_path / "a.json")).examples) == 12
        except BadInput as fault:
            assert str(tmp_path) in str(fault)

    check()


@pytest.mark.parametrize("side_px", [12_000, 30_000])
def test_a_huge_picture_labelled_as_small_is_refused_by_its_header(tmp_path, side_px):
    coco, path = drawn(tmp_path), tmp_path / "frame0.png"
    data = bytearray(cv2.imencode(".bmp", picture())[1].tobytes())
    struct.pack_into("<ii", data, 18, side_px, side_px)
    path.write_bytes(data)
    assert "more than 120,000,000 pixels" in refusal(save(coco, tmp_path / "a.json"))
