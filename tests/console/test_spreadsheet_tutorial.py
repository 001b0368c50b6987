"""Runs docs/tutorial-spreadsheet.md as it is written, on ports of the test's own.

With TAKTSIGHT_PICTURES=docs it also makes the page's pictures.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import openpyxl

from tests.console.browsing import Tab


def page():
    """With the dates of a week to come, as it asks."""
    today = datetime.now(UTC).date()
    ahead = today + timedelta(days=7 + 7 * (today.weekday() > 3) - today.weekday())
    shift = ahead - date(2027, 3, 1)
    text = (Path(__file__).parents[2] / "docs/tutorial-spreadsheet.md").read_text()
    return re.sub(r"2027-03-\d\d", lambda day: str(date.fromisoformat(day[0]) + shift), text)


def test_the_tutorial_leads_from_a_spreadsheet_to_a_live_plan(
    browser, taktsight, tmp_path, monkeypatch
):
    pictures = Path(os.environ.get("TAKTSIGHT_PICTURES", tmp_path))
    blocks = re.findall(r"^```(\w+)\n(.*?)^```|\]\((tutorial-\w+\.png)\)", page(), re.S | re.M)
    with ExitStack() as stack:

        def serve(*options):
            ports = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
            command = [sys.executable, "-m", "taktsight", "serve", *options, *ports]
            server = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
            stack.callback(stack.enter_context(server).terminate)
            return server.stdout.readline()

        for language, text, picture in blocks:
            if file := {"csv": "orders.csv", "toml": "site.toml"}.get(language):
                with (tmp_path / file).open("a") as saved:
                    saved.write(text)
            for command, shown in re.findall(r"^\$ taktsight (.*)\n([^$]*)", text, re.MULTILINE):
                if command.startswith("serve"):
                    said = serve(*command.split()[1:])
                    address, url = re.search(r"on (\S+) .* on (\S+)/$", said).groups()
                    monkeypatch.setenv("TAKTSIGHT_SERVER", address)
                    tab = stack.enter_context(Tab(browser, url, {"width": 1280, "height": 660}))
                else:
                    done = taktsight(*command.split())
                    said = done.stdout + done.stderr
                assert shown.strip() in said
            if picture == "tutorial-plan.png":
                shutil.copy(tmp_path / "plan.png", pictures / picture)
            elif picture == "tutorial-console.png":
                tab.open("plan")
                tab.shows("8 operations")
                tab.page.screenshot(path=pictures / picture)
            elif picture == "tutorial-station.png":
                tab.open("station").get_by_role("link", name="saw").click()
                tab.page.get_by_role("button", name="Start", exact=True).first.click()
                tab.shows("▶ Now")
                tab.page.screenshot(path=pictures / picture)
                tab.press("Finish")
                tab.press("Finish", "dialog")
                tab.open("plan")
                tab.shows("7 operations")
    listed = openpyxl.load_workbook(tmp_path / "lathe-1.xlsx").active
    assert {"A-2", "A-4"} <= {cell.value for cell in listed["A"]}
