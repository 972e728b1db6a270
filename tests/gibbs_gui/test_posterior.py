import json
import re

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt

from gibbs_core.posterior import words
from gibbs_gui.cli import main
from gibbs_gui.theme import colours

LEFT = Qt.MouseButton.LeftButton
SITES = """model {
  for (i in 1:6) { y[i] ~ dnorm(a[site[i]], 4); site[i] ~ dcat(p[]) }
  for (j in 1:3) { a[j] ~ dnorm(0, 0.1); p[j] <- 1 / 3 }
}"""
SHEET = "y,site\n1,Zug\n1.2,Zug\n-3,<b>Bern_1\n5,New York\n5.1,New York\n4.9,NA\n"


def shown(app):
    tab = app.window.tabs.by_key["posterior"]
    app.settle()
    app.until(lambda: tab.settled)
    return tab.plot.posterior


@pytest.fixture
def tab(app):
    app.window.tabs.show_tab("posterior")
    return app.window.tabs.current


def pixel(plot, x, y):
    return plot.mapFromScene(plot.main.vb.mapViewToScene(QPointF(x, y)))


def open_sites(app, tmp_path):
    (tmp_path / "sites.bug").write_text(SITES)
    (tmp_path / "plots.csv").write_text(SHEET)
    app.drop(tmp_path / "sites.bug", tmp_path / "plots.csv")
    app.until(lambda: app.session.setup.model.name == "sites.bug")
    app.settle()
    app.finish()


def test_the_bars_and_the_interval_are_those_of_the_draws(app, tab):
    app.open("gamma-gaussian")
    app.window.tabs.show_tab("posterior")
    app.finish()
    for layer in ("smooth", "exact", "mean", "interval"):
        tab.plot.legend.switch(layer, False)
    p, draws = shown(app), app.player.frame.draws.kept[0]
    blue = app.inked(tab.plot, colours().draws)
    for left, right, _ in p.bars[:14]:
        top, foot = (
            pixel(tab.plot, (left + right) / 2, y)
            for y in (((left <= draws) & (draws < right)).mean() / (right - left), 0)
        )
        assert blue[pixel(tab.plot, 0, p.height()).y() - 5 : foot.y(), foot.x()].sum() == pytest.approx(
            foot.y() - top.y(), abs=2.5
        )
    app.type(tab.level, "80")
    assert shown(app).interval[0] == pytest.approx(np.quantile(draws, [0.1, 0.9]))
    app.type(tab.level, "180")
    assert tab.level.value() == 80


def test_the_line_is_dragged_or_typed(app, tab):
    app.finish()
    shown(app)
    draws, viewport = app.player.frame.draws.kept[0], tab.plot.viewport()
    app.qtbot.mousePress(viewport, LEFT, pos=pixel(tab.plot, -1, 0.1))
    app.qtbot.mouseMove(viewport, pixel(tab.plot, 1, 0.1))
    app.qtbot.mouseRelease(viewport, LEFT, pos=pixel(tab.plot, 1, 0.1))
    assert tab.place.value() == tab.plot.line == pytest.approx(1, abs=0.03)
    app.type(tab.place, "0.5")
    first, second = words.at_line(shown(app), tab.plot.line, tab.plot.above, tab.plot.is_truth)
    assert first == f"P(x > 0.5) = {(draws > 0.5).mean():.3f}"
    assert second.startswith("Monte Carlo error 0.0")
    assert second.endswith("exact 0.309")
    at = pixel(tab.plot, 0.5, 0)
    assert app.inked(tab.plot, colours().ink)[: at.y(), at.x() - 1 : at.x() + 2].any(axis=1).sum() > 25


def test_it_builds_up_as_the_chain_is_stepped_and_follows_the_timeline(app, tab):
    assert shown(app).burning
    for sweeps in (23, 300, 21):
        app.player.seek(2 * sweeps)
        p = shown(app)
        assert p.sample.count == p.averaged == sweeps - 20
        assert app.inked(tab.plot, colours().conditional).sum() > 300
    app.player.step()
    app.player.step()
    p, rho = shown(app), app.session.setup.parameters["rho"]
    x, heights = p.curves["conditional"].T
    assert x[heights.argmax()] == pytest.approx(rho * app.player.frame.draws.kept[1, 0, -1], abs=0.04)
    tab.plot.legend.switch("conditional", False)
    tab.plot.legend.switch("mean", False)
    assert not shown(app).averaged
    assert app.inked(tab.plot, colours().conditional)[60:].sum() == 0


def test_an_estimate_is_typed_or_clicked_and_a_mistake_is_explained(app, tab):
    app.finish()
    kept = app.player.frame.draws.kept
    app.type(tab.quantity.lineEdit(), "x*y")
    assert shown(app).sample.ordered == pytest.approx(np.sort(kept[0] * kept[1], axis=None))
    app.type(tab.quantity.lineEdit(), "x + nothing")
    assert "nothing" in tab.error.text()
    tab.choose("y")
    app.window.tabs.show_tab("plot")
    figures = app.window.workspace.estimates.figures
    app.until(lambda: "x*y" in figures.names)
    y = next(y for y in range(figures.sizeHint().height()) if figures.name_at(y) == "x*y")
    app.qtbot.mouseClick(figures, LEFT, pos=QPoint(20, y + 3))
    assert app.window.tabs.current is tab
    assert shown(app).subject.title == "x*y"


def test_categories_go_by_their_labels_and_lead_to_their_posteriors(app, tmp_path):
    open_sites(app, tmp_path)
    tabs = app.window.tabs
    tabs.show_tab("summary")
    app.analysis()
    panel = tabs.current.panel
    names = [panel.summary.index(row, 0).data() for row in range(4)]
    assert names[:3] == ["a[1] (<b>Bern_1)", "a[2] (New York)", "a[3] (Zug)"]
    assert names[3].startswith("site[6]: New York 100%")
    app.qtbot.mouseClick(panel.table.viewport(), LEFT, pos=panel.table.visualRect(panel.summary.index(3, 1)).center())
    assert shown(app).subject.levels.labels[shown(app).bars[:, 2].argmax()] == "New York"
    app.type(tabs.current.quantity.lineEdit(), "new y")
    assert shown(app).subject.title == "a[2] (New York)"
    tabs.show_tab("intervals")
    plot = tabs.current.plot
    app.until(lambda: plot.intervals)
    assert plot.main.getAxis("left").labels == ("<b>Bern_1", "New York", "Zug")
    at = pixel(plot, plot.intervals.quantiles[2, 0], 0)
    assert app.inked(plot, colours().ink)[at.y(), at.x()]
    app.qtbot.mouseClick(plot.viewport(), LEFT, pos=at)
    assert shown(app).subject.title == "a[1] (<b>Bern_1)"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.bug", "model { for (i in 1:5) { y[i] ~ dnorm(a[site[i]], 4) } for (j in 1:3) { a[j] ~ dnorm(0, 0.1) } }"),
        ("m.density", "data y\ndata site\nvar a[1..3]\nlog_density = -sum((y[i] - a[site[i]])^2 for i in 1..5)"),
    ],
)
def test_the_printed_table_has_labels_and_json_has_plain_names(capsys, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (tmp_path / "plots.csv").write_text(SHEET.removesuffix("4.9,NA\n"))
    line = ["sample", str(tmp_path / name), "--data", str(tmp_path / "plots.csv")]
    assert main(line) == 0
    assert re.search(r"^a\[2\] \(New York\) +[45]\.", capsys.readouterr().out, re.M)
    assert main([*line, "--json"]) == 0
    assert list(json.loads(capsys.readouterr().out)["summary"]) == ["a[1]", "a[2]", "a[3]"]


def test_an_unrecorded_node_is_worked_out_or_refused(app, tab):
    app.open("pumps")
    app.session.set_monitor(("theta",))
    app.window.tabs.show_tab("posterior")
    app.until(lambda: app.session.setup.model.names[0] == "theta[1]")
    app.settle()
    app.finish()
    app.type(tab.quantity.lineEdit(), "lambda[1]")
    theta = app.player.frame.draws.kept[0]
    assert shown(app).sample.moments[0] == pytest.approx(94.3 * theta.mean(), rel=1e-3)
    app.type(tab.quantity.lineEdit(), "theta[1]")
    assert shown(app).averaged
    assert "replayed" in tab.note.text()
    app.type(tab.quantity.lineEdit(), "alpha")
    assert "record" in tab.error.text()


def test_the_intervals_of_a_long_run_end_up_using_every_draw(app):
    app.open("pumps")
    app.session.set_settings(draws=150_000)
    app.window.tabs.show_tab("intervals")
    app.finish()
    plot = app.window.tabs.current.plot
    app.until(lambda: plot.intervals and plot.intervals.draws == 150_000)
    draws = app.player.frame.draws.kept[plot.intervals.variables, 0]
    assert plot.intervals.quantiles[2] == pytest.approx(np.median(draws, axis=1), rel=1e-12)


def test_the_prior_follows_its_slider(app, tab):
    app.open("midge-wings")
    app.window.tabs.show_tab("posterior")
    app.finish()
    app.session.set_parameter("mu.sd", 0.05)
    app.until(
        lambda: shown(app).curves["prior"][:, 1].max() == pytest.approx(1 / (0.05 * (2 * np.pi) ** 0.5), rel=0.01)
    )


def test_its_choices_are_saved_with_the_work(app, tab, tmp_path):
    app.finish()
    tab.choose("y")
    tab.set_line(0.25)
    tab.use.activated.emit(3)
    tab.kind.setCurrentIndex(1)
    tab.plot.zoomed.emit((-1.0, 2.0))
    before = shown(app).question
    app.save(tmp_path / "work.gibbs")
    app.open("pumps")
    assert tab.capture(app.session.setup.model) == {}
    app.open(tmp_path / "work.gibbs")
    assert app.window.tabs.current is tab
    assert (shown(app).question, tab.plot.line, tab.plot.is_truth) == (before, 0.25, True)
    assert tab.plot.main.vb.viewRange()[0] == [-1, 2]
