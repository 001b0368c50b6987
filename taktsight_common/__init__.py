"""What the scheduler and perception both use, apart from the API."""
