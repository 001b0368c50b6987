from playwright.sync_api import expect

from tests.domain.plant import HOUR, MONDAY, job, step

ORDERS = "Week 9\nOrder;Operation;Work center;Duration;Deadline\nA-1;cut;saw;1,5;02/03/2027 12:00\n"


def test_an_upload_names_its_faults_previews_and_then_imports(tab, running):
    page = tab.open("orders")
    tab.upload(ORDERS)
    tab.shows("Nothing was imported")
    tab.shows("orders.csv, row 3")
    tab.shows("choose the order under Dates")
    assert "--" not in page.locator("main").inner_text()
    page.get_by_label("Dates").select_option("dmy")
    tab.shows("This would change")
    tab.shows("A-1\tNew\tcut\t\tTue 2 Mar 12:00")
    assert not running.events("JobCreated")
    tab.press("Import")
    page.get_by_role("link", name="See the plan").click()
    tab.shows("Revision 1 · 1 operation")
    assert running.server.writer.state.jobs["A-1"].due_time.seconds == MONDAY + 27 * HOUR
    assert running.plan()["A-1", "cut"].end == MONDAY + 90
    page.reload()
    expect(tab.open("orders").get_by_label("Dates")).to_have_value("dmy")


def test_an_upload_asks_once_what_a_planners_own_columns_mean(tab, running):
    own = "KW 9\nPedido;Cliente;Fase;Puesto;Tiempo;Piezas\nA-1;Weiß;10;saw;1,5;40\nA-1;;5;saw;1;1\n"
    page = tab.open("orders")
    tab.upload(own)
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
    tab.shows("choose the order under Operations")
    page.get_by_label("Operations").select_option("row")
    tab.press("Import")
    tab.shows("Imported")
    assert running.plan()["A-1", "10"].end == MONDAY + HOUR
    page.reload()
    tab.upload(own)
    tab.shows("This would change nothing")
    page.get_by_label("Forget Cliente").click()
    tab.shows("What do these columns mean?")
    expect(page.locator("main form select")).to_have_count(1)

    tab.upload("All times in hours\n\njob,operation,resources,duration\nB-1,cut,saw,2\n")
    tab.press("duration (h)")
    tab.press("Import")
    tab.shows("Imported")
    assert running.server.writer.state.operations["B-1", "cut"].options[0].duration.seconds == 7200


def test_the_import_is_of_what_was_previewed_although_the_file_has_changed(tab, running, tmp_path):
    file = tmp_path / "orders.csv"
    file.write_text("job,operation,resources,duration\nA-10,cut,saw,5\nA-9,cut,saw,5\n")
    tab.open("orders").get_by_label("A CSV or xlsx file").set_input_files(file)
    expect(tab.page.locator("[aria-live] td:first-child")).to_have_text(["A-9", "A-10"])
    file.write_text("job,operation,resources,duration\nB-1,cut,saw,5\n")
    tab.press("Import")
    tab.shows("Imported")
    assert set(running.server.writer.state.jobs) == {"A-9", "A-10"}


def test_an_upload_adds_machines_and_routings_says_what_changes_and_cancels_if_asked(tab, running):
    running.put(job("A-1", step("cut", "saw", 5)), job("B-1"))
    tab.open("orders")
    tab.upload("job,operation,resources,duration\nA-1,cut,laser,5\n")
    tab.press("Add the new resources")
    tab.shows("A-1\tcut\tresources\tsaw\tlaser")
    tab.shows("Open, and missing from the file: 1\nB-1")
    assert "laser" not in running.server.writer.state.site.resources
    tab.press("Import")
    tab.shows("Imported")
    assert running.plan()["A-1", "cut"].resource == "laser"
    assert ("B-1", "weld") in running.plan()

    routings = b"part,operation,resources,duration\nshaft,cut,saw,2\n"
    file = {"name": "routings.csv", "mimeType": "text/csv", "buffer": routings}
    tab.page.get_by_label("Routings").set_input_files(file)
    tab.upload("job,part,quantity\nC-1,shaft,30\n")
    tab.shows("C-1\tNew\tcut\t30 × shaft")  # noqa: RUF001
    tab.shows("In the site, 1 routing added: shaft")
    tab.page.get_by_label("Cancel them").check()
    tab.press("Import")
    tab.shows("Cancelled, as missing from the file: 2")
    assert {key: place.end for key, place in running.plan().items()} == {
        ("C-1", "cut"): MONDAY + HOUR
    }
