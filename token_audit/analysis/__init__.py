"""Pure functions over sessions: figures in, rows out."""
