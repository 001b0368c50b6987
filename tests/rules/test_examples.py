"""Each example in the manual's page of rules, through `solve`, a simulation and a server."""

import csv
import io
import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from scheduler.simulation import workloads
from scheduler.simulation.loop import simulate
from scheduler.simulation.settings import News, SimulationSettings
from scheduler.tables.orders import read_orders
from scheduler.tables.site import read_site
from tests.rules.shop import NOW, START, run
from tests.service.harness import eventually

PAGE = (Path(__file__).parents[2] / "docs/rules.md").read_text()
EXAMPLES = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", PAGE))


class Example:
    def __init__(self, text, folder):
        self.orders, self.site = folder / "orders.csv", folder / "site.toml"
        blocks = dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text))
        self.orders.write_text(blocks["csv"])
        self.site.write_text(blocks.get("toml", 'timezone = "UTC"'))
        self.columns, _, *rows = (row.split(" | ") for row in re.findall(r"(?m)^\| (.*) \|$", text))
        self.expected = sorted(rows)

    def shown(self, plan):
        rows = csv.DictReader(io.StringIO(plan.removeprefix("\ufeff")))
        return sorted([as_in_the_manual(row[name]) for name in self.columns] for row in rows)


def as_in_the_manual(cell):
    return f"{datetime.fromisoformat(cell):%a %d %H:%M}" if re.match(r"\d{4}-", cell) else cell


@pytest.fixture(params=EXAMPLES)
def example(request, tmp_path):
    return Example(EXAMPLES[request.param], tmp_path)


def test_solve_gives_the_manuals_plan(example, tmp_path):
    options = "--site", example.site, "--now", NOW, "--iterations", 2_000
    run("solve", example.orders, *options, "--out", tmp_path / "plan.csv")
    assert example.shown((tmp_path / "plan.csv").read_text()) == example.expected


def test_a_simulated_floor_with_no_surprises_ends_its_work_as_the_manual_does(example):
    """The jobs come in reverse, so a parent is listed before its parts."""
    jobs = read_orders(example.orders, read_site(example.site))
    scenario = replace(workloads.orders(jobs.site, jobs[::-1], START, 0), stretch={})
    log = simulate(scenario, SimulationSettings(news=News.NONE))
    ends = [entry.observed_us // 10**6 for entry in log if entry.type == "OperationFinished"]
    shown = (f"{datetime.fromtimestamp(end, UTC):%a %d %H:%M}" for end in ends)
    assert sorted(shown) == sorted(row[example.columns.index("end")] for row in example.expected)


def test_a_server_quotes_and_publishes_the_manuals_plan(example, shop):
    shop.describe(example.site)
    quotes = shop.run("quote", example.orders, "--format", "json").splitlines()
    shop.run("import", example.orders)
    eventually(lambda: example.shown(shop.schedule()) == example.expected, seconds=20)
    assert max(json.loads(line)["finish"] for line in quotes) == max(
        row["end"] for row in csv.DictReader(io.StringIO(shop.schedule()))
    )
