"""The round of the search that shortens the makespan.

`search` gives each thread a `walker`. A walk starts from the plan so far, from `dispatch` or from
the `population`, and improves by tabu search on the graph. `bound` says when to stop. Starts and
bound see only the bare `shop`.
"""
