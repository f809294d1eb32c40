"""Logs and options in, an answer with its notes out. The command line calls this."""
