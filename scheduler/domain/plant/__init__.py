"""The site: its resources, calendars, operators and settings."""
