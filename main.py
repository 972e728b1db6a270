"""Starts Gibbs GUI."""

from gibbs_gui.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
