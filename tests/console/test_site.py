"""A planner describes a new plant in the browser alone."""

from playwright.sync_api import expect

from taktsight_api.v1.job_service_pb2 import ReportFinishRequest, ReportStartRequest
from tests.console.browsing import Tab, create_credentials
from tests.domain.plant import DAY, HOUR, MONDAY, job, workshop
from tests.service.harness import Running

EVENING = MONDAY + 2 * HOUR
"""19:00 in Tokyo, where the browser is."""


def save(tab, button, fields=None, **choices):
    tab.press(button)
    tab.fill(fields or {})
    for label, option in choices.items():
        tab.page.get_by_label(label, exact=True).select_option(label=option)
    tab.press("Save")
    expect(tab.page.locator("dialog")).to_have_count(0)


def test_a_new_site_is_described_on_its_page_and_the_plan_follows(browser, tmp_path):
    with (
        Running(tmp_path, now=EVENING, http="127.0.0.1:0") as running,
        Tab(browser, f"http://{running.server.http_address}") as tab,
    ):
        state, tuesday = running.server.writer.state, MONDAY + 15 * HOUR

        def start():
            return running.plan()["A-1", "cut"].start

        page = tab.open("orders")
        tab.shows("Asia/Tokyo", "header")
        save(tab, "Set the hours")
        tab.upload("job,operation,resources,duration,due\nA-1,cut,saw,60,2027-03-01 19:30\n")
        tab.press("Import")
        tab.shows("Imported")
        assert state.jobs["A-1"].due_time.seconds == EVENING + HOUR / 2
        assert start() == tuesday

        tab.open("site")
        tab.shows("plant\tMon-Fri 08:00-16:00")
        tab.shows("40 h a week")
        save(tab, "Add a holiday", {"Day": "2027-03-02", "Last day, if several": "2027-03-03"})
        tab.shows("Tue 2 Mar 2027 to Wed 3 Mar 2027\tClosed\tCalendar plant")
        assert start() == tuesday + 2 * DAY
        save(tab, "Add overtime", {"Day": "2027-03-01", "From": "20:00", "To": "22:00"})
        tab.shows("20:00-22:00\tOvertime")
        assert start() == EVENING + HOUR
        tab.press("Undo")
        tab.press("Undo", "dialog")
        tab.shows("Undone: Overtime")
        assert start() == tuesday + 2 * DAY
        expect(page.locator("main")).not_to_contain_text("20:00-22:00")
        tab.press("Change plant")
        page.get_by_label("Thu").uncheck()
        tab.press("Save")
        tab.shows("Mon-Wed,Fri 08:00-16:00")
        assert start() == tuesday + 3 * DAY

        tab.open("site?part=machines")
        tab.press("Add a machine")
        tab.fill({"Name": "oven", "Capacity": "3"})
        page.get_by_label("Works in batches").check()
        tab.press("Save")
        tab.shows("oven\tplant\t3, in batches")
        save(tab, "Change saw", {"Speed": "0.8"}, Hours="Round the clock")
        assert running.plan()["A-1", "cut"].end == EVENING + 1.25 * HOUR
        tab.shows("saw\tRound the clock\t1\t80%")
        tab.press("Remove saw")
        tab.press("Remove", "dialog")
        tab.shows("does not fit open work", "dialog")

        tab.open("site?part=setups")
        save(
            tab,
            "Add a setup",
            {"From family": "*", "To family": "brass", "Minutes": "20"},
            Machine="saw",
        )
        tab.shows("saw\tany\tbrass\t20")
        tab.open("site?part=operators")
        save(tab, "Add an operator", {"Name": "welder", "Skills, with commas": "tig, mig"})
        assert state.site.operators["welder"].skills == ["tig", "mig"]
        tab.press("Upload a table")
        tab.upload("operator,skills\nfitter,assembly\n")
        tab.press("See what changes")
        tab.shows("1 operator added: fitter", "dialog")
        tab.press("Save")
        tab.shows("fitter\tassembly")
        tab.open("site?part=planning")
        save(tab, "Change the settings", {"Just in time: hours to spare": "24"})
        assert state.site.planning.just_in_time.seconds == DAY

        tab.open("site?part=routings")
        tab.press("Add a routing")
        tab.fill({"Part": "shaft", "Operation": "cut", "Machine": "drill", "Minutes a piece": "2"})
        tab.press("Save")
        tab.shows("no resource 'drill'", "dialog")
        tab.fill({"Machine": "saw"})
        tab.press("Save")
        tab.shows("shaft\t\ncut: saw 2 min")

        tab.open("plan")
        tab.press("Quote")
        tab.fill({"Part": "Shaft", "Quantity": "24", "Job": "Q-1"})
        tab.press("Get the date")
        tab.shows("Planned to end Mon 1 Mar 21:15", "dialog")
        assert "Q-1" not in state.jobs
        tab.press("Take it and promise")
        tab.shows("· 2 operations")
        assert state.jobs["Q-1"].promise_time.seconds >= EVENING + 2.25 * HOUR

        cut = {"name": "jobs/Q-1", "operation_id": "cut"}
        running.client.jobs.ReportStart(ReportStartRequest(**cut))
        running.wait(1.5 * HOUR)
        running.client.jobs.ReportFinish(ReportFinishRequest(**cut, good_quantity=24))
        tab.open("site?part=durations")
        tab.shows("shaft\tcut\tsaw\t1\t2.5 min")
        assert "shaft,cut,saw,1," in tab.download("↓ csv").read_text()


def test_a_viewer_is_offered_no_change_of_the_site_or_the_plan(browser, tmp_path):
    keys = tmp_path / "keys"
    tokens = create_credentials(keys)
    with (
        Running(tmp_path, site=workshop(), http="127.0.0.1:0", credentials=keys) as running,
        Tab(browser, f"https://{running.server.http_address}", ignore_https_errors=True) as tab,
    ):
        with running.signed_in(tokens["planner"]):
            running.put(job("J1"))
            running.plan()
        page = tab.open("site?part=machines")
        page.get_by_label("Token", exact=True).fill(tokens["viewer"])
        tab.press("Sign in", "dialog")
        tab.shows("cell-1\tRound the clock")
        expect(page.locator("main button")).to_have_text(["↓ site.toml"])
        tab.open("plan?job=J1")
        tab.shows("Ends", "aside")
        expect(page.locator("aside button")).to_have_text(["Back"])
        expect(page.locator(".actions button")).to_have_text(["Print", "↓ xlsx", "↓ csv"])
