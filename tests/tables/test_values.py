from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scheduler.tables.reading import DateOrder
from scheduler.tables.values import parse_duration, parse_number, parse_time
from taktsight_api.errors import BadInput

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return int(datetime.fromisoformat(text).timestamp())


@pytest.mark.parametrize(
    "text",
    [
        *("2027-03-25 14:30", "2027-03-25T14:30:00", "2027-03-25T14:30:00.000", "2027/3/25 14:30"),
        *("2027-03-25T13:30Z", "2027-03-25 13:30 UTC", "2027-03-25T08:30:00-0500", "20270325T1430"),
        *("2027-03-25T19:00+05:30", "20270325T133000Z", "25.03.2027 14:30", "25.3.27, 14.30"),
        *("25/03/2027 14:30", "3/25/2027 2:30 PM", "3/25/27 2:30\u202fp.m.", "25-Mar-27 14:30"),
        *("25 March 2027 14:30", "March 25th, 2027 at 2:30pm", "Thu, 25 Mar 2027 13:30:00 GMT"),
        "46471.604166667",
    ],
)
def test_the_usual_spellings_of_a_time_agree(text):
    assert parse_time(text, BERLIN) == at("2027-03-25T14:30+01:00")


@pytest.mark.parametrize(
    ("text", "meant"),
    [("12:00 AM", "25T00:00"), ("12 pm", "25T12:00"), ("24:00", "26T00:00"), ("0:05", "25T00:05")],
)
def test_midnight_and_noon_fall_where_people_mean_them(text, meant):
    assert parse_time(f"2027-03-25 {text}", UTC, end_of_day=True) == at(f"2027-03-{meant}Z")


def test_a_date_alone_is_the_start_or_the_end_of_its_day_even_a_short_one():
    assert parse_time("2027-03-28", BERLIN) == at("2027-03-28T00:00+01:00")
    assert parse_time("2027-03-28", BERLIN, end_of_day=True) == at("2027-03-29T00:00+02:00")


def test_day_and_month_are_never_guessed():
    with pytest.raises(BadInput, match="--dates dmy"):
        parse_time("03/04/2027", UTC)
    assert parse_time("03/04/2027", UTC, dates=DateOrder.DMY) == at("2027-04-03T00:00Z")
    assert parse_time("03/04/2027", UTC, dates=DateOrder.MDY) == at("2027-03-04T00:00Z")
    assert parse_time("03.04.2027", UTC) == at("2027-04-03T00:00Z")
    with pytest.raises(BadInput, match="read as mdy"):
        parse_time("25/03/2027", UTC, dates=DateOrder.MDY)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2027-03-28 02:30", "does not exist"),
        ("2027-10-31 02:30", "comes twice"),
        ("2027-02-30", "no such date"),
        ("2027-03-25 25:00", "no such date"),
        ("9999-12-31", "in the years"),
        ("480", "not a date"),
        ("14:30", "not a date"),
        ("2027-03-25 14:30 EST", "not a date"),
    ],
)
def test_a_time_that_names_no_single_moment_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_time(text, BERLIN)


@given(
    st.integers(10**9, 4 * 10**9),
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S%z", "%d.%m.%Y %H:%M:%S %z", "%a %b %d, %Y %I:%M:%S %p %z"],
    ),
    st.sampled_from(["Europe/Berlin", "America/St_Johns", "Asia/Kathmandu"]),
)
def test_any_moment_written_with_its_offset_is_read_back(seconds, form, zone):
    text = datetime.fromtimestamp(seconds, ZoneInfo(zone)).strftime(form)
    assert parse_time(text, BERLIN) == seconds


@pytest.mark.parametrize(
    "text",
    [
        *("90", "90.0", "90,0", "5400s", "90 min", "1h30m", "1h 30min", "1h30", "1.5h", "1,5 h"),
        *("1:30", "01:30:00", "1:30 h", "PT1H30M", "1 hour and 30 minutes", "0 days 01:30:00"),
    ],
)
def test_the_usual_spellings_of_a_duration_agree(text):
    assert parse_duration(text) == 5400


@pytest.mark.parametrize(
    "text", ["", "-5", "soon", "1:75", "30m1h", "1h1h", "P1M", "5 months", "nan", "1e99", "1 30"]
)
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(BadInput):
        parse_duration(text)


@given(st.integers(0, 500), st.integers(0, 59), st.integers(0, 59))
def test_any_duration_is_read_back(h, m, s):
    texts = (f"{h}h{m}m{s}s", f"{h}:{m:02}:{s:02}", f"PT{h}H{m}M{s}S")
    assert {parse_duration(text) for text in texts} == {3600 * h + 60 * m + s}


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_a_grouped_number_with_cents_needs_no_option(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(text, None) == cents / 100


def test_a_mark_before_three_digits_is_never_guessed():
    with pytest.raises(BadInput, match="--decimal"):
        parse_number("1,234", None)
    assert (parse_number("1,234", True), parse_number("1,234", False)) == (1.234, 1234)
    assert (parse_number("1.234", True), parse_number("1.234", False)) == (1234, 1.234)


PIECES = ["2027", "03", "31", "0", "99", "9" * 30, "Mar", "pm", "e", "\u0663", *"-/.,: T+Zhmd"]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_a_value_in_range_or_a_clear_refusal(text):
    with suppress(BadInput):
        assert -86_400 <= parse_time(text, BERLIN) < 8 * 10**9
    with suppress(BadInput):
        assert 0 <= parse_duration(text) < 4 * 10**9
