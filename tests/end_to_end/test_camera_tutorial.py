"""Runs docs/tutorial-camera.md as it is written, with the scheduler on ports of the test's own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from scheduler.domain.plans.moves import placements_in
from tests.watch.scheduler import eventually

PAGE = (Path(__file__).parents[2] / "docs/tutorial-camera.md").read_text()


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))


def test_the_tutorial_leads_from_a_clip_to_a_revised_plan(plant, monkeypatch):
    (plant.folder / "site.toml").write_text(blocks("toml"))
    (plant.folder / "orders.csv").write_text(blocks("csv"))
    printed = {}
    for program, command, *words in map(str.split, blocks("sh").splitlines()):
        if program == "python":
            subprocess.run([sys.executable, command, *words], cwd=plant.folder, check=True)
        elif command == "serve":
            monkeypatch.setenv("TAKTSIGHT_SERVER", plant.serve(*words).address)
        else:
            printed[command] = plant.run(command, *words)
    assert printed["count"].split()[:2] == ["cycles", "8"]
    count = plant.messages("PiecesCounted")[-1]
    assert (count.pieces, count.assumed) == (pytest.approx(8, abs=1), False)

    def longest_s():
        moves = (one.moves for one in plant.messages("ScheduleRevised"))
        return max(place.end - place.start for some in moves for _, place in placements_in(some))

    eventually(lambda: 20 * 60 < longest_s() < 26 * 60)
    assert re.search(r"bench .* standard time", printed["report"])
