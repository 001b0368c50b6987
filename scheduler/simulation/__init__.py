"""The real domain and planner in a closed loop with a simulated shop floor."""
