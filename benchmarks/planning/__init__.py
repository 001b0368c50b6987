"""The planner beside CP-SAT: on public instances, on generated plants, and at scale."""
