import cv2
import numpy as np
from playwright.sync_api import expect

from taktsight_api.v1.job_service_pb2 import CancelJobRequest, HoldJobRequest
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.site_service_pb2 import CreateDowntimeRequest
from taktsight_api.v1.work_pb2 import Progress
from tests.console.browsing import Tab
from tests.domain.plant import HOUR, MINUTE, MONDAY, estimate, job, step, work, workshop
from tests.service.harness import Running, eventually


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
    assert (
        busy.server.writer.state.operations["J2", "weld"].progress.state == Progress.STATE_RUNNING
    )
    assert "J2,weld,cell-1" in tab.download("↓ csv").read_text()
    tab.open("figures")
    tab.shows("weld\t1\t8 min\t15 min\ttoo few operations")


def test_a_double_tap_starts_one_job_and_a_start_beyond_capacity_is_questioned(tab, running):
    running.put(*(job(f"J{n}", step("cut", "saw"), due=MONDAY + n * HOUR) for n in range(1, 26)))
    running.plan()
    tab.page.clock.install()
    tab.open("station?resource=saw")
    tab.shows("20 of 24")
    assert all(f"J{n} cut" in " ".join(tab.printed()) for n in (1, 25))
    tab.double_tap("Start", "tbody tr", between="▶ Now")
    tab.press("Start", ".task")
    tab.shows("saw is still running J2 · cut", "dialog")
    assert len(running.events("OperationStarted")) == 1


def test_a_station_shows_what_is_interrupted_held_cancelled_and_down(tab, busy):
    busy.put(job("J3"), job("J4"))
    busy.client.jobs.HoldJob(HoldJobRequest(name="jobs/J3", reason="no wire"))
    busy.client.jobs.CancelJob(CancelJobRequest(name="jobs/J4"))
    downtime = {"resource": "cell-1", "start_time": {"seconds": MONDAY + 9 * HOUR}}
    busy.client.site.CreateDowntime(CreateDowntimeRequest(downtime=downtime))
    tab.open("station?resource=cell-1")
    for notice in ("J3 is held: no wire", "J4 is cancelled", "cell-1 is down from Mon 1 Mar 18:00"):
        tab.shows(notice, "main")
    tab.press("Interrupt")
    tab.fill({"Good pieces, in all": "14"})
    tab.press("Interrupt", "dialog")
    tab.shows("Interrupted at 14 of 30 good")


def test_a_watched_station_shows_its_video_state_count_and_figures(browser, tmp_path):
    upright = cv2.imencode(".jpg", np.full((1280, 720, 3), 90, np.uint8))[1].tobytes()
    with (
        Running(tmp_path, site=workshop(), http="127.0.0.1:0", picture=lambda: upright) as running,
        Tab(browser, f"http://{running.server.http_address}") as tab,
    ):

        def station(state, **tally):
            seen = {"resource": "cell-1", "state": f"STATION_STATE_{state}", "tally": tally}
            running.see(Observation(station=seen))

        running.put(job("J1", step("weld", quantity=30)))
        running.start("J1", "cell-1")
        page = tab.open("plan")
        expect(page.get_by_alt_text("What the camera sees")).to_be_in_viewport(ratio=1)
        station("RUNNING", running_seconds=23.5, cycles=28, cycle_seconds=0.84)
        expect(page.locator("canvas")).to_contain_text("cell-1: Running, 0.84 s a cycle")

        counted = work("counted", pieces=28)
        counted.work.assumed = True
        station("STANDING")
        running.see(counted)
        tab.open("station?resource=cell-1")
        tab.shows("Standing since 08:00")
        tab.shows("the camera has counted 28, assuming that a cycle is a piece")
        tab.press("Progress")
        expect(page.get_by_label("Good pieces")).to_have_value("0")
        tab.open("figures")
        tab.shows("cell-1\t24 s\t0 s\t0\t28\t0.84")
