"""Reads users' orders and sites, and writes plans and listings."""
