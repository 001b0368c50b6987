"""Finds and counts cycles."""
