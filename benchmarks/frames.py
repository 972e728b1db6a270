"""How smooth the real window stays, with live diagnostics on."""

from __future__ import annotations

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from benchmarks.common import judge
from benchmarks.lattice import ISING, SIDE
from benchmarks.waiting import wait, wait_seconds
from gibbs_core.exact.solve import solve
from gibbs_core.picture import Illustrator
from gibbs_core.picture.scene import Choice
from gibbs_core.run.run import Run
from gibbs_core.summarise.snapshot import Summariser, View
from gibbs_gui.app import configure, open_window, settle_in
from gibbs_gui.state.player import FLAT_OUT
from gibbs_gui.state.setup import Frame
from gibbs_gui.window import MainWindow

_REGRESSION = """model {
  a ~ dnorm(0, 0.01)
  b ~ dnorm(0, 0.01)
  tau ~ dgamma(1, 1)
  for (i in 1:length(y)) { y[i] ~ dnorm(a + b * x[i], tau) }
}
"""


def intervals(window: MainWindow, draws: int) -> None:
    ticks: list[float] = []
    wait_seconds(3, lambda: ticks.append(time.perf_counter()))
    idle = np.percentile(np.diff(ticks), 95)

    shown: list[float] = []
    window.player.framed.connect(lambda _: shown.append(time.perf_counter()))
    window.session.set_settings(draws=draws)
    window.player.set_speed(FLAT_OUT)
    window.player.toggle()
    ticks.clear()
    wait(lambda: not window.player.playing, lambda: ticks.append(time.perf_counter()))
    ticking = np.percentile(np.diff(ticks), 95)
    busy, seconds = np.percentile(np.diff(shown), 95), shown[-1] - shown[0]
    print(f"95th-percentile interval of a 60 Hz timer: {1000 * idle:.1f} ms idle, {1000 * ticking:.1f} ms flat out")
    print(f"95th-percentile interval between frames with new draws: {1000 * busy:.1f} ms")
    print(f"Flat out in the window: {draws / seconds:,.0f} sweeps a second, {len(shown) / seconds:.0f} frames")
    judge("The timer flat out against idle", ticking / idle, most=1.5)
    judge("New frames flat out against idle", busy / idle, most=1.5)
    window.player.reset()


def frame_cost(window: MainWindow, draws: int) -> float:
    """Summing up the run as it grows by 50 sweeps, showing that, and painting it."""
    window.session.set_settings(draws=draws)
    wait(lambda: window.player.settled)
    assert window.player.frame is not None
    first = window.player.frame
    run = Run(first.draws.target, first.draws.sampler, first.setup.settings).finish()
    summariser, exact, costs = Summariser(run), solve(run.target), []
    for back in range(60, -1, -1):
        began = time.perf_counter()
        snapshot = summariser.snapshot(View(first.setup.total_steps - 100 * back, with_step=False), exact)
        window.player.framed.emit(Frame(first.setup, snapshot, first.draws, exact, False, 0, None))
        for _ in range(2):
            QApplication.processEvents()
        costs.append(time.perf_counter() - began)
    return float(np.median(costs))


def regression(folder: Path, size: int) -> Path:
    path, (x, noise) = folder / f"line-{size}.bug", np.random.default_rng(1).normal(size=(2, size))
    np.savetxt(path.with_suffix(".csv"), np.column_stack([x, x + noise]), "%.4f", ",", header="x,y", comments="")
    path.write_text(_REGRESSION)
    return path


def picture_cost(window: MainWindow, model: Path) -> float:
    """Working out the picture of the data as the run grows by a sweep, showing that, and painting it."""
    window.session.open(str(model), [model.with_suffix(".csv")])
    wait(lambda: not window.session.loader.busy)
    window.session.set_settings(draws=300, burn_in=20, chains=1)
    wait(lambda: window.player.settled)
    first, plot = window.player.frame, window.tabs.plot.picture
    assert first is not None
    run = Run(first.draws.target, first.draws.sampler, first.setup.settings).finish()
    summariser, illustrator, costs = Summariser(run), Illustrator(), []
    for sweep in range(run.sweeps - 100, run.sweeps):
        snapshot = summariser.snapshot(View(sweep * run.sampler.updates, with_step=False), None)
        began = time.thread_time()
        plot.show_frame(replace(first, snapshot=snapshot, picture=illustrator.scene(run, snapshot, Choice(), 1)))
        plot.viewport().repaint()
        costs.append(time.thread_time() - began)
    return float(np.median(costs))


def main() -> None:
    configure(QApplication([]))
    window = open_window("gamma-gaussian")
    window.resize(1400, 900)
    settle_in(window)
    wait(lambda: window.player.settled)
    wait_seconds(5)
    intervals(window, 100_000_000)
    # In turns, so that a change in the machine's speed falls on both.
    small, large = np.median([[frame_cost(window, draws) for draws in (10**4, 10**7)] for _ in range(7)], axis=0)
    print(f"A frame: {1000 * small:.1f} ms at 10 thousand draws, {1000 * large:.1f} ms at 10 million")
    judge("10 million draws against 10 thousand", large / small, most=1.25)
    with tempfile.TemporaryDirectory() as folder:
        costs = [picture_cost(window, regression(Path(folder), size)) for size in (1_000, 100_000)]
        print(f"A frame with the data: {1000 * costs[0]:.1f} ms at 1,000 points, {1000 * costs[1]:.1f} ms at 100,000")
        judge("100,000 points against 1,000", costs[1] / costs[0], most=1.25)
        window.player.reset()
        intervals(window, 20_000)
        print(f"With a {SIDE} × {SIDE} lattice:")
        (lattice := Path(folder) / "ising.density").write_text(ISING)
        window.session.open(str(lattice))
        wait(lambda: not window.session.loader.busy and window.player.settled)
        intervals(window, 25_000)
    window.close()


if __name__ == "__main__":
    main()
