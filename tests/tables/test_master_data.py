from datetime import date, time

import openpyxl
import pytest

from scheduler.tables.master_data import read_master_data
from scheduler.tables.reading import Reading
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Site
from tests.tables.samples import SHOP


@pytest.fixture
def take(tmp_path):
    def read(*texts, site=SHOP):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return read_master_data(paths, site, Reading()).site

    return read


def changeovers(resource):
    return {(setup.from_family, setup.to_family): setup.minutes for setup in resource.setups}


def test_one_workbook_describes_a_plant_whatever_the_order_of_its_sheets(tmp_path):
    book = openpyxl.Workbook()
    for rows in (
        [("part", "operation", "resources", "duration"), ("pin", "turn", "Lathe", 2)],
        [("Machine", "From", "steel", "brass"), ("lathe", "steel", None, 20)],
        [("Feiertag", "Bezeichnung"), (date(2027, 5, 6), "Himmelfahrt")],
        [("Operator", "Calendar", "welding", "turning"), ("post-1", "day", "x", None)],
        [("Resource", "Calendar", "Capacity"), ("lathe", "Day", 1), ("oven", None, 3)],
        [("Kalender", "Tage", "Von", "Bis"), ("day", "Mo-Do", time(8), time(16, 30))],
    ):
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "plant.xlsx")
    site = read_master_data([path], Site(), Reading()).site
    day = site.calendars["day"]
    assert (day.shifts, day.closed) == (["Mon-Thu 8:00-16:30"], ["2027-05-06"])
    assert (site.resources["lathe"].calendar, site.resources["oven"].capacity) == ("day", 3)
    assert changeovers(site.resources["lathe"]) == {("steel", "brass"): 20}
    assert site.operators["post-1"].skills == ["welding"]
    assert site.routings["pin"].steps[0].options[0].resource == "lathe"
    assert read_master_data([path], site, Reading()).site == site


def test_a_table_replaces_what_it_names_and_leaves_the_rest(take):
    site = take(
        "resource;from;to;Setup (h)\nLathe 1|lathe-2;a;b;0,5\n",
        "operator,skills\nwelder-1,tig|mig\nWelder-1,gas|TIG\nTotal,3\n",
        "calendar,shift\nday,Mon-Fri 08:00-12:00\nDAY,Sat 08:00-10:00\n",
        "from,to\n30.12.2027,01.01.2028\n",
    )
    assert changeovers(site.resources["lathe-1"]) == {("a", "b"): 30}
    assert site.resources["lathe-2"] == site.resources["lathe-1"] and "oven" in site.resources
    assert site.operators["welder-1"].skills == ["tig", "mig", "gas"]
    assert len(site.calendars["day"].shifts) == 2
    assert site.calendars["day"].closed == ["2027-12-30..2028-01-01"]


def test_tables_give_speeds_batches_overtime_and_absences(take):
    site = take(
        "Machine;Efficiency;Batch\nlathe-1;80;\nlathe-2;1,25;no\noven;;x\n",
        "Overtime,Start,End,Resource\n16.01.2027,8:00,16:00,Lathe 1\n",
        "Operator,From,To\nWelder-1,2027-08-02,2027-08-13\n",
        "Resource,From,To\noven,2027-03-03 14:00,2027-03-05 06:00\n",
        "resource,from,to,minutes\nlathe-1,*,brass,20\n",
    )
    lathe, other, oven = (site.resources[name] for name in ("lathe-1", "lathe-2", "oven"))
    assert (lathe.speed, other.speed, other.batch, oven.batch) == (0.8, 1.25, False, True)
    assert lathe.extra == ["2027-01-16 08:00-16:00"]
    assert changeovers(lathe) == {("*", "brass"): 20}
    assert site.operators["welder-1"].closed == ["2027-08-02..2027-08-13"]
    assert oven.closed == ["2027-03-03 14:00..2027-03-05 06:00"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("resource\nCNC 1\nCNC1", "row 3: the resource 'CNC 1' is listed twice"),
        ("resource,calendar\nsaw,night", "row 2: the site has no calendar 'night'"),
        ("resource,capacity\nsaw,1.5", "row 2: the capacity"),
        ("resource,capacty\nsaw,2", "row 1: unknown column 'capacty'"),
        ("calendar,start,end\nday,8:00,4:30", "row 2: '8:00-4:30' may end in the afternoon"),
        ("calendar,days,start,end\nday,Xyz,8:00,16:00", "row 2: .* has no such day"),
        ("date\n2027-05-06", "row 2: the site has no calendar to close"),
        ("resource,from,to,minutes\nmill,a,b,5", "row 2: the site has no resource 'mill'"),
        ("extra,resource\n2027-01-16,oven", "row 2: extra time needs its hours"),
        ("date,operator\n2027-01-16,nobody", "row 2: the site has no operator 'nobody'"),
        ("a,b\n1,2", "row 1: the headings are none of"),
    ],
)
def test_a_bad_table_is_refused_with_its_row(take, text, cause):
    with pytest.raises(BadInput, match=cause):
        take(text)
