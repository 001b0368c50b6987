import io
import random
import zipfile
from contextlib import suppress
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from odf import table
from odf.opendocument import OpenDocumentSpreadsheet
from odf.text import P

from taktsight_api.errors import BadInput
from taktsight_common import workbooks
from taktsight_common.workbooks import archives
from tests.tables.samples import HEAD, read

HEADER = [*HEAD.split(","), "due"]


def book(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def saved(workbook):
    workbook.save(data := io.BytesIO())
    return data.getvalue()


def test_a_workbooks_own_dates_durations_and_numbers_read_as_their_text():
    workbook = book(
        ["Week 12"],
        [],
        HEADER,
        [104, 10, "m", time(1, 30), date(2027, 3, 25)],
        ["007", 1.125, "m", timedelta(hours=26), datetime.fromisoformat("2027-03-25 08:00")],
        ["K", 10, "m", 1.125, datetime.fromisoformat("2027-03-25 00:00")],
        ["L", 10, "m", "1,5", "25.03.2027"],
    )
    assert read(saved(workbook)) == read(
        f"{HEAD},due\n104,10,m,90,2027-03-25\n007,1.125,m,26h,2027-03-25 08:00\n"
        "K,10,m,68s,2027-03-25 00:00\nL,10,m,90s,2027-03-25\n"
    )


def test_an_id_has_the_zeros_that_its_format_shows():
    workbook = book(HEADER, [42, 10, "m", 5])
    workbook.active["A2"].number_format = "00000"
    assert read(saved(workbook))[0].name == "jobs/00042"


def test_a_merged_cell_speaks_for_each_of_its_rows():
    workbook = book(HEADER, ["J", 10, "m", 5], [None, 20, "m", 5])
    workbook.active.merge_cells("A2:A4")
    assert len(read(saved(workbook))[0].operations) == 2


def test_the_sheet_with_the_orders_is_found_and_two_need_a_choice():
    workbook = book(["Read me first"])
    for title in ("March", "April"):
        sheet = workbook.create_sheet(title)
        sheet.append(HEADER)
        sheet.append([title, 10, "m", 5])
    with pytest.raises(BadInput, match=r"'March', 'April'.*--sheet"):
        read(saved(workbook))
    assert read(saved(workbook), sheet="april")[0].name == "jobs/April"
    with pytest.raises(BadInput, match="no sheet 'May'"):
        read(saved(workbook), sheet="May")
    workbook["April"].sheet_state = "hidden"
    assert read(saved(workbook))[0].name == "jobs/March"


def test_a_formula_counts_by_its_result():
    with xlsxwriter.Workbook(data := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write_row(1, 0, ["J", 10, "m"])
        sheet.write_formula(1, 3, "=2*3", None, 6)
    assert read(data.getvalue()) == read(f"{HEAD}\nJ,10,m,6")


@pytest.mark.parametrize(("cell", "cause"), [("#N/A", "error #N/A"), ("=TODAY()", "no result")])
def test_a_broken_formula_is_not_taken_for_an_empty_cell(cell, cause):
    with pytest.raises(BadInput, match=f"row 2, column due: .*{cause}"):
        read(saved(book(HEADER, ["J", 10, "m", 5, cell])))


def test_a_workbook_past_a_limit_is_refused_before_it_is_loaded(monkeypatch):
    workbook = book(HEADER, ["J", 10, "m", 5])
    workbook.active["CZ300000"].number_format = "0.0"
    assert len(read(saved(workbook))) == 1
    workbook.active["CZ300000"] = "stray"
    with pytest.raises(BadInput, match="far below or beside"):
        read(saved(workbook))
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(BadInput, match="unpacks to more"):
        read(saved(workbook))


WHOLE = saved(book(HEADER, ["J", 10, "m", 5]))


@given(st.integers(4, 10**6), st.binary(max_size=4), st.booleans())
def test_a_damaged_workbook_is_read_rightly_or_refused(place, damage, cut):
    at = 4 + place % (len(WHOLE) - 4)
    with suppress(BadInput):
        assert read(WHOLE[:at] + damage + (b"" if cut else WHOLE[at + len(damage) :])) == read(
            WHOLE
        )


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_xls_or_ods_workbook_never_ends_in_a_traceback(seed):
    chance, xls = random.Random(seed), as_xls([("J", "@"), (1, "0.00"), ("m", "@"), (0.1, "h:mm")])
    xml = zipfile.ZipFile(io.BytesIO(as_ods(["J", "1", "m", "5"]))).read("content.xml")

    def damaged(data):
        at = chance.randrange(4, min(len(data), 2500))
        return data[:at] + chance.randbytes(1) + data[at + 1 :]

    for _ in range(100):
        with zipfile.ZipFile(ods := io.BytesIO(), "w") as archive:
            archive.writestr("content.xml", damaged(xml))
        for data in (damaged(xls), ods.getvalue()):
            try:
                assert len(read(data)) <= 2
            except BadInput as refusal:
                assert str(refusal).startswith("orders")


def test_a_small_workbook_that_repeats_a_long_text_past_the_limit_is_refused():
    with xlsxwriter.Workbook(data := io.BytesIO()) as workbook:
        workbook.add_worksheet().write_column(0, 0, ["x" * 30_000] * 10_000)
    with pytest.raises(BadInput, match="256 MiB of text"):
        next(workbooks.workbook_tabs(data.getvalue(), "orders.xlsx"))


def as_xlsx(cells):
    workbook = book(HEADER, [value for value, _ in cells])
    for cell, (_, code) in zip(workbook.active[2], cells, strict=True):
        cell.number_format = code
    return saved(workbook)


def as_xls(cells):
    sheet = (workbook := xlwt.Workbook()).add_sheet("Orders")
    for at, (value, code) in enumerate(cells):
        sheet.write(0, at, HEADER[at])
        sheet.write(1, at, value, xlwt.easyxf(num_format_str=code))
    return saved(workbook)


@pytest.mark.parametrize("save", [as_xlsx, as_xls])
@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (1.5, '0.0 "h"', "90"),
        (1.54, "0.0\\ \\h", "92.4"),
        (1.5, 'General" Std."', "90"),
        (26.5 / 24, "h:mm", "26:30"),
        (1, "h:mm", "24:00"),
        (26.5 / 24, "[h]:mm:ss", "26:30"),
        (90 / 86_400, "mm:ss", "90s"),
        (1500, "#,##0.00", "1500"),
    ],
)
def test_a_cell_means_what_its_format_shows(save, value, code, text):
    cells = [(42, '"PO-"00000'), (1.1, "0.00"), (4711, "00-000"), (value, code)]
    data = save([*cells, (46471, "dd.mm.yyyy")])
    assert read(data) == read(f"{HEAD},due\nPO-00042,1.10,04-711,{text},2027-03-25")


def test_a_fraction_of_a_second_counts_for_every_piece():
    workbook = book([*HEADER[:3], "time per piece", "qty"], ["J", 1, "m", 2.4 / 86_400, 10_000])
    workbook.active["D2"].number_format = "mm:ss.0"
    assert read(saved(workbook))[0].operations[0].options[0].duration.seconds == 24_000


def as_ods(*rows, repeated=1):
    document, sheet = OpenDocumentSpreadsheet(), table.Table(name="Orders")
    for cells in (HEADER, *rows):
        sheet.addElement(row := table.TableRow(numberrowsrepeated=repeated))
        for cell in cells:
            shown, attributes = (cell, {"valuetype": "string"}) if type(cell) is str else cell
            row.addElement(element := table.TableCell(**attributes))
            element.addElement(P(text=shown))
    document.spreadsheet.addElement(sheet)
    return saved(document)


def test_an_ods_workbook_is_read_as_it_shows_and_within_the_limits():
    def number(shown, value, **more):
        return shown, {"valuetype": "float", "value": value, **more}

    day = "25.03.27", {"valuetype": "date", "datevalue": "2027-03-25"}
    clock = "02:30", {"valuetype": "time", "timevalue": "PT26H30M00S"}
    first = [number("PO-042", 42, numberrowsspanned=2), "cut", "m", number("1,5 h", 1.5), day]
    data = as_ods(first, ["", number("7", 7, numbercolumnsrepeated=2), clock])
    assert read(data) == read(f"{HEAD},due\nPO-042,cut,m,90,2027-03-25\nPO-042,7,7,26:30,")
    with pytest.raises(BadInput, match="limit of 20,000,000 cells"):
        read(as_ods(repeated=10**9))
