"""The planner's child process, and the service's side of it."""
