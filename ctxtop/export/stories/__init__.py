"""Reports in words. Each module has `story(report, brief)`, which gives a `Document`.

A brief story is for a terminal, where `ctxtop explain` is at hand.
"""
