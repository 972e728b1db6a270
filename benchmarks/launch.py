"""From launching Python to the summary of a model never compiled, beside the time that an empty window takes to show.

Each run keeps 20 draws, and has the other defaults: four chains, and a burn-in of 1,000.
"""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.common import MODELS, ROOT, empty_window_seconds, files_of, heading, judge, row, seconds_to_first_line
from gibbs_core.read.gallery import gallery

# Sampling these leaves the commonest parts of the runtime in the cache. None of them is timed.
PRIMERS = (
    "var x in (0, inf)\nvar y\ndensity = x * exp(-x*y^2 - y^4 - x)",
    """model {
      for (i in 1:10) { y[i] ~ dpois(exp(a + b * i + u[i])); u[i] ~ dnorm(0, t); z[i] ~ dnorm(c + d * i, 1) }
      a ~ dnorm(0, 1); b ~ dnorm(0, 1); c ~ dnorm(0, 1); d ~ dnorm(0, 1); t ~ dgamma(1, 1)
    }
    list(y = c(1, 0, 2, 1, 3, 2, 4, 3, 6, 5), z = c(1, 0, 2, 1, 3, 2, 4, 3, 6, 5))""",
)


def command_line(model: Path | str) -> list[object]:
    options = [part for name, path in files_of(model).items() for part in (f"--{name}", path)]
    return [Path(sys.executable).with_name("gibbs-gui"), "sample", model, "--draws", 20, *options]


def python(model: Path | str) -> list[object]:
    files = {name: str(path) for name, path in files_of(model).items()}
    return ["-c", f"import gibbs_gui; print(gibbs_gui.sample({str(model)!r}, draws=20, **{files}), flush=True)"]


def prime(cache: str) -> None:
    script = f"import gibbs_gui; print([gibbs_gui.sample(text, draws=20) for text in {PRIMERS}])"
    seconds_to_first_line(["-c", script], GIBBS_GUI_CACHE=cache)


def main() -> None:
    models: list[Path | str] = [
        *gallery(),
        *sorted(MODELS.glob("*.bug")),
        *sorted(ROOT.glob("tests/bugs_models/*.bug")),
    ]
    ways = {"Command line": command_line, "Python": python}
    windows, found = [], defaultdict(list)
    with tempfile.TemporaryDirectory() as primed:
        prime(primed)
        for k, model in enumerate(models):
            if k % 5 == 0:
                windows.append(empty_window_seconds())
            # Each model is launched once each way. One launch in four meets an empty cache.
            for turn, (way, arguments) in enumerate(ways.items()):
                empty = k % 4 == 2 * turn
                with tempfile.TemporaryDirectory() as cache:
                    if not empty:
                        shutil.copytree(primed, cache, dirs_exist_ok=True)
                    seconds = seconds_to_first_line(arguments(model), GIBBS_GUI_CACHE=cache)
                found[empty, way].append((seconds, Path(model).stem))
    window = median(windows)
    print(f"An empty window: {window:.2f} s")
    heading("Launch to summary, in empty windows", "Models", "Median", "Worst", "Which")
    for (empty, way), runs in sorted(found.items()):
        middle, (worst, name) = median(seconds for seconds, _ in runs), max(runs)
        what = f"{way}, {'empty cache' if empty else 'runtime cached'}"
        row(what, str(len(runs)), f"{middle / window:.1f}", f"{worst / window:.1f}", name.replace("_", " "))
    print()
    cached = [seconds / window for way in ways for seconds, _ in found[False, way]]
    judge("The median, with the runtime cached", median(cached), most=2.5)
    judge("The worst", max(cached), most=4)


if __name__ == "__main__":
    main()
