"""What Claude Code runs or is configured by: the guard, the status line and their set-up."""
