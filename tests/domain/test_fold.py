"""The fold passes over no event by mistake."""

import pytest

from scheduler.domain import fold
from scheduler.domain.records import EVENT_TYPES, Record
from scheduler.domain.state import State


def test_every_type_of_event_is_either_handled_or_listed_as_ignored():
    assert sorted([*fold.HANDLERS, *fold.IGNORED]) == sorted(EVENT_TYPES)


def test_an_event_with_no_handler_is_refused():
    state = State()
    with pytest.raises(LookupError, match="no handler for event 1, a JobMerged"):
        fold.apply(state, Record(1, "JobMerged", 0, 0, "", b""))
    assert state == State()
