"""What cameras are told, and what follows from what they see."""
