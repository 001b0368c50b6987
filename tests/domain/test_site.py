import pytest

from scheduler.domain.commands import site_changes
from scheduler.domain.facts import stamp
from scheduler.domain.plans.problems import resources_of
from scheduler.domain.plant.site import add_resources, check_site
from taktsight_api.errors import BadInput, Failure, Stale
from taktsight_api.v1.work_pb2 import Downtime
from tests.domain.plant import DAY, HOUR, MONDAY, Plant, job, put, site, workshop

SETUP = {"from": "steel", "to": "brass", "minutes": 20}


def load(plant, **resources):
    return plant.do(site_changes.import_site_file(plant.state, site(resources=resources)))


def edit(plant, **resources):
    return plant.do(site_changes.update_site(plant.state, site(resources=resources), ["resources"]))


def capacities(plant):
    return {name: resource.capacity for name, resource in plant.state.site.resources.items()}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"timezone": "Europe/Berlinn"}, "timezone: 'Europe/Berlinn'"),
        ({"timezone": "../etc"}, "timezone"),
        ({"calendars": {"day": {"shifts": ["Mo-Xy 8-16"]}}}, "calendars.day.shifts"),
        ({"calendars": {"day": {"shifts": ["8-16"], "closed": ["2027-02-30"]}}}, "2027-02-30"),
        ({"resources": {"saw": {"calendar": "night"}}}, "no calendar 'night'"),
        ({"resources": {"saw": {"capacity": 0}}}, "resources.saw.capacity"),
        ({"resources": {"oven": {"capacity": 3, "setups": [SETUP]}}}, "capacity above one"),
        ({"resources": {"saw": {"setups": [SETUP, SETUP]}}}, "twice"),
        ({"resources": {"saw": {"camera": "cam", "zone": "bay"}}}, "no zone 'bay'"),
        ({"boards": {"hall": {"port": "/dev/ttyACM0", "zones": ["cam/bay"]}}}, "boards.hall.zones"),
        ({"planning": {"objective": "speed"}}, "tardiness, gain, makespan"),
    ],
)
def test_a_faulty_site_is_refused_by_name(fields, words):
    with pytest.raises(BadInput, match=words):
        check_site(site(**fields))


def test_a_secret_put_where_its_variable_belongs_is_refused_and_not_repeated():
    with pytest.raises(BadInput) as refusal:
        check_site(site(webhooks={"chat": {"url_env": "URL", "secret_env": "hunter-2"}}))
    assert "hunter" not in str(refusal.value)


def test_a_restart_with_the_same_file_keeps_edits_made_since():
    plant = Plant()
    load(plant, saw={"capacity": 1})
    edit(plant, saw={"capacity": 2})
    assert load(plant, saw={"capacity": 1}) == []
    assert capacities(plant) == {"saw": 2}


def test_a_changed_file_applies_only_its_changes():
    plant = Plant()
    load(plant, saw={"capacity": 1}, old={}, oven={"capacity": 3})
    edit(plant, saw={"capacity": 2}, old={}, oven={"capacity": 3}, bench={})
    load(plant, saw={"capacity": 1}, oven={"capacity": 4}, mill={})
    assert capacities(plant) == {"saw": 2, "oven": 4, "bench": 0, "mill": 0}


def test_a_value_changed_in_both_keeps_the_edit_and_a_notice_names_it_once():
    plant = Plant()
    load(plant, saw={"capacity": 1}, mill={})
    edit(plant, saw={"capacity": 2}, mill={"capacity": 5})
    changed = {"saw": {"capacity": 3, "stop_minutes": 9}, "oven": {}}
    load(plant, **changed)
    assert capacities(plant) == {"saw": 2, "mill": 5, "oven": 0}
    assert plant.state.site.resources["saw"].stop_minutes == 9
    assert plant.alarm.text.endswith(
        "running site's values hold: resources.mill, resources.saw.capacity"
    )
    assert load(plant, **changed) == []


def test_a_first_file_outranks_the_running_site_and_removes_nothing():
    plant = Plant()
    edit(plant, saw={"capacity": 2}, mill={"capacity": 5})
    load(plant, saw={"capacity": 3})
    assert capacities(plant) == {"saw": 3, "mill": 5}
    assert plant.alarm.text.endswith("file's values hold: resources.saw.capacity")


def test_holidays_from_the_file_and_from_an_edit_are_both_kept():
    def closed(*days):
        return site(
            calendars={"day": {"shifts": ["8-16"], "closed": [f"2027-05-{d}" for d in days]}}
        )

    plant = Plant()
    plant.do(site_changes.import_site_file(plant.state, closed(10, 11)))
    plant.do(site_changes.update_site(plant.state, closed(10, 11, 12), ()))
    plant.do(site_changes.import_site_file(plant.state, closed(11, 13)))
    assert plant.state.site.calendars == closed(11, 12, 13).calendars
    assert not plant.state.alarms


def test_a_file_that_no_longer_fits_is_left_out_with_a_notice():
    plant = Plant()
    load(plant, saw={}, **{"cell-1": {}})
    plant.change(put(job("J1")))
    load(plant, saw={})
    assert set(plant.state.site.resources) == {"saw", "cell-1"}
    assert "not applied" in plant.alarm.text
    assert "cell-1" in plant.alarm.text


def test_unlisted_and_new_resources_work_the_default_hours():
    hours = site(calendars={"day": {"shifts": ["Mon-Fri 08:00-16:00"]}}, default_calendar="day")
    [unlisted] = resources_of(Plant(hours).state, ["saw"])
    assert unlisted.calendar.open_s(MONDAY, MONDAY + 7 * DAY) == 40 * HOUR
    add_resources(hours, ["saw"])
    assert hours.resources["saw"].calendar == "day"


def test_a_resource_that_open_work_needs_cannot_go():
    plant = Plant(workshop(), job("J1"))
    with pytest.raises(Failure, match=r"J1.*cell-1"):
        edit(plant, saw={})
    plant.finish()
    assert edit(plant, saw={}) == ["SiteConfigured"]


def test_a_stale_site_is_refused():
    with pytest.raises(Stale):
        Plant(workshop()).do(site_changes.update_site(Plant(workshop()).state, site(etag="9"), ()))


def test_a_downtime_lasts_until_it_is_ended_and_is_forgotten_a_day_later():
    plant = Plant(workshop())
    plant.do(site_changes.create_downtime(plant.state, "belt", Downtime(resource="saw"), plant.now))
    [outage] = resources_of(plant.state, ())[-1].outages
    assert (outage.start, outage.end) == (MONDAY, None)
    ended = Downtime(name="downtimes/belt", end_time=stamp(MONDAY + HOUR))
    plant.do(site_changes.update_downtime(plant.state, ended, ()))
    assert plant.wait(DAY) == []
    assert plant.wait(HOUR) == ["DowntimeRemoved"]
