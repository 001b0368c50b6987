import cv2
import numpy as np
from playwright.sync_api import expect

from taktsight_api.v1.job_service_pb2 import CancelJobRequest, HoldJobRequest, ReportFinishRequest
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.site_service_pb2 import CreateDowntimeRequest
from taktsight_api.v1.work_pb2 import Progress
from tests.console.browsing import TABLET, Tab
from tests.domain.plant import HOUR, MINUTE, MONDAY, estimate, job, site, step, work, workshop
from tests.service.harness import Running

NOW, NEXT = "[aria-label=Now]", "[aria-label=Next]"


def progress_of(running, name, operation="weld"):
    return running.server.writer.state.operations[name, operation].progress


def test_a_station_reports_progress_a_finish_and_the_next_start(tab, busy):
    page = tab.open("station")
    busy.see(estimate(58))
    page.get_by_role("link", name="cell-1").click()
    tab.press("Progress")
    page.get_by_label("Good pieces").fill("14")
    tab.press("Report")
    tab.shows("14 of 30", NOW)
    busy.wait(50 * MINUTE)
    tab.press("Finish")
    tab.press("Finish", "dialog")
    tab.shows("Finish of J1 · weld\n30 good", "#booked")
    tab.press("Start")
    tab.shows("J2 · weld", NOW)
    assert progress_of(busy, "J2").state == Progress.STATE_RUNNING
    assert "J2,weld,cell-1" in tab.download("↓ csv").read_text()
    tab.open("figures")
    tab.shows("weld\t1\t8 min")
    tab.shows("too few operations")


def test_a_pause_takes_two_taps_and_each_slip_is_questioned_or_taken_back(tab, busy):
    tab.open("station?resource=cell-1")
    tab.press("Progress")
    tab.fill({"Good pieces, in all": "140"})
    tab.press("Report")
    tab.shows("That would be 140 good of 30", "dialog")
    tab.press("Report anyway")
    tab.shows("140 of 30", NOW)
    tab.press("Take back", "#booked")
    tab.press("Take back", "dialog")
    tab.shows("Start of J1", "#booked")

    tab.press("Finish")
    tab.fill({"Good pieces, in all": "25"})
    tab.press("Finish", "dialog")
    tab.shows("finished 5 short", "dialog")
    tab.press("Finish anyway")
    tab.shows("Finish of J1 · weld\n25 good", "#booked")
    assert progress_of(busy, "J1").state == Progress.STATE_FINISHED
    tab.press("Take back", "#booked")
    tab.press("Take back", "dialog")

    tab.press("Pause")
    tab.press("No material")
    tab.shows("Paused at 0 of 30 good: No material", "main")
    assert progress_of(busy, "J1").stretches[-1].reason == "No material"
    tab.open("figures")
    tab.shows("No material\t1")


def test_a_count_from_before_another_tablets_finish_is_not_booked_unseen(tab, busy):
    tab.open("station?resource=cell-1")
    tab.press("Finish")
    finish = ReportFinishRequest(name="jobs/J1", operation_id="weld", good_quantity=28)
    busy.client.jobs.ReportFinish(finish)
    tab.shows("Finish of J1", "#booked")
    tab.press("Finish", "dialog")
    tab.shows("has been booked meanwhile, and is finished, with 28 of 30 good", "dialog")
    assert progress_of(busy, "J1").good_quantity == 28
    tab.press("Finish anyway")
    tab.shows("30 good", "#booked")


def test_a_double_tap_starts_one_job_and_a_start_beyond_capacity_is_questioned(tab, running):
    running.put(*(job(f"J{n}", step("cut", "saw"), due=MONDAY + n * HOUR) for n in range(1, 26)))
    running.plan()
    tab.page.clock.install()
    tab.open("station?resource=saw")
    tab.shows("20 of 24")
    assert all(f"J{n} cut" in " ".join(tab.printed()) for n in range(1, 26))
    tab.double_tap("Start", "tbody tr", between="▶ Now")
    tab.press("Start", NEXT)
    tab.shows("saw is still running J2 · cut", "dialog")
    assert len(running.events("OperationStarted")) == 1


def test_work_is_started_on_another_machine_from_either_side(tab, running):
    running.put(*(job(name, step("weld", "cell-1|cell-2")) for name in "ABCD"))
    first = next(name for (name, _), place in running.plan().items() if place[0] == "cell-1")
    page = tab.open("station?resource=cell-1")
    tab.press("Start on…")
    tab.press("cell-2")
    tab.shows("is running on cell-2", "#toast")
    assert progress_of(running, first).resource == "cell-2"
    page.get_by_label("Station", exact=True).select_option("cell-2")
    tab.shows(f"{first} · weld", NOW)
    second = next(name for (name, _), place in running.plan().items() if place[0] == "cell-1")
    page.get_by_text("Take over work").click()
    tab.fill({"Find a job or a part": f"{second.lower()} ·"})
    tab.press("Start here")
    tab.press("Start anyway")
    tab.shows(f"{second} is running on cell-2", "#toast")


def test_a_station_shows_what_is_held_cancelled_and_down(tab, busy):
    busy.put(job("J3"))
    busy.client.jobs.HoldJob(HoldJobRequest(name="jobs/J3", reason="no wire"))
    busy.client.jobs.CancelJob(CancelJobRequest(name="jobs/J1"))
    downtime = {"resource": "cell-1", "start_time": {"seconds": MONDAY + 9 * HOUR}}
    busy.client.site.CreateDowntime(CreateDowntimeRequest(downtime=downtime))
    tab.open("station?resource=cell-1")
    tab.shows("J3 is on hold: no wire", "main")
    tab.shows("J1 is cancelled. Stop the work on it.", "main")
    tab.shows("cell-1 is down from Mon 1 Mar 18:00", "main")
    tab.open("station?resource=cell-9")
    tab.shows("no resource 'cell-9'", "main")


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
        tab.shows("Booked 0 of 30 By the camera 28 if a cycle is a piece", NOW)
        tab.press("Progress")
        expect(page.get_by_label("Good pieces")).to_have_value("0")
        tab.press("Take the camera's 28")
        tab.press("Report")
        tab.shows("Booked 28 of 30", NOW)
        tab.open("figures")
        tab.shows("cell-1\t24 s\t0 s\t0\t28\t0.84")


def test_a_station_shows_setups_lots_needs_and_handovers_and_runs_a_batch(browser, tmp_path):
    shifts = {"early": "06:00-14:00", "late": "14:00-22:00"}
    plant = site(
        calendars={name: {"shifts": [f"Mon-Fri {hours}"]} for name, hours in shifts.items()},
        operators={name: {"skills": ["weld"], "calendar": name} for name in shifts},
        resources={"cell": {}, "jig": {}, "oven": {"capacity": 2, "batch": True}},
    )
    weld = step("weld", "cell", 16 * 60, quantity=100, lots=2, skill="weld")
    weld.options[0].setup.seconds = 30 * MINUTE
    weld.options[0].needs.add(resource="jig")
    with (
        Running(tmp_path, site=plant, http="127.0.0.1:0") as running,
        Tab(browser, f"http://{running.server.http_address}", TABLET) as tab,
    ):
        running.put(job("J1", weld), *(job(n, step("bake", "oven", family="tin")) for n in "AB"))
        running.plan()
        tab.open("station?resource=cell")
        tab.shows("J1 · weld, lot ", NEXT)
        tab.shows("50 pieces", NEXT)
        tab.shows("Set up first, from 08:00. It needs jig. Hand over to late at 14:00.", NEXT)
        tab.press("Set up")
        tab.shows("setting up", NOW)
        running.wait(20 * MINUTE)
        tab.press("Start the work")
        tab.shows("Expected to end 16:20", NOW)

        tab.open("station?resource=oven")
        tab.press("Start the batch")
        tab.press("Finish the batch")
        tab.press("Finish", "dialog")
        tab.shows("Nothing is planned for oven")
        assert len(running.events("OperationFinished")) == 2
