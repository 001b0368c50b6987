"""A shift on real processes, while they are killed and their links are cut."""
