"""Count each request once, however many rows, files or formats repeat it."""
