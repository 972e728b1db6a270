"""Conditionals alone, in the window."""

import pytest

from gibbs_gui.theme import colours


def test_a_slider_takes_the_joint_away_and_saved_work_keeps_the_proof(app, tmp_path):
    tabs = app.window.tabs
    view = tabs.by_key["compatibility"]
    assert view not in tabs.offered

    def correlations():
        app.settle()
        app.until(lambda: view.plots.orders and not view.task.busy)
        return [float(label.text().replace("−", "-").split()[0]) for label in view.cells[1][1:]]

    assert app.open("normal-pair").truth.outlines and tabs.current is view
    assert correlations() == pytest.approx([0.7] * 3, abs=0.04)
    assert "are compatible" in view.heading.text() and view.plots.outlines and not view.proof.isVisible()

    app.session.set_parameter("b", -0.5)
    assert correlations() == pytest.approx([-0.546, 0.641, 0.048], abs=0.04)
    assert "not compatible" in view.heading.text() and not view.plots.outlines
    assert "The product is 0.3012" in view.working.text()
    assert app.inked(view.proof, colours().bad).sum() > 200 and app.inked(view.plots, colours().draws).sum() > 2000

    tabs.show_tab("plot")
    assert not (app.snapshot.truth.outlines or app.snapshot.rough.outlines or any(app.snapshot.truth.marginals))
    app.finish()
    assert app.analysis().report.verdict.heading == "No joint"
    assert app.inked(tabs.plot.joint, colours().bad).sum() > 100

    tabs.show_tab("compatibility")
    app.save(path := tmp_path / "clash.gibbs")
    app.open("bivariate-normal")
    assert view not in tabs.offered
    app.open(path)
    assert tabs.current is view and correlations()[0] < -0.5

    app.window.commands["new conditionals"].trigger()
    assert app.settle().truth.moments.correlation == pytest.approx(0.5)
    assert app.player.frame.draws.target.compatibility.compatible
