"""A memory profiler for Claude Code's context window. No module of this package is public API."""

__version__ = "0.1.0"
