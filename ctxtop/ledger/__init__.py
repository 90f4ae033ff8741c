"""Records to turns and blocks: sizes, residency, window, cache, forecast."""
