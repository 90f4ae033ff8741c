"""A file a rule; its docstring is its explanation."""
