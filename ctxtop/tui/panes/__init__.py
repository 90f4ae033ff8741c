"""The five panes of the inspector."""
