"""Stations that count by references."""

import time
from dataclasses import replace

import numpy as np
import pytest

from perception.progress.counting.zone import ZoneCounter
from perception.progress.references.library import LEARNED, MAX_KEPT, TAUGHT, ReferenceFolder
from perception.progress.stations.monitor import StationMonitor
from taktsight_api.v1.observation_pb2 import WorkObservation
from tests.progress.puppet import (
    AISLE,
    EPOCH,
    FPS,
    briefing,
    curve_of,
    frame_at,
    person,
    references,
    rest,
    task,
    work,
)

STARTED = WorkObservation.KIND_STARTED
COUNTED = WorkObservation.KIND_COUNTED
FINISHED = WorkObservation.KIND_FINISHED


class Camera:
    """Plays frames into a monitor, and keeps what it says with the time at which it said it."""

    def __init__(self, folder, first, **options):
        self.monitor = StationMonitor(first, folder, **({"background": False} | options))
        self.random = np.random.default_rng(0)
        self.t = 0.0
        self.said = []

    def show(self, people):
        self.said += [(self.t, one) for one in self.monitor.update(frame_at(self.t), people)]
        self.t = round(self.t + 1 / FPS, 3)

    def play(self, phases, track=1, beside=lambda: (), **looks):
        for phase in phases:
            self.show([*beside(), person(track, phase, self.random, **looks)])

    def wait(self, seconds, people=()):
        for _ in range(round(seconds * FPS)):
            self.show(people)

    def work(self, kind, job="J1"):
        """When it happened, and the pieces so far."""
        return [
            (one.observe_time.ToMilliseconds() / 1000 - EPOCH, one.work.pieces)
            for _, one in self.said
            if (one.work.kind, one.work.job) == (kind, job)
        ]

    def estimates(self):
        return [(t, one.estimate) for t, one in self.said if one.HasField("estimate")]

    def finish_s(self):
        t, estimate = self.estimates()[-1]
        return t + estimate.remaining.ToMilliseconds() / 1000


@pytest.fixture(autouse=True)
def work_in_which_no_cycle_is_found(monkeypatch):
    """References are for such work. The puppet's is so regular that a zone would count it."""
    monkeypatch.setattr(ZoneCounter, "update", lambda *_: [])


@pytest.fixture
def taught(tmp_path):
    ReferenceFolder(tmp_path, "press", "gear").add(references(), TAUGHT)
    return lambda first, **options: Camera(tmp_path, first, **options)


def booked(running, pieces, at_s):
    running.pieces_done = running.booked_pieces = pieces
    running.report_time.FromSeconds(EPOCH + round(at_s))
    return running


def near(seconds, pieces=0):
    return pytest.approx(seconds, abs=1), pieces


def test_a_station_reports_its_start_each_piece_and_its_finish_when_they_happened(taught):
    camera = taught(briefing(task(quantity=3)))
    camera.play([*rest(0, 8), *work(0, 2), *rest(2, 6), *work(2, 3), *rest(3, 3)])
    assert camera.work(STARTED) == [near(8)]
    assert camera.work(COUNTED) == [near(18, 1), near(28, 2), near(44, 3)]
    assert camera.work(FINISHED) == [near(44, 3)]


def test_the_last_piece_counts_when_the_worker_walks_straight_off(taught):
    camera = taught(briefing(task(quantity=1)))
    camera.play(work(0, 0.97))
    camera.wait(30)
    assert camera.work(COUNTED) == [near(10, 1)]


def test_steady_work_sends_an_estimate_only_before_the_last_expires(taught):
    camera = taught(briefing(task(quantity=12, tolerance_s=10)))
    camera.play(work(0, 8))
    sent = camera.estimates()
    assert 3 <= len(sent) <= 5
    assert camera.finish_s() == pytest.approx(120, abs=3)
    for (t, estimate), then in zip(sent, [t for t, _ in sent[1:]] + [camera.t], strict=True):
        assert then < t + estimate.lifetime.seconds
        assert (estimate.resource, estimate.job, estimate.operation) == ("press", "J1", "fit")


def test_a_worker_who_slows_down_moves_the_finish_within_two_pieces(taught):
    camera = taught(briefing(task(quantity=20)))
    camera.play([*work(0, 4), *work(4, 5.7, cycle_s=18)])
    assert camera.finish_s() == pytest.approx(40 + 16 * 18, rel=0.07)
    assert camera.estimates()[-1][1].basis == "pace"


@pytest.mark.parametrize("stays", [True, False])
def test_a_pause_stalls_the_zone_and_pushes_the_finish_out_by_its_length(taught, stays):
    camera = taught(briefing(task(quantity=6)))
    camera.play(work(0, 2.5))
    assert not camera.monitor.stalled_zones
    camera.play(rest(2.5, 30)) if stays else camera.wait(30)
    assert camera.monitor.stalled_zones == {"bench"}
    assert camera.finish_s() == pytest.approx(90, abs=7)
    camera.play(work(2.5, 4.5), track=1 if stays else 2)
    assert not camera.monitor.stalled_zones
    assert camera.work(COUNTED)[-1] == near(70, 4)
    assert camera.finish_s() == pytest.approx(90, abs=4)


def test_a_passer_by_starts_nothing(taught):
    camera = taught(briefing(task()))
    for x in range(20, 620, 5):
        camera.show([person(2, 0.05 * np.sin(x / 10), camera.random, feet=(x, 400))])
    camera.play(work(0, 2), track=3, waves=True)
    camera.play(rest(0.5, 15), track=4)
    camera.play(work(0, 2), track=5, feet=AISLE)
    assert not camera.said
    assert not camera.monitor.stalled_zones


def test_a_bystander_who_was_there_first_does_not_spoil_the_workers_curve(taught):
    camera = taught(briefing(task(quantity=4)))

    def bystander():
        return [person(1, camera.t / 7, camera.random, feet=(60, 420), waves=True)]

    camera.wait(5, bystander())
    camera.play(work(0, 3.5), track=2, beside=bystander)
    assert camera.work(COUNTED) == [near(15, 1), near(25, 2), near(35, 3)]
    assert camera.finish_s() == pytest.approx(45, abs=3)


@pytest.mark.parametrize("lost_at", [1.1, 1.5, 1.85])
def test_a_cycle_survives_a_lost_track_and_another_worker(taught, lost_at):
    camera = taught(briefing(task()))
    camera.play(work(0, lost_at))
    camera.wait(2)
    camera.play(work(lost_at + 0.2, 3.3), track=2, size=0.8, feet=(200, 380))
    assert [pieces for _, pieces in camera.work(COUNTED)] == [1, 2, 3]


def test_a_change_of_worker_widens_the_range_and_keeps_the_finish(taught):
    widths_s = []
    for track in (1, 2):
        camera = taught(briefing(task(quantity=30, tolerance_s=0)))
        camera.play(work(0, 8))
        camera.play(work(8, 8.8), track=track)
        last = camera.estimates()[-1][1]
        widths_s.append(last.high.seconds - last.low.seconds)
        assert camera.finish_s() == pytest.approx(300, rel=0.05)
    assert widths_s[1] > 1.2 * widths_s[0]


@pytest.mark.parametrize("hidden", [True, False])
def test_work_that_cannot_be_followed_goes_by_the_clock_and_is_not_counted(taught, hidden):
    camera = taught(briefing(task(quantity=10, start_s=0)))
    camera.play(work(0, 2.3))
    if hidden:
        camera.wait(40, [replace(person(1, 0, camera.random), seen=False, landmarks=None)])
    else:
        camera.play(work(0, 4), waves=True)
    last = camera.estimates()[-1][1]
    assert (last.basis, len(camera.work(COUNTED))) == ("clock", 2)
    assert camera.finish_s() == pytest.approx(100, abs=9)
    assert last.high.seconds > 70


def test_references_that_do_not_find_each_other_leave_the_work_to_the_clock(tmp_path):
    unlike = [curve_of(work(0, 1)), curve_of(work(0, 1), waves=True), curve_of(work(1, 0))]
    ReferenceFolder(tmp_path, "press", "gear").add(unlike, TAUGHT)
    camera = Camera(tmp_path, briefing(task(quantity=2, start_s=0), camera_finishes=True))
    camera.play([*work(0, 2, 8), *rest(2, 2)])
    assert not camera.work(COUNTED) + camera.work(FINISHED)
    assert {estimate.basis for _, estimate in camera.estimates()} == {"clock"}
    assert camera.finish_s() == pytest.approx(20, abs=0.2)


@pytest.mark.parametrize(("known", "counts"), [(5, [1, 2, 3, 4]), (1, [1])])
def test_a_count_that_keeps_losing_the_motion_gives_way_to_the_clock(tmp_path, known, counts):
    ReferenceFolder(tmp_path, "press", "gear").add(references()[:known], TAUGHT)
    camera = Camera(tmp_path, briefing(task(quantity=20, start_s=0)))
    for _ in range(6):
        camera.play(work(0, 1))
        camera.play(work(0, 1), waves=True)
    assert [pieces for _, pieces in camera.work(COUNTED)] == counts
    assert camera.estimates()[-1][1].basis == "clock"
    assert camera.finish_s() == pytest.approx(200, abs=1)
    camera.monitor.brief(briefing(booked(task(quantity=20, start_s=0), 12, camera.t)))
    camera.play(work(0, 1.3))
    assert camera.work(COUNTED)[-1] == near(130, 13)


def test_a_count_that_was_kept_back_is_reported_once_the_work_is_steady(tmp_path):
    ReferenceFolder(tmp_path, "press", "gear").add(references()[2:3], TAUGHT)
    camera = Camera(tmp_path, briefing(task(quantity=4, start_s=0)))
    camera.play(work(0, 1), waves=True)
    camera.play([*work(0, 4), *rest(4, 3)])
    assert camera.work(COUNTED) == camera.work(FINISHED) == [near(50, 4)]


def test_an_hour_without_frames_counts_nothing_and_goes_by_the_clock(taught):
    camera = taught(briefing(task(quantity=500, start_s=0)))
    camera.play(work(0, 2.2))
    camera.t += 3600
    camera.play(work(0.2, 1.2))
    assert len(camera.work(COUNTED)) == 3
    assert camera.estimates()[-1][1].basis == "clock"
    assert camera.finish_s() == pytest.approx(5250, rel=0.05)  # Some pauses are allowed for.


def test_a_reported_count_outranks_the_cameras_but_a_late_echo_does_not(taught):
    camera = taught(briefing(task(quantity=50, start_s=0)))
    camera.play(work(0, 2.3))
    camera.monitor.brief(briefing(task(quantity=50, start_s=0, done=1)))
    camera.play(work(2.3, 3.3))
    camera.monitor.brief(briefing(booked(task(quantity=50, start_s=0), 30, camera.t)))
    camera.play(work(3.3, 4.3))
    assert [pieces for _, pieces in camera.work(COUNTED)] == [1, 2, 3, 31]
    assert not camera.work(STARTED)
    assert camera.finish_s() == pytest.approx(40 + 190, rel=0.05)


def test_pieces_made_before_the_next_operation_is_known_go_to_it(taught):
    camera = taught(briefing(task(quantity=2), camera_finishes=True))
    camera.play(work(0, 3.3))
    camera.monitor.brief(briefing(task("J2"), camera_finishes=True))
    camera.play(work(3.3, 4.3))
    assert camera.work(FINISHED) == [near(20, 2)]
    assert camera.work(STARTED, "J2") == [near(20)]
    assert camera.work(COUNTED, "J2") == [near(30, 1), near(40, 2)]


def test_closed_time_is_neither_work_nor_a_stall(taught):
    camera = taught(briefing(task(quantity=6), open_s=[(0, 25), (625, 9999)]))
    camera.play(work(0, 2.5))
    camera.wait(1)
    before = len(camera.said)
    camera.wait(599)
    assert len(camera.said) == before
    assert not camera.monitor.stalled_zones
    camera.play(work(2.5, 3.3))
    assert camera.finish_s() == pytest.approx(660, abs=3)


def test_without_references_the_clock_serves_and_nothing_is_started(tmp_path):
    camera = Camera(tmp_path / "missing", briefing(task()))
    camera.play(work(0, 1))
    assert not camera.said
    camera.monitor.brief(briefing(task(start_s=4)))
    camera.play(work(1, 2))
    assert camera.estimates()[-1][1].basis == "clock"
    assert camera.finish_s() == pytest.approx(54, abs=0.2)
    camera.monitor.brief(briefing(booked(task(start_s=4), 1, camera.t)))
    camera.play(work(2, 2.2))
    assert camera.finish_s() == pytest.approx(20 + 4 * (16 + 10) / 2, abs=1)


@pytest.mark.parametrize("quantity", [1, 5])
def test_a_confirmed_operation_teaches_a_station_that_had_no_references(tmp_path, quantity):
    camera = Camera(tmp_path, briefing(task(quantity=quantity, start_s=0)))
    camera.play([*work(0, quantity), *rest(0, 2)])
    confirmed = task(quantity=quantity, start_s=0, finish_s=10 * quantity)
    camera.monitor.brief(briefing(task("J2"), [confirmed]))
    camera.play([*rest(0, 12), *work(0, 2.3)])
    assert len(camera.work(COUNTED, "J2")) == 2
    restarted = Camera(tmp_path, briefing(task("J3"), [confirmed]))
    restarted.t = 100
    restarted.play(work(0, 1.3))
    assert restarted.work(COUNTED, "J3") == [near(110, 1)]
    assert len(ReferenceFolder(tmp_path, "press", "gear").files()) == min(quantity, 4)


def test_references_from_the_end_of_a_long_operation_begin_where_a_piece_does(tmp_path):
    camera = Camera(tmp_path, briefing(task(quantity=16, start_s=0)))
    camera.play([*work(0, 8, 11), *work(8, 16)])
    camera.monitor.brief(briefing(task("J2"), [task(quantity=16, start_s=0, finish_s=168)]))
    camera.play([*rest(0, 12), *work(0, 1), *rest(0, 3)])
    assert camera.work(COUNTED, "J2") == [near(190, 1)]


def test_learning_leaves_out_slow_paused_and_foreign_work(taught, tmp_path):
    camera = taught(briefing(task(quantity=6, start_s=0)))
    camera.play([*work(0, 3), *work(3, 4, 22), *work(4, 4.5), *rest(4.5, 9), *work(4.5, 6)])
    first = task(quantity=6, start_s=0, finish_s=camera.t)
    camera.play(work(0, 3), waves=True)
    second = task("J2", quantity=3, start_s=camera.t - 30, finish_s=camera.t)
    camera.monitor.brief(briefing(None, [first, second]))
    camera.wait(1)
    learned = [
        curve
        for curve in ReferenceFolder(tmp_path, "press", "gear").read()
        if "/learned-" in curve.name
    ]
    assert [curve.duration_s for curve in learned] == pytest.approx([10] * 4, abs=1)


def test_learning_does_not_take_away_the_count_of_a_taught_station(taught, monkeypatch):
    poor = [curve_of(work(0, 1), waves=True), curve_of(work(1, 0))] * 2
    monkeypatch.setattr("perception.progress.references.loader.worth_keeping", lambda *_: poor)
    camera = taught(briefing(task(quantity=2, start_s=0)))
    camera.play([*work(0, 2), *rest(0, 2)])
    camera.monitor.brief(briefing(task("J2"), [task(quantity=2, start_s=0, finish_s=20)]))
    camera.wait(1)
    restarted = taught(briefing(task("J3")))
    restarted.play(work(0, 1.3))
    assert restarted.work(COUNTED, "J3") == [near(10, 1)]


def test_learned_references_stay_bounded_and_never_displace_taught_ones(tmp_path):
    stored = ReferenceFolder(tmp_path, "press", "gear")
    taught = stored.add(references(), TAUGHT)
    learned = stored.add([*references() * 4, curve_of(work(0, 1, 30))], LEARNED)
    stored.prune()
    assert stored.files() == [*learned[-15:-1], *taught]
    assert len(stored.files()) < MAX_KEPT


def test_a_damaged_reference_does_not_stop_the_camera(taught, tmp_path):
    (tmp_path / "press/gear/notes.csv").write_text("t,a\n2,1\n1,1\n")
    camera = taught(briefing(task()))
    camera.play(work(0, 1.3))
    assert camera.work(COUNTED) == [near(10, 1)]


def test_another_recipes_references_arrive_from_the_background(taught):
    camera = taught(briefing(task(recipe="shaft")), background=True)
    camera.monitor.brief(briefing(task("J2", start_s=0, quantity=1000)))
    deadline = time.monotonic() + 60
    while not camera.work(COUNTED, "J2") and time.monotonic() < deadline:
        camera.play(work(0, 1))
    camera.monitor.close()
    assert camera.work(COUNTED, "J2")
