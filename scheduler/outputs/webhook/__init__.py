"""What a webhook is told, in which format, and what its answer means."""
