"""What differs between SQLite and PostgreSQL, and how either is opened, upgraded and locked."""
