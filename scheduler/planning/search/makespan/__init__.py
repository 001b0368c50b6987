"""Least makespan for pure job shops and flexible job shops.

`search` gives each thread a `walker`. A walk starts from `dispatch` or from the `population`, and
improves by `tabu` search, which tries `moves` on a `graph`. `bound` says when to stop.
"""

from scheduler.planning.search.makespan.search import MemeticSearch, warm
from scheduler.planning.search.makespan.shop import JobShop, Solution

__all__ = ["JobShop", "MemeticSearch", "Solution", "warm"]
