from playwright.sync_api import expect

from taktsight_api.v1.job_service_pb2 import CancelJobRequest, HoldJobRequest
from taktsight_api.v1.site_service_pb2 import CreateDowntimeRequest
from taktsight_api.v1.work_pb2 import Progress
from tests.domain.plant import HOUR, MINUTE, MONDAY, estimate, job, step
from tests.service.harness import eventually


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
