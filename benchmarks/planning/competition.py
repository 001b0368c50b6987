"""Normalised spectral clustering of a plan, in which operations are close if they compete."""

import numpy as np
from scipy.sparse import coo_array
from sklearn.cluster import KMeans
from sklearn.manifold import spectral_embedding

RIVALS = 3
"""An operation is linked to so many that start next on each resource that it may use."""
DECAY = 4.0
"""In usual durations."""
LEAST_WEIGHT = 0.05


def spectral_labels(model, steps, count, random, *, whole_resources=False):
    """A cluster for each step. With `whole_resources`, a resource's work stays together."""
    affinity = _affinity(model, steps)
    nodes = np.arange(len(steps))
    if whole_resources:
        nodes = np.unique(model.shop.options["resource"][steps["option"]], return_inverse=True)[1]
        affinity = coo_array((affinity.data, (nodes[affinity.row], nodes[affinity.col])))
    seed, matrix = int(random.integers(2**31)), affinity.tocsr()
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    points = spectral_embedding(matrix, n_components=count, random_state=seed, drop_first=False)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return KMeans(count, random_state=seed).fit_predict(points)[nodes]


def _affinity(model, steps):
    """Links rivals for a resource, and steps of a routing, with weight exp(-gap / decay)."""
    shop, place = model.shop, np.full(len(model.shop.ops), -1)
    place[steps["op"]] = np.arange(len(steps))
    rows, resources = place[shop.options["op"]], shop.options["resource"]
    queue = np.lexsort((rows, resources))
    rows, resources = rows[queue], resources[queue]
    rivals = np.concatenate(
        [
            np.column_stack([rows[:-n], rows[n:]])[resources[:-n] == resources[n:]]
            for n in range(1, RIVALS + 1)
        ]
    )
    after = np.repeat(place, shop.ops["end_before"] - shop.ops["first_before"])
    routings = np.column_stack([place[shop.links["op"][: len(after)]], after])
    first, second = np.concatenate([rivals, routings]).T
    gaps = np.maximum(steps["start"][second] - steps["end"][first], 0)
    weights = LEAST_WEIGHT + np.exp(-gaps / (DECAY * shop.terms["unit_s"][0]))
    # However many resources an operation may use, its routing counts as much as its rivals.
    weights[: len(rivals)] /= RIVALS * np.bincount(rows)[rivals[:, 0]]
    ends = np.hstack([[first, second], [second, first]])
    return coo_array((np.tile(weights, 2), tuple(ends)), (len(steps),) * 2)
