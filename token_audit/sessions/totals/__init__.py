"""Set a session's requests against the totals that its logs state."""
