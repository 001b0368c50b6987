"""From real footage of a person, of hands and of a machine to a revised plan, with no teaching."""

import csv
import json
from datetime import UTC, datetime, timedelta

import pytest

from taktsight_api.client import Client
from taktsight_api.v1.job_service_pb2 import ReportFinishRequest
from tests.end_to_end.plant import PATIENCE_S
from tests.watch.scheduler import eventually

CLIPS = {"lunges": "4s", "hand-rubbing-2": "1s", "packaging-line": "2s"}
"""Each with a planner's round figure for one piece."""
SITE = "[planning]\ntolerance_minutes = 1\n" + "".join(
    f'[resources.{name}]\ncamera = "{name}"\n' for name in CLIPS
)


@pytest.fixture(scope="module")
def footage(shared):
    folder = shared / "data/footage"
    with (folder / "index.csv").open() as index:
        return {
            r["name"]: (folder / f"{r['name']}.mp4", int(r["cycles"]))
            for r in csv.DictReader(index)
        }


def revised_by_estimates(plant):
    """The stations whose estimates have caused a revision."""
    causes = {
        at for one in plant.messages("ScheduleRevised") for at in one.revision.cause_positions
    }
    estimates = plant.events("CompletionEstimated")
    return {record.message().resource for record in estimates if record.position in causes}


@pytest.mark.parametrize("name", CLIPS)
def test_the_demo_closes_the_loop_on_a_real_clip(plant, footage, name):
    clip, cycles = footage[name]
    printed = plant.run("demo", "--video", clip, "--once", "--db", "sqlite:///taktsight.db")
    assert printed.count("\nyes ") == 3
    count = plant.messages("PiecesCounted")[-1]
    assert (count.pieces, count.assumed) == (pytest.approx(cycles, abs=1), True)
    assert revised_by_estimates(plant) == {"station"}


def test_the_demo_says_that_nothing_repeats(plant, footage):
    demo = plant.start("demo", "--video", footage["fixture"][0], "--once")
    assert demo.wait() == 1
    assert "nothing in it repeats" in demo.stderr


def test_watch_closes_the_loop_with_a_site_and_orders_alone(plant, footage):
    (plant.folder / "site.toml").write_text(SITE)
    due = (datetime.now(UTC) + timedelta(hours=8)).isoformat(timespec="seconds")
    (plant.folder / "orders.csv").write_text(
        "job,operation,resources,duration,quantity,due\n"
        + "".join(
            f"{name}-{n},make,{name},{1000 * int(piece[:-1])}s,1000,{due}\n"
            for name, piece in CLIPS.items()
            for n in (1, 2)
        )
    )
    at_server = "--server", plant.serve("--site", "site.toml").address
    plant.run("import", "orders.csv", *at_server)
    eventually(lambda: plant.events("ScheduleRevised"), PATIENCE_S)
    for name in CLIPS:
        plant.run("watch", footage[name][0], "--camera", name, *at_server)
    eventually(lambda: revised_by_estimates(plant) == set(CLIPS))
    counts = {count.job[:-2]: count.pieces for count in plant.messages("PiecesCounted")}
    assert counts == {name: pytest.approx(footage[name][1], abs=1) for name in CLIPS}
    figures = json.loads(plant.run("report", "--stations", "--format", "json", *at_server))
    assert {row["station"]: row["cycles"] for row in figures} == counts

    booking = ReportFinishRequest(name="jobs/lunges-1", operation_id="make", good_quantity=44)
    with Client(at_server[1]) as client:
        client.jobs.ReportFinish(booking)
    [learned] = plant.messages("RatioLearned")
    assert (learned.resource, learned.ratio.pieces_per_cycle) == ("lunges", 4)
