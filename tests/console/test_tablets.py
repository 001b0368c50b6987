import cv2
import numpy as np
from playwright.sync_api import expect

from scheduler.service.transport.credentials import Credentials
from tests.console.browsing import TABLET, Tab, create_credentials
from tests.domain.plant import anomaly, job, step, workshop
from tests.service.harness import Running


def buttons(tab):
    return tab.page.locator("button:visible").all_inner_texts()


def test_a_tablet_is_paired_by_qr_stays_signed_in_only_books_and_signs_out(browser, tmp_path):
    keys = tmp_path / "keys"
    tokens = create_credentials(keys)
    with Running(tmp_path, site=workshop(), http="127.0.0.1:0", credentials=keys) as running:
        url = f"https://{running.server.http_address.replace('127.0.0.1', 'plant.example')}"
        with running.signed_in(tokens["mes"]):
            running.put(job("J1", step("weld", "cell-1|cell-2")), job("J2", step("cut", "saw")))
            running.plan()
        with (
            Tab(browser, url, ignore_https_errors=True) as desk,
            Tab(browser, url, TABLET, ignore_https_errors=True) as tablet,
        ):
            desk.open("tablets").get_by_label("Token").fill(tokens["planner"])
            desk.press("Sign in")
            desk.press("Pair a tablet")
            desk.page.get_by_label("cell-1").check()
            desk.press("Get a code")
            picture = np.frombuffer(desk.page.get_by_label("QR code").screenshot(), np.uint8)
            link = cv2.QRCodeDetector().detectAndDecode(cv2.imdecode(picture, cv2.IMREAD_COLOR))[0]
            code = desk.page.locator("#code").inner_text()
            assert link == f"{url}/#pair?code={code.replace(' ', '')}"
            desk.check_access()

            tablet.page.goto(link)
            tablet.press("Pair")
            desk.shows("Paired: tablet 1 at cell-1")
            tablet.shows("J1 · weld", "main")
            assert "code" not in tablet.page.url
            tablet.page.evaluate("sessionStorage.clear()")
            tablet.open("plan").reload()
            with running.signed_in(tokens["camera"]):
                running.see(anomaly("confirmed"))
            tablet.shows("A worker is down", "#alarm-strip")
            tablet.shows("J1 · weld", "main")
            assert buttons(tablet)[1:] == ["Print", "Start"]
            tablet.press("Start")
            tablet.shows("▶ Now")
            [started] = running.server.writer.log.read(types=["OperationStarted"])
            assert started.actor == "tablet 1 at cell-1"

            tablet.press("Menu: Station")
            expect(tablet.page.get_by_role("link")).to_have_text(["Station"])
            tablet.press("Sign out")
            tablet.press("Sign out", "dialog")
            tablet.press("Pair this tablet with a code")
            assert not any(one.is_paired for one in Credentials(keys).callers().values())
            tablet.fill({"Pairing code": code})
            tablet.press("Pair")
            tablet.shows("That code is wrong, used or too old", "dialog")

            tablet.press("Cancel")
            tablet.page.get_by_label("Token").fill(tokens["operator"])
            tablet.press("Sign in")
            tablet.shows("J2 · cut", "main")
            desk.press("Unpair operator")
            desk.press("Unpair", "dialog")
            tablet.shows("This device has been signed out", "#connection")
            expect(tablet.page.locator("main")).to_be_empty()

            desk.press("Sign out")
            desk.page.get_by_label("Token").fill(tokens["viewer"])
            desk.press("Sign in")
            reading = {"Sign out", "Print", "↓ xlsx", "↓ csv", "↓ site.toml"}
            for name, text in {
                "station?resource=cell-1": "▶ Now",
                "alarms": "Not answered yet",
                "cameras": "Zone of cell-1",
            }.items():
                desk.open(name)
                desk.shows(text, "main")
                assert set(buttons(desk)) <= reading
