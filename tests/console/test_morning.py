"""A planner comes back after a weekend in which the clocks have changed."""

from datetime import datetime

from scheduler.zones import zone_named
from taktsight_api.v1.job_service_pb2 import CancelJobRequest, ReportFinishRequest
from taktsight_api.v1.site_service_pb2 import CreateDowntimeRequest
from tests.console.browsing import DESKTOP, PHONE, TABLET, Tab
from tests.domain.plant import job, site, step
from tests.service.harness import Running

PLANT = site(
    timezone="Europe/Berlin",
    calendars={
        "day": {"shifts": ["Mon-Fri 08:00-16:00"]},
        "night": {"shifts": ["Sat 22:00-06:00"]},
    },
    resources={"cell-1": {"calendar": "day"}, "oven": {"calendar": "night"}},
)


def at(day_and_time):
    """In March 2027, on whose Sunday the 28th the clocks go forward."""
    moment = datetime.fromisoformat(f"2027-03-{day_and_time}")
    return int(moment.replace(tzinfo=zone_named(PLANT.timezone)).timestamp())


def check_at_every_size(tab):
    for size in (TABLET, DESKTOP, PHONE):
        tab.page.set_viewport_size(size)
        assert tab.page.locator("main").evaluate("(main) => main.scrollWidth") == size["width"]
    tab.check_access()


def test_the_morning_page_tells_what_happened_while_the_clocks_changed(browser, tmp_path):
    with (
        Running(tmp_path, now=at("26 15:00"), site=PLANT, http="127.0.0.1:0") as running,
        Tab(browser, f"http://{running.server.http_address}") as tab,
    ):
        jobs = running.client.jobs
        running.put(
            job("baked", step("bake", "oven", 7 * 60), due=at("29 08:00")),
            job("tight", step("weld", minutes=6 * 60), due=at("29 15:00")),
            job("dropped", step("weld", minutes=5)),
        )
        # The night shift has seven hours.
        assert running.plan()["baked", "bake"][1:3] == (at("27 22:00"), at("28 06:00"))
        tab.open("plan?job=baked")
        tab.shows("Sat 27 Mar 22:00 to Sun 28 Mar 06:00", "aside")
        tab.open("today")
        tab.shows("3 jobs have arrived: baked, tight and dropped.", "#news")
        tab.press("Mark as read")
        tab.shows("Nothing of note has changed", "#news")
        tab.open("site")
        tab.shows("Holidays and overtime")
        check_at_every_size(tab)
        tab.press("Change day")
        check_at_every_size(tab)
        tab.press("Cancel")

        running.wait(60)
        jobs.CancelJob(CancelJobRequest(name="jobs/dropped"))
        running.clock.advance_to(at("28 06:00"))
        jobs.ReportFinish(ReportFinishRequest(name="jobs/baked", operation_id="bake"))
        running.clock.advance_to(at("29 07:30"))
        down = {"resource": "cell-1", "end_time": {"seconds": at("29 12:00")}, "reason": "belt"}
        running.client.site.CreateDowntime(CreateDowntimeRequest(downtime=down))
        running.plan()

        tab.shows("Mon 29 Mar 07:30:00", "header")
        tab.open("today")
        for sentence in (
            "Since Fri 26 Mar 15:00",
            "Job tight has turned late.",
            "Job baked was finished on time.",
            "Job dropped was cancelled.",
            "Downtime was entered for cell-1 (belt).",
        ):
            tab.shows(sentence, "#news")
        tab.shows("The bottleneck is cell-1", "#loads")
        assert tab.page.locator(".load").all_inner_texts()[:3] == ["100%", "25%", "0%"]
        tab.shows("tight\t! 19 h late\tMon 29 Mar 15:00\tTue 30 Mar 10:00", "#troubles")
        tab.shows("cell-1", "#remedies")
        check_at_every_size(tab)
        tab.page.get_by_role("button", name="Do it").first.click()
        tab.press("Confirm")
        tab.shows("The site was changed.", "#news")
        assert running.plan()["tight", "weld"].end < at("30 00:00")
