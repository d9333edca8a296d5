"""`python -m besovfit`."""

import sys

from besovfit.cli import main

if __name__ == "__main__":
    sys.exit(main())
