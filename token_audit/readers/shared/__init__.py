"""What readers have in common: their base class, and ways to read values and counts."""
