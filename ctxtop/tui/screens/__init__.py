"""The screens, and the boxes that they are made of."""
