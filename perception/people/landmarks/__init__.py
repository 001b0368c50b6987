"""Finds a body's landmarks in a box, and carries them from frame to frame."""
