import csv
import errno
import io
import json
import os
import re
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from scheduler.planning.model.plan import Placement
from scheduler.tables.plans import check_destination, write_plan
from scheduler.tables.writing import write_table
from taktsight_api.errors import BadInput, Failure

BERLIN = ZoneInfo("Europe/Berlin")
START = 1_806_195_600  # The first second of summer time in 2027.
ROWS = [
    (("007", "Härten"), Placement("oven", START - 600, START, START - 900, "welder-1")),
    (("J2", "10"), Placement(note="no open time")),
]


def text(rows, form, zone=BERLIN):
    write_plan(rows, out := io.StringIO(), zone, form)
    return out.getvalue()


def named(*names):
    return [((name, "1"), Placement("m", 0, 1)) for name in names]


def test_times_carry_the_sites_offset_and_unplaced_work_has_none():
    assert text(ROWS, "csv").splitlines() == [
        "job,operation,resource,start,end,note,setup_start,operator,needs,handovers",
        "007,Härten,oven,2027-03-28T01:50:00+01:00,2027-03-28T03:00:00+02:00,,"
        "2027-03-28T01:45:00+01:00,welder-1,,",
        "J2,10,,,,no open time,,,,",
    ]


def test_json_holds_what_csv_holds():
    as_json = [{k: v or "" for k, v in row.items()} for row in json.loads(text(ROWS, "json"))]
    assert as_json == list(csv.DictReader(io.StringIO(text(ROWS, "csv"))))
    assert json.loads(text([], "json")) == []


def test_without_a_zone_times_are_plain_integers():
    assert text(named("1"), "csv", None).splitlines()[1] == "1,1,m,0,1,,,,,"


def test_a_table_lines_up_and_shows_markup_and_control_codes_as_text():
    assert text(named("[red]", "\x1b[2J", "工件"), None, None).splitlines() == [
        "job      operation  resource  start  end",
        "[red]    1          m         0      1",
        "\\x1b[2J  1          m         0      1",
        "工件     1          m         0      1",
    ]


def test_a_formula_stays_text_in_csv_and_ordinary_names_are_unchanged():
    formulas = ["=1+1", " =A1", "+cmd|' /c x'!A0", "-2+3", "@SUM(A1)"]
    ordinary = [
        "J-104",
        "-10",
        "+A1",
        "a=b",
        "007",
        'a, "b"',
        "O'Neil",
        "a\u200cb",
        "a\u3000b",
    ]
    rows = csv.DictReader(io.StringIO(text(named(*formulas, *ordinary), "csv")))
    assert [row["job"] for row in rows] == ["'" + name for name in formulas] + ordinary


@pytest.mark.parametrize("form", ["csv", "tsv"])
@given(st.lists(st.text("x1=+-@(;,\t\"' \n", min_size=1, max_size=6), min_size=2, max_size=3))
@example(["J", "x;=1+1"])
@example(["-1", "2+x(1)"])
def test_no_separator_cuts_a_formula_out_of_a_line(form, names):
    out = io.StringIO()
    write_table(names, [names], out, form)
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(out.getvalue()), delimiter=separator):
            assert not any(re.match(r"\s*(=|[-+@].*\()", cell) for cell in row), row


def test_a_workbook_holds_names_as_text_and_times_on_the_wall_clock(tmp_path):
    names = ["=1+1", "{=A1}", "mailto:x", "<r><t>x</t></r>"]
    write_plan(ROWS + named(*names), tmp_path / "plan.XLSX", BERLIN)
    with (tmp_path / "plan.XLSX").open("rb") as file:
        sheet = openpyxl.load_workbook(file).active
    assert [(c.value, c.data_type) for c in sheet["A"]] == [
        (name, "s") for name in ("job", "007", "J2", *names)
    ]
    assert sheet["E2"].value.isoformat() == "2027-03-28T03:00:00" and sheet["E3"].value is None


def test_a_failed_write_leaves_the_old_plan_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "plan.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Failure, match="No space left"):
        write_plan(ROWS, path, BERLIN)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("plan.csv", "old")]


def test_a_new_plan_keeps_the_old_files_link_and_permissions(tmp_path):
    (real := tmp_path / "real.csv").touch(0o600)
    (link := tmp_path / "plan.csv").symlink_to(real)
    write_plan(ROWS, link, BERLIN)
    assert real.read_text("utf-8") == text(ROWS, "csv") and real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", [".", "nowhere/plan.csv"])
def test_a_bad_destination_is_known_before_planning(tmp_path, name):
    with pytest.raises(BadInput, match="folder"):
        check_destination(tmp_path / name)
