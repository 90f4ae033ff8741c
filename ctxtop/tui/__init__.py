"""The inspector. The only package that imports textual."""
