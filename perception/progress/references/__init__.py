"""Stores, teaches and learns the references of a recipe."""
