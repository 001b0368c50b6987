"""Synthetic training data: a mannequin, virtual cameras, and the errors of BlazePose."""
