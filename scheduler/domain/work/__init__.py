"""Jobs and operations: their rules, their changes and the reports of their progress."""
