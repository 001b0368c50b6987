"""What must hold of each parser whatever its input. Hypothesis calls these, and so can a fuzzer."""

from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from scheduler.calendars import DAY_S, Calendar, parse_shift
from scheduler.domain import limits
from scheduler.domain.plans.problems import build_problem
from scheduler.outputs.protocol import MAX_LINE_BYTES, Decoder, encode
from scheduler.tables.fjs import read_fjs
from scheduler.tables.orders import parse_orders
from scheduler.tables.site import format_site, read_site
from scheduler.tables.values import parse_duration, parse_time
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Site

ZONE = ZoneInfo("Europe/Berlin")
NOW = 1_806_000_000


def duration(text):
    for comma in (False, True, None):
        try:
            seconds = parse_duration(text, decimal_comma=comma)
        except BadInput as refusal:
            assert len(str(refusal)) < 2_000
        else:
            assert 0 <= seconds <= limits.DURATION_S
            assert parse_duration(f"{seconds}s") == seconds


def time(text):
    for dates in (None, "dmy", "mdy"):
        try:
            seconds = parse_time(text, ZONE, dates=dates)
        except BadInput as refusal:
            assert len(str(refusal)) < 2_000
        else:
            moment = datetime.fromtimestamp(seconds, ZONE)
            assert 1969 <= moment.year <= 2200
            if 1970 <= moment.year < 2200:
                assert parse_time(moment.isoformat(), ZONE) == seconds


def shift(text):
    try:
        parsed = parse_shift(text)
    except ValueError as refusal:
        assert repr(text[:200]) in str(refusal)
    else:
        assert parsed.weekdays and 0 < (parsed.end - parsed.start).total_seconds() <= DAY_S
        assert Calendar(ZONE, (parsed,)).open_s(NOW, NOW + 15 * DAY_S) > 0


def fjs(data, folder):
    (file := folder / "instance.fjs").write_bytes(data)
    with suppress(BadInput):
        problem = read_fjs(file)
        machines = {resource.name for resource in problem.resources}
        for operation in (operation for job in problem.jobs for operation in job.operations):
            assert operation.durations_s and operation.durations_s.keys() <= machines
            assert min(operation.durations_s.values()) >= 0


def site(data, folder):
    (file := folder / "site.toml").write_bytes(data)
    try:
        read = read_site(file)
    except BadInput as refusal:
        assert str(refusal).replace("\n", "").isprintable() or not data.isascii()
    else:
        build_problem(read, [], NOW)
        if text := format_site(read):
            file.write_text(text, encoding="utf-8")
            assert read_site(file) == read


def orders(data):
    with suppress(BadInput):
        for job in build_problem(Site(), parse_orders(data, "orders", Site()), NOW).jobs:
            assert job.operations and all(step.durations_s for step in job.operations)


def serial_lines(data, piece):
    """However the bytes are cut up, the same messages come out, and none is made up."""
    decoder, starts = Decoder(), range(0, len(data), piece)
    heard = [message for at in starts for message in decoder.feed(data[at : at + piece])]
    assert heard == list(Decoder().feed(data))
    assert len(heard) <= data.count(b"\n")
    for message in heard:
        assert len(line := encode(message)) <= MAX_LINE_BYTES
        assert list(Decoder().feed(line)) == [message]
