"""The plan as a graph of routings and lanes, and the moves on its critical paths.

`building` makes the `arrays`, `timing` keeps them timed, and `sequences` edits them. For the
makespan, `tabu` search tries the `neighbours` of a longest path. For a sum over jobs, `cooling`
anneals over the `shifts` of the jobs that cost.
"""
