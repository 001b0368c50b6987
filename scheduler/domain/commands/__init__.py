"""What people and the MES ask for: each command checks its request, and then yields facts."""
