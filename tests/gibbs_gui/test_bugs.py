"""BUGS models in the window: their data, their graph, and what is recorded."""

import json

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QPushButton

from gibbs_gui.state.tasks import Task
from gibbs_gui.theme import LIGHT

MEAN = "model {\n  mu ~ dnorm(0, 0.001)\n  for (i in 1:N) { y[i] ~ dnorm(mu, 1) }\n}\n"


def texts(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


@pytest.fixture
def folder(tmp_path):
    for name, text in {"m.txt": MEAN, "n.txt": "list(N = 3)", "y.csv": "y\n4\n5\n6\n", "inits.R": "mu <- 9"}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_model_waits_for_its_data(app, folder):
    tab = app.window.tabs.editor
    app.drop(folder / "m.txt")
    app.until(lambda: "still lacks N." in texts(tab))
    assert tab.editor.extraSelections()[0].cursor.selectedText() == "N"
    app.drop(folder / "n.txt", folder / "y.csv", folder / "inits.R")
    app.until(lambda: app.session.setup.model.name == "m.txt")
    assert app.settle().starts[0, 0] == 9 and app.session.setup.settings.scheme == "blocked"
    assert app.finish().moments.means[0] == pytest.approx(5, abs=0.05)
    app.window.tabs.show_tab("model")
    app.until(lambda: "Data from y.csv: y (3)" in texts(tab) and "The conditionals" in texts(tab))
    next(b for b in tab.findChildren(QPushButton) if b.isVisible() and b.accessibleName() == "Remove n.txt").click()
    app.until(lambda: "still lacks N." in texts(tab))


def test_a_model_can_be_dropped_with_its_data(app, folder):
    app.drop(folder / "y.csv", folder / "m.txt", folder / "n.txt")
    app.settle()
    assert app.session.setup.model.names == ("mu",)
    app.window.opener.new_bugs()
    app.settle()
    assert app.session.setup.model.names[:2] == ("mu", "y[1]") and not app.window.tabs.editor.draft.data


def test_the_graph_lights_the_blanket(app):
    app.open("pumps")
    tab = app.window.tabs.by_key["graph"]
    app.until(lambda: tab.isVisible() and tab.plot.diagram)
    assert "These are 3 of 12" in app.window.workspace.step.method.text()
    assert not app.inked(tab.plot, LIGHT.conditional).any()
    app.player.seek(5)
    app.until(lambda: "theta[3] uses 2 of 22 factors" in tab.count.text())
    assert len(tab.product.pieces) == 3
    names = [node.name for node in tab.plot.diagram.nodes]

    def lit(name, colour):
        at = tab.plot.position_of(names.index(name)).toPoint()
        return app.inked(tab.plot, colour)[at.y() - 40 : at.y() + 40, at.x() - 40 : at.x() + 40].sum() > 200

    assert lit("theta", LIGHT.conditional) and lit("y", LIGHT.draws) and lit("alpha", LIGHT.draws)
    app.qtbot.mouseClick(tab.plot, Qt.MouseButton.LeftButton, pos=tab.plot.position_of(names.index("alpha")).toPoint())
    app.until(lambda: "alpha uses 11 of 22" in tab.count.text())
    assert lit("alpha", LIGHT.conditional) and not lit("y", LIGHT.draws)
    app.key(Qt.Key.Key_Down)
    app.until(lambda: "beta uses" in tab.count.text())


@pytest.mark.parametrize("model", ["three-variables", "vaccines"])
def test_a_joint_has_a_graph_too(app, model):
    app.open(model)
    app.window.tabs.show_tab("graph")
    app.player.seek(1)
    app.until(lambda: app.window.tabs.by_key["graph"].plot.blanket)
    assert app.inked(app.window.tabs.by_key["graph"].plot, LIGHT.conditional).sum() > 300


def test_recording_a_derived_array_and_its_intervals(app):
    app.open("pumps")
    app.window.commands["record"].trigger()
    dialog = app.window.workspace.recording.dialog
    dialog.arrays.item(2).setCheckState(Qt.CheckState.Unchecked)
    dialog.arrays.item(3).setCheckState(Qt.CheckState.Checked)
    dialog.accept()
    app.settle()
    assert app.session.setup.settings.monitor == ("alpha", "beta", "lambda")
    app.session.plot((0, 2), ())
    app.finish()
    assert not app.window.workspace.start.fields["lambda[1]"].isEnabled()
    app.window.tabs.show_tab("intervals")
    plot = app.window.tabs.by_key["intervals"].plot
    app.until(lambda: plot.intervals)
    assert plot.intervals.quantiles[2, -1] == pytest.approx(20.6, abs=1)
    assert np.count_nonzero(np.diff(app.inked(plot, LIGHT.draws).any(axis=0).astype(int)) == 1) >= 10


@pytest.mark.parametrize("scheme", ["systematic", "random"])
def test_searching_and_skipping_to_a_plotted_variable(app, scheme):
    app.open("mixture")
    app.session.set_scheme(scheme)
    app.settle()
    panel, wanted = app.window.workspace.variables, app.session.setup.model.index("z[250]")
    app.type(panel.axes[1].lineEdit(), "z[250]")
    panel.search.setText("z[27")
    panel.traces.item(1).setCheckState(Qt.CheckState.Checked)
    assert app.session.pair == (0, wanted) and app.session.setup.model.names[app.session.traces[-1]] == "z[270]"
    app.window.tabs.plot.setFocus()
    for _ in range(3):
        before = app.player.position
        app.window.commands["plotted"].trigger()
        app.until(lambda before=before: app.player.position > before)
        assert set(app.settle().step.variables) <= {0, wanted}
    assert app.player.position > 20


def test_too_many_draws_fall_back_to_the_top_level(app, monkeypatch):
    monkeypatch.setattr("gibbs_core.setup.fits_in_memory", lambda *sizes: np.prod(sizes) < 2e6)
    app.open("mixture")
    app.session.set_settings(draws=20_000)
    app.settle()
    assert len(app.session.setup.model.names) == 4 and app.session.setup.settings.draws == 20_000
    assert (
        "would not fit in memory" in app.window.workspace.banner.label.text()
        and app.window.workspace.banner.isVisible()
    )


def test_the_experiments_run_or_say_why_not(app, tmp_path):
    app.open("midge-wings")
    app.window.tabs.show_tab("crowd")
    app.until(lambda: app.window.tabs.by_key["crowd"].plots.crowd)
    app.window.tabs.show_tab("compare")
    app.until(lambda: app.window.tabs.by_key["compare"].plots.entries)
    assert app.inked(app.window.tabs.by_key["compare"].plots, LIGHT.draws).sum() > 1000
    (tmp_path / "m.bug").write_text(MEAN)
    (tmp_path / "d.json").write_text(json.dumps({"N": 30_000, "y": [1, 2] * 15_000}))
    app.drop(tmp_path / "m.bug", tmp_path / "d.json")
    app.settle()
    app.window.tabs.show_tab("crowd")
    app.until(lambda: "too large" in app.window.tabs.by_key["crowd"].note.text())


@pytest.mark.parametrize("pair", [("a", "r[1]"), ("r[2]", "r[3]")])
def test_every_view_copes_with_undefined_draws(app, tmp_path, pair):
    """r[1] is undefined at half of the draws, r[2] at all of them, and r[3] at none."""
    (tmp_path / "m.bug").write_text(
        "model { a ~ dnorm(0, 1)\n r[1] <- log(a)\n r[2] <- log(-1 - a*a)\n r[3] <- 5 + a }"
    )
    app.open(tmp_path / "m.bug")
    app.session.set_monitor(("a", "r"))
    app.settle()
    plotted, tabs = tuple(map(app.session.setup.model.index, pair)), app.window.tabs
    app.session.plot(plotted, plotted)
    app.window.analyst.add_estimate("r[2] + 1")
    for steps in (0, 3, 100, 5020):
        app.player.seek(steps)
        app.settle()
        app.pixels(app.window)
    assert app.inked(tabs.plot, LIGHT.draws).sum() > 1500
    app.analysis()
    assert "undefined" in app.window.workspace.estimates.figures.rows[-2]
    if pair[0] == "r[2]":
        assert app.window.workspace.start.fields["r[2]"].text() == "undefined"
    for key, tab in tabs.by_key.items():
        tabs.show_tab(key)
        app.until(lambda tab=tab: not any(task.busy for task in tab.findChildren(Task)))
        app.pixels(tab)
    tabs.show_tab("intervals")
    plot = tabs.by_key["intervals"].plot
    app.until(lambda: plot.intervals)
    marked = app.inked(plot, LIGHT.ink)[:-50, 70:].any(axis=0)
    middle = slice(2 * len(marked) // 5, 3 * len(marked) // 5)
    assert marked.any() and not marked[middle].any()


def test_data_in_the_text_is_not_lacking(app):
    app.window.opener.new_bugs()
    app.settle()
    tab = app.window.tabs.editor
    tab.editor.setPlainText(MEAN.replace("mu, 1", "mu, tau") + "Data\nlist(N = 2, y = c(1, 2))\n")
    app.until(lambda: "still lacks" in texts(tab))
    assert "still lacks tau." in texts(tab)


def test_undefined_draws_are_left_out_and_their_share_is_shown(app, tmp_path):
    (path := tmp_path / "m.bug").write_text("model { a ~ dnorm(0, 1)\n for (i in 1:2) { y[i] ~ dpois(a) } }")
    app.open(path)
    app.session.set_settings(chains=1, draws=5000)  # so that the verdict has a button, as well as its caution
    app.window.analyst.add_estimate("2*y[2]")
    moments = app.finish().moments
    assert moments.means[1] == pytest.approx(0.8, abs=0.15) and moments.undefined[1] == pytest.approx(0.5, abs=0.05)
    app.analysis()
    remarks = " ".join(row for row in app.window.workspace.estimates.figures.rows if isinstance(row, str))
    assert "y[1] is undefined in " in remarks and remarks.count("% of draws") == 2 and "95% interval" in remarks
    verdict = app.window.workspace.verdict
    assert verdict.remedy.isVisible() and "Some draws are undefined" in verdict.text.text()
    app.window.tabs.show_tab("intervals")
    tab = app.window.tabs.by_key["intervals"]
    app.until(lambda: "Undefined draws are left out: y[1] in " in tab.note.text())
    assert np.isfinite(tab.plot.intervals.quantiles).all()


def test_an_early_conditional_is_in_view_with_no_exact_answer(app):
    app.open("change-point")
    app.player.seek(1)
    curve = app.settle().step.view.curve
    bulk = curve.points[curve.heights > curve.heights.max() / 10]
    low, high = app.window.tabs.plot.joint.main.vb.viewRange()[1]
    assert low < bulk.min() < bulk.max() < high
