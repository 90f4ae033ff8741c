"""`python -m ctxtop`."""

import sys

from ctxtop.cli import main

if __name__ == "__main__":
    sys.exit(main())
