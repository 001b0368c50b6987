from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scheduler.calendars import DAY_S, Calendar, parse_shift

HOUR = 3_600


def at(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp())


def calendar(*shifts, closed=()):
    return Calendar.parse("Europe/Berlin", shifts, closed)


@pytest.mark.parametrize(
    "spelling",
    [
        "mon-fri 8:00-16:00",
        "Monday to Friday 8-16",
        "Mo\u2013Fr: 08.00 \u2013 16.00",
        " MON, TUE, WED-FRI  08:00 - 16:00",
    ],
)
def test_a_shift_reads_the_same_however_it_is_typed(spelling):
    assert parse_shift(spelling) == parse_shift("Mon-Fri 08:00-16:00")


@pytest.mark.parametrize(
    "text", ["", "Mon", "Mon 8", "Mon 25:00-26:00", "Mon 8:60-9", "Mon- 8-9", "Di 8-9", "24-6"]
)
def test_what_is_no_shift_is_refused(text):
    with pytest.raises(ValueError, match=r"shift|no such|begins"):
        parse_shift(text)


def test_days_may_run_over_the_weekend():
    assert parse_shift("Fri-Mon 8-9").weekdays == {4, 5, 6, 0}


@pytest.mark.parametrize(
    ("day", "hours"), [("2027-03-27", 7), ("2027-10-30", 9), ("2027-06-05", 8)]
)
def test_a_night_shift_keeps_its_printed_hours_over_a_change_of_the_clocks(day, hours):
    noon = at(f"{day} 12:00")
    assert calendar("22:00-06:00").open_s(noon, noon + DAY_S) == hours * HOUR


def test_a_holiday_drops_the_shifts_that_begin_on_it():
    nights = calendar("22:00-06:00", closed=["2027-05-06"])
    windows = list(nights.windows(at("2027-05-06 00:00"), at("2027-05-07 12:00")))
    assert windows == [(at("2027-05-06 00:00"), at("2027-05-06 06:00"))]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Mon-Fri", "Sat", "Sun-Tue"]), st.integers(0, 23), st.integers(0, 24)
        ),
        min_size=1,
        max_size=4,
    ),
    st.integers(0, 365 * DAY_S),
    st.integers(1, 100 * HOUR),
)
def test_advancing_uses_exactly_the_open_time_and_ends_inside_it(shifts, offset, work_s):
    hours = calendar(*(f"{days} {start}-{end}" for days, start, end in shifts))
    start = at("2027-01-01") + offset
    end = hours.advance(start, work_s)
    assert hours.open_s(start, end) == work_s
    assert hours.open_s(end - 1, end) == 1


@given(st.text(alphabet="MonFri-,:. 0123456789\u2013", max_size=30))
def test_any_text_is_a_shift_of_at_most_a_day_or_is_refused(text):
    try:
        shift = parse_shift(text)
    except ValueError:
        return
    assert 0 < (shift.end - shift.start).total_seconds() <= DAY_S


_DATED = st.lists(
    st.tuples(st.integers(1, 9), st.integers(0, 2), st.integers(0, 23), st.integers(0, 23)),
    max_size=3,
)


@given(st.lists(st.tuples(_DATED, _DATED, _DATED), min_size=1, max_size=2))
def test_dated_hours_agree_with_marking_each_hour(layers):
    """Each layer has closed days, extra hours and closed hours, and outranks the one before."""

    def text(day, more, start, end):
        return f"2027-01-{day:02}..2027-01-{day + more:02} {start}:00-{end}:00"

    def hours(day, more, start, end):
        length = (end - start) % 24 or 24
        return {(d, 24 * d + start + n) for d in range(day, day + more + 1) for n in range(length)}

    dated, marked = calendar("22:00-06:00"), hours(0, 14, 22, 6)
    for days, extra, off in layers:
        closed = [text(*one).split()[0] for one in days] + [text(*one) for one in off]
        dated = dated.dated(closed, [text(*one) for one in extra])
        closed_days = {day for one in days for day, _ in hours(*one)}
        closed_hours = {hour for one in off for _, hour in hours(*one)}
        marked = {mark for mark in marked if mark[0] not in closed_days}
        marked = {m for m in marked.union(*(hours(*e) for e in extra)) if m[1] not in closed_hours}
    origin, expected = at("2026-12-31"), sorted({h for _, h in marked if 24 <= h < 14 * 24})
    windows = dated.windows(origin + DAY_S, origin + 14 * DAY_S)
    assert [(t - origin) // HOUR for a, b in windows for t in range(a, b, HOUR)] == expected
    if expected:
        end = dated.advance(origin + DAY_S, len(expected) * HOUR)
        assert end == origin + (expected[-1] + 1) * HOUR
