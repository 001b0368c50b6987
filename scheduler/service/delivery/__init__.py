"""Sends alarms to boards and webhooks."""
