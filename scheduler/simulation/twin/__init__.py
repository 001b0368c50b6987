"""A twin of a shop, built from its own bookings."""
