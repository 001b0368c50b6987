"""The writer's helpers: its newest events, its watch on the clock, and its recovery."""
