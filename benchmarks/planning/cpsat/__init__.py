"""CP-SAT as the peer in benchmarks and the oracle in tests. It shares no code with the planner."""
