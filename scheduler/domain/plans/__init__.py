"""Turns state into the planner's problem, and its proposals into revisions."""
