import csv
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from playwright.sync_api import expect

from scheduler.domain.facts import stamp
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from tests.console.browsing import Tab
from tests.domain.plant import MONDAY, anomaly, sight
from tests.service.harness import Running, eventually


def test_an_alarm_shows_over_a_dialog_and_is_acknowledged_shelved_and_reset(tab, running):
    page = tab.open("plan")
    tab.press("Add downtime")
    running.see(sight("seeing"), anomaly("confirmed"), sight("ended"))
    tab.shows("⚠ Alarm: A worker is down (cell-1, camera cam)", "#alarm-strip")
    tab.press("Acknowledge")
    tab.shows("acknowledged by local", "#alarm-strip")
    page.get_by_role("link", name="1 alarm").click()
    expect(page.locator("dialog")).to_have_count(0)
    page.get_by_label("Your name").fill("night shift")
    tab.press("Shelve…")
    page.get_by_label("Reason").fill("a drill")
    tab.press("Shelve")
    tab.shows("shelved by night shift until Mon 1 Mar 10:00: a drill")
    expect(page.locator("#alarm-strip")).to_be_hidden()
    tab.press("Reset")
    tab.shows("There are no open alarms")
    assert running.events("AlarmClosed")[0].alarm_closed.person == "night shift"
    tab.shows("09:00:00 Acknowledged by local, after 0 s", "#history")
    tab.shows("09:00:00 Shelved by night shift: a drill 09:00:00 Reset by night shift", "#history")
    (row,) = csv.DictReader(tab.download("↓ csv").read_text("utf-8-sig").splitlines())
    assert (row["kind"], row["acknowledged_by"]) == ("person_down", "local")
    assert (row["closed"], row["closed_by"]) == ("2027-03-01 09:00:00", "night shift")


def test_a_double_tap_answers_only_the_alarm_that_was_seen(tab, running):
    running.see(sight("seeing"), *(anomaly("confirmed", track) for track in (1, 2, 3)))
    tab.page.clock.install()
    tab.open("alarms")
    tab.double_tap("Acknowledge", "#alarm-strip", between="acknowledged by")
    running.see(*(anomaly("cleared", track) for track in (1, 2, 3)))
    tab.shows("Back to normal", "section")
    tab.double_tap("Reset", "section", between="2 alarms")
    expect(tab.page.locator("section button").first).to_be_enabled()
    assert [e.alarm_acknowledged.name for e in running.events("AlarmAcknowledged")] == ["alarms/1"]
    assert [e.alarm_closed.name for e in running.events("AlarmClosed")] == ["alarms/1"]
    # What is back to normal can be cleared from the strip alone.
    for name in ("alarms/2", "alarms/3"):
        tab.shows(name, "#alarm-strip")
        tab.press("Acknowledge", "#alarm-strip")
    tab.press("Reset", "#alarm-strip")
    tab.shows("1 alarm", "#alarm-strip")
    running.wait(61)
    expect(tab.page.locator("#alarm-strip")).to_be_hidden()
    tab.shows("Back to normal, acknowledged by local", "section")


def test_no_failure_takes_the_alarms_away_without_a_banner(tab, running):
    running.see(sight("seeing"), anomaly("confirmed"))
    page, watchdog = tab.page, tab.page.locator("#watchdog")
    page.route("**/console/figures", lambda route: route.fulfill(json={}))
    tab.open("figures")
    tab.shows("This page has failed", "main")
    tab.shows("A worker is down", "#alarm-strip")

    def eight_seconds_pass():
        page.evaluate("document.getAnimations().forEach((animation) => animation.finish())")

    for answer in ({"status": 502, "body": "Bad gateway"}, {"body": "<p>Log in to the proxy</p>"}):
        page.route("**/status?*", lambda route, _, answer=answer: route.fulfill(**answer))
        tab.shows("new alarms are not shown", "#connection")
        tab.shows("A worker is down", "#alarm-strip")
        page.unroute("**/status?*")
        expect(page.locator("#connection")).to_be_hidden()

    with page.expect_event("pageerror", lambda error: "filter" in error.message):
        page.route("**/status?*", lambda route: route.fulfill(json={"now": 0}))
    eight_seconds_pass()
    expect(watchdog).to_be_visible()
    page.unroute("**/status?*")
    expect(watchdog).to_be_hidden()

    page.route("**/vendor/preact.js", lambda route: route.abort())
    page.reload()
    eight_seconds_pass()
    expect(watchdog).to_contain_text("alarms are not shown", use_inner_text=True)
    tab.faults.clear()


def test_a_lost_connection_is_obvious_and_mends_itself(browser, tmp_path):
    with Running(tmp_path, http="127.0.0.1:0") as running:
        tab = Tab(browser, f"http://{running.server.http_address}")
        tab.open("plan")
        tab.shows("There is no work yet")
    with tab:
        tab.shows("Connection lost")
        with Running(tmp_path, http=running.server.http_address):
            expect(tab.page.locator("#connection")).to_be_hidden()


def test_a_blind_camera_stays_shown_and_a_mistyped_one_is_retired(tab, running):
    running.see(sight("ended"), camera="hlal")
    running.see(sight("seeing"), anomaly("confirmed"), sight("covered"))
    page = tab.open("alarms")
    tab.shows("Not watching: camera cam", "#blindness")
    fall, blind = page.locator("section").first, page.locator("section").last
    fall.get_by_role("button", name="Reset").click()
    tab.shows("Nobody has acknowledged alarms/1", "dialog")
    tab.press("Reset anyway")
    expect(page.locator("section")).to_have_count(1)
    expect(blind.get_by_role("button")).to_have_text(["Acknowledge", "Shelve…"])
    tab.press("Shelve…")
    tab.fill({"Reason": "the lens is being cleaned"})
    tab.press("Shelve")
    expect(page.locator("#alarm-strip")).to_be_hidden()
    tab.shows("Not watching: camera cam", "#blindness")
    running.see(sight("seeing"))
    expect(page.locator("#blindness")).to_be_hidden()

    tab.press("Test the webhooks")
    tab.shows("no webhook", "#toast")
    tab.press("Retire…", ".tiles tr:has-text('hlal')")
    tab.press("Retire", "dialog")
    expect(page.locator(".tiles").get_by_text("hlal")).to_have_count(0)


def test_a_log_that_has_gone_back_is_announced_until_somebody_acknowledges_it(tab, running):
    tab.open("station")
    batch = {"camera": "cam", "run": "run", "send_time": stamp(MONDAY), "acknowledged_sequence": 9}
    running.client.cameras.ReportObservations(ReportObservationsRequest(**batch))
    tab.shows("The log lacks observations that camera cam had delivered", "#alarm-strip")
    tab.press("Acknowledge")
    expect(tab.page.get_by_text("The log lacks")).to_have_count(0)


def test_a_fall_is_shown_and_answered_while_the_log_cannot_be_written(tab, running, tmp_path):
    running.see(sight("seeing"))
    tab.open("station")
    tab.shows("cell-1")
    with closing(sqlite3.connect(tmp_path / "log.db")) as other, ThreadPoolExecutor() as camera:
        other.execute("BEGIN IMMEDIATE")
        camera.submit(running.see, anomaly("confirmed"))
        tab.shows("The log cannot be written", "#banners [role=status]")
        tab.shows("A worker is down", "#alarm-strip")
        tab.press("Acknowledge")
        expect(tab.page.locator("#alarm-strip")).not_to_contain_text("Alarm: A worker is down")
        other.rollback()
    expect(tab.page.locator("#banners [role=status]")).to_have_count(0)
    eventually(lambda: running.events("AlarmAcknowledged"))
