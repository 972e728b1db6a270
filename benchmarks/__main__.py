"""Runs each benchmark in a process of its own. The words that follow `bugs` or `fit` name its models."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile

from benchmarks.common import timed

NAMES = ("launch", "apply", "loop", "bugs", "tables", "stages", "frames", "lattice", "verdicts", "coverage", "fit")


def main() -> int:
    chosen: list[list[str]] = []
    for word in sys.argv[1:] or NAMES:
        if word in NAMES:
            chosen.append([word])
        elif chosen and chosen[-1][0] in ("bugs", "fit"):
            chosen[-1].append(word)
        else:
            sys.exit(f"There is no benchmark {word}. Choose from {', '.join(NAMES)}.")
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"GIBBS_GUI_CACHE": folder, "GIBBS_GUI_STATE": folder, "OPENBLAS_NUM_THREADS": "1"}
        for name, *models in chosen:
            print(f"\n== {name}", flush=True)
            command = [sys.executable, "-m", f"benchmarks.{name}", *models]
            process, seconds = timed(subprocess.run, command, env=environment)
            print(f"It took {seconds:.0f} s.")
            status |= process.returncode
    return status


if __name__ == "__main__":
    sys.exit(main())
