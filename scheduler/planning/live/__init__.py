"""Repairs and improves a published plan while facts arrive."""
