"""Results as text, CSV, JSON and Markdown. No figure is worked out here."""
