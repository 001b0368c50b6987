"""What jobs, running work and stops mean, for the commands, the fold and the planner alike."""
