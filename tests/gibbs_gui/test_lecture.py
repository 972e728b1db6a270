"""What stands beside each view, at the desk and in a presentation."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtWidgets import QApplication

from gibbs_core.diagnose.comparison import try_scheme
from gibbs_core.errors import unwatched
from gibbs_gui.export.stage import Stage

SPINS = """param J = 0.4 in [0, 1]
data n = 142
var s[1..n, 1..n] in {-1, 1}
let up = mean(s)
let top = sum(s[1, j] for j in 1..n)
log_density = J*sum(s[i, j]*s[i + 1, j] for i in 1..n - 1, j in 1..n)
            + J*sum(s[i, j]*s[i, j + 1] for i in 1..n, j in 1..n - 1)
"""


def test_only_what_suits_the_view_is_beside_it(app, tmp_path):
    space, tabs = app.window.workspace, app.window.tabs
    app.open("sprinkler")
    assert tabs.current.key == "network" and not space.variables.isVisible() and not space.start.isVisible()
    app.window.commands["step"].trigger()
    app.until(lambda: tabs.current.plot.drawn)
    stage = Stage(app.window, app.player.frame, tabs.current)
    assert stage.picture.drawn == tabs.current.plot.drawn == {0}, "an animation films the network"
    stage.strike()
    tabs.show_tab("plot")
    assert space.variables.isVisible() and space.start.hint.isVisible()
    tabs.show_tab("summary")
    assert space.start.isVisible() and not space.start.hint.isVisible()

    (tmp_path / "spins.density").write_text(SPINS)
    app.open(tmp_path / "spins.density")
    (formula,) = map("".join, app.session.setup.prepared.formulas)
    assert formula.count("s_{") == 6, "the site twice, and all four of its neighbours"
    assert "crowd" not in [view.key for view in tabs.offered]
    assert [row[0] for row in space.estimates.figures.rows] == ["mean up", "mean top", "sd up", "sd top"]

    app.session.set_settings(draws=300, burn_in=0)
    app.settle()
    app.finish()
    draws = app.player.frame.draws
    trial = try_scheme(draws.target, draws.settings, "systematic", (0, 1), unwatched)
    np.testing.assert_array_equal(trial.moves.path[trial.updates :: trial.updates], draws.kept[:, 0].T)

    app.open("bivariate-normal")
    app.window.commands["present"].trigger()
    assert space.estimates.isVisible()
    app.session.set_scheme("metropolis")
    app.settle()
    assert space.step_size.isVisible() and space.parameters.isVisible() and not space.estimates.isVisible()
    app.window.commands["leave"].trigger()
    assert space.estimates.isVisible()


def test_a_trace_may_go_while_it_is_dragged(app):
    traces, left = app.window.tabs.plot.traces, Qt.MouseButton.LeftButton
    before = traces.rows[0].plot.height()
    at = traces.mapFromScene(traces.rows[1].plot.vb.sceneBoundingRect().center())
    app.qtbot.mousePress(traces.viewport(), left, pos=at)
    app.qtbot.mouseMove(traces.viewport(), at + QPoint(30, 0))
    assert traces.scene().dragItem
    app.session.plot(app.session.pair, (0,))
    app.until(lambda: traces.rows[0].plot.height() > 1.8 * before)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    app.qtbot.mouseRelease(traces.viewport(), left, pos=at + QPoint(30, 0))
    app.session.plot(app.session.pair, (0, 1))
    app.until(lambda: abs(traces.rows[0].plot.height() - before) < 2)
    assert [row.trace.variable for row in traces.rows] == [0, 1]
