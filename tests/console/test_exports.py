"""What leaves the console, as the programs that people open it with see it."""

import subprocess
from datetime import datetime

import cv2
import numpy as np
import openpyxl

from tests.console.browsing import Tab
from tests.domain.plant import HOUR, MINUTE, MONDAY, job, site, step
from tests.service.harness import Running


def test_libreoffice_reads_names_dates_and_numbers_from_the_exports(
    browser, running, program, tmp_path
):
    kilograms = step("Härten", "saw", quantity=13, exact_quantity=12.5)
    running.put(
        job("Größe; 1,5", kilograms, due=MONDAY + 40 * MINUTE),
        job("=1+1", step("weld", quantity=30), due=MONDAY + 2 * HOUR),
    )
    running.plan()
    for locale, form in (("en-US", "xlsx"), ("de-DE", "csv")):
        with Tab(browser, f"http://{running.server.http_address}", locale=locale) as tab:
            tab.open("plan")
            (tmp_path / f"{locale}.{form}").write_bytes(tab.download(f"↓ {form}").read_bytes())
    # As a double click in a German Excel: semicolons, German numbers, and Windows-1252 unless
    # the file says otherwise.
    assert (tmp_path / "de-DE.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    office = [program("soffice"), f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"]
    for options in (["en-US.xlsx"], ["--infilter=CSV:59,34,76,1,,1031,false,true", "de-DE.csv"]):
        command = [*office, "--headless", "--convert-to", "xlsx", "--outdir", "opened", *options]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    for name, formula in (("en-US", "=1+1"), ("de-DE", "'=1+1")):
        headings, *rows = openpyxl.load_workbook(
            tmp_path / f"opened/{name}.xlsx", data_only=True
        ).active.values
        wanted = ("operation", "start", "quantity", "due", "late", "late_minutes")
        opened = {row[0]: [row[headings.index(column)] for column in wanted] for row in rows}
        nine, due, later = (
            datetime.fromisoformat(f"2027-03-01 {t}") for t in ("09:00", "09:40", "11:00")
        )
        assert opened == {
            "Größe; 1,5": ["Härten", nine, 12.5, due, "yes", 20],
            formula: ["weld", nine, 30, later, "no", 0],
        }


def test_the_printed_chart_has_a_name_and_a_bar_for_every_machine(browser, program, tmp_path):
    machines = [f"mill-{number}" for number in range(1, 25)]
    plant = site(resources={"shelf": {"capacity": 40}} | {name: {} for name in machines})
    with (
        Running(tmp_path, site=plant, http="127.0.0.1:0") as running,
        Tab(browser, f"http://{running.server.http_address}") as tab,
    ):
        running.put(*(job(f"A{n}", step("a", m)) for n, m in enumerate(machines + 40 * ["shelf"])))
        running.plan()
        tab.open("plan")
        tab.shows("64 operations")
        tab.page.pdf(path=tmp_path / "plan.pdf", prefer_css_page_size=True)

    def poppler(name, *arguments):
        command = [program(name), *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    poppler("pdftoppm", "-r", "72", "-png", "plan.pdf", "sheet")
    sheets = [cv2.imread(str(path)) for path in sorted(tmp_path.glob("sheet*.png"))]
    words = [
        line.split("\t")
        for line in poppler("pdftotext", "-tsv", "plan.pdf", "-").decode().splitlines()
    ]
    names = [
        (w[11], int(w[1]), float(w[7]) + float(w[9]) / 2) for w in words if w[11] in plant.resources
    ]
    assert list(dict.fromkeys(name for name, _, _ in names)) == [*machines, "shelf"]

    def has_bar(sheet):
        """For each line of pixels, whether the middle of the sheet is coloured."""
        middle = sheet[:, sheet.shape[1] // 2].astype(int)
        return np.ptp(middle, axis=1) > 20

    assert all(has_bar(sheets[page - 1])[round(y)] for name, page, y in names if name != "shelf")
    bars = sum(np.count_nonzero(np.diff(has_bar(sheet).astype(int)) == 1) for sheet in sheets)
    assert bars == 64
