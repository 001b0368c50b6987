import io
import json

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler.domain.records import EVENT_TYPES, Record
from scheduler.store import jsonlines
from scheduler.store.jsonlines import format_record, read_records
from taktsight_api.errors import BadInput
from tests.store.history import history

SCALARS = {
    Field.CPPTYPE_BOOL: st.booleans(),
    Field.CPPTYPE_DOUBLE: st.floats(allow_nan=False),
    Field.CPPTYPE_FLOAT: st.floats(-(2.0**100), 2.0**100, width=32),
    Field.CPPTYPE_ENUM: st.integers(0, 9),
    Field.CPPTYPE_INT32: st.integers(-(2**31), 2**31 - 1),
    Field.CPPTYPE_INT64: st.integers(-(2**63), 2**63 - 1),
    Field.CPPTYPE_UINT32: st.integers(0, 2**32 - 1),
    Field.CPPTYPE_UINT64: st.integers(0, 2**64 - 1),
    Field.CPPTYPE_STRING: st.text(max_size=4),
}
TIME = st.fixed_dictionaries({"seconds": st.integers(0, 2**34), "nanos": st.integers(0, 10**9 - 1)})


def fields_of(descriptor):
    """Any value of a message, as arguments for its constructor."""
    if descriptor.full_name in ("google.protobuf.Timestamp", "google.protobuf.Duration"):
        return TIME
    return st.fixed_dictionaries({}, optional={f.name: values_of(f) for f in descriptor.fields})


def values_of(field):
    kind = field.message_type
    if kind and kind.GetOptions().map_entry:
        return st.dictionaries(*map(values_of, kind.fields), max_size=2)
    if kind:
        one = st.deferred(lambda: fields_of(kind))
    else:
        one = st.binary(max_size=4) if field.type == Field.TYPE_BYTES else SCALARS[field.cpp_type]
    return st.lists(one, max_size=2) if field.is_repeated else one


def read(data):
    return list(read_records(io.BufferedReader(io.BytesIO(data)), "events.jsonl"))


LINES = [format_record(record) for record in history(3)]


@pytest.mark.parametrize("name", sorted(EVENT_TYPES))
def test_any_event_survives_the_round_trip_byte_for_byte(name):
    @settings(max_examples=12)
    @given(fields_of(EVENT_TYPES[name].DESCRIPTOR), st.integers(-(2**55), 2**57), st.text('aü\n"'))
    def check(fields, time_us, actor):
        data = EVENT_TYPES[name](**fields).SerializeToString(deterministic=True)
        record = Record(1, name, time_us, time_us + 1, actor, data)
        assert read(format_record(record).encode("ascii")) == [record]

    check()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_is_read_as_editors_and_shells_save_it(encoding):
    lines = [json.dumps(json.loads(line), ensure_ascii=False, sort_keys=True) for line in LINES]
    assert read("\r\n\r\n".join(lines).encode(encoding)) == list(history(3))


def changed(**fields):
    return json.dumps(json.loads(LINES[1]) | fields)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINES[1][:-20], "not one whole JSON object"),
        ("[" * 100_000, "not one whole JSON object"),
        ("[]", "not one whole JSON object"),
        ("{}", "type is missing"),
        (LINES[0], "position 2 is due, not 1"),
        (LINES[2], "position 2 is due, not 3"),
        (jsonlines.INCOMPLETE, "stopped early"),
        (changed(position="2"), "position must be a whole number"),
        (changed(type="JobTeleported"), "no type 'JobTeleported'"),
        (changed(colour="red"), "no key 'colour'"),
        (changed(data={"jobb\x1b[2J": {}}), r'no field named "jobb\\x1b'),
        (changed(data={"job": {"weight": "heavy"}}), "weight"),
        (changed(data={"job": 5}), "job"),
        (changed(actor="\0"), "cannot be stored"),
        (changed(observed_at="2027-01-02T10:00:00"), "with an offset"),
        (changed(recorded_at="2001-01-01T00:00:00Z"), "earlier than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_refused_with_its_number_and_cause(line, cause):
    with pytest.raises(BadInput, match=f"events.jsonl, line 2: .*{cause}"):
        read(f"{LINES[0]}\n{line}\n".encode())


def test_a_line_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(jsonlines, "LONGEST_LINE", 1 << 20)
    with pytest.raises(BadInput, match="longer than 1 MiB"):
        read(b" " * (2 << 20))


def test_an_empty_file_does_not_pass_for_an_empty_history():
    with pytest.raises(BadInput, match="holds no events"):
        read(b"\n")
