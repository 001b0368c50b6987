import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scheduler.planning.search.makespan import (
    JobShop,
    MemeticSearch,
    Solution,
    graph,
    moves,
    tabu,
    walker,
)


def random_shop(seed, jobs, steps, machines, options=1, releases=0, longest=20):
    """Jobs may come back to a machine, and an operation may list a machine twice."""
    random = np.random.default_rng(seed)
    job_start = np.cumsum([0, *random.integers((steps + 1) // 2, steps + 1, jobs)])
    option_start = np.cumsum([0, *random.integers(1, options + 1, job_start[-1])])
    return JobShop(
        job_start,
        option_start,
        random.integers(machines, size=option_start[-1]) * 7,
        random.integers(1, longest + 1, option_start[-1]),
        random.integers(releases + 1, size=job_start[-1]),
    )


def assert_valid(shop, solution):
    option, start = solution.option, solution.start
    assert (shop.option_start[:-1] <= option).all()
    assert (option < shop.option_start[1:]).all()
    end, machine = start + shop.option_duration[option], shop.option_machine[option]
    assert (start >= shop.release).all()
    assert (start[1:] >= end[:-1])[np.diff(shop.job) == 0].all()
    order = np.lexsort((start, machine))
    assert (start[order][1:] >= end[order][:-1])[np.diff(machine[order]) == 0].all()
    assert solution.lower_bound <= solution.makespan == end.max()


def optimum(shop):
    """By trying every order of the jobs' steps with every choice of options."""

    def finish(following, job_free, machine_free):
        best = None
        for job, step in enumerate(following):
            if step == shop.job_start[job + 1]:
                continue
            for option in range(shop.option_start[step], shop.option_start[step + 1]):
                machine = shop.option_machine[option]
                ready = max(job_free.get(job, 0), machine_free.get(machine, 0), shop.release[step])
                end = ready + shop.option_duration[option]
                rest = [*following[:job], step + 1, *following[job + 1 :]]
                found = finish(rest, job_free | {job: end}, machine_free | {machine: end})
                best = min(best or found, found)
        return best or max(job_free.values())

    return finish(list(shop.job_start[:-1]), {}, {})


shops = st.builds(
    random_shop,
    st.integers(0, 2**32),
    jobs=st.integers(1, 15),
    steps=st.integers(1, 10),
    machines=st.integers(1, 8),
    options=st.integers(1, 4),
    releases=st.sampled_from([0, 50]),
    longest=st.sampled_from([2, 20, 10**12]),
)


@given(shops, st.integers(1, 3))
def test_any_shop_gets_a_valid_plan(shop, threads):
    assert_valid(shop, MemeticSearch(shop, threads=threads).run(iterations=12_000))


@given(shops, st.floats(0, 0.5), st.floats(0.6, 1))
def test_a_window_keeps_exact_times_and_never_harms_the_whole_plan(shop, low, high):
    first = MemeticSearch(shop).run(seconds=0)
    order, option = np.argsort(first.start, kind="stable"), first.option.copy()
    low, high = int(low * shop.size), int(high * shop.size)
    search = tabu.TabuSearch(shop, np.random.default_rng(0))
    search.open(order, option, low, high)
    search.advance(200, 200, 0)
    _, whole = graph.load(graph.empty_graph(shop), order, option, 0, shop.size)
    assert whole <= first.makespan
    moved = search._graph
    order[low:high] = moved.order
    anew, _ = graph.load(
        graph.empty_graph(shop), order, moved.nodes["option"][:-1].astype(int), 0, shop.size
    )
    for field in ("end", "tail"):
        np.testing.assert_array_equal(
            moved.nodes[field][moved.order], anew.nodes[field][moved.order]
        )


def test_runs_of_operations_join_to_the_longest_path_through_them():
    random = np.random.default_rng(0)
    for ready, duration, tail in random.integers(1, 30, (50, 3, 4)).tolist():
        run, end, longest = (0, 0, 0, 0), 10, 0
        for r, d, t in zip(ready, duration, tail, strict=True):
            run = moves._join.py_func(run, (d, r + d, d + t, r + d + t), 1)
            end = max(end, r) + d
            longest = max(longest, end + t)
        assert moves._longest.py_func(10, run, 15) == max(longest, end + 15)


@pytest.mark.parametrize(("seed", "releases"), list(itertools.product(range(12), [0, 30])))
def test_a_tiny_shop_gets_its_optimum(seed, releases):
    shop = random_shop(seed, jobs=3, steps=2, machines=3, options=2, releases=releases)
    assert MemeticSearch(shop).run(iterations=20_000).makespan == optimum(shop)


def test_a_large_shop_is_improved_window_by_window():
    shop = random_shop(1, jobs=50, steps=60, machines=40, options=2, releases=100)
    assert shop.size > 1.5 * walker.LEAST_WINDOW
    search = MemeticSearch(shop, threads=2)
    first, later = search.run(iterations=1), search.run(iterations=10_000)
    assert_valid(shop, later)
    assert later.makespan < 0.97 * first.makespan


def test_the_search_ends_when_it_reaches_the_lower_bound():
    shop = random_shop(2, jobs=200, steps=5, machines=6)
    solution = MemeticSearch(shop, threads=2).run(seconds=10**6)
    assert_valid(shop, solution)
    assert solution.optimal


def test_a_seed_and_an_iteration_limit_repeat_exactly():
    shop = random_shop(3, jobs=15, steps=15, machines=12, options=2)
    a, b, c = (MemeticSearch(shop, seed, threads=3).run(iterations=40_000) for seed in (1, 1, 2))
    assert a.start.tolist() == b.start.tolist() != c.start.tolist()
    assert a.option.tolist() == b.option.tolist()


def test_a_resumed_search_never_gets_worse():
    shop = random_shop(4, jobs=20, steps=20, machines=15)
    search = MemeticSearch(shop, threads=2)
    found = [search.run(seconds=seconds) for seconds in (0, 0, 0.01, 0.05, 0.05)]
    for earlier, later in itertools.pairwise(found):
        assert_valid(shop, earlier)
        assert later.makespan <= earlier.makespan


def test_the_result_is_no_worse_than_the_given_start():
    shop = random_shop(5, jobs=15, steps=15, machines=12, options=2)
    good = MemeticSearch(shop).run(iterations=20_000)
    assert MemeticSearch(shop, seed=9, start=good).run(iterations=1).makespan <= good.makespan


def test_no_work_takes_no_time():
    solution = MemeticSearch(JobShop([0], [0], [], [])).run(seconds=1)
    assert (solution.makespan, solution.optimal) == (0, True)


@pytest.mark.parametrize(
    "arrays",
    [
        ([0, 1], [0, 0], [], []),
        ([0, 1], [0, 1], [0], [0]),
        ([0, 2], [0, 1], [0], [5]),
        ([0, 1], [0, 2], [0], [5]),
        ([0, 1], [0, 1], [0], [5], [-1]),
    ],
)
def test_arrays_that_are_no_shop_are_refused(arrays):
    with pytest.raises(ValueError, match="must"):
        JobShop(*arrays)


@pytest.mark.parametrize(("option", "start"), [([0], [0]), ([1, 0], [0, 5]), ([0, 1], [5, 0])])
def test_a_start_that_does_not_fit_the_shop_is_refused(option, start):
    shop = JobShop([0, 2], [0, 1, 2], [0, 1], [5, 5])
    with pytest.raises(ValueError, match="a solution must"):
        MemeticSearch(shop, start=Solution(np.array(option), np.array(start)))
