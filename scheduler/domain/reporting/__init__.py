"""Figures about a past period."""
