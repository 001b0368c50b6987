"""Every command, RPC and console route, on a small input and on ten times the usual size."""
