"""A file a lever, and the replay that prices them."""
