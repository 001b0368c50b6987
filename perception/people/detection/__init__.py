"""Finds people's boxes: the SSD model, and the choice of where and when to run it."""
