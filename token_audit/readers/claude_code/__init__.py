"""Claude Code: its transcripts, what a headless run prints, and its telemetry."""
