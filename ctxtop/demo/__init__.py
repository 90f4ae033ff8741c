"""Generated sessions."""
