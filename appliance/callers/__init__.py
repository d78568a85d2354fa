"""Who is calling: the numbers that the box knows, where they come from, and how they are compared."""
