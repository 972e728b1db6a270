"""The picture of the data, in the real window."""

import time

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt

from gibbs_core.picture.scene import Choice
from gibbs_gui.plots.pictures.paint import colour_of
from gibbs_gui.theme import colours

LEFT = Qt.MouseButton.LeftButton


def shown(app, plot):
    app.settle()
    app.until(lambda: plot.picture and plot.picture is app.player.frame.picture and plot.picture.complete)
    app.until(lambda: plot.picture.asked == plot.depiction.choice)
    return plot.picture


def large(app):
    app.window.tabs.show_tab("picture")
    plot = app.window.tabs.current.plot
    shown(app, plot)
    return plot


def pixel(plot, x, y):
    return plot.mapFromScene(plot.main.vb.mapViewToScene(QPointF(x, y)))


def near(ink, point, reach=2):
    return ink[point.y() - reach : point.y() + reach + 1, point.x() - reach : point.x() + reach + 1].any()


def values(app, name):
    cells = app.session.setup.model.graph.cells
    return cells.value[cells.arrays[name].addresses]


def drag(app, plot, start, *ways, release=True):
    app.qtbot.mousePress(plot.viewport(), LEFT, pos=start)
    for way in ways:
        app.qtbot.mouseMove(plot.viewport(), start + way)
    if release:
        app.qtbot.mouseRelease(plot.viewport(), LEFT, pos=start + ways[-1])


def test_only_a_model_with_data_has_a_picture_and_a_hidden_one_is_not_drawn(app):
    plot = app.window.tabs.plot.picture
    assert not plot.isVisible() and app.window.tabs.by_key["picture"] not in app.window.tabs.offered
    app.open("midge-wings")
    assert plot.isVisible() and shown(app, plot).choice.kind == "histogram"
    app.window.tabs.show_editor()
    app.finish()
    assert app.player.frame.picture is None


def test_the_line_is_painted_where_the_draws_put_it(app):
    app.open("linear-regression")
    app.finish()
    plot = large(app)
    alpha, beta = (app.player.frame.draws.kept[app.session.setup.model.index(name), 0] for name in ("alpha", "beta"))
    plot.legend.choose({"earlier", "spread"}, True)
    orange, ink, blue = (app.inked(plot.viewport(), c) for c in (colours().conditional, colours().ink, colours().draws))
    painted = app.pixels(plot.viewport())
    for x in (5.5, 21.3):
        assert near(orange, pixel(plot, x, alpha[-1] + beta[-1] * x))
        assert not near(orange, pixel(plot, x, alpha[-1] + beta[-1] * x + 8))
        low, high = np.quantile(alpha + beta * x, [0.08, 0.92])
        inside, outside = pixel(plot, x, high), pixel(plot, x, high + (high - low))
        assert painted[inside.y(), inside.x()].sum() < painted[outside.y(), outside.x()].sum()
    assert not blue[80:].any()
    assert np.mean([near(ink, pixel(plot, *p)) for p in zip(values(app, "x"), values(app, "y"), strict=True)]) > 0.8
    plot.legend.switch("mean", False)
    assert not app.inked(plot.viewport(), colours().conditional)[80:].any()


def test_a_step_lights_and_recolours_one_point(app):
    app.open("mixture")
    setup, plot = app.session.setup, large(app)
    tallest = int(values(app, "y").argmax())
    app.player.seek(int(setup.prepared.sampler.steps_of(setup.model.index(f"z[{tallest + 1}]"))[0]) + 1)
    picture = shown(app, plot)
    place = pixel(plot, *picture.handles.points[tallest])
    (lit,) = (mark for mark in picture.marks if mark.layer == "lit")
    assert lit.points[0, 0] == values(app, "y").max()
    plot.legend.choose({"lit", "mean", "parts"}, True)
    label = int(app.snapshot.step.after[setup.model.index(f"z[{tallest + 1}]")])
    assert near(app.inked(plot.viewport(), colour_of(label)), place, 1)
    assert not near(app.inked(plot.viewport(), colour_of(1 - label)), place, 1)


def test_the_choice_is_shared_and_saved(app, tmp_path):
    app.open("linear-regression")
    app.finish()
    large(app)
    tab = app.window.tabs.current
    for box, chosen in ((tab.kind, "fitted"), (tab.kind, "curve"), (tab.against, "i")):
        box.setCurrentIndex(box.findData(chosen))
        box.activated.emit(box.currentIndex())
        assert chosen in vars(shown(app, tab.plot).choice).values()
    app.save(tmp_path / "w.gibbs")
    app.open("logistic-regression")
    assert shown(app, app.window.tabs.plot.picture).choice == Choice("y", "curve", "x")
    app.open(tmp_path / "w.gibbs")
    assert shown(app, tab.plot).choice == Choice("y", "curve", "i") and tab.against.currentText() == "i"
    app.window.tabs.show_tab("plot")
    assert shown(app, app.window.tabs.plot.picture).choice.against == "i"


def test_a_dragged_count_stays_whole_and_the_run_follows(app, monkeypatch):
    app.open("pumps")
    app.finish()
    plot, before, setup = large(app), values(app, "y").copy(), app.session.setup
    start = pixel(plot, *plot.picture.handles.points[9])
    drag(app, plot, start, QPoint(0, 3), QPoint(60, 2))
    drag(app, plot, start + QPoint(-25, 0), QPoint(0, 60))
    assert app.session.setup is setup and not app.session.loader.busy

    ranges = plot.main.vb.viewRange()
    drag(app, plot, start, QPoint(0, 30), pixel(plot, 9, 1.0) - start, release=False)
    picture = shown(app, plot)
    assert values(app, "y")[9] in (10, 11) and plot.main.vb.viewRange() == ranges
    assert app.snapshot.view.steps == setup.total_steps
    means = next(mark for mark in picture.marks if (mark.layer, mark.form) == ("band", "dots"))
    assert 0.85 < means.points[9, 1] < 1.15
    app.qtbot.keyClick(plot, Qt.Key.Key_Escape)
    app.qtbot.mouseRelease(plot.viewport(), LEFT, pos=start)
    shown(app, plot)
    np.testing.assert_array_equal(values(app, "y"), before)

    start = pixel(plot, *plot.picture.handles.points[9])
    drag(app, plot, start, QPoint(0, 30), release=False)
    app.settle()
    monkeypatch.setattr("gibbs_gui.state.undo.time.monotonic", lambda now=time.monotonic: now() + 60)
    app.qtbot.mouseMove(plot.viewport(), start + QPoint(0, 900))
    app.settle()
    app.qtbot.mouseRelease(plot.viewport(), LEFT, pos=start + QPoint(0, 900))
    np.testing.assert_array_equal(values(app, "y"), [*before[:9], 0])
    assert values(app, "t")[9] == 10.5
    app.window.commands["undo"].trigger()
    app.settle()
    np.testing.assert_array_equal(values(app, "y"), before)


def test_groups_from_a_spreadsheet_have_their_labels(app, tmp_path):
    (tmp_path / "m.bug").write_text(
        "model { for (k in 1:2) { a[k] ~ dnorm(0, 0.01) }; for (i in 1:4) { y[i] ~ dnorm(a[site[i]], 1) } }"
    )
    (tmp_path / "d.csv").write_text("site,y\nBern,1\n<b>Zug,7\nBern,2\n<b>Zug,9\n")
    app.drop(tmp_path / "m.bug", tmp_path / "d.csv")
    app.settle()
    picture = large(app).picture
    raw = next(mark for mark in picture.ground if mark.layer == "raw").points
    assert {picture.x.ticks[round(line[:, 0].mean())]: line[0, 1] for line in raw} == {"Bern": 1.5, "<b>Zug": 8}


def test_a_fault_in_the_picture_is_reported_once_and_the_run_goes_on(app, monkeypatch):
    monkeypatch.setattr("gibbs_core.picture.histogram.Histogram.marks", lambda *_: 1 / 0)
    with app.qtbot.captureExceptions() as raised:
        app.open("midge-wings")
        assert app.finish().count == app.session.setup.settings.draws
    assert [kind for kind, *_ in raised] == [ZeroDivisionError] and app.player.frame.picture is None
