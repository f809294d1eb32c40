"""Find files, and turn their bytes into JSON records. No log format is known here."""
