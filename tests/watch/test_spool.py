import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.watch.spool import WORTH, Spool
from perception.watch.state_folder import open_spool, state_folder
from taktsight_api.errors import Failure
from taktsight_api.v1.observation_pb2 import Observation


def seen(sequence, kind="worker"):
    return Observation(sequence=sequence, **{kind: {}})


def drain(spool, limit=1000):
    batches = []
    while batch := spool.oldest(limit):
        batches.append((batch.run, [o.sequence for o in batch.observations]))
        spool.remove(batch)
    return batches


def test_observations_survive_a_restart_in_order_and_with_their_runs(tmp_path):
    with closing(Spool(tmp_path / "s")) as spool:
        spool.add("first", [seen(1), seen(2, "anomaly"), seen(3)])
    with closing(Spool(tmp_path / "s")) as spool:
        spool.add("second", [seen(1)])
        assert len(spool) == 4
        assert drain(spool, 2) == [("first", [1, 2]), ("first", [3]), ("second", [1])]
        assert len(spool) == 0


def test_every_kind_of_observation_has_a_worth():
    assert set(WORTH) == {f.name for f in Observation.DESCRIPTOR.oneofs_by_name["detail"].fields}


@given(st.lists(st.lists(st.sampled_from(sorted(WORTH)), max_size=12), max_size=6))
def test_a_full_spool_gives_up_the_oldest_of_the_least_worth(batches):
    added = []
    with closing(Spool(":memory:", capacity=5)) as spool:
        for kinds in batches:
            spool.add("run", [seen(len(added) + i, kind) for i, kind in enumerate(kinds)])
            added += kinds
        best = sorted(range(len(added)), key=lambda i: (WORTH[added[i]], i))[-5:]
        assert spool.given_up == len(added) - len(best)
        assert [n for _, numbers in drain(spool) for n in numbers] == sorted(best)


def test_a_spool_that_is_always_full_does_not_grow_on_disk(tmp_path):
    with closing(Spool(tmp_path / "s", capacity=500)) as spool:
        sizes = []
        for start in range(0, 20_000, 500):
            spool.add("run", [seen(start + i) for i in range(500)])
            sizes.append(spool.path.stat().st_size)
    assert sizes[-1] <= 1.5 * sizes[2]


def test_two_processes_cannot_watch_one_camera(tmp_path):
    with closing(Spool(tmp_path / "s")), pytest.raises(Failure, match="another process watches"):
        Spool(tmp_path / "s")


def test_a_damaged_spool_is_set_aside_and_the_camera_starts(tmp_path):
    (tmp_path / "spool.db").write_bytes(b"not a database" * 100)
    with closing(open_spool(tmp_path)) as spool:
        assert len(spool) == 0
    assert (tmp_path / "spool.damaged").read_bytes().startswith(b"not a database")


def test_damage_in_the_middle_of_a_spool_is_found_at_the_start(tmp_path):
    with closing(open_spool(tmp_path)) as spool:
        spool.add("run", [seen(number) for number in range(5000)])
    with spool.path.open("r+b") as file:
        file.seek(5 * 4096)
        file.write(bytes(4096))
    with closing(open_spool(tmp_path)) as spool:
        assert drain(spool) == []
    assert (tmp_path / "spool.damaged").exists()


def test_a_spool_that_can_no_longer_be_written_still_drains(tmp_path):
    with closing(Spool(tmp_path / "s")) as spool:
        spool.add("run", [seen(1), seen(2), seen(3)])
        spool._db.execute("PRAGMA query_only = ON")
        assert drain(spool, 2) == [("run", [1, 2]), ("run", [3])]
        spool._db.execute("PRAGMA query_only = OFF")
        spool.add("run", [seen(4)])
        assert (len(spool), drain(spool)) == (1, [("run", [4])])


def test_the_spool_of_a_later_release_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "spool.db")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(Failure, match="later release"):
        open_spool(tmp_path)
    assert (tmp_path / "spool.db").exists()


@pytest.mark.parametrize("camera", ["..", "../../x", "a/b", "Halle Süd", "ü" * 200])
def test_any_camera_name_gets_a_folder_of_its_own_inside_the_state(camera, tmp_path, monkeypatch):
    monkeypatch.setenv("TAKTSIGHT_STATE", str(tmp_path))
    folder = state_folder("127.0.0.1:1", camera)
    assert folder.resolve().parent == tmp_path / "cameras"
    assert folder not in (state_folder("127.0.0.1:2", camera), state_folder("127.0.0.1:1", "b"))
