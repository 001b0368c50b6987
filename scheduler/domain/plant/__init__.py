"""The site's settings and their changes."""
