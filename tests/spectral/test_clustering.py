import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from benchmarks.clustering import dense_plan, doulamis_workload, overrun, turnover
from scheduler.planning.spectral import Clustering, Intervals, affinity


def intervals(operations):
    """From {id: (start, end, resources)}."""
    rows = list(operations.values())
    return Intervals(
        list(operations),
        [start for start, _, _ in rows],
        [end for _, end, _ in rows],
        np.cumsum([0] + [len(resources) for _, _, resources in rows]),
        [resource for _, _, resources in rows for resource in resources],
    )


def chains(eligible, length=40, first_id=0):
    """A back-to-back chain for each list of resources, staggered so that chains never meet."""
    step = 100 / len(eligible)
    return {
        first_id + chain * length + k: (100 * k + step * chain, 100 * k + 100 + step * chain, its)
        for chain, its in enumerate(eligible)
        for k in range(length)
    }


def dense(part):
    count = len(part.group.rows)
    return csr_array(tuple(part.affinity), (count, count), np.float64).toarray()


def trace_kept(part):
    matrix, basis = dense(part), np.linalg.qr(part.subspace.vectors.astype(float)).Q
    return np.trace(basis.T @ matrix @ basis) / np.linalg.eigvalsh(matrix)[-basis.shape[1] :].sum()


def first_choices(clustering, state):
    ranked = np.lexsort((clustering.distances(), state.option_rows()))
    return state.option_resource[ranked[state.option_start[:-1]]]


def test_the_affinity_links_an_operation_to_the_first_that_could_follow_it():
    state = dense_plan(120, 12, np.random.default_rng(0))
    (part,) = Clustering(state).parts
    eligible = [set(row) for row in state.option_resource.reshape(-1, 3)]
    gaps = np.full((120, 120), np.inf)
    for i in range(120):
        later = [j for j in np.argsort(state.start) if state.start[j] >= state.end[i]]
        first = [j for j in later if eligible[i] & eligible[j]][: affinity.SUCCESSORS]
        gaps[i, first] = state.start[first] - state.end[i]
    _, decay = affinity.succession(part.group, state.start, state.end, 0.0)
    weights = np.exp(-gaps / decay) * (gaps < affinity.LONGEST_GAP * decay)
    weights += weights.T
    roots = np.sqrt(weights.sum(axis=1) + affinity.DEGREE_FLOOR)
    np.testing.assert_allclose(dense(part), weights / np.outer(roots, roots), atol=1e-6)


@pytest.mark.parametrize("length", [5, 40])
def test_operations_that_follow_each_other_share_a_resource_despite_repeated_eigenvalues(length):
    state = intervals(chains([[0, 1, 2, 3]] * 4, length))
    choices = first_choices(Clustering(state), state).reshape(4, length)
    assert sorted(map(set, choices.tolist()), key=min) == [{0}, {1}, {2}, {3}]


def test_a_cluster_goes_to_a_resource_that_its_operations_may_use():
    state = intervals(chains([[7, 3], [3], [5, 7]], length=10))
    choices = first_choices(Clustering(state), state).reshape(3, 10)
    assert list(map(set, choices.tolist())) == [{7}, {3}, {5}]


@pytest.mark.parametrize("make", [doulamis_workload, dense_plan])
def test_single_changes_are_followed_incrementally_and_keep_the_ky_fan_trace(make):
    random = np.random.default_rng(1)
    state = make(400, 10, random)
    clustering, kinds = Clustering(state), []
    for step in range(120):
        state = (turnover if step % 3 == 0 else overrun)(state, random)
        kinds.append(clustering.update(state))
        if step % 20 == 19:
            assert trace_kept(clustering.parts[0]) > 0.98
    assert kinds.count("incremental") > 108


def test_a_wholly_different_plan_forces_a_restart():
    clustering = Clustering(doulamis_workload(400, 10, np.random.default_rng(1)))
    assert clustering.update(doulamis_workload(400, 10, np.random.default_rng(2))) == "restart"
    assert trace_kept(clustering.parts[0]) > 0.98


def test_a_plant_that_fills_up_from_nothing_and_empties_again_keeps_the_trace():
    full = doulamis_workload(300, 12, np.random.default_rng(3))
    clustering = Clustering(intervals({}))
    for count in [*range(20, 300, 7), *range(300, 40, -37)]:
        options = full.option_start[: count + 1], full.option_resource[: 12 * count]
        clustering.update(
            Intervals(full.ids[:count], full.start[:count], full.end[:count], *options)
        )
        assert trace_kept(clustering.parts[0]) > 0.95


def test_a_change_leaves_other_groups_of_resources_alone():
    operations = chains([[0, 1]] * 2) | chains([[2, 3]] * 2, first_id=1000)
    clustering = Clustering(intervals(operations))
    before = clustering.distances()
    operations[3] = (300, 450, [0, 1])
    del operations[9]
    clustering.update(intervals(operations))
    np.testing.assert_array_equal(clustering.distances()[-160:], before[-160:])
    assert not np.array_equal(clustering.distances()[:16], before[:16])


def test_groups_that_wait_for_their_turn_catch_up():
    random = np.random.default_rng(4)
    state = dense_plan(500, 50, random, cell=5)
    clustering, moved = Clustering(state), overrun(state, random, share=1)
    clustering.update(moved)
    assert any(part.drift(moved) for part in clustering.parts)
    clustering.update(moved)
    assert not any(part.drift(moved) for part in clustering.parts)


def test_a_resource_that_shares_no_work_needs_no_eigenvectors():
    clustering = Clustering(intervals({k: (k, k + 1, [k % 2]) for k in range(5)}))
    assert clustering.parts == []


@pytest.mark.parametrize("count", [1, 3, 200])
def test_operations_that_all_overlap_have_degree_zero_and_do_no_harm(count):
    operations = {k: (0, 10, [0, 1, 2, 3]) for k in range(count)}
    clustering = Clustering(intervals(operations))
    clustering.update(intervals(operations | {0: (0, 11, [0, 1, 2, 3])}))
    assert (clustering.distances() <= 2.001).all()


def test_more_resources_than_clusters_all_get_one():
    state = doulamis_workload(300, 150, np.random.default_rng(5))
    distances = Clustering(state).distances().reshape(300, 150)
    assert len(np.unique(distances, axis=1).T) == 128


def test_a_seed_repeats_exactly():
    def run(seed):
        random = np.random.default_rng(6)
        state = dense_plan(300, 10, random)
        clustering = Clustering(state, seed)
        for share in (0, 1, 0):
            state = overrun(state, random, share)
            clustering.update(state)
        return clustering.distances().tolist()

    assert run(1) == run(1) != run(2)


@pytest.mark.parametrize(
    "arrays",
    [
        ([1], [0], [np.nan], [0, 1], [0]),
        ([1], [0], [1], [0, 2], [0]),
        ([1], [0], [1], [0, 1], [-1]),
        ([1, 2], [0], [1], [0, 1], [0]),
    ],
)
def test_arrays_that_do_not_fit_together_are_refused(arrays):
    with pytest.raises(ValueError, match=r"must|needs"):
        Intervals(*arrays)


@given(st.integers(0, 2**32), st.lists(st.sampled_from([0, 1, 5, 60, 70, 150]), max_size=5))
def test_any_series_of_plants_gets_a_distance_for_each_option(seed, sizes):
    random = np.random.default_rng(seed)
    clustering = Clustering(intervals({}), seed)
    for size in sizes:
        resources, horizon = random.choice([3, 12, 90]), random.choice([1, 5, 1000])
        operations = {}
        for key in random.permutation(200)[:size]:
            start = random.integers(horizon)
            eligible = random.permutation(resources)[: random.integers(4)].tolist()
            operations[key] = (start, start + random.integers(3), eligible)
        state = intervals(operations)
        clustering.update(state)
        assert len(distances := clustering.distances()) == len(state.option_resource)
        assert (distances <= 2.001).all()


def test_the_subspace_recovers_when_nearly_all_that_it_described_completes():
    linked = chains([[0, 1, 2, 3]] * 4)
    weak = {1000 + k: (9000 + 20 * k, 9012 + 20 * k, [0, 1, 2, 3]) for k in range(300)}
    clustering = Clustering(intervals(linked | weak))
    clustering.update(intervals(weak | {0: linked[0], 1: linked[1]}))
    assert trace_kept(clustering.parts[0]) > 0.95
