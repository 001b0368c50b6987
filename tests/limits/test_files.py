"""Past each limit of a file, the real command refuses it in little memory."""

import io
import struct
import zipfile

import pytest
import xlsxwriter

from tests.limits.capped import refusal
from tests.tables.samples import HEAD, read

MIB = 2**20
SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"


def workbook(member=SHEET, old=b"", new=b""):
    """One order, with `new` put in before `old`."""
    with xlsxwriter.Workbook(plain := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEAD.split(","))
        sheet.write_row(1, 0, ["J", 10, "m", 5])
    source, edited = zipfile.ZipFile(plain), io.BytesIO()
    with zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in source.namelist():
            data = source.read(name)
            archive.writestr(name, data.replace(old, new + old, 1) if name == member else data)
    return edited.getvalue()


def with_rows(xml):
    return workbook(SHEET, b"</sheetData>", xml)


def understating(data, member):
    """The archive's directory gives the member a size of 1,000 bytes."""
    at = data.rindex(member.encode()) - 46 + 24
    return data[:at] + struct.pack("<I", 1000) + data[at + 4 :]


def bomb():
    return workbook(STRINGS, b"</sst>", b"<si><t>" + b"x" * 257 * MIB + b"</t></si>")


def ops(count):
    return "".join(f"J,{number},m,5\n" for number in range(count))


ORDERS = {
    "limit of 64 MiB": lambda: b"x" * (64 * MIB + 1),
    "limit of 1,000,000 rows": lambda: f"{HEAD}\n" + "a,b,c,1\n" * 3_000_000,
    "limit of 20,000,000 cells": lambda: f"{HEAD}\n" + ("1," * 1000 + "1\n") * 20_001,
    "limit of 16,384 columns": lambda: f"{HEAD}\n" + "ab," * 10_000_000 + "c\n",
    "far too long": lambda: f"{HEAD}\nJ,1,m,{'9' * 10 * MIB}\n",
    "longer than 200 characters": lambda: f"{HEAD}\n{'J' * 201},1,m,5\n",
    "1 to 10,000 operations": lambda: f"{HEAD}\n{ops(10_001)}",
    "limit of 10,000 resources": lambda: f"{HEAD}\nJ,1,{'|'.join(map(str, range(10_001)))},5\n",
    "limit of 5 years": lambda: f"{HEAD}\nJ,1,m,1826d\n",
    "years 1970 to 2199": lambda: f"{HEAD},due\nJ,1,m,5,9999-12-31\n",
    "unpacks to more than the limit of 256 MiB": bomb,
    "is damaged": lambda: understating(bomb(), STRINGS),
    "limit of 16 MiB": lambda: workbook("xl/styles.xml", b"</styleSheet>", b"<a/>" * 5 * MIB),
    "far below or beside": lambda: with_rows(
        b'<row r="1000000">' + b"<c><v>1</v></c>" * 10_000 + b"</row>"
    ),
}

SITES = {
    "limit of 8 MiB": lambda: "#" * (8 * MIB + 1),
    "nested too deeply": lambda: "a." * 100_000 + "a = 1",
    "is nested too deeply": lambda: "a = " + "[" * 100_000,
    "and more faults": lambda: "".join(f"calender{n} = 1\n" for n in range(50_000)),
    "limit of 10,000 resources": lambda: "".join(f"[resources.r{n}]\n" for n in range(10_001)),
    "limit of 100 shifts": lambda: f"[calendars.a]\nshifts = {['8-16'] * 101}",
    "10,000,000 pairs of setup families": lambda: "".join(
        f'[[resources.a.setups]]\nfrom = "a{n}"\nto = "b{n}"\n' for n in range(1_600)
    ),
    "100,000 pairs of a resource and": lambda: "".join(
        f'[resources.r{n}]\n[operators.o{n}]\ncalendar = "c{n}"\n' for n in range(317)
    ),
    "is no time zone": lambda: f'timezone = "{"a/" * 5_000}a"',
}

INSTANCES = {
    "limit of 16 MiB": lambda: "1" * (16 * MIB + 1),
    "limit of 1,000,000 lines": lambda: "0\n" * 8_000_000,
    "limit of 1,000,000 operations": lambda: "1 1\n2000000" + " 1 1 1" * 2_000_000,
    "durations add up": lambda: "1 1\n4" + " 1 1 2000000000" * 4,
}

CURVES = {
    "limit of 512 channels": lambda: "t" + ",x" * 513 + "\n1" + ",1" * 513,
    "limit of 7 days": lambda: "t,x\n0,1\n1,2\n700000,3\n",
}

EXPORTS = {
    "longer than 64 MiB": lambda: b"x" * (65 * MIB),
    "not one whole JSON object": lambda: b"[" * MIB,
}

COMMANDS = [
    (ORDERS, "orders.csv", "solve orders.csv"),
    (SITES, "site.toml", "solve orders.csv --site site.toml"),
    (INSTANCES, "shop.fjs", "solve shop.fjs"),
    (CURVES, "curve.csv", "estimate curve.csv --references ."),
    (EXPORTS, "events.jsonl", "events import events.jsonl"),
]


@pytest.mark.parametrize(
    ("name", "content", "command", "cause"),
    [
        pytest.param(name, content, command, cause, id=f"{name}-{cause}")
        for cases, name, command in COMMANDS
        for cause, content in cases.items()
    ],
)
def test_a_file_past_a_limit_is_refused_by_name(tmp_path, name, content, command, cause):
    data = content()
    (file := tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    said = refusal(tmp_path, *command.split())
    file.unlink()
    assert name in said and cause in said


@pytest.mark.parametrize(
    "cell",
    [
        b'<c r="xfd900000"><v>1</v></c>',
        b"<c r = 'XFD900000'><v>1</v></c>",
        b'<c note="/>" r="XFD900000"><v>1</v></c>',
    ],
)
def test_a_stray_cell_is_found_however_its_place_is_written(tmp_path, cell):
    (tmp_path / "orders.xlsx").write_bytes(with_rows(b"<row>" + cell + b"</row>"))
    assert "far below or beside" in refusal(tmp_path, "solve", "orders.xlsx")


def test_a_workbooks_own_counts_reserve_no_memory(tmp_path):
    data = workbook(STRINGS, b'6"><si>', b"400000000000")
    assert b'uniqueCount="4000' in zipfile.ZipFile(io.BytesIO(data)).read(STRINGS)
    (tmp_path / "orders.xlsx").write_bytes(data)
    (tmp_path / "site.toml").write_text("[resources.lathe]")
    assert "no resource 'm'" in refusal(tmp_path, "solve", "orders.xlsx", "--site", "site.toml")


def test_a_million_empty_rows_below_the_table_count_for_nothing():
    assert read(f"{HEAD}\nJ,1,m,5\n" + ("," * 20 + "\r\n") * 1_048_574) == read(f"{HEAD}\nJ,1,m,5")


def test_the_last_day_of_2199_is_a_due_date():
    assert read(f"{HEAD},due\nJ,1,m,5,2199-12-31")[0].due_time.ToDatetime().year == 2200


@pytest.mark.extras
def test_coco_labels_past_a_limit_are_refused(tmp_path):
    command = ["train", "objects", ".", "--out", "tools.model"]
    with (tmp_path / "labels.json").open("w") as file:
        file.write("[" * MIB)
        file.flush()
        assert "labels.json: this is not JSON" in refusal(tmp_path, *command, cap_mib=1000)
        file.truncate(256 * MIB + 1)
        assert "limit of 256 MiB" in refusal(tmp_path, *command, cap_mib=1000)
