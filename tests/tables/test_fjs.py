import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scheduler.planning.model.problem import Objective
from scheduler.tables.fjs import is_instance, read_fjs
from taktsight_api.errors import BadInput


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("fjs") / "shop.fjs"

    def read(text):
        path.write_bytes(text.encode())
        return read_fjs(path)

    return read


def test_everything_counts_from_one_and_operations_run_in_order(read):
    problem = read("2 3 1.5\n2 2 1 5 2 6 1 3 4\n1 1 2 7\n")
    steps = [(j.name, o.name, o.durations_s, o.after) for j in problem.jobs for o in j.operations]
    assert steps == [
        ("1", "1", {"1": 5, "2": 6}, ()),
        ("1", "2", {"3": 4}, ("1",)),
        ("2", "1", {"2": 7}, ()),
    ]
    assert [resource.name for resource in problem.resources] == ["1", "2", "3"]
    assert (problem.now, problem.objective) == (0, Objective.MAKESPAN)


OPTIONS = st.dictionaries(st.sampled_from("1234"), st.integers(0, 999), min_size=1)


@given(
    st.lists(st.lists(OPTIONS, min_size=1, max_size=3), min_size=1, max_size=3),
    st.sampled_from([" ", "\t", "   "]),
    st.sampled_from(["\n", "\r\n", " \n\n"]),
)
def test_any_instance_is_read_back_whatever_its_white_space(read, jobs, gap, newline):
    lines = [[len(jobs), 4]]
    for job in jobs:
        lines.append([len(job)])
        for options in job:
            lines[-1] += [len(options), *(n for pair in options.items() for n in pair)]
    problem = read(newline.join(gap.join(map(str, line)) for line in lines))
    assert [[step.durations_s for step in job.operations] for job in problem.jobs] == jobs


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("job,operation", "line 1: must hold the numbers"),
        ("2 1\n1 1 1 5", "line 1: promises 2 jobs, and 1 follow"),
        ("1 999999999\n1 1 1 5", "limit of 100,000 machines"),
        ("1 1\n2 1 1 5", "line 2: ends within operation 2"),
        ("1 1\n1 1 1 5 9", "line 2: goes on after"),
        ("1 1\n1 1 2 5", "line 2: .* names machine 2 of 1"),
        ("1 1\n2 1 0 5 1 1 5", "one too many"),
        ("1 2\n1 0", "line 2: operation 1 has no machine"),
        ("1 1\n1 1 1 -5", "line 2: '-5' is not a whole number"),
    ],
)
def test_a_bad_instance_is_refused_with_its_line(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


def test_the_published_instances_have_their_published_sizes(shared):
    folder = shared / "data/scheduling"
    known = list(csv.DictReader((folder / "best-known.csv").read_text().splitlines()))
    assert known
    for row in known:
        jobs = read_fjs(folder / f"{row['name']}.fjs").jobs
        assert len(jobs) == int(row["jobs"])
        assert sum(len(job.operations) for job in jobs) == int(row["operations"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("shop.fjs", "2 2\n2 1 0 5 1 1 6\n2 1 1 7 1 0 8\n"),
        ("ft02", " instance ft02\n +++++\n A 2x2 shop\n 2 2\n 0 5 1 6\n 1 7 0 8\n +++++\n"),
        ("shop.txt", "2\t2\r\n0\t5\t1\t6\r\n1\t7\t0\t8\r\n"),
    ],
)
def test_machines_may_count_from_zero_and_the_or_librarys_text_is_read(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    assert is_instance(path)
    problem = read_fjs(path)
    steps = [[step.durations_s for step in job.operations] for job in problem.jobs]
    assert steps == [[{"0": 5}, {"1": 6}], [{"1": 7}, {"0": 8}]]
    assert [resource.name for resource in problem.resources] == ["0", "1"]
    (path := tmp_path / "orders.txt").write_text("job\toperation\tmachine\tduration\n1\t1\t1\t5\n")
    assert not is_instance(path)
