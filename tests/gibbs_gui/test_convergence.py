import re
import threading

import pytest
from PySide6.QtCore import Qt

from gibbs_core.exact.answer import Unknown
from gibbs_core.exact.solve import solve
from gibbs_gui.state import analyst, worker
from gibbs_gui.theme import LIGHT


def test_the_verdict_offers_its_next_step_as_one_click(app):
    app.session.set_parameter("rho", 0.99)
    app.session.set_start({"x": 0, "y": 0})
    app.session.set_settings(burn_in=1000)
    app.settle()
    app.finish()
    for _ in range(3):
        if app.analysis().report.verdict.ok:
            break
        assert app.window.workspace.verdict.heading.text() == "Not converged"
        app.qtbot.mouseClick(app.window.workspace.verdict.remedy, Qt.MouseButton.LeftButton)
        app.settle()
    assert app.window.workspace.verdict.heading.text() == "Converged"
    assert app.session.setup.settings.draws > 5000


def test_an_estimate_settles_on_its_exact_value(app):
    panel = app.window.workspace.estimates
    app.type(panel.entry, "x*z")
    assert "Unknown name 'z'" in panel.error.text()
    app.type(panel.entry, "x*y")
    app.finish()
    app.until(lambda: "Monte Carlo error" in panel.figures.rows[-1])
    name, estimate, exact = panel.figures.rows[-3]
    assert (name, exact) == ("x*y", "0.5")
    assert float(estimate) == pytest.approx(0.5, abs=0.12)


def test_the_diagnostics_tab(app):
    tab = app.window.tabs.by_key["diagnostics"]
    app.session.set_settings(chains=3, draws=30_000)
    app.window.tabs.show_tab(tab.key)
    app.finish()
    assert app.analysis().plots.ranks.shape[0] == 3
    assert "all 30,000" in tab.note.text()
    assert tab.summary.data(tab.summary.index(1, 9)).startswith("1.00")
    assert all(app.inked(tab.plots, LIGHT.chain(chain)).sum() > 500 for chain in range(3))


def test_many_chains_drift_onto_the_target(app):
    tab = app.window.tabs.by_key["crowd"]
    app.window.tabs.show_tab(tab.key)
    app.until(lambda: tab.plots.crowd)
    at_start = app.inked(tab.plots, LIGHT.draws).sum()
    app.window.commands["start"].trigger()
    app.until(lambda: tab.slider.value() > 0)
    app.player.pause()
    tab.slider.setValue(tab.slider.maximum())
    assert app.inked(tab.plots, LIGHT.draws).sum() > at_start + 3000
    assert "After sweep 20: distance from the target 0.0" in tab.reading.text()


def test_the_ridge_opens_beside_its_cure(app):
    tab = app.window.tabs.by_key["compare"]
    app.open("narrow-ridge")
    assert app.window.tabs.current is tab
    app.until(lambda: tab.plots.entries)
    plain, cured = tab.plots.entries
    assert (plain.scheme, cured.scheme) == ("systematic", "blocked")
    assert cured.ess_per_sweep > 40 * plain.ess_per_sweep
    assert app.inked(tab.plots, LIGHT.draws).sum() > 1500

    app.open("banana")
    blocked = tab.choices[1].model().item(tab.choices[1].findData("blocked"))
    assert not blocked.isEnabled()
    assert "jointly normal" in blocked.text()


def test_an_estimate_shows_its_spread_apart_from_its_monte_carlo_error(app):
    """At rho = 0.5, 10(x - y) is normal with sd 10."""
    panel = app.window.workspace.estimates
    app.type(panel.entry, "10*(x - y)")
    app.finish()
    app.until(lambda: panel.figures.rows[-1])
    spread, error = (row.replace("−", "-") for row in panel.figures.rows[-2:])
    sd, low, high = map(float, re.fullmatch(r"sd (.*), 95% interval (.*) to (.*)", spread).groups())
    assert (sd, low, high) == pytest.approx((10, -19.6, 19.6), rel=0.12)
    assert 0.05 < float(error.removeprefix("Monte Carlo error of the mean ")) < 0.3


def test_no_figure_in_the_table_is_cut_short(app):
    app.open("no-joint")
    app.window.tabs.show_tab("diagnostics")
    app.finish()
    app.analysis()
    table = app.window.tabs.by_key["diagnostics"].table
    app.until(lambda: table.model().rowCount() == 2)
    for k in (k for k in range(table.model().columnCount()) if not table.isColumnHidden(k)):
        assert table.columnWidth(k) >= max(table.sizeHintForIndex(table.model().index(i, k)).width() for i in (0, 1))


def test_the_verdict_does_not_wait_for_a_slow_exact_answer(app, monkeypatch):
    release = threading.Event()

    def slow(target, progress, budget=None):
        return Unknown() if budget else release.wait(90) and solve(target, progress)

    monkeypatch.setattr(worker, "solve", slow)
    app.open("narrow-ridge")
    app.window.tabs.show_tab("plot")
    assert not app.finish().truth.outlines and app.analysis().report.draws
    release.set()
    app.until(lambda: app.snapshot.truth.outlines and app.window.analyst.analysis.frame.exact.marginal(0))


def test_a_large_model_flat_out_is_only_glanced_at_and_is_judged_when_it_stops(app, monkeypatch):
    monkeypatch.setattr(analyst, "_MOST_SEARCHED", 0)
    app.session.set_settings(draws=100_000_000)
    app.player.run_to_end()
    app.until(lambda: app.window.analyst.analysis)
    early = app.window.analyst.analysis
    app.player.seek(2 * 20_000)
    assert early.glanced and not early.complete and not early.report.verdict.ok
    app.settle()
    assert app.analysis().report.verdict.ok
