"""Each example in the manual's page of rules, through `solve`, a quote and a running server."""

import csv
import io
import json
import re
from datetime import datetime
from pathlib import Path

import pytest

from tests.rules.shop import NOW, run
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


def test_a_server_quotes_and_publishes_the_manuals_plan(example, shop):
    shop.describe(example.site)
    quotes = shop.run("quote", example.orders, "--format", "json").splitlines()
    shop.run("import", example.orders)
    eventually(lambda: example.shown(shop.schedule()) == example.expected, seconds=20)
    assert max(json.loads(line)["finish"] for line in quotes) == max(
        row["end"] for row in csv.DictReader(io.StringIO(shop.schedule()))
    )
