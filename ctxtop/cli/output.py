"""Remarks go to standard error, so that standard output holds data alone."""

import sys

from ctxtop.draw.text import one_line


def remark(message: str) -> None:
    print(f"ctxtop: {one_line(message)}", file=sys.stderr)
