"""The commands for orders, plans and the site."""
