"""Stations with no references, which count the motion in their zone."""

from itertools import groupby, pairwise

import cv2
import numpy as np
import pytest

from perception.progress.counting.cycles import Piece
from perception.progress.counting.zone import ZoneCounter
from perception.progress.stations.pace import Pace
from perception.video.frame import Frame
from taktsight_api.v1.station_pb2 import STATION_STATE_RUNNING, STATION_STATE_STANDING
from tests.progress.puppet import EPOCH, FPS, briefing, rest, task, work
from tests.progress.test_stations import COUNTED, FINISHED, STARTED, Camera, booked, near

CYCLE_S = 2.0
_BLOCK = cv2.resize(np.random.default_rng(0).integers(60, 255, (6, 6, 3), np.uint8), (30, 30))


class Press(Camera):
    """A block that goes round in the left half of the picture, which is the station's zone."""

    def run(self, start, end, cycle_s=CYCLE_S):
        self._turn(work(start, end, cycle_s))

    def stand(self, seconds, phase=0):
        self._turn(rest(phase, seconds))

    def _turn(self, phases):
        for turn in 2 * np.pi * phases:
            self.draw(round(25 + 14 * np.cos(turn)), round(45 + 25 * np.sin(turn)))

    def draw(self, x, y):
        image = np.full((120, 220, 3), 30, np.uint8)
        image[y : y + 30, x + 30 : x + 60] = _BLOCK
        frame = Frame(image[:, 30:190].copy(), round(self.t * FPS) + 1, self.t, EPOCH + self.t)
        self.said += [(self.t, one) for one in self.monitor.update(frame, [])]
        self.t = round(self.t + 1 / FPS, 3)

    def end(self):
        self.said += [(self.t, one) for one in self.monitor.finish()]

    def stations(self):
        return [(t, one.station) for t, one in self.said if one.HasField("station")]

    def total(self, field):
        return sum(getattr(station.tally, field) for _, station in self.stations())

    def last_count(self):
        return [one.work for _, one in self.said if one.work.kind == COUNTED][-1]


def order(piece_s=CYCLE_S, ratio=0, **fields):
    made = task(**fields)
    made.duration.FromSeconds(round(made.quantity * piece_s))
    made.pieces_per_cycle = ratio
    return made


def test_repetition_starts_the_next_operation_and_its_first_cycles_count(tmp_path):
    press = Press(tmp_path, briefing(order(piece_s=1, quantity=50)))
    press.stand(5)
    assert not press.said
    press.run(0, 12)
    press.end()
    assert press.work(STARTED) == [near(5)]
    assert (press.last_count().pieces, press.last_count().assumed) == (12, True)
    assert press.finish_s() == pytest.approx(5 + 50 * CYCLE_S, rel=0.05)


@pytest.mark.parametrize(("ratio", "quantity"), [(0.25, 3), (4, 48)])
def test_a_ratio_turns_cycles_into_pieces_and_lets_the_camera_finish(tmp_path, ratio, quantity):
    press = Press(tmp_path, briefing(order(60, ratio, quantity=quantity), camera_finishes=True))
    press.run(0, 15.3)
    assert press.work(FINISHED) == [near(12 * CYCLE_S, quantity)]
    press.monitor.brief(briefing(order(60, ratio, job="J2", quantity=99), camera_finishes=True))
    press.run(15.3, 16)
    press.end()
    assert press.work(STARTED, "J2") == [near(12 * CYCLE_S)]
    assert (press.last_count().pieces, press.last_count().assumed) == (4 * ratio, False)
    assert press.total("cycles") == 16


def test_a_cycle_far_from_the_standard_time_is_no_piece_and_only_its_stop_moves_the_finish(
    tmp_path,
):
    press = Press(tmp_path, briefing(order(20, quantity=10), camera_finishes=True))
    press.run(0, 12)
    assert press.finish_s() == pytest.approx(200, abs=3)
    press.stand(20)
    press.run(12, 15)
    assert press.finish_s() == pytest.approx(220, abs=4)
    assert len(press.work(STARTED)) == 1
    assert not press.work(COUNTED) + press.work(FINISHED)


def test_a_booking_gives_the_count_its_base_and_the_learned_ratio_carries_it_on(tmp_path):
    press = Press(tmp_path, briefing(order(10, quantity=10)))
    press.run(0, 13.5)
    learned = booked(order(10, quantity=10, start_s=0), 2, at_s=25)
    learned.learned.pieces_per_cycle, learned.learned.cycle_seconds = 0.2, CYCLE_S
    press.monitor.brief(briefing(learned))
    press.run(13.5, 20.5)
    assert press.work(COUNTED) == [near(30, 3), near(40, 4)]
    assert not press.last_count().assumed
    assert press.finish_s() == pytest.approx(100, abs=5)
    first, *later = (station.tally for _, station in press.stations())
    assert first.from_start
    assert all(tally.follows_on for tally in later)


def test_a_stop_moves_the_finish_at_once_even_within_the_tolerance(tmp_path):
    press = Press(tmp_path, briefing(order(ratio=1, quantity=60, tolerance_s=150)))
    press.run(0, 10)
    press.stand(5)
    assert press.estimates()[-1][0] > 10 * CYCLE_S
    assert press.monitor.stalled_zones == {"bench"}
    press.stand(35)
    assert press.finish_s() > 120 + 25


def test_a_station_with_no_order_keeps_its_running_time_stops_and_cycles(tmp_path):
    press = Press(tmp_path, briefing(stop_minutes=0.5))
    for stop_s in (10, 40):
        press.run(0, 10)
        press.stand(stop_s)
    press.run(0, 5)
    press.end()
    changes = [b for (_, a), (_, b) in pairwise(press.stations()) if a.state != b.state]
    assert [one.state for one in changes] == [STATION_STATE_STANDING, STATION_STATE_RUNNING] * 2
    assert [t for t, one in press.stations() if one.long_stop] == [pytest.approx(80, abs=2)]
    assert (press.total("cycles"), press.total("stops")) == (25, 2)
    assert press.total("running_seconds") == pytest.approx(50, abs=3)
    assert press.total("standing_seconds") == pytest.approx(50, abs=3)


def test_a_short_repeated_step_in_long_work_is_followed_by_no_stop_while_the_work_goes_on(tmp_path):
    press = Press(tmp_path, briefing(order(3600, quantity=1, tolerance_s=1)))
    press.run(0, 6)
    for x, y in np.cumsum(press.random.normal(0, 4, (400, 2)), 0):
        press.draw(round(25 + 20 * np.sin(x / 20)), round(45 + 40 * np.sin(y / 20)))
    assert press.finish_s() == pytest.approx(3600, abs=3)
    assert not press.monitor.stalled_zones
    press.stand(30)
    assert press.finish_s() == pytest.approx(3630, abs=6)


def test_a_closed_station_neither_runs_nor_stands(tmp_path):
    press = Press(tmp_path, briefing(open_s=[(0, 20), (50, 99)]))
    press.run(0, 10)
    press.stand(30)
    press.run(10, 15)
    press.end()
    states = [state for state, _ in groupby(one.state for _, one in press.stations())]
    assert states == [STATION_STATE_RUNNING, 0, STATION_STATE_RUNNING]
    assert press.total("running_seconds") == pytest.approx(30, abs=2)


def test_work_that_counts_itself_learns_no_references(tmp_path):
    camera = Camera(tmp_path, briefing(task(quantity=10, start_s=0)))
    camera.play(work(0, 10, CYCLE_S))
    camera.monitor.brief(briefing(order(job="J2"), [task(quantity=10, start_s=0, finish_s=20)]))
    camera.wait(1)
    assert not list(tmp_path.rglob("*.csv"))


def test_a_cycle_that_is_announced_after_a_booked_finish_starts_nothing(tmp_path):
    press = Press(tmp_path, briefing(order(quantity=10, start_s=0)))
    press.run(0, 9.9)
    press.monitor.brief(briefing(order(job="J2"), [task(quantity=10, start_s=0, finish_s=20)]))
    press.stand(6, phase=9.9)
    assert not press.work(STARTED, "J2")
    press.run(9.9, 12.5)
    press.end()
    assert press.work(COUNTED, "J2")[-1] == near(30, 2)


@pytest.fixture
def script(monkeypatch):
    """By time: the pieces that the zone announces, and its cycle time from then on."""
    script = {}

    def update(counter, _, t_s, __):
        pieces, counter.cycle_s = script.get(round(t_s, 2), ([], counter.cycle_s))
        return pieces

    monkeypatch.setattr(ZoneCounter, "update", update)
    return script


def test_a_cycle_that_is_withdrawn_leaves_the_station_unknown_and_the_clock(tmp_path, script):
    script |= {20.0: ([Piece(at, at + 10, 10, 0) for at in (0, 10)], 10), 25.0: ([], None)}
    press = Press(tmp_path, briefing(task(quantity=50), stop_minutes=0.5))
    press.wait(90)
    assert press.stations()[-1][1].state == 0
    assert not any(one.long_stop for _, one in press.stations())
    assert press.finish_s() == pytest.approx(500, abs=30)


def test_steps_that_turn_out_to_be_parts_of_a_longer_cycle_are_taken_back(tmp_path, script):
    script[13.0] = [Piece(at, at + 1, 1, 0) for at in (0, 1, 2, 10, 11, 12)], 1
    script[30.0] = [Piece(at, at + 10, 10, 0) for at in (0, 10, 20)], 10
    camera = Camera(tmp_path, briefing(task()))
    camera.wait(31)
    assert camera.work(COUNTED) == [near(30, 3)]


def test_fast_cycles_share_their_events(tmp_path):
    press = Press(tmp_path, briefing(order(0.5, quantity=5000, tolerance_s=150)))
    press.run(0, 100, cycle_s=0.6)
    press.end()
    assert press.last_count().pieces == pytest.approx(100, abs=1)
    assert len(press.said) < 20


def test_parts_that_cross_a_line_are_counted_at_uneven_gaps(tmp_path):
    line = [{"x": 0.25, "y": 0}, {"x": 0.25, "y": 1}]
    press = Press(tmp_path, briefing(order(5, 1, quantity=9), zone="", line=line))
    for gap in (20, 3, 40, 10, 0, 25):
        for x in [-30] * gap + list(range(-30, 161, 6)):
            press.draw(x, 45)
    press.end()
    assert press.last_count().pieces == 6


def test_a_moment_of_slow_cycles_does_not_move_the_finish_of_a_long_run():
    pace, end_s = Pace(), 0.0
    for cycle_s in [0.5] * 2000 + [1.0] * 10:
        pace.add(Piece(end_s, end_s := end_s + cycle_s, cycle_s, 0))
    assert pace.estimate(20_000, None).remaining_s == pytest.approx(10_000, rel=0.02)
    assert pace.estimate(20, None).remaining_s == pytest.approx(20, rel=0.05)
