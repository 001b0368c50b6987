"""Finds falls and people who lie, and follows each person who is down."""
