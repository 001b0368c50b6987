"""How long work takes: the pace of one operation, and what is learned from finished ones."""
