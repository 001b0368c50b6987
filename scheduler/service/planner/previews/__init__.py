"""Plans that might be: tried on a copy, shown, and published as shown once confirmed."""
