"""Order lists in the shapes and words that shops and ERPs give them."""

from datetime import UTC, datetime

import pytest

from scheduler.tables.orders import order_note
from scheduler.tables.site import read_site
from scheduler.tables.values import parse_duration, parse_time
from taktsight_api.errors import BadInput
from tests.tables.samples import HEAD, SHOP, durations_s, read

CLEAN = f"{HEAD}\nA,10,saw,30\nA,20,drill,90\nB,10,saw,60\n"
BODY = CLEAN.removeprefix(HEAD)
HOURS = "\nA,10,saw,0.5\nA,20,drill,1.5\nB,10,saw,1\n"
TIMED = "job,operation,resources,"


def routings(jobs):
    return {job.name[5:]: [durations_s(step) for step in job.operations] for job in jobs}


SHAPES = {
    "blank order cells": CLEAN.replace("A,20", ",20"),
    "ditto marks": CLEAN.replace("A,20", '"""",20'),
    "subtotals": CLEAN.replace("B,10", "A Total,,,120\nB,10") + "Gesamtergebnis,,,180\n",
    "a subtotal beside its order": CLEAN.replace("B,10", "A,Summe,,120\nB,10"),
    "a row of units": f"{HEAD}\n,,,[h]{HOURS}",
    "a unit above the heading": f",,,Hours\n{HEAD}{HOURS}",
    "a column of units": f"{HEAD},Unit\nA,10,saw,30,MIN\nA,20,drill,1.5,H\nB,10,saw,3600,S\n",
    "hh:mm": f"{TIMED}Duration (hh:mm)\nA,10,saw,0:30\nA,20,drill,1:30\nB,10,saw,1\n",
    "minutes and seconds": f"{TIMED}Duration (min)\nA,10,saw,30:00\nA,20,drill,90\nB,10,saw,60:00",
    "a column to a step": "Order,saw,drill,Customer\nA,30,90,7\nB,60,,8\nTotal,90,90,\n",
    "units of steps": "Order,saw (h),drill\nA,0.5,90\nB,1,-\n",
    "numbered steps": "Job,Machine 1,Time 1,Op2 Machine,Op2 Time\nA,saw,30,drill,90\nB,saw,60,,\n",
    "Odoo": "Manufacturing Order,Work Order,Work Center,Expected Duration" + BODY,
    "Odoo, by order": "Reference,Work Orders/Work Order,Work Orders/Work Center,"
    "Work Orders/Expected Duration" + BODY.replace("A,20", ",20"),
    "Odoo, German": "Fertigungsauftrag,Arbeitsauftrag,Arbeitsplatz,Erwartete Dauer" + BODY,
    "ERPNext": "Work Order,Operation (Operations),Workstation (Operations),Time (In Mins)" + BODY,
    "Epicor": "JobOper_JobNum,JobOper_OprSeq,ResourceGrpID,JobOper_EstProdHours" + HOURS,
    "SAP": "Auftrag,Vorgang,Arbeitsplatz,Bearbeitungszeit" + BODY,
    "frePPLe": "reference,operation,resource,duration" + BODY.replace("90", "0 01:30:00"),
    "Business Central": "Prod. Order No.,Operation No.,Work Center No.,Run Time,Input Quantity"
    "\nA,10,saw,3,10\nA,20,drill,9,10\nB,10,saw,6,10",
    "Business Central, German": "FA-Nr.,Arbeitsgangnr.,Arbeitsplatzgruppennr.,Bearbeitungszeit,"
    "Menge\nA,10,saw,3,10\nA,20,drill,9,10\nB,10,saw,6,10",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_another_shape_gives_the_same_work(shape):
    assert routings(read(SHAPES[shape])) == routings(read(CLEAN))


def test_a_file_with_one_row_to_an_order_needs_no_operations():
    jobs = read("Order,Machine,Duration\nA,saw,30\nB,saw,60\n")
    assert routings(jobs) == {"A": [{"saw": 1800}], "B": [{"saw": 3600}]}


def test_with_a_site_only_its_resources_are_taken_for_steps():
    jobs = read("Order,Oven,Rank\nA,30,2\n", SHOP, ignore=("Rank",))
    assert routings(jobs) == {"A": [{"oven": 1800}]}
    assert "Oven are each job's steps" in order_note(jobs)


@pytest.mark.parametrize("heading", ["Tiempo (horas)", "EstProdHours", "Sollstunden"])
def test_a_mapped_heading_in_hours_is_not_read_as_minutes(heading):
    jobs = read(TIMED + heading + HOURS, columns={heading: "duration"})
    assert routings(jobs) == routings(read(CLEAN))


@pytest.mark.parametrize("cell", ["M4/M5", "[M4 M5]", "\"['M4', 'M5']\""])
def test_a_list_of_machines_is_a_list_without_a_site(cell):
    assert routings(read(f"{HEAD}\nA,1,{cell},1")) == {"A": [{"M4": 60, "M5": 60}]}


SORTED_AS_TEXT = f"{HEAD}\nA,OP10,m,1\nA,OP100,m,3\nA,OP20,m,2"
QUESTIONS = [
    (f"{HEAD},qty\nA,1,m,5,1.000", "decimal_mark", 2, {"decimal": "comma"}),
    (f"{HEAD},due\nA,1,m,5,03/04/2027", "date_order", 2, {"dates": "dmy"}),
    (f"All times in hours\n\n{CLEAN}", "unit", 3, {"columns": {"duration": "duration (h)"}}),
    (f"{HEAD},Part\nA,1,m,5,P1\nA,2,m,5,P2", "several_parts", 3, {"ignore": ("Part",)}),
    (SORTED_AS_TEXT, "step_order", 3, {"steps": "row"}),
    (f"{HEAD},Rank\nA,1,m,5,1", "unknown_column", 1, {"ignore": ("Rank",)}),
    (f"{HEAD}\nA,deburr,b1,5\nA,mill,m,5\nA,deburr,b2,5", "repeated_step", 4, None),
    (f"{HEAD}\nA,1,saw/mill,5", "value", 2, None),
    (f"{HEAD}\nA,1,saw,5\n,1,mill,5", "value", 3, None),
    (b"\x89PNG\0\0\0\r\x81", "file", 0, None),
]


@pytest.mark.parametrize(("text", "kind", "row", "answer"), QUESTIONS)
def test_what_could_be_misread_is_a_question_that_a_page_can_ask(text, kind, row, answer):
    with pytest.raises(BadInput) as refusal:
        read(text)
    [fault] = refusal.value.details["faults"]
    assert (fault["file"], fault["kind"], fault["row"]) == ("orders", kind, row)
    assert "--" not in fault["text"] and str(refusal.value).startswith(fault["text"])
    if answer:
        assert next(iter(answer)).startswith(fault["setting"]) and read(text, **answer)


def test_steps_may_go_by_their_numbers():
    assert routings(read(SORTED_AS_TEXT, steps="number"))["A"] == [{"m": s} for s in (60, 120, 180)]


def test_a_preview_shows_what_minutes_come_to():
    assert "10 of job A takes 30 min, and all the work 3.0 h" in order_note(read(CLEAN), True)
    assert order_note(read(CLEAN)) == order_note(read(SHAPES["Epicor"]), True) == ""


def test_a_cycles_pieces_may_be_given_either_way_but_not_both():
    [job] = read(f"{HEAD},cavities,strokes per piece\nA,1,m,5,4,\nA,2,m,5,,2")
    assert [step.pieces_per_cycle for step in job.operations] == [4, 0.5]
    with pytest.raises(BadInput, match="only one of"):
        read(f"{HEAD},cavities,strokes per piece\nA,1,m,5,4,2")


@pytest.mark.parametrize(
    ("text", "end"),
    [
        *((week, "03-29") for week in ("2027-W12", "KW 12/2027", "kw12 27", "2027 CW 12")),
        *((day, "03-06") for day in ("5. März 2027", "Freitag, 5. Mrz 27", "5 de marzo de 2027")),
        ("05.03.2027 14:30 Uhr", "03-05T14:30"),
        ("5. März 2027 um 14 Uhr", "03-05T14:00"),
    ],
)
def test_weeks_and_other_languages_name_a_time(text, end):
    moment = datetime.fromtimestamp(parse_time(text, UTC, end_of_day=True), UTC)
    assert moment.isoformat().startswith(f"2027-{end}")


def test_a_week_without_a_year_lies_near_today():
    today = datetime.now(UTC)
    monday = parse_time(f"KW {today.isocalendar().week}", UTC)
    assert 0 <= today.timestamp() - monday < 7 * 86_400


def test_days_may_stand_before_a_clock():
    assert parse_duration("1 02:00:00") == parse_duration("1.02:00:00") == 26 * 3600


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ('[calendars.day]\nshifts = ["Mon-Fri 8:00-4:30"]', "16:30 or 04:30"),
        ("[resources.Säge]", r'\[resources."Säge"\]'),
    ],
)
def test_a_doubtful_site_is_refused_with_the_right_spelling(tmp_path, text, cure):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(BadInput, match=cure):
        read_site(tmp_path / "site.toml")
