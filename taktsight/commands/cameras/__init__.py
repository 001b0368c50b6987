"""The commands that read video, or prepare its models."""
