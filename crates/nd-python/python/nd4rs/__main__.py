"""The `nd4rs` command."""

import signal
import sys

from . import _cuda, _native


def main() -> int:
    # Python's own handler would wait until the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for flag, value in zip(sys.argv, [*sys.argv[1:], ""], strict=True):
        if flag.startswith("--device"):
            _cuda.load_wheels(flag.partition("=")[2] or value)
    return _native.command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
