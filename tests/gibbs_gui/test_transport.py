"""One toolbar drives whichever view is showing, and every part of the window agrees on the moment."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from gibbs_core.run.settings import Settings
from gibbs_gui.theme import LIGHT

REGRESSION = """model {
  a ~ dnorm(0, 0.01)
  b ~ dnorm(0, 0.01)
  for (i in 1:4) { y[i] ~ dnorm(a + b * i, 1) }
}
list(y = c(1.2, 1.9, 3.3, 3.8))
"""


def test_start_animates_compare(app):
    app.until(app.window.isActiveWindow)
    app.open("narrow-ridge")
    tab = app.window.tabs.current
    app.until(lambda: tab.plots.entries)
    assert tab.reading.text() == "First 100 sweeps"
    whole = app.inked(tab.plots, LIGHT.draws).sum()
    app.key(Qt.Key.Key_Space)
    assert app.player.playing and tab.reading.text() == "At the start"
    assert app.inked(tab.plots, LIGHT.draws).sum() < whole - 500
    app.until(lambda: tab.plots.sweeps >= 1)
    app.key(Qt.Key.Key_Space)
    app.settle()
    assert tab.plots.sweeps == app.player.position / 2


def test_a_step_moves_the_cloud_along_one_axis(app):
    app.window.tabs.show_tab("crowd")
    tab = app.window.tabs.current
    app.until(lambda: tab.plots.crowd)
    assert not tab.findChildren(QPushButton)
    app.window.commands["step"].trigger()
    app.settle()
    x, y = tab.plots.crowd.at(tab.plots.sweep).T
    np.testing.assert_allclose(x, tab.plots.crowd.points[1, :, 0])
    assert x.std() > 0.5 and (y == -10).all()


def test_past_the_sweeps_that_a_view_covers_start_replays(app):
    app.player.seek(600)
    app.settle()
    start = app.window.commands["start"]
    app.window.tabs.show_tab("crowd")
    assert start.text() == "Replay"
    app.window.tabs.show_tab("plot")
    assert start.text() == "Start"
    app.window.tabs.show_tab("compare")
    app.window.tabs.show_tab("crowd")
    start.trigger()
    assert app.player.playing and app.player.position < 1


def test_the_timeline_and_the_card_name_the_same_sweep(app):
    timeline, card = app.window.tabs.plot.timeline.reading, app.window.workspace.step.heading
    assert timeline.text() == "At the start"
    for steps, reading in ((1, "Sweep 1, step 1 of 2"), (2, "Sweep 1 of 5,020"), (3, "Sweep 2, step 1 of 2")):
        app.player.seek(steps)
        app.settle()
        assert timeline.text() == reading and card.text().startswith(reading[:7])


def test_an_own_model_has_the_command_lines_defaults_and_a_click_to_the_textbook(app, tmp_path):
    (tmp_path / "m.bug").write_text(REGRESSION)
    app.open(tmp_path / "m.bug")
    offer = app.window.workspace.textbook
    assert app.session.setup.settings == Settings(scheme="blocked") and not offer.isVisible()
    app.player.step()
    app.settle()
    assert offer.isVisible()
    offer.button.click()
    app.settle()
    app.player.step()
    assert app.settle().step.view.names == ("a",) and not offer.isVisible()
    assert app.session.setup.settings == Settings(scheme="systematic")


def test_an_own_model_gets_a_chain_for_each_set_of_inits(app, tmp_path):
    (tmp_path / "m.bug").write_text(REGRESSION + "Inits\nlist(a = 0)\nlist(a = 5)\n")
    app.open(tmp_path / "m.bug")
    assert app.snapshot.starts[:, 0].tolist() == [0, 5]
