"""The data behind the planner's pages."""
