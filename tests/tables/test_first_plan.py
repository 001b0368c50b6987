"""From `init` to a plan and its picture, as a new planner goes."""

import re

import cv2
import openpyxl

from scheduler.tables.site import read_site
from taktsight_common.rules import RULE_SETS


def test_the_sample_orders_are_planned_on_time_with_a_picture(taktsight, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    command = re.search(r"taktsight (solve .*)", taktsight("init").stdout)[1]
    assert read_site(tmp_path / "site.toml").timezone == "Asia/Kolkata"
    done = taktsight(*command.split())
    assert "Planned 13 of 13 operations; late jobs: 0" in done.stdout, done.stderr
    assert openpyxl.load_workbook(tmp_path / "plan.xlsx").active.max_row == 14
    work = (cv2.imread(str(tmp_path / "plan.png")) == (0xF6, 0xE1, 0xCF)).all(axis=2)
    assert work.mean() > 0.03


def test_the_site_files_comments_work_when_switched_on_and_it_is_never_overwritten(
    taktsight, tmp_path
):
    taktsight("init")
    file = tmp_path / "site.toml"
    text = file.read_text()
    assert all(f'"{name}"' in text for name in RULE_SETS)
    file.write_text(text := re.sub(r"(?m)^# (?=\[|\w+ = )", "", text))
    site = read_site(file)
    assert site.cameras and site.rules and site.boards and site.webhooks
    assert taktsight("init").returncode == 2
    assert file.read_text() == text


def test_a_picture_keeps_names_as_text_and_marks_late_jobs(taktsight, tmp_path):
    orders = "job,operation,resources,duration,due\n$\\frac$,<b>,$\\x$,60,2020-01-01\n"
    (tmp_path / "orders.csv").write_text(orders)
    assert taktsight("solve", "orders.csv", "--gantt", "plan.gif").returncode == 2
    assert taktsight("solve", "orders.csv", "--gantt", "plan.svg").returncode == 0
    picture = (tmp_path / "plan.svg").read_text()
    assert "! $\\frac$" in picture and "<b>" not in picture
