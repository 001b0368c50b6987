"""Compiles the jobs, resources, operators and calendars of a problem into arrays."""
