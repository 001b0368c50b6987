"""The incremental clustering against `eigsh` from scratch, on simulated plans.

Run with `python -m benchmarks.clustering`. Times are CPU time on one thread.
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import eigsh
from threadpoolctl import threadpool_limits

from benchmarks.reporting import report
from scheduler.planning.spectral import Clustering, Intervals, warm


def doulamis_workload(count: int, resources: int, random: np.random.Generator) -> Intervals:
    """100 operations an interval, starting and ending within three, on identical resources."""
    times = np.sort(random.uniform(0, 3, (count, 2)), axis=1) + (np.arange(count) // 100)[:, None]
    options = np.tile(np.arange(resources), count)
    return Intervals(np.arange(count), *times.T, np.arange(count + 1) * resources, options)


def dense_plan(count: int, resources: int, random: np.random.Generator, cell: int = 0) -> Intervals:
    """Busy resources. Each operation could also run on two others of its cell (default: any)."""
    cell = cell or resources
    resource = np.arange(count) % resources
    duration = random.uniform(10, 60, (count // resources, resources))
    end = np.cumsum(duration + random.exponential(3, duration.shape), axis=0).ravel()
    shifts = np.cumsum(random.integers(1, (cell + 1) // 2, (count, 3)) * [0, 1, 1], axis=1)
    options = (resource // cell * cell)[:, None] + (resource[:, None] + shifts) % cell
    start = end - duration.ravel()
    return Intervals(np.arange(count), start, end, np.arange(count + 1) * 3, options.ravel())


def overrun(old: Intervals, random: np.random.Generator, share: float = 0.0) -> Intervals:
    """One operation runs up to twice as long, and pushes back `share` of all the operations."""
    start, end = old.start.copy(), old.end.copy()
    row = random.integers(len(old))
    delay = random.random() * (end[row] - start[row])
    end[row] += delay
    pushed = (random.random(len(old)) < share) * random.random(len(old)) * delay
    return Intervals(old.ids, start + pushed, end + pushed, old.option_start, old.option_resource)


def turnover(old: Intervals, random: np.random.Generator) -> Intervals:
    """One operation completes, and a like one arrives at another time."""
    ids, start, end = old.ids.copy(), old.start.copy(), old.end.copy()
    row, other = random.integers(len(old), size=2)
    ids[row] = ids.max() + 1
    start[row], end[row] = end[other], end[other] + end[row] - start[row]
    return Intervals(ids, start, end, old.option_start, old.option_resource)


def timed_ms(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.process_time()
    return work(), 1000 * (time.process_time() - began)


def against_eigsh(make: Callable[..., Intervals], count: int, resources: int) -> dict[str, Any]:
    """1,000 overruns. The update's time includes the affinity and restarts; eigsh's does not."""
    random = np.random.default_rng(1)
    intervals = make(count, resources, random)
    (part,) = Clustering(intervals).parts
    ours, theirs, kept, restarts = [], [], [], 0
    for change in range(1, 1001):
        intervals = overrun(intervals, random)
        restarted, ms = timed_ms(partial(part.update_subspace, intervals))
        ours.append(ms)
        restarts += restarted
        if change % 50 == 0:
            matrix = csr_array(tuple(part.affinity), (count, count), np.float64)
            basis = np.linalg.qr(part.subspace.vectors.astype(np.float64)).Q
            (values, _), ms = timed_ms(partial(eigsh, matrix, basis.shape[1], which="LA"))
            theirs.append(ms)
            kept.append(np.sum(basis * (matrix @ basis)) / values.sum())
    return {
        "plan": make.__name__,
        "operations": count,
        "resources": resources,
        "update ms": np.mean(ours),
        "eigsh ms": np.mean(theirs),
        "times faster": np.mean(theirs) / np.mean(ours),
        "least trace kept %": 100 * min(kept),
        "restarts": restarts,
    }


def whole_update(count: int, resources: int, cell: int, change: str) -> dict[str, Any]:
    """`Clustering.update`, with k-means and matching."""
    changes = {"one": overrun, "a third": partial(overrun, share=1 / 3), "turnover": turnover}
    random = np.random.default_rng(2)
    intervals = dense_plan(count, resources, random, cell)
    clustering, results = Clustering(intervals), []
    for _ in range(100):
        intervals = changes[change](intervals, random)
        results.append(timed_ms(partial(clustering.update, intervals)))
    times = [ms for _, ms in results]
    return {
        "operations": count,
        "groups": f"{resources // cell} of {cell}",
        "change": change,
        "median ms": np.median(times),
        "p99 ms": np.percentile(times, 99),
        "restarts in 100": sum(kind == "restart" for kind, _ in results),
    }


def first_build(count: int, resources: int) -> dict[str, Any]:
    intervals = dense_plan(count, resources, np.random.default_rng(3))
    clustering, build_ms = timed_ms(partial(Clustering, intervals))
    _, read_ms = timed_ms(clustering.distances)
    tracemalloc.start()
    Clustering(intervals)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "operations": count,
        "resources": resources,
        "build ms": build_ms,
        "distances ms": read_ms,
        "peak MB": peak_bytes / 1e6,
    }


def main() -> None:
    warm()
    plans = [(doulamis_workload, 1000, resources) for resources in (20, 50, 80)]
    plans += [(doulamis_workload, 4000, 50), (dense_plan, 1000, 20), (dense_plan, 4000, 50)]
    with threadpool_limits(1):
        report("clustering-eigsh", [against_eigsh(*plan) for plan in plans])
    plants = [(1000, 50, 50), (1000, 50, 5), (10_000, 200, 200), (10_000, 200, 5)]
    changes = ["one", "a third", "turnover"]
    report("clustering-update", [whole_update(*p, change) for p in plants for change in changes])
    sizes = [(1000, 50), (5000, 50), (100_000, 500)]
    report("clustering-build", [first_build(*size) for size in sizes])


if __name__ == "__main__":
    main()
