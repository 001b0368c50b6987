import csv
from contextlib import suppress

import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given
from hypothesis import strategies as st

from scheduler.domain.work.jobs import Capabilities, job_faults
from scheduler.tables.orders import read_orders
from scheduler.tables.reading import DateOrder, DecimalMark
from taktsight_api.errors import BadInput
from taktsight_common import sheets
from tests.tables.samples import HEAD, SHOP, durations_s, read, saved

CLEAN = f"""{HEAD},due,weight
007,Härten,oven,12.5,2027-03-25,1.5
007,Prüfen,lathe-1|lathe-2,30,,
Müller,Härten,oven,1500,2027-04-03 08:00,
"""


def faults(data, site=None, **reading):
    with pytest.raises(BadInput) as refusal:
        read(data, site, **reading)
    return str(refusal.value).split("\n")


def test_every_column_reaches_the_job():
    [job] = read(
        f"{HEAD},release,due,weight,gain,penalty,split,pin,family,skill,quantity,recipe,after,lag\n"
        "J1,saw,lathe-1|lathe-2,10,2027-03-01,,2,,,,,steel,,40,cut,,\n"
        "J1,bake,oven,1:30,,2027-03-25,,100,0,no,2027-03-04 09:30,,,,,-,\n"
        "J1,weld,lathe-1,90s,,,,,,yes,,,welding,,,saw|bake,15\n"
        "J1,weld,lathe-2,2m,,,2,,,,,,,,,,\n",
        SHOP,
    )

    def options(*pairs):
        return [{"resource": name, "duration": f"{seconds}s"} for name, seconds in pairs]

    assert MessageToDict(job) == {
        "name": "jobs/J1",
        "releaseTime": "2027-02-28T23:00:00Z",
        "dueTime": "2027-03-25T23:00:00Z",
        "weight": 2,
        "gain": 100,
        "penalty": 0,
        "operations": [
            {
                "operationId": "saw",
                "options": options(("lathe-1", 600), ("lathe-2", 600)),
                "family": "steel",
                "quantity": "40",
                "recipe": "cut",
            },
            {
                "operationId": "bake",
                "options": options(("oven", 5400)),
                "independent": True,
                "uninterrupted": True,
                "pin": {"startTime": "2027-03-04T08:30:00Z"},
            },
            {
                "operationId": "weld",
                "options": options(("lathe-1", 90), ("lathe-2", 120)),
                "skill": "welding",
                "after": ["saw", "bake"],
                "lag": "900s",
            },
        ],
    }


def test_a_job_keeps_its_row_order_among_the_rows_of_others():
    jobs = read(f"{HEAD}\nB,20,m,1\nA,10,m,1\nB,10,m,0\n")
    routings = [(job.name, [step.operation_id for step in job.operations]) for job in jobs]
    assert routings == [("jobs/B", ["20", "10"]), ("jobs/A", ["10"])]


GERMAN = CLEAN.replace(",", ";").replace(".", ",").replace("2027-03-25", "25.03.2027")
AS_SAVED = {
    "semicolons and decimal commas": GERMAN,
    "thousands": GERMAN.replace("1500", "1.500"),
    "Windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "stated separator": "sep=;\n" + GERMAN,
    "title": "Orders, week 12, hall 3, a, b, c, d, e\n\n" + GERMAN,
    "empty rows and columns": "".join(f",{line},,\n,,,\n\n" for line in CLEAN.splitlines()),
    "padding": CLEAN.replace(",", " , ").replace("|", " | "),
    "quotes": saved(csv.reader(CLEAN.splitlines()), quoting=csv.QUOTE_ALL),
    "synonyms": CLEAN.replace(f"{HEAD},due", "Order No.,STEP,Work Center,Duration (min),Deadline"),
    "header again": CLEAN.replace("Müller", CLEAN.splitlines()[0] + "\nMüller"),
    "totals and comments": CLEAN + "# checked\nTotal,,,1542.5,,\n",
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "day first": CLEAN.replace("2027-03-25", "25/03/2027").replace("2027-04-03", "03/04/2027"),
    "month first": CLEAN.replace("2027-03-25", "3/25/27").replace("2027-04-03", "4/3/27"),
    "dashes for nothing": CLEAN.replace(",,\n", ",-,n/a\n"),
    "another case than the site's": CLEAN.replace("oven", "Oven"),
    "accent coded apart": CLEAN.replace("Müller,Hä", "Müller,Ha\u0308"),
}


@pytest.mark.parametrize("way", AS_SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(way):
    assert read(AS_SAVED[way], SHOP) == read(CLEAN, SHOP)


def test_ids_keep_their_zeros_and_accents():
    assert [job.name for job in read(CLEAN)] == ["jobs/007", "jobs/Müller"]


@pytest.mark.parametrize(
    ("heading", "columns"),
    [
        ("Duration (h)", {}),
        ("hours", {}),
        ("Zeit [h]", {"Zeit [h]": "duration"}),
        ("Zeit", {"zeit": "duration_h"}),
    ],
)
def test_a_unit_in_the_heading_is_honoured(heading, columns):
    [job] = read(f"job,operation,resources,{heading}\nJ,1,m,1.5\nJ,2,m,9m\n", columns=columns)
    assert [durations_s(step) for step in job.operations] == [{"m": 5400}, {"m": 540}]


def test_an_unknown_column_is_refused_by_name_until_it_is_mapped_or_ignored():
    text = f"{HEAD},Termin,Priority\nJ,1,m,5,2027-03-25,rush\n"
    first, second = faults(text)
    assert "row 1: unknown column 'Termin'" in first and "--ignore 'Priority'" in second
    for ignore in ("priority", "*"):
        [job] = read(text, columns={"Termin": "due"}, ignore=(ignore,))
        assert job.due_time.ToJsonString() == "2027-03-26T00:00:00Z"


def test_columns_that_only_describe_the_work_are_passed_over():
    described = f"{HEAD},Remarks,Customer name,Part no.,Op. description\nJ1,cut,saw,5,ok,Acme,7,x\n"
    assert read(described) == read(f"{HEAD}\nJ1,cut,saw,5\n")


def test_what_a_file_leaves_open_is_settled_by_an_option():
    text = "job;operation;resources;duration;release\nJ;1;m;1.500;03/04/2027\n"
    number, day = faults(text)
    assert "--decimal" in number and "--dates" in day
    [job] = read(text, dates=DateOrder.DMY, decimal=DecimalMark.COMMA)
    assert job.release_time.ToJsonString() == "2027-04-03T00:00:00Z"
    assert durations_s(job.operations[0]) == {"m": 90_000}


def test_all_faults_come_at_once_each_with_its_row_and_column():
    found = faults(
        "Week 12\n\nOrder,operation,Machine,duration,due,after,skill,weight\n"
        "A,1,oven,soon,2027-03-25,,,\n"
        "A,2,oven,5,2027-03-26,9,,\n"
        "A,2,mill,5,,,,-1\n"
        ",1,oven,5,,,,\n"
        "B,1,oven,5,,2,,\n"
        "B,2,,5,,,flying,\n",
        SHOP,
    )
    expected = [
        ("row 4, column duration", "not a duration"),
        ("row 5, column due", "disagrees with '2027-03-25' in row 4"),
        ("row 5, column after", "'9'"),
        ("row 6, column Machine", "'mill'"),
        ("row 6, column weight", "-1"),
        ("row 7, column Order", "is empty"),
        ("row 8, column after", "cycle"),
        ("row 9, column Machine", "is empty"),
        ("row 9, column skill", "'flying'"),
    ]
    for line, (place, cause) in zip(found, expected, strict=True):
        assert line.startswith(f"orders, {place}: ") and cause in line


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("job,operation,resources\nJ,1,m\n", "no column 'duration'"),
        (f"{HEAD},order\nJ,1,m,5,K\n", "both mean job"),
        (f"{HEAD}\nJ,1,m,1,5\n", "row 2, column E: '5' stands under no heading"),
        (f'{HEAD}\nJ,1,m,5\nK,"2,m,5\nL,1,m,5\n', "row 3: a quote is never closed"),
        (f"{HEAD}\nJ,wash,m,5\nJ,cut,n,5\nJ,wash,m,5\n", "two operation ids"),
        (f"{HEAD}\nJ,1,saw,5\nK,1,Saw,5\n", "'Saw' is also written 'saw'"),
        (f"{HEAD}\nJ,weld,m,5\nJ,WELD,n,5\n", "'WELD' is also written 'weld'"),
        (f"{HEAD}\nJ,weld,m,5\nJ,weld.,n,5\n", "'weld.' is also written 'weld'"),
        (f"{HEAD}\nJ1,1,m,5\nj1,2,m,5\n", "'j1' is also written 'J1'"),
        (f'{HEAD}\nJ,1,"m, n",5\n', "separate them with |"),
        (f"{HEAD}\n1.23457E+11,1,m,5\n", "has rounded"),
        (f"{HEAD}\n#REF!,1,m,5\n", "spreadsheet error"),
        (f"{HEAD},quantity\nJ,1,m,5,-2\n", "no quantity"),
        (f"{HEAD},split\nJ,1,m,5,maybe\n", "neither yes nor no"),
        (f"{HEAD},due\nJ,1,m,5,25/3/27\nK,1,m,5,3/25/27\nL,1,m,5,3/4/27\n", "row 4, column due"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d\x90", "is not text"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save it as xlsx"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(text, cause):
    [fault] = faults(text)
    assert cause in fault


def test_jobs_that_differ_only_by_case_are_two_when_each_has_the_same_operation():
    assert len(read(f"{HEAD}\na1,10,m,5\nA1,10,m,5\n")) == 2


def test_a_fault_never_carries_a_control_character_to_the_terminal():
    assert all(line.isprintable() for line in faults(f"{HEAD}\n\x1b[2J,1,m,5\n"))


def test_a_flood_of_faults_is_cut_short_and_counted():
    found = faults(HEAD + "".join(f"\nJ{n},1,m,x" for n in range(1200)))
    assert len(found) == 1001 and found[-1] == "and more faults"


def test_a_file_that_is_missing_or_past_a_limit_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "orders.csv"
    with pytest.raises(BadInput, match="No such file"):
        read_orders(path, SHOP)
    with path.open("wb") as file:
        file.truncate(sheets.MAX_BYTES + 1)
    with pytest.raises(BadInput, match="limit of 64 MiB"):
        read_orders(path, SHOP)
    assert "cells" in faults(HEAD + "\nJ,1,m,5" * 5000 + "," * 5000 + "x")[0]
    monkeypatch.setattr(sheets, "MAX_ROWS", 2)
    assert "limit of 2 rows" in faults(CLEAN)[0]


NAMES = st.text("abcxyz019äöüéßñ ,;\"'=/.", min_size=1, max_size=8).map(
    lambda text: "n" + " ".join(text.split())
)


@given(
    st.dictionaries(NAMES, st.integers(0, 999), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_ids_survive_any_separator_and_encoding(minutes, separator, encoding):
    rows = [HEAD.split(","), *([name, "1", "m", time] for name, time in minutes.items())]
    jobs = read(saved(rows, delimiter=separator).encode(encoding))
    read_back = {job.name[5:]: durations_s(job.operations[0])["m"] / 60 for job in jobs}
    assert read_back == minutes


CELLS = st.sampled_from(["", "-", "1", "2", "oven", "1|2", "1e308", "2027-03-25", '"', "|", "no"])


@given(st.lists(st.lists(CELLS, min_size=4, max_size=10), max_size=5))
def test_any_table_gives_sound_jobs_or_a_clear_refusal(rows):
    text = f"{HEAD},after,lag,pin,gain,quantity\n" + "\n".join(map(",".join, rows))
    with suppress(BadInput):
        assert not [
            fault for job in read(text, SHOP) for fault in job_faults(job, Capabilities(SHOP))
        ]
