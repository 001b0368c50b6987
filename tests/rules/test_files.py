"""The rules' columns in orders and routings: their spellings, and what is refused."""

import pytest

from scheduler.domain.plans.problems import build_problem
from scheduler.domain.work.jobs import needs_in, needs_text
from scheduler.tables.orders import parse_orders
from scheduler.tables.site import format_site, read_site
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Site
from tests.domain.plant import site

SHOP = site(
    resources={
        **{name: {} for name in ("m1", "m2", "jig 1", "jig 2", "T+S")},
        "crew": {"capacity": 4},
        "oven": {"batch": True},
    }
)


def step_with(column, cell, resources="m1", plant=SHOP):
    text = f'job,operation,resources,duration,quantity,{column}\nJ,1,{resources},60,100,"{cell}"'
    return parse_orders(text.encode(), "orders.csv", plant)[0].operations[0]


def modes(step):
    return [f"{one.resource} {needs_text(needs_in(one.needs))}" for one in step.options]


@pytest.mark.parametrize(
    "typed",
    [
        "jig 1|jig 2+crew*3",
        " JIG1 | Jig-2 + Crew * 3",
        "(jig 1|jig 2) & 3x crew",
        "jig 1 or jig 2 and crew x3",
        "jig 1|jig 2+crew\xd72+crew",
    ],
)
def test_needs_read_the_same_however_they_are_typed(typed):
    assert modes(step_with("needs", typed)) == ["m1 jig 1+crew*3", "m1 jig 2+crew*3"]


def test_choices_that_overlap_mean_different_things_and_a_known_name_stays_whole():
    assert modes(step_with("needs", "jig 1|jig 2 + jig 1|jig 2")) == ["m1 jig 1+jig 2"]
    assert modes(step_with("needs", "m1|m2", "m1|m2")) == ["m1 m2", "m2 m1"]
    assert modes(step_with("needs", "T+S")) == ["m1 T+S"]


def test_with_no_site_a_need_has_one_spelling():
    text = b"job,operation,resources,duration,needs\nA,1,m1,5,Jig 1\nB,1,m2,5,jig-1+M1"
    names = [
        one.name for one in build_problem(Site(), parse_orders(text, "o", Site()), 0).resources
    ]
    assert names == ["Jig 1", "m1", "m2"]


@pytest.mark.parametrize(
    ("typed", "percent"), [("50%", 50), ("50", 50), ("0.5", 50), ("1/3", 33), ("33,4 %", 33)]
)
def test_attention_is_a_share_however_it_is_typed(typed, percent):
    assert step_with("attention", typed).attention_percent == percent


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("needs", "jig 3", "the site has no resource 'jig 3'"),
        ("needs", "crew*5", "needs 5 of 'crew', whose capacity is 4"),
        ("needs", "crew*1.5", "no whole amount"),
        ("needs", "oven", "runs batches, so it cannot be a need"),
        ("needs", "m1", "runs on 'm1', so that cannot be a need too"),
        ("needs", "jig 1, crew", r"write a\+b for both"),
        ("needs", "crew+", r"write a\+b for both"),
        ("needs", "(jig 1+crew)|jig 2", "repeat the row"),
        ("needs", "+".join(["jig 1|jig 2"] * 60), "limit of 1,000 combinations"),
        ("attention", "2", "no share of one operator"),
        ("attention", "150%", "no share of one operator"),
        ("lots", "2.5", "no whole number of lots"),
        ("after_job", "K", "waits for job K, which does not exist"),
        ("after_job", "J", "circle: J -> J"),
        ("not_before", "soon", "is not a date"),
    ],
)
def test_a_bad_cell_is_refused_with_its_row_and_cause(column, cell, cause):
    with pytest.raises(BadInput, match=f"row 2, column {column}: .*{cause}"):
        step_with(column, cell)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("transfer\nJ,1,m1,60,10", "row 2, column transfer: .*needs the operation's quantity"),
        ("quantity,lots\nJ,1,m1,60,3,4", "row 2, column lots: .*4 lots are more than the quantity"),
        ("lots\nJ,1,m1,60,2\nJ,1#2,m1,5,", "row 2, column lots: .*would be named like 1#2"),
        ("lag,max_lag\nJ,1,m1,60,2h,1h", "row 2, column max_lag: .*shorter than the lag"),
        ("needs\nJ,1,m1,60,crew*2", "row 2, column needs: .*give it a capacity in a site file"),
        ("needs\nJ,1,m1,60,a\nJ,1,m1,50,a", "row 3, column resources: row 2 has this operation"),
        ("after_job\nA,1,m1,5,B\nB,1,m1,5,C\nC,1,m1,5,A", "row 2, .*circle: A -> B -> C -> A"),
    ],
)
def test_values_that_do_not_fit_together_are_refused_with_their_row(table, cause):
    with pytest.raises(BadInput, match=cause):
        parse_orders(f"job,operation,resources,duration,{table}".encode(), "orders.csv", Site())


def test_routings_carry_the_rules_through_the_site_file_into_orders(tmp_path):
    routings = b"""part,operation,resources,duration,needs,attention,transfer,lots,max_lag
    axle,turn,m1|m2,2,crew*2,setup,10,4,
    axle,coat,m2,1,,50%,,,0"""
    orders = b"job,part,quantity,after_job,not_before\nA,axle,100,,2027-01-13\nB,axle,3,a,"
    kept = parse_orders(orders, "orders.csv", SHOP, routings=(routings, "routings.csv")).site
    (tmp_path / "site.toml").write_text(format_site(kept))
    exported = read_site(tmp_path / "site.toml")
    assert exported == kept
    large, small = build_problem(exported, parse_orders(orders, "o", exported), 0).jobs
    turn, coat = large.operations[0], large.operations[-1]
    assert turn.modes[1] == ("m2", 3_000, 0, (("crew", 2),)) and turn.attends_setup
    assert turn.transfer == (0.4, 0.4) and turn.not_before and not coat.not_before
    assert (coat.after, coat.attention) == (("turn#1", "turn#2", "turn#3", "turn#4"), 50)
    assert coat.max_lag_s == 0
    assert [step.after_jobs for step in small.operations] == [("A",)] * 3 + [()]


@pytest.mark.parametrize("name", ["crews/j90_5_1", "workers/brandimarte4"])
def test_public_instances_with_needs_load(shared, name):
    path = shared / "data/plants" / name
    plant = read_site(file if (file := path.with_suffix(".toml")).exists() else None)
    text = path.with_suffix(".csv").read_bytes()
    problem = build_problem(plant, parse_orders(text, name, plant), 0)
    every = [mode for job in problem.jobs for step in job.operations for mode in step.modes]
    assert len(every) == len(text.splitlines()) - 1 and any(mode.needs for mode in every)
