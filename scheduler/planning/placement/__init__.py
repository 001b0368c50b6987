"""Compiles a problem to arrays, and turns an order of operations into times."""
