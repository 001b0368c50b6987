"""What any release has stored opens in this one, whole."""

import json
import shutil

import pytest
from google.protobuf.json_format import ParseDict

from scheduler.domain.records import EVENT_TYPES
from scheduler.store.log import open_reader
from scheduler.store.writer import open_writer
from tests.domain.plant import DAY, MONDAY, job
from tests.formats.story import FOLDER, contents
from tests.service.harness import Running, eventually
from tests.store.fixtures import postgres, postgres_url, sqlite_url, url  # noqa: F401

SAMPLES = sorted(FOLDER.glob("[0-9]*"), key=lambda folder: int(folder.name))


@pytest.fixture(params=SAMPLES, ids=lambda folder: folder.name)
def sample(request):
    return request.param


@pytest.fixture
def upgraded(sample, tmp_path):
    copy = str(shutil.copy(sample / "log.db", tmp_path))
    open_writer(copy).close()
    return copy


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def events_of(text):
    """As messages, in which a later format's field at its default is the same as none."""
    return [
        line | {"data": ParseDict(line["data"], EVENT_TYPES[line["type"]]())}
        for line in lines_of(text)
    ]


def assert_means_the_same(sample, database):
    expected = json.loads((sample / "contents.json").read_text("utf-8"))
    with open_reader(database) as log:
        assert contents(log, expected["states"]) == expected


def test_the_newest_sample_holds_every_type_of_event():
    exported = lines_of((SAMPLES[-1] / "export.jsonl").read_text("utf-8"))
    assert {event["type"] for event in exported} == EVENT_TYPES.keys()


def test_a_stored_log_replays_to_the_same_states(sample, upgraded, taktsight):
    assert_means_the_same(sample, upgraded)
    assert taktsight("events", "verify", "--db", upgraded).returncode == 0
    exported = taktsight("events", "export", "--db", upgraded, encoding="utf-8").stdout
    assert events_of(exported) == events_of((sample / "export.jsonl").read_text("utf-8"))


def test_a_stored_export_imports_to_the_same_states(sample, url, taktsight):  # noqa: F811
    assert taktsight("events", "import", sample / "export.jsonl", "--db", url).returncode == 0
    assert_means_the_same(sample, url)


def test_a_stored_log_is_served_and_grows(sample, tmp_path, monkeypatch, nobody):
    shutil.copy(sample / "log.db", tmp_path)
    monkeypatch.setenv("PAGER_URL", f"http://{nobody}/")
    monkeypatch.setenv("PAGER_KEY", "a secret")
    with Running(tmp_path, now=MONDAY + 2 * DAY) as running:
        running.put(job("new"))
        assert eventually(lambda: {"new", "J2"} <= {place.job for place in running.placements()})
