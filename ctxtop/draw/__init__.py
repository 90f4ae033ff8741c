"""Numbers to styled text."""
