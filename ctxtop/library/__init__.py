"""Many sessions on disk: discovery, watching, history."""
