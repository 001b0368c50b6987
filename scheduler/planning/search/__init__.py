"""Builds first plans and improves them."""
