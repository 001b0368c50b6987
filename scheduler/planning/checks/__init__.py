"""Validates, scores and explains a finished plan. It shares no code with the placer."""
