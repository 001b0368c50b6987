"""Names a person's pose from their landmarks."""
