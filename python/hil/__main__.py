"""The `hil` command."""

import signal
import sys

from hil import _native


def main() -> int:
    # The command handles Ctrl-C itself, and Python's handler would never get to run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["hil", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
