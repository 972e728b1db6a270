"""What a class sees at 1280 by 720, and what it hands in."""

import threading

import numpy as np
import pytest
from PySide6.QtGui import QColor, QImage

from gibbs_gui.export.picture import as_image, plots_in, record
from gibbs_gui.state import worker
from gibbs_gui.theme import DARK, LIGHT, apply_theme

SWITCH = """model {
  for (t in 1:6) { y[t] ~ dnorm(level + jump * step(t - when), tau) }
  level ~ dnorm(0, 0.1); jump ~ dnorm(0, 0.1); tau ~ dgamma(2, 2); when ~ dunif(1, 6)
}
y <- c(0.1, -0.2, 0.3, 2.9, 3.2, 3.1)
"""


@pytest.fixture
def switch(app, tmp_path):
    (tmp_path / "switch.bug").write_text(SWITCH)
    app.open(tmp_path / "switch.bug")
    app.until(lambda: app.window.tabs.plot.picture.picture)
    return app.window.tabs.plot


@pytest.fixture
def dark(app):
    apply_theme(True)
    yield
    apply_theme(False)


def lightness(picture):
    image = as_image(picture).convertToFormat(QImage.Format.Format_Grayscale8)
    return np.array(image.constBits()).reshape(image.height(), -1)[:, : image.width()]


@pytest.mark.parametrize("name", ["linear-regression", "mixture"])
def test_the_left_column_and_both_keys_fit(app, name):
    app.open(name)
    app.finish()
    tab = app.window.tabs.plot
    app.until(lambda: any(entry.layer == "band" for entry in tab.picture.legend.listed))
    assert app.window.workspace.left.verticalScrollBar().maximum() == 0
    assert all(len({box.top() for _, box in plot.legend.boxes()}) <= 2 for plot in (tab.joint, tab.picture))
    assert tab.joint.ci.layout.getContentsMargins()[1] == tab.picture.ci.layout.getContentsMargins()[1]


def test_the_first_draws_are_ticks_and_later_ones_bars(app):
    top = app.window.tabs.plot.joint
    app.player.seek(8)
    few = app.settle().histograms[0].rug
    assert np.array_equal(few, app.snapshot.burn_in_dots[0, :, 0])
    strip = app.inked(top.viewport(), LIGHT.burn_in)[: top.mapFromScene(top.top.sceneBoundingRect().bottomLeft()).y()]
    place = top.mapFromScene(top.top.vb.sceneBoundingRect().bottomLeft())
    assert 4 * 8 < strip[place.y() - 12 :].sum() < 4 * 60
    assert app.finish().histograms[0].rug is None


def test_a_change_point_is_plotted_and_no_draw_is_earlier_than_the_start(app, switch):
    assert app.session.setup.model.names[app.session.pair[0]] == "when"
    assert app.session.setup.settings.chains == 4
    assert not any(mark.points.size for mark in switch.picture.picture.marks if mark.layer == "earlier")
    app.player.finish_sweep()
    app.settle()
    assert sum(len(mark.points) for mark in switch.picture.picture.marks if mark.layer == "earlier") == 2


def test_no_label_has_the_colour_of_a_chain_or_a_role():
    for theme in (LIGHT, DARK):
        assert not set(theme.labels) & {*theme.chains, theme.conditional, theme.burn_in}


def test_a_picture_from_a_dark_window_is_light(app, switch, dark):
    app.finish()
    for key in ("plot", "graph", "derivation"):
        app.window.tabs.show_tab(key)
        app.until(lambda: plots_in(app.window.tabs.current))
        for plot in plots_in(app.window.tabs.current):
            app.until(lambda plot=plot: (lightness(record(plot)) < 110).sum() > 500)
            assert np.median(lightness(record(plot))) > 220
            assert np.median(lightness(record(plot, as_on_screen=True))) < 60
    assert switch.joint.backgroundBrush().color() == QColor(DARK.paper)


def test_a_trial_run_fills_the_plot_while_the_exact_answer_is_slow(app, monkeypatch):
    solve, go = worker.solve, threading.Event()
    monkeypatch.setattr(worker, "solve", lambda *given: go.wait(60) and solve(*given))
    app.window.opener.open("midge-wings")
    try:
        app.until(lambda: app.snapshot.rough.outlines)
        assert app.player.frame.exact is None
    finally:
        go.set()
    assert app.settle().truth.outlines
    assert not app.snapshot.rough.outlines


def test_a_lattice_has_the_room_until_it_has_a_mean(app, tmp_path):
    text = "var s[1..6, 1..6] in {-1, 1}\nlog_density = 0.3*sum(s[i, j]*s[i + 1, j] for i in 1..5, j in 1..6)"
    (tmp_path / "lattice.density").write_text(text)
    app.open(tmp_path / "lattice.density")
    plot = app.window.tabs.plot.picture
    app.until(lambda: plot.picture)
    assert plot.picture.x.high == 6
    app.finish()
    app.until(lambda: plot.picture.x.high > 12)


def test_the_estimates_box_speaks_of_this_model(app):
    panel = app.window.workspace.estimates
    app.type(panel.entry, "x > nothing")
    app.open("midge-wings")
    assert (panel.entry.text(), panel.entry.placeholderText()) == ("", "Estimate any f, such as mu*tau")
    app.finish()
    app.type(panel.entry, "mu > 1.8")
    app.analysis()
    app.until(lambda: "the probability that this holds" in panel.figures.rows)
    app.window.analyst.asked.emit("mu > 1.8")
    plot = app.window.tabs.current.plot
    app.until(lambda: plot.posterior and "exact" in plot.posterior.curves)
    assert plot.posterior.curves["exact"] == pytest.approx(np.array([[0, 0.4573], [1, 0.5427]]), abs=1e-3)


def test_no_chain_hides_the_others(app):
    app.session.set_settings(chains=4, draws=1000)
    app.finish()
    tab = app.window.tabs.plot
    for plot in (tab.joint, tab.traces):
        pixels = app.pixels(plot.viewport()).reshape(-1, 3)
        hues = np.array([QColor(*rgb).hue() for rgb in pixels[np.ptp(pixels, axis=1) > 50][::7].tolist()])
        assert (np.abs(hues - QColor(LIGHT.chains[3]).hue()) < 15).mean() < 0.45


def test_a_guess_that_runs_away_is_blamed_and_its_figures_stay_short(app):
    app.open("gamma-gaussian")
    app.window.tabs.editor.editor.appendPlainText("guess x ~ gamma(shape = 3, rate = y^2)")
    app.window.opener.apply_guesses()
    app.settle()
    app.finish()
    assert "guessed conditionals" in app.analysis().report.verdict.text
    assert max(len(row[1]) for row in app.window.workspace.estimates.figures.rows) < 12


def test_each_picture_of_the_data_keeps_its_own_layers_and_zoom(app, switch, tmp_path):
    tabs, large = app.window.tabs, app.window.tabs.by_key["picture"].plot
    switch.picture.legend.switch("band", False)
    tabs.show_tab("picture")
    app.until(lambda: large.picture)
    large.legend.switch("earlier", False)
    large.main.vb.setRange(xRange=(2, 4), yRange=(0, 1), padding=0)
    large.main.vb.sigRangeChangedManually.emit([True, True])
    app.save(tmp_path / "work.gibbs")
    app.open("midge-wings")
    app.open(tmp_path / "work.gibbs")
    app.until(lambda: large.zoomed)
    assert large.main.vb.viewRange() == [[2, 4], [0, 1]]
    assert (switch.picture.legend.hidden, large.legend.hidden) == ({"band"}, {"earlier"})


def test_a_prior_that_is_higher_than_the_bars_is_framed(app, tmp_path):
    (tmp_path / "test.bug").write_text("model { ill ~ dbern(0.05)\n positive ~ dbern(0.05 + 0.9*ill) }\npositive <- 1")
    app.open(tmp_path / "test.bug")
    app.finish()
    app.window.tabs.show_tab("posterior")
    plot = app.window.tabs.current.plot
    app.until(lambda: plot.posterior and "prior" in plot.posterior.curves and not plot.posterior.burning)
    assert plot.posterior.bars[:, 2].max() < 0.6
    assert plot.main.vb.viewRange()[1][1] > 0.95
