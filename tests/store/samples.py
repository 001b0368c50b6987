"""Events to store, and a way into a database behind the log's back."""

import sqlalchemy as sa

from scheduler.domain.records import Record
from scheduler.store.databases import urls
from taktsight_api.v1 import events_pb2

START_US = 1_800_000_000_000_000
SECOND_US = 1_000_000


def record(position, message, actor="local"):
    """Events are a second apart, and were seen a little before they were recorded."""
    recorded_us = START_US + position * SECOND_US
    data = message.SerializeToString(deterministic=True)
    return Record(position, message.DESCRIPTOR.name, recorded_us - 1234, recorded_us, actor, data)


def observed(position, text="A worker is sitting"):
    worker = {"track": 7, "type": "pose", "label": "sitting", "text": text}
    return record(position, events_pb2.WorkerObserved(camera="cam-1", worker=worker), "cam-1")


def observations(first, last):
    return [observed(position) for position in range(first, last + 1)]


def tamper(url, statement, **parameters):
    engine = sa.create_engine(urls.parse(url), poolclass=sa.NullPool)
    with engine.begin() as connection:
        result = connection.execute(sa.text(statement), parameters)
        return result.all() if result.returns_rows else None
