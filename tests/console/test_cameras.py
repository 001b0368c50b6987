import tomllib

import cv2
import numpy as np
from playwright.sync_api import expect

from tests.console.browsing import Tab
from tests.service.harness import Running, eventually


def test_a_zone_drawn_on_a_picture_is_an_event_and_is_in_the_exported_site(tab, running, tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), np.full((300, 600, 3), 180, np.uint8))
    page = tab.open("cameras")
    tab.shows("bay", "aside table")
    page.get_by_label("Picture (it").set_input_files(tmp_path / "still.png")
    expect(page.locator(".sketch img")).to_be_visible()
    box = page.locator(".sketch svg").bounding_box()
    for x, y in [(0.5, 0.2), (0.9, 0.2), (0.9, 0.8)]:
        page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
    page.get_by_label("Name").fill("saw bay")
    page.get_by_label("The station in it").select_option("saw")
    tab.press("Save")
    tab.shows("saw bay", "aside table")
    assert len(running.events("SiteConfigured")) == 2
    site = tomllib.loads(tab.download("↓ site.toml").read_text())
    drawn = site["cameras"]["cam"]["zones"]["saw bay"]["polygon"]
    assert np.allclose(drawn, [[0.5, 0.2], [0.9, 0.2], [0.9, 0.8]], atol=0.005)
    assert site["resources"]["saw"] == {"camera": "cam", "zone": "saw bay"}
    assert site["timezone"] == "Europe/Berlin" and "bay" in site["cameras"]["cam"]["zones"]


def test_a_mask_is_typed_clicked_and_edited_on_a_tall_picture(tab, running, tmp_path):
    cv2.imwrite(str(tmp_path / "phone.png"), np.full((640, 360, 3), 180, np.uint8))
    page = tab.open("cameras")
    tab.shows("bay", "aside table")
    page.get_by_label("Picture (it").set_input_files(tmp_path / "phone.png")
    expect(page.locator(".sketch img")).to_be_in_viewport(ratio=0.99)
    page.get_by_label("Kind").select_option("masks")
    page.get_by_label("Name").fill("door")
    page.get_by_label("Corners").fill("0.5,0.2 0.9,0.2")
    page.locator(".sketch svg").click()
    tab.press("Save")
    tab.shows("door", "aside table")

    def corners():
        return [
            (p.x, p.y)
            for p in running.server.writer.state.site.cameras["cam"].masks["door"].polygon
        ]

    assert np.allclose(corners(), [(0.5, 0.2), (0.9, 0.2), (0.5, 0.5)], atol=0.005)
    tab.fill({"Name": "door"})
    page.get_by_label("Corners").fill("0,0 1,0 1,1")
    tab.press("Save")
    tab.shows("Replace door?", "dialog")
    tab.press("Cancel")

    tab.press("Edit door")
    page.locator(".corner").first.drag_to(
        page.locator(".sketch svg"), target_position={"x": 1, "y": 1}
    )
    tab.press("Save")
    eventually(lambda: corners()[0][0] < 0.01)
    assert len(corners()) == 3


def test_a_zone_shows_its_station_and_is_untied_renamed_and_deleted(tab, running):
    page = tab.open("cameras")
    tab.shows("Zone of cell-1", "aside table")
    tab.press("Edit bay")
    tab.fill({"Name": "floor"})
    page.get_by_label("The station in it").select_option("saw")
    tab.press("Save")
    tab.shows("floor\tZone of saw", "aside table")
    assert not running.server.writer.state.site.resources["cell-1"].camera
    tab.press("Delete floor")
    tab.press("Delete", "dialog")
    tab.shows("Nothing is drawn for this camera yet")


def test_a_click_after_typed_corners_makes_a_valid_shape_or_loses_nothing(tab, running):
    page = tab.open("cameras")
    tab.shows("bay", "aside table")
    corners, sketch = page.get_by_label("Corners"), page.locator(".sketch svg")
    corners.fill("0.1,0.1 0.9,0.1 0.9")
    sketch.click()
    tab.shows("Write each corner as x,y", "form")
    expect(corners).to_have_value("0.1,0.1 0.9,0.1 0.9")
    tab.fill({"Name": "crossed"})
    corners.fill("0.1,0.1 0.9,0.1 0.1,0.4 0.8,0.4")
    tab.press("Save")
    tab.shows("Its edges cross", "form")
    corners.fill("0.1,0.1 0.9,0.1 0.9,0.4 0.1,0.4")
    sketch.click()
    tab.press("Save")
    tab.shows("crossed", "aside table")
    saved = running.server.writer.state.site.cameras["cam"].zones["crossed"].polygon
    assert np.allclose([p.y for p in saved], [0.1, 0.1, 0.4, 0.5, 0.4], atol=0.005)


def test_two_browsers_that_save_a_cameras_first_shapes_at_once_lose_neither(browser, tmp_path):
    with (
        Running(tmp_path, http="127.0.0.1:0") as running,
        Tab(browser, f"http://{running.server.http_address}") as slow,
        Tab(browser, slow.url) as quick,
    ):

        def race(slow_name, quick_name):
            """The slow one has read the site when the quick one saves."""
            held = []
            slow.page.route("**/UpdateSite", lambda route: held.append(route), times=1)
            for tab, name in ((slow, slow_name), (quick, quick_name)):
                tab.fill({"Camera": "hall", "Name": name})
                tab.page.get_by_label("Corners").fill("0,0 1,0 1,1")
                with tab.page.expect_request("**/UpdateSite"):
                    tab.press("Save")
            slow.shows(quick_name, "aside")
            held[0].continue_()

        for tab in (slow, quick):
            tab.open("cameras")
        race("left", "right")
        quick.shows("left", "aside table")
        assert set(running.server.writer.state.site.cameras["hall"].zones) == {"left", "right"}
        expect(slow.page.get_by_label("Name")).to_have_value("")
        race("door", "door")
        slow.shows("This camera has a zone of that name already", "dialog")
