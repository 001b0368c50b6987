"""Matches a running execution to references, and estimates the time left."""
