"""The problem that planning takes and the plan that it returns, as plain data."""
