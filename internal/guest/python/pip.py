"""What `pip` and `python -m pip` run in a sandbox."""

import sys

from glovebox import pip

if __name__ == "__main__":
    sys.exit(pip.main(sys.argv[1:]))
