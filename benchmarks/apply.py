"""From pressing Apply in the open window to a frame that holds the first sweep, beside an empty window's launch."""

from __future__ import annotations

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from PySide6.QtWidgets import QApplication

from benchmarks.common import FIELD_MODELS, MODELS, empty_window_seconds, files_of, heading, judge, row
from benchmarks.launch import prime
from benchmarks.waiting import wait, wait_seconds
from gibbs_core.read.attachments import data_from
from gibbs_core.read.models import open_source
from gibbs_gui.app import configure, open_window, settle_in
from gibbs_gui.cli import collect_less_often
from gibbs_gui.window import MainWindow

# Each changes the model's structure, since a changed number compiles nothing.
EDITS: dict[Path | str, tuple[str, str]] = {
    "banana": ("exp(-x^2/2)", "(1 + x^2/4)^(-5/2)"),
    "gamma-gaussian": ("- 4*x)", "- 4*x - x^2*y^4)"),
    "hierarchy": ("alpha ~ dgamma(2, 1)", "alpha ~ dlnorm(0, 1)"),
    "pumps": ("dgamma(alpha, beta)", "dlnorm(alpha, beta)"),
    "linear-regression": ("dnorm(mu[i], tau)", "dt(mu[i], tau, 4)"),
    "mixture": ("z[i], tau)", "z[i], tau / (1 + z[i]))"),
    MODELS / "logistic_random_effects.bug": ("logit(p[i])", "cloglog(p[i])"),
    MODELS / "growth_curves.bug": ("tau.b ~ dgamma(0.001, 0.001)", "tau.b ~ dlnorm(0, 0.1)"),
    MODELS / "weibull_survival.bug": (" + beta[3] * age[i]", " + beta[3] * age[i] * exp(beta[2])"),
    MODELS / "occupancy.bug": ("alpha[k] ~ dnorm(0, 0.1)", "alpha[k] ~ dlogis(0, 1)"),
    MODELS / "nonlinear_curve.bug": ("dnorm(mu[i], tau)", "dnorm(mu[i], tau / age[i])"),
}


def seconds_to_apply(window: MainWindow) -> float:
    session, player, problems = window.session, window.player, list[object]()
    session.loader.failed.connect(problems.append)
    old, began = session.setup, time.perf_counter()
    window.tabs.editor.apply_button.click()
    wait(lambda: problems or (player.frame and player.frame.setup is session.setup is not old), interval=2)
    if problems:
        raise RuntimeError(problems[0])
    player.finish_sweep()
    wait(lambda: player.frame and player.frame.snapshot.view.steps >= player.updates, interval=2)
    return time.perf_counter() - began


def show(window: MainWindow, model: Path | str) -> None:
    files, old = files_of(model), window.session.setup
    window.session.open(str(model), *([files[name]] if name in files else [] for name in ("data", "inits")))
    wait(lambda: window.session.setup is not old and window.player.settled)
    window.tabs.show_editor()
    wait_seconds(1)


def edited(window: MainWindow, model: Path | str, old: str, new: str) -> float:
    show(window, model)
    editor = window.tabs.editor.editor
    if old not in editor.toPlainText():
        raise RuntimeError(f"{model} no longer has '{old}'.")
    editor.setPlainText(editor.toPlainText().replace(old, new))
    return seconds_to_apply(window)


def pasted(window: MainWindow, model: Path) -> float:
    """In place of another model, so that none of it has been compiled."""
    show(window, "pumps")
    window.tabs.editor.load(replace(open_source(str(model)), data=data_from(files_of(model)["data"])))
    return seconds_to_apply(window)


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["GIBBS_GUI_CACHE"] = cache
        prime(cache)
        collect_less_often()  # as the `gibbs-gui` command does
        configure(QApplication([]))
        window = open_window(None)
        settle_in(window)
        wait_seconds(3)
        windows, edits = [], []
        for model, (old, new) in EDITS.items():
            edits.append(edited(window, model, old, new))
            windows.append(empty_window_seconds())
        long = {model.stem: pasted(window, model) for model in sorted(FIELD_MODELS.glob("*.bug"))}
        window.abandon()
    empty = median(windows)
    print(f"An empty window: {empty:.2f} s")
    heading("Apply to first draw", "Seconds", "Empty windows")
    whole = {f"The {name} model, all new": seconds for name, seconds in long.items()}
    for what, seconds in {f"The median of {len(edits)} edits": median(edits), "The worst": max(edits), **whole}.items():
        row(what, f"{seconds:.2f}", f"{seconds / empty:.1f}")
    print()
    judge("The median edit", median(edits) / empty, most=1)
    for name, seconds in long.items():
        judge(f"The {name} model", seconds / empty, most=4)


if __name__ == "__main__":
    main()
