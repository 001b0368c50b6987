"""How likely jobs are to be on time, when durations are uncertain."""
