"""PostgreSQL fails over to a streaming replica that lags."""

import psycopg
import pytest

from scheduler.domain import snapshot
from scheduler.domain.alarms.sight import fall_silent
from scheduler.domain.facts import stamp
from scheduler.domain.lost_events import lost, noticed_by
from scheduler.store.log import open_reader
from scheduler.store.verify import find_faults
from scheduler.store.writer import open_writer
from taktsight_api.errors import EventsLost, Unavailable
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.event_service_pb2 import WatchEventsRequest
from tests.domain.plant import MONDAY, Plant, anomaly, job, sight, workshop
from tests.service.harness import Running, eventually
from tests.service.receivers import Receiver, hooked, serving
from tests.store.postgres import Postgres
from tests.store.relay import Relay
from tests.store.samples import observations
from tests.store.waiting import once_available


class Pair:
    """A primary and its replica behind one address, as with a virtual IP."""

    def __init__(self, primary, replica, stream, front):
        self._primary, self.replica, self._stream, self._front = primary, replica, stream, front
        self.name = primary.create_database().rpartition("/")[2]
        self.url = primary.url(self.name, front.port)

    def begin_to_lag(self):
        with self._connect(self._primary) as primary, self._connect(self.replica) as replica:
            [written] = primary.execute("SELECT pg_current_wal_lsn()").fetchone()
            query = "SELECT pg_last_wal_replay_lsn() >= %s"
            eventually(lambda: replica.execute(query, [written]).fetchone()[0])
        self._stream.flowing.clear()

    def promote(self):
        self.replica.promote()

    def fail_over(self):
        self.promote()
        self.switch()

    def switch(self):
        self._front.server_port = self.replica.port
        self._front.cut()

    def _connect(self, server):
        return psycopg.connect(server.url("postgres"), autocommit=True)


@pytest.fixture
def pair(postgres):
    with (
        Postgres(postgres.binaries, fsync="off") as primary,
        Relay(primary.port) as stream,
        Relay(primary.port) as front,
        Postgres(postgres.binaries, fsync="off", primary_port=stream.port) as replica,
    ):
        yield Pair(primary, replica, stream, front)


@pytest.fixture
def receiver(monkeypatch):
    with serving(Receiver()) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("CHAT_URL", server.url)
        yield server


def notices(running):
    alarms = once_available(lambda: list(running.server.writer.state.alarms.values()))
    return [alarm.text for alarm in alarms if alarm.kind == "events_lost"]


def assert_sound(url):
    with open_reader(url) as log:
        assert not list(find_faults(log, log.rows(0, log.head())))


def test_an_idle_writer_notices_and_writes_again_what_the_replica_lacks(pair, tmp_path):
    with open_writer(pair.url) as earlier:
        earlier.append([r._replace(recorded_us=MONDAY * 10**6) for r in observations(1, 1)])
    pair.begin_to_lag()  # The replica does not even hear that the next writer takes office.
    with Running(tmp_path, db=pair.url) as running:
        running.put(job("J1"))
        running.see(anomaly("confirmed"))
        running.plan()
        before = running.events()
        following = running.client.follow(0)
        seen = [next(following) for _ in before]
        pair.fail_over()
        assert "nothing is lost" in eventually(lambda: notices(running))[0]
        running.put(job("J2"))
        assert len(running.plan()) == 2
        after = running.events()
        assert after[: len(before)] == before
        assert seen + [next(following) for _ in after[len(before) :]] == after
        assert_sound(pair.url)


def test_what_is_beyond_memory_is_announced_and_no_position_is_used_again(pair, receiver, tmp_path):
    with Running(tmp_path, db=pair.url, site=hooked()) as running:
        running.put(job("kept"))
        running.plan()
        pair.begin_to_lag()
        kept = running.head
        running.wait(1)
        running.put(job("lost"))
        running.see(anomaly("confirmed"))
        running.plan()
        eventually(lambda: running.events("WebhookDelivered"))
        reached = running.head
        following = running.client.follow(reached - 1)
        next(following)
        running.server.writer.tail.clear()
        running.wait(1)
        pair.fail_over()
        with pytest.raises(Unavailable):
            running.put(job("refused"))
        [text] = eventually(lambda: notices(running))
        assert f"lost events {kept + 1} to {reached}" in text
        assert [e.position for e in running.events("EventLost")] == [*range(kept + 1, reached + 1)]
        with pytest.raises(EventsLost):
            list(following)
        assert next(running.client.follow(reached)).log_rewound.kept_position == kept
        [fall] = (a for a in running.server.writer.state.alarms.values() if a.kind == "person_down")
        assert fall.tracks == [1] and not fall.HasField("acknowledge_time")
        running.see(anomaly("confirmed", track=2))
        receiver.told(1, "events_lost")
        assert len(receiver.told(3, "person_down")) == 3  # The first is told again, as it is open.
        running.put(job("next"))
        assert {name for name, _ in running.plan()} == {"kept", "next"}
        assert_sound(pair.url)


def test_a_log_of_the_same_length_is_not_taken_for_the_one_that_was_written(pair, tmp_path):
    def stamped(first, last):
        return [r._replace(recorded_us=(MONDAY - 1) * 10**6) for r in observations(first, last)]

    with open_writer(pair.url) as earlier:
        earlier.append(stamped(1, 2))
    pair.begin_to_lag()
    with Running(tmp_path, db=pair.url) as running:
        running.put(job("lost"))
        running.plan()
        reached = running.head
        pair.promote()
        with open_writer(pair.replica.url(pair.name)) as other:  # It gets the same epoch.
            other.append(stamped(3, reached))
        pair.switch()
        assert f"lost events 3 to {reached}" in eventually(lambda: notices(running))[0]
        running.put(job("next"))
        assert list(running.plan()) == [("next", "weld")]
        assert_sound(pair.url)


def test_a_watcher_learns_of_a_loss_that_no_scheduler_has_witnessed(tmp_path):
    with Running(tmp_path, site=workshop()) as running:
        for position, seconds in ((1, MONDAY - 1), (100, MONDAY)):
            request = WatchEventsRequest(after_position=position, after_record_time=stamp(seconds))
            with pytest.raises(EventsLost):
                next(running.client.events.WatchEvents(request))


def test_a_camera_shows_a_loss_that_no_scheduler_has_witnessed():
    plant = Plant(workshop())
    plant.see(sight("seeing"))
    told = []
    for acknowledged in (1, 9, 9):
        batch = ReportObservationsRequest(
            camera="cam", run="run-1", acknowledged_sequence=acknowledged
        )
        told.append("AlarmRaised" in plant.do(noticed_by(plant.state, batch, plant.now)))
    assert told == [False, True, False]


def test_the_faults_of_cameras_end_with_their_causes_after_a_loss():
    plant = Plant(workshop())
    plant.see(sight("covered"))
    kept = snapshot.dump(plant.state)
    plant.see(sight("seeing"))
    plant.do(fall_silent(plant.state, "cam", plant.now))
    before, plant.state = plant.state, snapshot.load(kept)
    plant.do(lost(plant.state, before, plant.state.position, before.position, plant.now))
    assert [a.kind for a in plant.state.alarms.values() if a.tracks] == ["camera_silent"]
    plant.see()
    assert not any(alarm.tracks for alarm in plant.state.alarms.values())
