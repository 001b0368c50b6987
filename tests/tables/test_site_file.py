import re
from contextlib import suppress
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from scheduler.tables.site import format_site, read_site
from taktsight_api.errors import BadInput
from taktsight_api.v1 import camera_pb2

MANUAL = (Path(__file__).parents[2] / "docs/files.md").read_text(encoding="utf-8")
[EXAMPLE] = re.findall(r"```toml\n(timezone.*?)```", MANUAL, re.DOTALL)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "site.toml"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_site(path)

    return read


def test_the_manuals_site_reads_as_it_is_written(read):
    site = read(EXAMPLE)
    assert list(site.calendars["day"].closed) == ["2027-05-06"]
    [setup] = site.resources["lathe-1"].setups
    assert (setup.from_family, setup.to_family, setup.minutes) == ("steel", "brass", 20)
    assert "lathe-2" in site.resources and site.resources["oven"].capacity == 3
    assert site.cameras["hall"].zones["oven"].polygon[1] == camera_pb2.Point(x=0.9, y=0.5)
    assert site.rules["oven-door"].kind == camera_pb2.Rule.KIND_RESTRICTED_ZONE
    assert site.rules["oven-door"].priority == camera_pb2.PRIORITY_HIGH


def test_a_written_site_reads_back_the_same_without_its_etag(read):
    site = read(EXAMPLE)
    site.planning.tolerance_minutes = 0
    site.etag = "7"
    text = format_site(site)
    site.ClearField("etag")
    assert read(text) == site
    assert "[0.9, 0.5]" in text and 'kind = "restricted_zone"' in text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_site_saved_on_windows_reads_the_same(read, encoding):
    text = EXAMPLE + '[resources."Fräse"]\n'
    assert read(text.replace("\n", "\r\n"), encoding) == read(text)


def test_all_faults_come_at_once_with_their_path(read):
    with pytest.raises(BadInput) as refusal:
        read(
            '[resources.a]\ncalender = "day"\ncapacity = 1.5\nadvise_only = "no"\n'
            'setups = [{ form = "x" }]\n[rules.r]\nkind = "restricted"\n'
            "[cameras.c.zones.z]\npolygon = [[0, 0, 0]]\n"
        )
    assert [line.partition("site.toml: ")[2] for line in str(refusal.value).split("\n")] == [
        "resources.a.calender: unknown key 'calender'; did you mean 'calendar'?",
        "resources.a.capacity: must be a whole number, without quotes",
        "resources.a.advise_only: must be true or false, without quotes, not 'no'",
        "resources.a.setups[0].form: unknown key 'form'; did you mean 'from'?",
        "rules.r.kind: unknown kind 'restricted'; did you mean 'restricted_zone'?",
        "cameras.c.zones.z.polygon[0]: must be a point, such as [0.25, 0.8]",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "is empty"),
        ("timezone = Berlin", "line 1"),
        ('timezone = "Mars/Olympus"', "timezone: "),
        ('[resources.a]\ncalendar = "night"', "resources.a.calendar: "),
        ("[resources.a]\ncapacity = 99999999999", "resources.a.capacity: "),
        ('resources = ["a"]', r"\[resources.NAME\]"),
        ("[cameras.c.zones.z]\npolygon = [{ x = 1 }]", "must be a point"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_site_is_refused_with_the_file_and_the_cause(read, text, cause):
    with pytest.raises(BadInput, match=f"site.toml: .*{cause}"):
        read(text)


KEYS = st.sampled_from(
    [
        "resources",
        "calendars",
        "cameras",
        "rules",
        "planning",
        "a",
        "capacity",
        "setups",
        "closed",
        "shifts",
        "zones",
        "polygon",
        "kind",
        "from",
        "minutes",
        "timezone",
        "rule_sets",
        "freeze_minutes",
    ]
)
VALUES = st.recursive(
    st.integers() | st.floats() | st.booleans() | st.dates() | st.times() | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
)


@given(KEYS, KEYS, VALUES)
def test_any_toml_is_refused_or_gives_a_site_that_can_be_written_again(read, top, key, value):
    site = None
    with suppress(BadInput):
        site = read(tomli_w.dumps({top: {"a": {key: value}}}))
    assert site is None or read(format_site(site)) == site


@pytest.mark.parametrize("days", ['"06.05.2027"', '"6 May 2027"', '"05/06/2027", "12/24/2027"'])
def test_a_holiday_may_be_typed_as_any_other_date(read, days):
    site = read(f'[calendars.day]\nshifts = ["08:00-16:00"]\nclosed = [{days}]')
    assert site.calendars["day"].closed[0] == "2027-05-06"


def test_a_holiday_that_may_be_in_two_months_is_refused(read):
    with pytest.raises(BadInput, match=r"day\.closed: '05/06/2027' may have the day or the month"):
        read('[calendars.day]\nshifts = ["08:00-16:00"]\nclosed = ["05/06/2027"]')


@pytest.mark.parametrize(
    ("typed", "held"),
    [
        ("02.08.2027 - 13.08.2027", "2027-08-02..2027-08-13"),
        ("2.8.2027-13.8.2027", "2027-08-02..2027-08-13"),
        ("08/02/2027 to 08/13/2027", "2027-08-02..2027-08-13"),
        ("2027-08-02 .. 2027-08-13", "2027-08-02..2027-08-13"),
        ("KW 31/2027", "2027-08-02..2027-08-08"),
        ("Sa 16.01.2027, 8-16 Uhr", "2027-01-16 08:00-16:00"),
        ("2027-01-16T22:00 \u2013 06:00", "2027-01-16 22:00-06:00"),
        ("2027-01-16..2027-01-17 8:00-12:30", "2027-01-16..2027-01-17 08:00-12:30"),
        ("2027-03-03 14:00 - 2027-03-05", "2027-03-03 14:00..2027-03-06 00:00"),
        ("2027-03-03 00:00..2027-03-05 00:00", "2027-03-03..2027-03-04"),
    ],
)
def test_ranges_and_hours_may_be_typed_in_many_ways(read, typed, held):
    assert read(f'[resources.saw]\nclosed = ["{typed}"]').resources["saw"].closed == [held]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[resources.saw]\nextra = ["2027-01-16"]', "saw.extra: .* needs its hours"),
        ('[resources.saw]\nclosed = ["2027-01-16 08:00"]', "saw.closed: .* is no day, range"),
        ('[operators.a]\nclosed = ["2027-08-13..2027-08-02"]', "ends before it begins"),
        ('[resources.saw]\nclosed = ["2027-01-16 8:00-4:30"]', "may end in the afternoon"),
        ("[resources.saw]\nspeed = 80", "speed is 80; it must be from 0.01 to 20"),
        ('[planning]\njust_in_time = "soon"', "just_in_time: 'soon' is not a duration"),
    ],
)
def test_bad_hours_speeds_and_buffers_are_refused_by_their_key(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


@pytest.mark.parametrize(("typed", "seconds"), [('"1d"', 86_400), ("90", 5_400), ('"0"', 0)])
def test_the_just_in_time_buffer_is_a_duration_that_exports_as_one(read, typed, seconds):
    site = read(f"[planning]\njust_in_time = {typed}")
    assert site.planning.HasField("just_in_time")
    assert site.planning.just_in_time.seconds == seconds
    assert read(format_site(site)) == site
