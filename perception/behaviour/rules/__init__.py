"""Applies a site's rules to what the workers do, and follows each anomaly."""
