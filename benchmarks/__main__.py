"""Runs each benchmark in a process of its own."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile

from benchmarks.common import timed

NAMES = ("launch", "apply", "loop", "bugs", "tables", "stages", "frames", "verdicts")


def main() -> int:
    chosen = sys.argv[1:] or NAMES
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"GIBBS_GUI_CACHE": folder, "GIBBS_GUI_STATE": folder, "OPENBLAS_NUM_THREADS": "1"}
        for name in chosen:
            print(f"\n== {name}", flush=True)
            process, seconds = timed(subprocess.run, [sys.executable, "-m", f"benchmarks.{name}"], env=environment)
            print(f"It took {seconds:.0f} s.")
            status |= process.returncode
    return status


if __name__ == "__main__":
    sys.exit(main())
