"""A real person's motion, slower than it was taught, moves the plan."""

import json
from datetime import UTC, datetime, timedelta

import cv2

from perception.video.recording import Recording
from perception.video.writing import VideoFile
from scheduler.domain.plans.moves import placements_in
from tests.end_to_end.plant import PATIENCE_S
from tests.watch.scheduler import eventually

SITE = """
[planning]
tolerance_minutes = 0.5

[resources.press]
camera = "hall"

[resources.spare]
"""


def cut_clips(source, folder):
    """The clip holds two squats. The first takes 3.4 s in the lesson, and the second 7.3 s."""
    with Recording(source) as recording:
        images = [cv2.resize(frame.image, (640, 360)) for frame in recording]
    for name, pictures, fps in (("lesson", images[8:59], 15), ("slow", images[56:] * 20, 6)):
        with VideoFile(folder / f"{name}.mkv", fps) as video:
            for picture in pictures:
                video.write(picture)


def write_orders(path):
    """B fits behind A's 200 pieces at the taught pace, and at no pace slower by a third."""
    now = datetime.now(UTC)
    release, due = ((now + timedelta(seconds=s)).isoformat(timespec="seconds") for s in (600, 1500))
    path.write_text(
        "job,operation,resources,duration,quantity,release,due\n"
        "A,lift,press,680s,200,,\n"
        f"B,trim,press,600s,,{release},{due}\n"
        f"B,trim,spare,800s,,{release},{due}\n"
    )


def test_a_late_execution_moves_the_plan_and_replay_gives_the_same(plant, clips):
    cut_clips(clips / "s3_adl_07.mp4", plant.folder)
    references = ("--references", "references")
    plant.run("teach", "lesson.mkv", "--station=press", "--recipe=lift", "--cycles=1", *references)
    (plant.folder / "site.toml").write_text(SITE)
    server = plant.serve("--site", "site.toml")
    at_server = ("--server", server.address)

    def moves_of_b():
        return [
            (revised.revision, place.resource)
            for revised in plant.messages("ScheduleRevised")
            for (job, _), place in placements_in(revised.moves)
            if job == "B"
        ]

    eventually(lambda: plant.events("SiteConfigured"))
    write_orders(plant.folder / "orders.csv")
    plant.run("import", "orders.csv", *at_server)
    assert eventually(moves_of_b, PATIENCE_S)[0][1] == "press"

    camera = plant.start("watch", "slow.mkv", "--camera", "hall", *at_server, *references)
    revision = eventually(lambda: next((r for r, to in moves_of_b() if to == "spare"), None), 200)
    assert camera.stop() == 0
    estimates = {record.position for record in plant.events("CompletionEstimated")}
    assert estimates.intersection(revision.cause_positions)
    assert not plant.events("OperationFinished")

    def live_plan_at_rest():
        before = plant.events("ScheduleRevised")[-1].position
        plan = plant.run("schedule", "--format", "json", *at_server)
        return plant.events("ScheduleRevised")[-1].position == before and (plan, before)

    live, position = eventually(live_plan_at_rest)
    assert server.stop() == 0
    assert plant.run("replay", "--format", "json", "--until", position) == live
    assert {row["job"]: row["resource"] for row in json.loads(live)} == {"A": "press", "B": "spare"}
