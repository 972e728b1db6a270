"""Starts Gibbs GUI from a checkout."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[1:1] = [str(Path(__file__).parent / root) for root in ("core", "resources")]
    from gibbs_gui.cli import main

    raise SystemExit(main())
