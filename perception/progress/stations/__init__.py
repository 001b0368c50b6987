"""Ties the cycles at a station to the operation that runs there."""
