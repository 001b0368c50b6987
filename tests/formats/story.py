"""Writes the sample of a stored format: python -m tests.formats.story NUMBER

Run it once, when a release changes what is stored. A sample that is committed never changes.
"""

import json
import sys
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from scheduler.domain import alarms, clock_jumps, lost_events, snapshot
from scheduler.domain.alarms.sight import fall_silent, retire
from scheduler.domain.apply_facts import record
from scheduler.domain.commands import batches, job_changes, site_changes
from scheduler.domain.facts import Fact, stamp
from scheduler.domain.field_masks import copy_of
from scheduler.domain.records import ArchiveKind
from scheduler.store.jsonlines import format_record
from scheduler.store.log import open_reader
from scheduler.store.prune import prune
from scheduler.store.rebuild import import_records
from scheduler.store.replay import load_state
from scheduler.store.writer import open_writer
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.alarm_pb2 import Shelf
from taktsight_api.v1.camera_pb2 import Point
from taktsight_api.v1.observation_pb2 import Observation
from taktsight_api.v1.work_pb2 import Downtime, Job
from tests.domain.plant import (
    DAY,
    HOUR,
    MONDAY,
    Plant,
    anomaly,
    estimate,
    job,
    put,
    sight,
    step,
    work,
    workshop,
)

FOLDER = Path(__file__).parent


def play():
    """A day and a half in which everything happens, and ends with some of it still open."""
    plant = Plant()
    plant.do(site_changes.import_site_file(plant.state, _site()))
    _orders(plant)
    _work(plant)
    _alarms(plant)
    _mishaps(plant)
    plant.wait(DAY + HOUR)
    plant.change(
        put(job("Auftrag/7", step("weld", quantity=9, pieces_per_cycle=3), due=MONDAY + 2 * DAY))
    )
    _bookings(plant)
    _listed_orders(plant)
    _promise(plant)
    _rules(plant)
    plant.start("Auftrag/7", resource="cell-1")
    tally = {"job": "Auftrag/7", "operation": "weld", "cycles": 2}
    tally |= {"from_start": True, "follows_on": True}
    runs = {"resource": "cell-1", "state": "STATION_STATE_RUNNING", "tally": tally}
    assumed, outdated = (work("counted", "Auftrag/7", pieces) for pieces in (2, 3))
    assumed.work.assumed = outdated.work.assumed = True
    outdated.work.booked_pieces = 1
    plant.see(Observation(station=runs), Observation(station=runs), assumed, outdated)
    plant.see(estimate(40, "Auftrag/7"), anomaly("confirmed"), _worker())
    broken = Downtime(resource="saw", reason="Sägeblatt gerissen")
    plant.do(site_changes.create_downtime(plant.state, "blade", broken, plant.now))
    plant.do(fall_silent(plant.state, "cam", plant.now))
    return plant


def _bookings(plant):
    """A closed job is reopened, and another has every kind of booking, in fractions."""
    plant.reopen("J3")
    steps = (step(name, "cell-2", exact_quantity=12.5) for name in ("mix", "dry", "weld", "pack"))
    plant.change(put(job("J4", *steps, part="resin")))
    now = int(plant.now)
    plant.book("stretch", "J4", "mix", since=now - 900, at=now - 800, good=1, operator="welder")
    plant.book("start", "J4", "dry", at=now - 750, setup=True)
    plant.book("start", "J4", "dry", at=now - 700)
    plant.book("pause", "J4", "dry", at=now - 600, good=2.5, scrap=0.5, reason="no material")
    plant.book("finish", "J4", "dry")
    plant.book("undo", "J4", "dry")
    plant.book("finish", "J4", "dry", at=now - 500, good=10.5)
    plant.book("progress", "J4", "weld", at=now - 400, good=4)
    plant.book("progress", "J4", "pack", at=now - 300, good=3)


def _listed_orders(plant):
    """One order by part and one by its steps, each under way in the ERP."""
    by_part = Job(name="jobs/J5", part="Stuhl", quantity=3, listing={"status": "STATUS_HELD"})
    started = step("cut", "saw", quantity=8, listing={"done": 2, "status": "STATUS_OPEN"})
    plant.change(put(by_part), put(job("J6", started)))


def _promise(plant):
    plant.change(put(job("Q1", promise_time=stamp(MONDAY + 9 * DAY))))
    for day, flag in ((5, "confirmed"), (6, "quiet")):
        start = MONDAY + day * DAY
        event = plant.draft({("Q1", "weld"): ("cell-1", start, start + HOUR)})
        setattr(event.revision, flag, True)
        plant.do([Fact(event)])


def _rules(plant):
    """An assembly in lots, one of which has started during its setup with its needs."""
    turn = step("turn", "lathe", quantity=10, lots=2, transfer=2, after_jobs=["Q1", "J7"])
    turn.options[0].needs.add(resource="crew", amount=2)
    turn.options[0].setup.seconds, turn.skill, turn.attention_percent = 1_800, "welding", 50
    later = {"not_before_time": stamp(MONDAY + 3 * DAY), "max_lag": {"seconds": HOUR}}
    bake = step("bake", "oven", skill="welding", attends_setup=True, **later)
    plant.change(
        put(job("J7", step("cut", "saw"), listing={"status": "STATUS_CANCELLED"})),
        put(job("A1", turn, bake)),
    )
    now, needs = int(plant.now), (("crew", 2),)
    times, relief = (now + 1_200, now + 4_000, now - 600), ((now + 2_000, "relief"),)
    plant.plan({("A1", "turn#1"): ("lathe", *times, "welder", "", needs, relief)})
    plant.book("start", "A1", "turn#1")
    away = Downtime(operator="welder", reason="training")
    plant.do(site_changes.create_downtime(plant.state, "course", away, plant.now))
    plant.do(site_changes.create_downtime(plant.state, "slip", away, plant.now))
    plant.do(site_changes.delete_downtime(plant.state, "downtimes/slip", undone=True))


def _site():
    site = workshop()
    site.timezone = "Europe/Berlin"
    site.calendars["day"].shifts.append("Mon-Fri 06:00-22:00")
    site.resources["saw"].calendar = site.default_calendar = "day"
    site.resources["saw"].setups.add(from_family="steel", to_family="brass", minutes=20)
    site.resources["cell-1"].stop_minutes = 2
    site.resources["cell-1"].line.extend([Point(x=0.5, y=0), Point(x=0.5, y=1)])
    site.recipes["gear"].cycles_per_piece = 10
    site.recipes["clip"].pieces_per_cycle = 4
    site.cameras["cam"].aspect = "16:9"
    site.operators["welder"].skills.append("welding")
    site.webhooks["pager"].url_env, site.webhooks["pager"].secret_env = "PAGER_URL", "PAGER_KEY"
    site.webhooks["pager"].format = "ntfy"
    sawing = {"resource": "saw", "minutes": 0.5, "setup_minutes": 15}
    steps = site.routings["Stuhl"].steps
    steps.add(operation="cut", options=[sawing], independent=True, family="steel", recipe="clip")
    steps.add(operation="weld", options=[{"resource": "cell-1", "minutes": 20}], after=["cut"])
    steps[1].lag_minutes, steps[1].skill = 10, "welding"
    steps[1].uninterrupted, steps[1].pieces_per_cycle = True, 2
    steps[1].attention_percent, steps[1].max_lag_minutes, steps[1].lots = 50, 120, 2
    steps[0].attends_setup, steps[0].transfer = True, 1
    steps[0].options[0].needs.add(resource="crew", amount=1)
    site.calendars["day"].extra.append("2027-03-06 08:00-12:00")
    site.resources["crew"].capacity, site.resources["lathe"].speed = 3, 0.8
    site.resources["oven"].batch, site.planning.just_in_time.seconds = True, DAY
    site.operators["relief"].skills.append("welding")
    for owner in (site.resources["lathe"], site.operators["relief"]):
        owner.closed.append("2027-08-02..2027-08-13")
        owner.extra.append("2027-08-03 08:00-12:00")
    kept = site.mappings["Aufträge"]
    kept.headings[:], kept.ignore[:], kept.columns["Los"] = ["Los", "Prio"], ["Prio"], "job"
    kept.dates, kept.decimal, kept.steps = "dmy", "comma", "number"
    return site


def _orders(plant):
    routing = step("cut", "saw", 20, family="steel"), step("weld", quantity=4, skill="welding")
    plant.change(put(job("J1", *routing, due=MONDAY + 3 * HOUR)), put(job("J2")), put(job("J3")))
    answered = events.RequestAnswered(request_id="r-1", digest=b"\x01\x02", response=b"\x08\x01")
    plant.do([Fact(answered)])
    plant.change(put(job("J2", step("weld", "cell-1|cell-2", 45), weight=3)))
    for verb in ("hold", "resume", "cancel"):
        plant.change(api.JobChange(**{verb: {"name": "jobs/J3"}}))
    named = {"name": "jobs/J2", "operation_id": "weld"}
    pin = api.PinOperationRequest(**named, pin={"start_time": stamp(MONDAY + 5 * HOUR)})
    plant.do(job_changes.pin(plant.state, pin, plant.now))
    plant.do(job_changes.unpin(plant.state, api.UnpinOperationRequest(**named)))
    service = Downtime(resource="cell-2", end_time=stamp(MONDAY + HOUR))
    plant.do(site_changes.create_downtime(plant.state, "service", service, plant.now))
    plant.plan(
        {
            ("J1", "cut"): ("saw", MONDAY + 600, MONDAY + 1_800, MONDAY),
            ("J1", "weld"): ("cell-1", MONDAY + 1_800, MONDAY + 5_400, None, "welder"),
            ("J2", "weld"): ("", None, None, None, "", "no resource is open"),
        }
    )


def _work(plant):
    plant.wait(1_000)
    plant.start("J1", "cut")
    plant.wait(300)
    longer = copy_of(plant.state.site)
    longer.calendars["day"].shifts.append("Sat 06:00-14:00")
    plant.do(site_changes.update_site(plant.state, longer, ["calendars"], plant.now))
    plant.wait(1_000)
    plant.finish("J1", "cut")
    plant.see(_worker(), work("started", "J2"))
    plant.start("J1")
    plant.wait(60)
    tally = {"job": "J1", "operation": "weld", "cycles": 30, "cycle_seconds": 2, "from_start": True}
    tally |= {"running_seconds": 55, "standing_seconds": 5, "stops": 1, "spread_seconds": 0.25}
    tally |= {"standard_seconds": 60}
    runs = {"resource": "cell-1", "state": "STATION_STATE_RUNNING", "tally": tally}
    assumed = work("counted", pieces=1)
    assumed.work.assumed = True
    plant.see(Observation(station=runs), assumed, estimate(30))
    plant.progress(good_quantity=2, scrap_quantity=1)
    plant.wait(60)
    plant.see(work("finished", pieces=4))
    plant.finish("J1", good_quantity=4)


def _alarms(plant):
    plant.see(anomaly("suspected"), anomaly("confirmed"), anomaly("suspected", track=2))
    plant.do([Fact(events.WebhookDelivered(webhook="pager", position=plant.state.position))])
    plant.wait(130)
    plant.do(alarms.acknowledge(plant.state, "alarms/1", "supervisor"))
    plant.see(anomaly("cleared", track=2), anomaly("cleared"))
    plant.do(alarms.reset(plant.state, "alarms/1", "supervisor", False))
    plant.see(anomaly("confirmed", kind="MACHINE_FAILURE", rule="stuck"))
    plant.see(anomaly("suspected", kind="MACHINE_FAILURE", rule="stuck", track=2))
    shelf = Shelf(reason="called maintenance", end_time=stamp(plant.now + 60))
    plant.do(alarms.shelve(plant.state, "alarms/3", shelf, plant.now))
    plant.wait(70)
    plant.do(alarms.verify(plant.state, "alarms/3", "maintenance"))
    plant.see(sight("covered"), sight("wrong_password"), sight("seeing"))
    plant.see(sight("ended"), camera="mistyped")
    plant.do(retire(plant.state, "mistyped", "supervisor", plant.now))
    plant.do(alarms.set_fault(plant.state, "webhook_failing", "No answer", plant.now, subject="x"))


def _mishaps(plant):
    """A batch in parts, a clock that is an hour ahead for a moment, and a lagging failover."""
    state, staged_after = plant.state, plant.state.position
    answered = events.RequestAnswered(request_id="r-2", digest=b"\x03", checksum=4)
    parts = batches.stage([events.JobCreated(job=job("J4")), answered])
    plant.do(map(Fact, parts))
    plant.do(batches.apply_part(state, parts, 0, staged_after))
    plant.do(site_changes.delete_downtime(state, "downtimes/service"))
    trusted = clock_jumps.Trusted(snapshot.load(snapshot.dump(state)), [])
    plant.now += HOUR
    plant.do(clock_jumps.set_forward(state, plant.now - HOUR, plant.now))
    plant.now -= HOUR
    facts = clock_jumps.set_back(state, trusted, plant.now + HOUR, plant.now)
    record(state, facts, "test", plant.now, plant.log, may_go_back=True)
    plant.do(lost_events.lost(state, trusted.state, state.position, state.position + 1, plant.now))
    plant.do(lost_events.restored(state, state.position - 1, state.position, plant.now))


def _worker():
    return Observation(worker={"track": 1, "zone": "bay", "text": "A worker is standing"})


def contents(log, positions):
    """What the log means, in plain values that do not depend on how state is kept."""
    archive = {
        kind: {entry.key: entry.position for entry in log.list_archived(kind, 0, 1_000)}
        for kind in ArchiveKind
    }
    states = {position: _described(load_state(log, int(position))) for position in positions}
    return json.loads(json.dumps({"states": states, "archive": archive}))


def _described(state):
    messages = {
        kind: {name: MessageToDict(one) for name, one in getattr(state, kind).items()}
        for kind in ("jobs", "downtimes", "alarms", "last_work")
    }
    if state.stations:  # Format 1 has none.
        messages["stations"] = {name: MessageToDict(one) for name, one in state.stations.items()}
    plain = ("revision", "alarms_raised", "delivered", "sight", "received")
    return {
        "site": MessageToDict(state.site),
        "plan": [  # Format 1 has neither needs nor handovers.
            [*key, *(place if place.needs or place.handovers else place[:6])]
            for key, place in sorted(state.plan.items())
        ],
        "silent_cameras": sorted(state.silent_cameras),
        **messages,
        **{name: getattr(state, name) for name in plain},
    }


def write(folder):
    folder.mkdir()
    plant, url = play(), str(folder / "log.db")
    with open_writer(url) as writer:
        import_records(writer, plant.log)
        prune(writer, (MONDAY + DAY) * 10**6, int(plant.now) * 10**6, lambda _: None)
    Path(f"{url}-lock").unlink()
    with open_reader(url) as log:
        lines = (format_record(record) + "\n" for record in log.read())
        (folder / "export.jsonl").write_text("".join(lines), "utf-8")
        meaning = contents(log, [log.head() // 3, log.head() // 2, log.head()])
    text = json.dumps(meaning, indent=1, sort_keys=True, ensure_ascii=False)
    (folder / "contents.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    write(FOLDER / sys.argv[1])
