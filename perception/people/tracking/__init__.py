"""The tracker's state, and its steps: prediction, association, correction and lifecycle."""
