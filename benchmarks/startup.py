"""From launching Python to a model's first draw, beside the time that an empty pyqtgraph window takes to show."""

from __future__ import annotations

import tempfile
from pathlib import Path
from statistics import median

from benchmarks.common import empty_window_seconds, judge, seconds_to_first_line

DENSITIES = {
    "named families": "var x in (0, inf)\nvar y\ndensity = x^3 * exp(-x*y^2 - y^2 - 2*x)",
    "slice-sampled": "var x\nvar y\ndensity = exp(-x^4 - (y - x^2)^2) / (1 + y^2)",
    "truncated": "var x in (0, 1)\nvar y in (1, inf)\ndensity = x^2 * (1 - x) * y * exp(-y) * (x*y < 1)",
}


def new_and_cached(model: Path, repeats: int = 3) -> tuple[float, float]:
    """A new model meets an empty cache."""
    new, cached = [], []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            new.append(seconds_to_first_line("-m", "benchmarks.first_draw", str(model), GIBBS_GUI_CACHE=folder))
            cached.append(seconds_to_first_line("-m", "benchmarks.first_draw", str(model), GIBBS_GUI_CACHE=folder))
    return median(new), median(cached)


def main() -> None:
    window = empty_window_seconds()
    print(f"An empty window: {window:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in DENSITIES.items():
            model = Path(folder) / "model.density"
            model.write_text(text)
            new, cached = new_and_cached(model)
            judge(f"{name}, new ({new:.2f} s)", new / window, most=6)
            judge(f"{name}, cached ({cached:.2f} s)", cached / window, most=2)


if __name__ == "__main__":
    main()
