import io
import tomllib

import cv2
import numpy as np
import openpyxl
from playwright.sync_api import expect

from taktsight_api.v1.work_pb2 import Progress
from tests.console.browsing import Tab
from tests.domain.plant import HOUR, MINUTE, MONDAY, anomaly, estimate, job, sight, step
from tests.service.harness import Running, eventually

ORDERS = "Week 9\nOrder;Operation;Work center;Duration;Deadline\nA-1;cut;saw;1,5;02/03/2027 12:00\n"


def upload(tab, text):
    file = {"name": "orders.csv", "mimeType": "text/csv", "buffer": text.encode("cp1252")}
    tab.page.get_by_label("A CSV or xlsx file").set_input_files(file)


def open_chart(tab):
    """Returns once the chart and the revision above it are both drawn."""
    page = tab.open("plan")
    tab.shows("· 3 operations")
    expect(page.locator("main a[href='#changes']")).to_be_visible()
    for _ in range(2):
        page.evaluate("new Promise(requestAnimationFrame)")
    return page


def state_of(running):
    return running.server.writer.state


def test_an_upload_names_its_faults_previews_and_then_imports(tab, running):
    page = tab.open("orders")
    upload(tab, ORDERS)
    tab.shows("Nothing was imported")
    tab.shows("orders.csv, row 3")
    tab.shows("choose the order under Dates")
    page.get_by_label("Dates").select_option("dmy")
    tab.shows("This would change")
    assert not running.events("JobCreated")
    tab.press("Import")
    page.get_by_role("link", name="See the plan").click()
    tab.shows("Revision 1 · 1 operation")
    assert state_of(running).jobs["A-1"].due_time.seconds == MONDAY + 27 * HOUR
    assert running.plan()["A-1", "cut"].end == MONDAY + 90


def test_an_upload_asks_once_what_a_planners_own_columns_mean(tab, running):
    own = "KW 9\nAuftrag;Kunde;Vorgang;Platz;te;Menge\nA-1;Weiß;10;saw;1,5;40\nA-1;;5;saw;1;1\n"
    page = tab.open("orders")
    upload(tab, own)
    meanings = (
        "job",
        "Leave it out",
        "operation",
        "resources",
        "duration (min) per piece",
        "quantity",
    )
    for choice, meaning in enumerate(meanings):
        page.locator("main form select").nth(choice).select_option(label=meaning)
    tab.press("Read the file again")
    tab.shows("runs operation 10 before 5")
    tab.press("Import")
    tab.shows("Imported")
    assert running.plan()["A-1", "10"].end == MONDAY + HOUR
    page.reload()
    upload(tab, own)
    tab.shows("This would change nothing")


def test_a_planner_holds_resumes_and_cancels_a_job(tab, busy):
    busy.put(job("J3", step("cut", "saw"), due=MONDAY + 15 * HOUR))
    tab.open("plan").get_by_label("Find a job").fill("J3")
    tab.shows("Mon 1 Mar 24:00", "aside")
    tab.press("Hold job…")
    tab.page.get_by_label("Reason").fill("no material")
    tab.press("See the effect")
    tab.press("Confirm")
    tab.shows("on hold: no material", "aside")
    tab.press("Resume job…")
    tab.press("Confirm")
    tab.shows("Hold job…", "aside")
    tab.press("Cancel job…")
    tab.press("See the effect")
    tab.shows("Nothing has been changed yet", "dialog")
    assert not busy.events("JobCancelled")
    tab.press("Confirm")
    tab.shows("· 3 operations")


def test_a_revision_appears_without_reloading_and_the_slider_replays_it(tab, busy):
    page = tab.open("plan")
    page.get_by_label("Find a job").fill("J2")
    tab.shows("Mon 1 Mar 10:00 to 10:30", "aside")
    busy.see(estimate(120))
    tab.shows("Mon 1 Mar 10:20 to 10:50", "aside")
    tab.shows("cell-2", "aside")
    tab.shows("Weld of J1 is running 1 h over")

    page.get_by_role("link", name="Changes").click()
    tab.shows("Weld of J1 is running 1 h over; weld of J2 moved to cell-2")
    tab.shows("cell-1 → cell-2")
    latest = state_of(busy).revision
    tab.shows(f"History, not the live plan: revision {latest},")
    page.get_by_label("Revision").press("ArrowLeft")
    tab.shows(f"History, not the live plan: revision {latest - 1},")
    tab.shows("placed: cell-1, Mon 1 Mar 10:00")


def test_dragging_shows_the_effect_and_pins_only_when_confirmed(tab, busy):
    page = open_chart(tab)
    box = page.locator("canvas").bounding_box()
    # The chart fits 90 minutes with a tenth to spare at each side, beside the resources' names.
    minute_px = (box["width"] - 140) / 108

    def drag():
        page.mouse.move(box["x"] + 140 + 84 * minute_px, box["y"] + 44 + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 140 + 106 * minute_px, box["y"] + 44 + 84 + 20, steps=3)
        page.mouse.up()
        tab.shows("Pin J2 weld to cell-2 at Mon 1 Mar 10:22", "dialog")
        tab.shows("22 min later", "dialog")

    drag()
    tab.press("Cancel")
    assert not busy.events("OperationPinned")
    drag()
    tab.press("Confirm")
    eventually(lambda: busy.events("OperationPinned"))
    assert busy.plan()["J2", "weld"][:2] == ("cell-2", MONDAY + 82 * MINUTE)


def test_the_keyboard_alone_pins_and_is_told_of_a_late_job(tab, busy):
    page = open_chart(tab)
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.locator("canvas").press(key)
    page.get_by_label("Start").fill("2027-03-01T14:00")
    page.keyboard.press("Enter")
    tab.shows("It makes 1 job late", "dialog")
    page.get_by_role("button", name="Confirm").press("Enter")
    tab.shows("Late by 3.5 h", "aside")
    assert busy.plan()["J2", "weld"].start == MONDAY + 5 * HOUR


def test_a_downtime_and_a_rush_order_are_tried_and_then_made(tab, busy):
    page = open_chart(tab)
    tab.press("Add downtime")
    page.get_by_label("From").fill("2027-03-01T10:00")
    page.get_by_label("Until").fill("")
    tab.press("See the effect")
    tab.shows("20 min later", "dialog")
    tab.press("Confirm")
    tab.shows("cell-1: from Mon 1 Mar 10:00", "aside")

    tab.press("Rush order")
    for label, text in {
        "Job": "R-1",
        "Operation": "cut",
        "Resources": "mill",
        "Minutes": "15",
    }.items():
        page.get_by_label(label, exact=True).fill(text)
    tab.press("See the effect")
    tab.shows("no resource 'mill'", "dialog")
    page.get_by_label("Resources").fill("saw")
    tab.press("See the effect")
    tab.shows("Mon 1 Mar 09:15", "dialog")
    assert "R-1" not in state_of(busy).jobs
    tab.press("Confirm")
    tab.shows("· 4 operations")


def test_a_station_reports_progress_a_finish_and_the_next_start(tab, busy):
    page = tab.open("station")
    busy.see(estimate(58))
    page.get_by_role("link", name="cell-1").click()
    tab.press("Progress")
    page.get_by_label("Good pieces").fill("14")
    tab.press("Report")
    tab.shows("14 of 30 good")
    busy.wait(50 * MINUTE)
    tab.press("Finish")
    tab.press("Finish", "dialog")
    eventually(lambda: busy.events("OperationFinished"))
    expect(page.get_by_text("J1 · weld")).to_have_count(0)
    tab.press("Start")
    tab.shows("▶ Now")
    assert state_of(busy).operations["J2", "weld"].progress.state == Progress.STATE_RUNNING
    assert "J2,weld,cell-1" in tab.download("↓ csv").read_text()
    tab.open("figures")
    tab.shows("weld\t1\t8 min\t15 min\ttoo few operations")


def test_an_alarm_shows_on_every_page_and_is_acknowledged_shelved_and_reset(tab, running):
    page = tab.open("figures")
    running.see(sight("seeing"), anomaly("confirmed"), sight("ended"))
    tab.shows("⚠ Alarm: A worker is down (cell-1, camera cam)", "#alarm-strip")
    tab.press("Acknowledge")
    tab.shows("acknowledged by local", "#alarm-strip")
    page.get_by_role("link", name="1 alarm").click()
    page.get_by_label("Your name").fill("night shift")
    tab.press("Shelve…")
    page.get_by_label("Reason").fill("a drill")
    tab.press("Shelve")
    tab.shows("shelved by night shift until Mon 1 Mar 10:00: a drill")
    expect(page.locator("#alarm-strip")).to_be_hidden()
    tab.press("Reset")
    tab.shows("There are no open alarms")
    assert running.events("AlarmClosed")[0].alarm_closed.person == "night shift"
    assert "person_down" in tab.download("↓ csv").read_text()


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


def test_a_mask_is_typed_as_the_snapshots_grid_reads_and_a_tall_picture_fits(
    tab, running, tmp_path
):
    cv2.imwrite(str(tmp_path / "phone.png"), np.full((640, 360, 3), 180, np.uint8))
    page = tab.open("cameras")
    tab.shows("bay", "aside table")
    page.get_by_label("Picture (it").set_input_files(tmp_path / "phone.png")
    expect(page.locator(".sketch img")).to_be_in_viewport(ratio=0.99)
    page.get_by_label("Kind").select_option("masks")
    page.get_by_label("Name").fill("door")
    page.get_by_label("Corners").fill("0.5,0.2 0.9,0.2 0.9,0.8")
    tab.press("Save")
    tab.shows("door", "aside table")
    corner = state_of(running).site.cameras["cam"].masks["door"].polygon[0]
    assert np.allclose((corner.x, corner.y), (0.5, 0.2))


def test_a_name_that_is_markup_or_a_formula_stays_text(tab, running):
    names = ["<script>alert(1)</script>", "<img src=x onerror=alert(2)>", "=1+1"]
    running.put(*(job(name, step(name), due=MONDAY) for name in names))
    running.plan()
    for name in ("plan", "changes", "station?resource=cell-1"):
        page = tab.open(name)
        for shown in names:
            tab.shows(shown, "main")
        assert page.locator("main script, main img[src=x]").count() == 0
    cells = openpyxl.load_workbook(io.BytesIO(tab.download("↓ xlsx").read_bytes())).active["A"]
    assert {(cell.value, cell.data_type) for cell in cells[1:]} == {(name, "s") for name in names}


def test_a_lost_connection_is_obvious_and_mends_itself(browser, tmp_path):
    with Running(tmp_path, http="127.0.0.1:0") as running:
        tab = Tab(browser, f"http://{running.server.http_address}")
        tab.open("plan")
        tab.shows("There is no work yet")
    with tab:
        tab.shows("Connection lost")
        with Running(tmp_path, http=running.server.http_address):
            expect(tab.page.locator("#connection")).to_be_hidden()


def test_with_credentials_it_asks_for_a_token_and_keeps_to_its_role(browser, tmp_path, taktsight):
    tokens = dict(
        line.split() for line in taktsight("credentials", "create", "keys").stdout.splitlines()[-4:]
    )
    with (
        Running(tmp_path, http="127.0.0.1:0", credentials=tmp_path / "keys") as running,
        Tab(browser, f"https://{running.server.http_address}", ignore_https_errors=True) as tab,
    ):
        page = tab.open("orders")
        for role in ("camera", "viewer"):
            page.get_by_label("Token").fill(tokens[role])
            tab.press("Sign in")
            if role == "camera":
                tab.shows("may not see the console", "dialog")
        expect(page.locator("#connection")).to_be_hidden()
        upload(tab, ORDERS)
        tab.shows("needs the role mes or planner")
