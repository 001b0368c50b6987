import os

from playwright.sync_api import expect

from scheduler.service.planner.isolation import SET_ASIDE
from scheduler.service.planner.supervisor import Replanner
from taktsight_api.v1.site_service_pb2 import CreateDowntimeRequest
from tests.console.browsing import Tab
from tests.domain.plant import HOUR, MINUTE, MONDAY, estimate, job, site, step, workshop
from tests.service.harness import Running, eventually
from tests.service.test_planner_faults import FAULTY_PLANNER


def open_chart(tab):
    """Returns once the chart and the revision above it are both drawn."""
    page = tab.open("plan")
    tab.shows("· 3 operations")
    expect(page.locator("main a[href='#changes']")).to_be_visible()
    for _ in range(2):
        page.evaluate("new Promise(requestAnimationFrame)")
    return page


def test_a_planner_holds_resumes_cancels_and_reopens_a_job(tab, busy):
    busy.put(job("J3", step("cut", "saw"), due=MONDAY + 15 * HOUR))
    tab.open("plan").get_by_label("Find a job").fill("J3")
    tab.shows("Mon 1 Mar 24:00", "aside")
    tab.press("Hold job…")
    tab.page.get_by_label("Reason").fill("no material")
    tab.press("See the effect")
    tab.press("Confirm")
    tab.shows("on hold: no material", "aside")
    tab.shows("State\non hold", "aside")
    tab.press("Resume job…")
    tab.press("Confirm")
    tab.shows("Hold job…", "aside")
    tab.press("Cancel job…")
    tab.press("See the effect")
    tab.shows("Nothing has been changed yet", "dialog")
    assert not busy.events("JobCancelled")
    tab.press("Confirm")
    tab.shows("· 3 operations")
    tab.shows("J3 was cancelled on Mon 1 Mar 09:00", "aside")
    tab.fill({"Find a job": "J4"})
    tab.shows("Nothing in the plan matches “J4”", "aside")
    tab.fill({"Find a job": "j3"})
    tab.press("Reopen job…")
    tab.press("Confirm")
    tab.shows("· 4 operations")

    tab.fill({"Find a job": "long"})
    tab.shows("Job long", "aside")
    tab.press("Cancel job…")
    tab.press("See the effect")
    tab.shows("It is running: weld on cell-2", "dialog")
    tab.press("Confirm")
    tab.shows("State\ncancelled", "aside")
    tab.open("changes")
    tab.shows("Job long is cancelled while it runs on cell-2", ".revisions")
    said = [event.schedule_revised.revision.summary for event in busy.events("ScheduleRevised")]
    assert sum("J3 is cancelled" in summary for summary in said) == 1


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
    tab.shows("cell-1 → cell-2, Mon 1 Mar 10:00 → Mon 1 Mar 10:20")
    latest = busy.server.writer.state.revision
    tab.shows(f"History, not the live plan: revision {latest},")
    page.get_by_label("Revision").press("ArrowLeft")
    tab.shows(f"History, not the live plan: revision {latest - 1},")
    tab.shows("placed: cell-1, Mon 1 Mar 10:00")
    tab.fill({"Find a job": "J2"})
    tab.shows("Mon 1 Mar 10:00 to 10:30", "aside")

    busy.wait(3 * 24 * HOUR)
    page.reload()
    tab.press("Show the last 7 days")
    tab.shows("Weld of J1 is running 1 h over; weld of J2 moved to cell-2")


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


def test_the_keyboard_pins_a_job_late_and_undo_brings_the_very_plan_back(tab, busy):
    page, before = open_chart(tab), busy.plan()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.locator("canvas").press(key)
    page.get_by_label("Start").fill("2027-03-01T14:00")
    page.keyboard.press("Enter")
    tab.shows("It makes 1 job late", "dialog")
    page.get_by_role("button", name="Confirm").press("Enter")
    tab.shows("Late by 3.5 h", "aside")
    assert busy.plan()["J2", "weld"].start == MONDAY + 5 * HOUR
    tab.press("Undo")
    tab.press("Undo", "dialog")
    tab.shows("Undone: Pin J2 weld")
    assert busy.plan() == before


def test_pinning_an_operation_where_it_is_keeps_its_seconds_and_moves_nothing(tab, running):
    running.put(
        job(
            "J1",
            step("cut", "saw", 10),
            step("weld", "cell-1"),
            release_time={"seconds": MONDAY + 3617},
        )
    )
    before = running.plan()
    tab.open("plan").get_by_label("Find a job").fill("weld")
    tab.press("Pin…")
    tab.press("See the effect")
    tab.shows("changes the end of 0 jobs", "dialog")
    tab.press("Confirm")
    tab.shows("waiting, pinned", "aside")
    assert running.plan()["J1", "weld"].start == before["J1", "weld"].start == MONDAY + 4217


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
    tab.fill({"Job": "j2", "Operation": "cut", "Resources": "mill", "Duration": "0,25 h"})
    tab.press("See the effect")
    tab.shows("There is a job J2 already", "dialog")
    tab.fill({"Job": "R-1"})
    tab.press("See the effect")
    tab.shows("no resource 'mill'", "dialog")
    page.get_by_label("Resources").fill("saw")
    tab.press("See the effect")
    tab.shows("Mon 1 Mar 09:15", "dialog")
    tab.press("Cancel")
    expect(page.get_by_label("Duration")).to_have_value("0,25 h")
    tab.press("See the effect")
    assert "R-1" not in busy.server.writer.state.jobs

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/ConfirmPreview", lose_the_answer, times=1)
    tab.press("Confirm")
    tab.shows("may or may not have been made", "dialog")
    assert "Nothing has been changed" not in page.locator("dialog").last.inner_text()
    tab.press("Confirm")
    tab.shows("· 4 operations")
    expect(page.locator("dialog")).to_have_count(0)

    busy.wait(90 * MINUTE)
    tab.shows("10:30:00", "header")
    tab.press("End now")
    tab.press("Confirm")
    tab.shows("cell-1: Mon 1 Mar 10:00 to 10:30, over", "aside")
    tab.press("Change…")
    tab.fill({"Until (empty: further notice)": "2027-03-01T12:00", "Reason": "belt"})
    tab.press("See the effect")
    tab.press("Confirm")
    tab.shows("cell-1: Mon 1 Mar 10:00 to 12:00, belt", "aside")


def test_a_job_is_changed_after_a_fresh_preview_and_undo_keeps_what_others_did(tab, busy):
    busy.put(
        job("J3", step("cut", "saw", quantity=10)),
        job("J4", step("cut", "saw"), due=MONDAY + 4 * HOUR),
    )
    tab.open("plan?job=J3")
    tab.press("Change job…")
    tab.fill(
        {"Due": "2027-03-01T13:00", "Promised": "2027-03-01T16:00", "Weight": "5", "Quantity": "30"}
    )
    tab.press("See the effect")
    tab.shows("Nothing has been changed yet", "dialog")
    down = {"resource": "saw", "end_time": {"seconds": MONDAY + 2 * HOUR}}
    busy.client.site.CreateDowntime(CreateDowntimeRequest(downtime_id="belt", downtime=down))
    tab.press("Confirm")
    tab.shows("This is the effect now", "dialog")
    assert not busy.events("JobChanged")
    tab.press("Confirm")
    tab.shows("Promised\nMon 1 Mar 16:00", "aside")
    changed = busy.server.writer.state.jobs["J3"]
    assert (changed.weight, changed.due_time.seconds) == (5, MONDAY + 4 * HOUR)
    assert changed.operations[0].options[0].duration.seconds == 3 * HOUR

    tab.press("Undo")
    tab.press("Undo", "dialog")
    tab.shows("Undone: Change the job J3")
    undone = busy.server.writer.state.jobs["J3"]
    assert not (undone.promised or undone.HasField("due_time") or undone.HasField("weight"))
    assert undone.operations[0].quantity == 10
    starts = [place.start for place in busy.plan().values() if place.resource == "saw"]
    assert sorted(starts) == [MONDAY + 2 * HOUR, MONDAY + 3 * HOUR]
    expect(tab.page.get_by_role("button", name="Undo")).to_have_count(0)


def test_the_chart_and_the_details_show_needs_handovers_batches_lots_and_parts(browser, tmp_path):
    plant = site(
        calendars={"early": {"shifts": ["06:00-14:00"]}, "late": {"shifts": ["14:00-22:00"]}},
        resources={"cell": {}, "jig": {}, "saw": {}, "oven": {"capacity": 2, "batch": True}},
        operators={name: {"skills": ["tig"], "calendar": name} for name in ("early", "late")},
    )
    orders = """job,operation,resources,duration,needs,skill,family,lots,quantity,after_job
frame,weld,cell,8h,jig,tig,,,,
pin,bake,oven,1h,,,steel,,,
bolt,bake,oven,1h,,,steel,,,
bike,fit,saw,1h,,,,2,10,frame
"""
    with (
        Running(tmp_path, site=plant, http="127.0.0.1:0") as running,
        Tab(browser, f"http://{running.server.http_address}") as tab,
    ):
        page = tab.open("orders")
        tab.upload(orders)
        tab.press("Import")
        tab.shows("Imported")
        tab.open("plan?job=pin")
        tab.shows("In a batch with\nbolt", "aside")
        tab.fill({"Find a job": "bike"})
        tab.shows("Pieces\n5\nLot", "aside")
        tab.press("frame")
        tab.shows("Needs\njig\nHanded over\nto late, Mon 1 Mar 14:00", "aside")
        tab.shows("Goes into\nbike", "aside")
        holds = page.evaluate("""import("./chart/layout.js").then((layout) => layout.loadChart())
            .then(({ rows }) => rows.flatMap(({ name, bars }) =>
                bars.filter(({ of }) => of).map(({ start, end }) => [name, (end - start) / 3600])
            ))""")
        assert holds == [["jig", 8], ["early", 6], ["late", 2]]

        tab.press("Add downtime")
        page.get_by_label("Resource", exact=True).select_option(label="Operator early")
        tab.press("See the effect")
        tab.shows("2 h later", "dialog")
        tab.press("Confirm")
        tab.shows("Planned\nMon 1 Mar 10:00 to 18:00", "aside")
        tab.check_access()


def test_a_large_plant_loses_no_lane_no_late_job_and_no_machine_on_paper(browser, tmp_path):
    machines = [f"mill-{number}" for number in range(1, 41)]
    plant = site(resources={"oven": {"capacity": 2}} | {name: {} for name in machines})
    jobs = [job(f"A-{n}", step("mill", machines[n % 40]), due=MONDAY) for n in range(52)]
    bake = {"release_time": {"seconds": MONDAY + 50 * MINUTE}}
    jobs += [job("B-1", step("bake", "oven")), job("B-2", step("bake", "oven"), **bake)]
    with (
        Running(tmp_path, site=plant, http="127.0.0.1:0") as running,
        Tab(browser, f"http://{running.server.http_address}") as tab,
    ):
        running.put(*jobs)
        running.plan()
        page = tab.open("plan")
        tab.shows("30 of 52", "aside")
        tab.press("Show more")
        expect(page.locator("aside button")).to_have_text([f"A-{n}" for n in range(52)])
        lanes = """import("./chart/layout.js").then((layout) => layout.loadChart())
            .then((chart) => chart.rows.at(-1).bars.map((bar) => bar.lane))"""
        assert page.evaluate(lanes) == [0, 1]
        sheets = tab.printed()
        assert len(sheets) > 1
        assert [w for w in " ".join(sheets).split() if w in plant.resources] == [*machines, "oven"]


def test_a_job_that_is_set_aside_and_a_stale_plan_are_shown(browser, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(FAULTY_PLANNER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    trouble = [""]
    monkeypatch.setattr(Replanner, "trouble", lambda _: trouble[0])
    with (
        Running(tmp_path, site=workshop(), http="127.0.0.1:0") as running,
        Tab(browser, f"http://{running.server.http_address}") as tab,
    ):
        running.put(job("J1"), job("odd", step("weld", family="raises")))
        tab.open("plan")
        tab.shows(f"odd weld\n{SET_ASIDE}", "aside")
        trouble[0] = "The plan is not being updated"
        for name in ("plan", "station?resource=cell-1"):
            tab.open(name)
            tab.shows(trouble[0], "#banners [role=status]")
        tab.open("alarms")
        tab.shows(f"planner\t! {trouble[0]}", "main")
        trouble[0] = ""
        tab.shows("Every part of the scheduler works")
        expect(tab.page.locator("#banners [role=status]")).to_have_count(0)
