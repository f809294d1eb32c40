"""From files to sessions: find, read, merge duplicates and form turns."""
