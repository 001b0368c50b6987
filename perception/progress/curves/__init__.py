"""Describes motion as channels over time."""
