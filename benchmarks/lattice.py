"""Sweeps a second on a 256 × 256 Ising lattice, through each interface, beside a checkerboard sampler in NumPy."""

from __future__ import annotations

import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

import gibbs_gui
from benchmarks.common import ROOT, heading, judge, row, timed

SIDE, J, SWEEPS, REPEATS = 256, 0.4, 40_000, 3
ISING = f"""param J = {J}
data n = {SIDE}
var s[1..n, 1..n] in {{-1, 1}}
let magnetisation = mean(s)
let energy = -(sum(s[i, j]*s[i + 1, j] for i in 1..n - 1, j in 1..n)
             + sum(s[i, j]*s[i, j + 1] for i in 1..n, j in 1..n - 1)) / n^2
log_density = -J * n^2 * energy
"""


def checkerboard(sweeps: int, keeping: bool) -> tuple[float, float]:
    """Seconds, and the last state's energy. If `keeping`, it keeps what ours does: both traces, and each site's total.

    Spins are bytes, with a border of zeros. Each sub-lattice is a slice, and its chances are looked up.
    """
    rng, padded = np.random.default_rng(1), np.zeros((SIDE + 2, SIDE + 2), np.int8)
    padded[1:-1, 1:-1] = rng.choice([-1, 1], (SIDE, SIDE))
    chances = 1 / (1 + np.exp(-2 * J * np.arange(-4, 5)))

    def part(i: int, j: int) -> np.ndarray:
        return padded[1 + i :: 2, 1 + j :: 2][: SIDE // 2, : SIDE // 2]

    parts = [
        (part(i, j), part(i - 1, j), part(i + 1, j), part(i, j - 1), part(i, j + 1))
        for i, j in ((0, 0), (1, 1), (0, 1), (1, 0))
    ]
    s, totals, traces = padded.ravel(), np.zeros(padded.size, np.int32), np.empty((sweeps, 2))
    began = time.perf_counter()
    for sweep in range(sweeps):
        for sites, above, below, left, right in parts:
            up = rng.random(sites.shape) < chances.take(above + below + left + right + 4)
            sites[:] = 2 * up.view(np.int8) - 1
        if keeping:
            totals += s
            bonds = s[: -SIDE - 2] * (s[1 : -SIDE - 1] + s[SIDE + 2 :])
            traces[sweep] = s.sum(dtype=np.int32) / SIDE**2, -bonds.sum(dtype=np.int32) / SIDE**2
    return time.perf_counter() - began, energy_of(padded[1:-1, 1:-1])


def energy_of(s: np.ndarray) -> float:
    return -float((s[1:] * s[:-1]).sum() + (s[:, 1:] * s[:, :-1]).sum()) / SIDE**2


def packed_checkerboard(sweeps: int) -> tuple[float, float]:
    """With nothing kept, and tuned further: each sub-lattice is an array, and chances have single precision."""
    half, rng = SIDE // 2, np.random.default_rng(1)
    padded = np.zeros((2, 2, half + 2, half + 2), np.int8)
    spins = padded[:, :, 1:-1, 1:-1]
    spins[:] = rng.choice([-1, 1], spins.shape)
    chances = (1 / (1 + np.exp(-2 * J * np.arange(256).astype(np.int8)))).astype(np.float32)
    began = time.perf_counter()
    for _ in range(sweeps):
        for i, j in ((0, 0), (1, 1), (0, 1), (1, 0)):
            field = spins[1 - i, j] + spins[i, 1 - j]
            field += padded[1 - i, j, 2 * i : 2 * i + half, 1:-1]
            field += padded[i, 1 - j, 1:-1, 2 * j : 2 * j + half]
            up = rng.random((half, half), np.float32) < chances.take(field.view(np.uint8))
            spins[i, j] = 2 * up.view(np.int8) - 1
    return time.perf_counter() - began, energy_of(spins.transpose(2, 0, 3, 1).reshape(SIDE, SIDE))


def from_python(model: Path) -> tuple[float, float]:
    """The whole call: reading the model, setting up and sampling."""
    fit, seconds = timed(gibbs_gui.sample, model, draws=SWEEPS - 1000, chains=1)
    return seconds, float(fit["energy"].mean())


def from_command_line(model: Path) -> tuple[float, float]:
    """The time that it reports for sampling."""
    options = "--chains=1", f"--draws={SWEEPS - 1000}", "--json"
    command = [sys.executable, str(ROOT / "main.py"), "sample", str(model), *options]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return found["sampling_seconds"], found["summary"]["energy"]["mean"]


def in_window(model: Path) -> tuple[float, float]:
    """From Start to the last frame, flat out, with the pictures and the traces on show."""
    from PySide6.QtWidgets import QApplication

    from benchmarks.waiting import wait
    from gibbs_gui.app import configure, open_window
    from gibbs_gui.state.player import FLAT_OUT

    if not QApplication.instance():
        configure(QApplication([]))
    window = open_window(str(model))
    wait(lambda: window.player.settled)
    window.session.set_settings(draws=SWEEPS - 1000, burn_in=1000, chains=1)
    wait(lambda: window.player.settled)
    window.player.set_speed(FLAT_OUT)
    window.player.toggle()
    _, seconds = timed(wait, lambda: not window.player.playing)
    assert window.player.frame is not None
    energy = float(window.player.frame.draws.kept[1].mean())
    window.close()
    return seconds, energy


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (model := Path(folder) / "ising.density").write_text(ISING)
        samplers = {
            "NumPy": lambda _: checkerboard(SWEEPS, keeping=True),
            "NumPy, keeping nothing": lambda _: checkerboard(SWEEPS, keeping=False),
            "NumPy, packed and keeping nothing": lambda _: packed_checkerboard(SWEEPS),
            "Python": from_python,
            "Command line": from_command_line,
            "Window": in_window,
        }
        # In turns, so that a change in the machine's speed falls on all.
        results = np.array([[sample(model) for sample in samplers.values()] for _ in range(REPEATS)])
    if np.ptp(results[..., 1]) > 0.08:
        raise RuntimeError(f"The samplers disagree about the energy: {results[..., 1]}")
    rates = {name: SWEEPS / median(seconds) for name, seconds in zip(samplers, results[..., 0].T, strict=True)}
    heading("Sampler", "Sweeps a second")
    for name, rate in rates.items():
        row(name, f"{rate:,.0f}")
    print()
    peers = {name: rates.pop(name) for name in samplers if name.startswith("NumPy")}
    for (peer, theirs), (name, ours) in itertools.product(peers.items(), rates.items()):
        judge(f"{name} against {peer}", ours / theirs, least=2)


if __name__ == "__main__":
    main()
