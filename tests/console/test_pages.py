import io
from datetime import datetime

import openpyxl
import pytest
from playwright.sync_api import expect

from scheduler.console.zone import offset_table
from scheduler.zones import zone_named
from tests.console.browsing import DESKTOP, PHONE, TABLET, Tab, create_credentials
from tests.domain.plant import MONDAY, anomaly, job, sight, site, step
from tests.service.harness import Running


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


def test_with_credentials_it_asks_for_a_token_and_keeps_to_its_role(browser, tmp_path):
    tokens = create_credentials(tmp_path / "keys")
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
        tab.shows("There is no work yet")
        expect(page.get_by_role("link", name="Orders", exact=True)).to_have_count(0)


@pytest.mark.parametrize("name", ["America/Vancouver", "Africa/Casablanca", "Australia/Lord_Howe"])
def test_the_table_of_offsets_is_the_zone(name):
    zone = zone_named(name)
    changes = offset_table(zone)["offsets"]
    for time in [
        *range(0, 2_000_000_000, 100_003),
        *(t + s for t, _ in changes[1:] for s in (-1, 0)),
    ]:
        offset = next(offset for since, offset in reversed(changes) if since <= time)
        assert offset == datetime.fromtimestamp(time, zone).utcoffset().total_seconds()


def test_times_are_shown_and_typed_by_the_servers_zone_data_alone(browser, tmp_path):
    plant = site(timezone="America/Vancouver", resources={"saw": {}})
    zone = zone_named(plant.timezone)
    with (
        Running(tmp_path, site=plant, http="127.0.0.1:0") as running,
        Tab(browser, f"http://{running.server.http_address}") as tab,
    ):
        tab.page.add_init_script("Intl.DateTimeFormat = () => { throw new RangeError('no zones') }")
        tab.open("plan")
        # British Columbia has stayed on summer time since 2026, which older zone data lacks.
        tab.shows("Mon 1 Mar 01:00:00 America/Vancouver", "header")
        tab.press("Add downtime")
        tab.fill({"From": "2026-03-08T02:30", "Until (empty: further notice)": "2027-12-01T10:00"})
        tab.press("See the effect")
        tab.shows("the clocks skip it", "dialog")
        tab.fill({"From": "2027-03-02T08:00"})
        tab.press("See the effect")
        tab.press("Confirm")
        tab.shows("saw: Tue 2 Mar 08:00 to Wed 1 Dec 10:00", "aside")
        (downtime,) = running.server.writer.state.downtimes.values()
        assert downtime.start_time.seconds == datetime(2027, 3, 2, 8, tzinfo=zone).timestamp()
        assert downtime.end_time.seconds == datetime(2027, 12, 1, 10, tzinfo=zone).timestamp()


def test_every_page_fits_desk_tablet_and_phone_and_axe_finds_nothing_serious(tab, busy):
    busy.see(sight("seeing"), anomaly("confirmed"))
    pages = {
        "changes": "Its moves stand out",
        "station": "cell-1",
        "station?resource=cell-1": "▶ Now",
        "alarms": "Not answered yet",
        "orders": "Upload orders",
        "cameras": "Zone of cell-1",
        "figures": "Share of open time",
        "plan": "Click an operation",
    }
    page = tab.page

    for name, text in pages.items():
        tab.open(name)
        tab.shows(text, "main")
        for size in (PHONE, TABLET, DESKTOP):
            page.set_viewport_size(size)
            assert page.locator("header").bounding_box()["height"] < 50
            assert page.locator("main").evaluate("(main) => main.scrollWidth") == size["width"]
        tab.check_access()
    tab.press("Rush order")
    tab.check_access()
    tab.open("station?resource=cell-1")
    page.set_viewport_size(PHONE)
    tab.press("Pause")
    assert page.locator("dialog").bounding_box()["width"] < PHONE["width"]
    tab.check_access()
    tab.press("Menu: Station")
    page.get_by_role("link", name="Figures").click()
    tab.shows("Share of open time", "main")
