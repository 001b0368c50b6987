"""Reaches a network camera: TLS, logins, and the cause when it does not open."""
