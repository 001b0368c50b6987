"""Watches live cameras and reports to the scheduler."""
