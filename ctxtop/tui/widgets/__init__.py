"""The widgets that every screen is built from: a box, a list and a bar of keys."""
