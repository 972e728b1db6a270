from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QImage
from PySide6.QtWidgets import QApplication

from gibbs_gui.export.picture import as_image, record, save_picture
from gibbs_gui.export.stage import Stage
from gibbs_gui.theme import LIGHT

SPRINKLER = """model {
  rain ~ dbern(0.2)
  sprinkler ~ dcat(p[rain + 1, ])
  wet ~ dbern(0.1 + 0.4 * rain + 0.1 * sprinkler)
}
list(wet = 1, p = structure(.Data = c(0.4, 0.4, 0.2, 0.4, 0.4, 0.2), .Dim = c(2, 3)))
"""


@pytest.fixture
def joint(app):
    return app.window.tabs.plot.joint


def menu_of(app, plot):
    """By a right click."""
    point = QPoint(150, 150)
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, plot.mapToGlobal(point))
    QApplication.sendEvent(plot.viewport() if hasattr(plot, "viewport") else plot, event)
    popup = app.window.plot_menu.popup
    assert popup.isVisible()
    popup.close()
    return {action.text(): action for action in popup.actions()}


def inked_inside(app, joint, colour):
    box = joint.mapFromScene(joint.main.vb.sceneBoundingRect()).boundingRect()
    return app.inked(joint, colour)[box.top() : box.bottom(), box.left() : box.right() - 3].sum()


def spans(joint):
    return np.ptp(joint.main.vb.viewRange(), axis=1)


def test_each_layer_can_be_switched_off(app, joint):
    assert [entry.label for entry in joint.legend.listed] == ["exact contours", "histograms"]
    app.finish()
    for text, colour in (("Kept draws", LIGHT.draws), ("Conditional", LIGHT.conditional), ("Path", LIGHT.ink)):
        before = inked_inside(app, joint, colour)
        menu_of(app, joint)[text].trigger()
        assert inked_inside(app, joint, colour) < before - 100
    for text in ("Exact contours", "Burn-in", "Current draw", "Histograms"):
        menu_of(app, joint)[text].trigger()
    assert not joint.top.isVisible()
    assert not any(inked_inside(app, joint, colour) for colour in (LIGHT.draws, LIGHT.conditional, LIGHT.ink))


def test_the_key_stands_clear_of_the_plot_and_switches_layers(app, joint):
    app.finish()
    boxes = {entry.layer: joint.legend.mapRectToScene(box) for entry, box in joint.legend.boxes()}
    assert max(box.bottom() for box in boxes.values()) <= joint.top.sceneBoundingRect().top()
    app.qtbot.mouseClick(joint.viewport(), Qt.MouseButton.LeftButton, pos=joint.mapFromScene(boxes["path"].center()))
    assert joint.legend.hidden == {"path"} and not app.session.setup.settings.first_start
    with joint.exporting():
        assert "path" not in [entry.layer for entry in joint.legend.listed]


def test_choices_are_saved_with_the_work(app, joint, tmp_path):
    for text in ("Path", "Key", "Equal axes", "Traces"):
        menu_of(app, joint)[text].trigger()
    app.save(tmp_path / "work.gibbs")
    app.window.tabs.plot.show_traces.setChecked(True)
    app.open("banana")
    assert (joint.legend.hidden, joint.legend.wanted, joint.equal) == (set(), True, False)
    app.open(tmp_path / "work.gibbs")
    assert (joint.legend.hidden, joint.legend.wanted) == ({"path"}, False)
    assert not app.window.tabs.plot.traces.isVisible()
    app.until(lambda: np.isclose(*joint.main.vb.viewPixelSize(), rtol=0.01))


def test_a_picture_frames_the_target_once_the_walk_is_over(app, joint):
    def exported():
        shown = joint.main.vb.viewRange(), joint.size()
        with joint.exporting():
            taken = spans(joint)
        assert (joint.main.vb.viewRange(), joint.size()) == shown
        return taken

    app.player.seek(6)
    app.settle()
    assert (exported() > 13).all()
    app.player.seek(200)
    app.settle()
    assert (spans(joint) > 13).all() and (exported() < 9).all()
    menu_of(app, joint)["Fit everything"].trigger()
    assert (exported() > 13).all()


def test_taking_a_picture_leaves_the_screen_as_it_was(app, joint):
    app.player.seek(200)
    app.settle()
    for plot in (joint, app.window.tabs.plot.traces):
        before = app.pixels(plot)
        record(plot)
        app.until(lambda plot=plot, before=before: np.array_equal(app.pixels(plot), before))


def test_a_copied_picture_is_the_saved_one(app, joint):
    app.finish()
    menu_of(app, joint)["Copy picture"].trigger()
    app.until(lambda: not QApplication.clipboard().image().isNull())
    copied, saved = QApplication.clipboard().image(), as_image(record(joint))
    assert copied.convertToFormat(QImage.Format.Format_RGB32) == saved.convertToFormat(QImage.Format.Format_RGB32)
    QApplication.clipboard().clear()


def test_an_animation_closes_in_on_the_target(app, joint):
    stage = Stage(app.window, app.player.frame, app.window.tabs.plot)
    stage.picture.show_frame(app.player.frame)
    assert (spans(stage.picture) > 13).all()
    app.player.seek(16)
    app.settle()
    stage.picture.show_frame(app.player.frame)
    assert (spans(stage.picture) < 9).all() and (spans(joint) > 13).all()
    stage.strike()


def test_a_far_start_does_not_shrink_the_target(app, joint, tmp_path):
    (tmp_path / "far.density").write_text("var x start 5000\nvar y\nlog_density = -x^2/2 - y^2/2\n")
    assert app.open(tmp_path / "far.density").starts[0, 0] == 5000
    assert (spans(joint) < 9).all()
    app.window.commands["fit"].trigger()
    assert spans(joint)[0] > 5000


def test_a_model_with_no_exact_answer_opens_on_its_target(app, joint):
    assert not app.open("mixture").truth.outlines
    opening = np.array(joint.main.vb.viewRange())
    assert inked_inside(app, joint, LIGHT.faint) > 200
    dots = app.finish().dots[0]
    assert ((dots > opening[:, 0]) & (dots < opening[:, 1])).mean() > 0.95
    assert (np.ptp(dots, axis=0) > 0.15 * np.ptp(opening, axis=1)).all()
    assert not app.snapshot.rough.outlines


def test_trace_labels_keep_apart(app):
    app.open("change-point")
    axes = [row.plot.getAxis("left") for row in app.window.tabs.plot.traces.rows]
    boxes = [axis.label.sceneBoundingRect() for axis in axes]
    assert len(boxes) == 3 and not any(a.intersects(b) for a, b in pairwise(boxes))
    for axis in axes:
        [(_, ticks)] = axis.tickValues(*axis.range, axis.height())
        assert np.diff(ticks).min() * axis.height() / np.ptp(axis.range) >= 13


def test_a_binary_and_a_categorical_node_make_a_table(app, tmp_path):
    (tmp_path / "wet.bug").write_text(SPRINKLER)
    app.open(tmp_path / "wet.bug")
    app.session.set_settings(chains=1, scheme="systematic")
    app.window.tabs.plot.show_data.setChecked(False)
    s, table = app.finish(), app.window.tabs.plot.table
    assert table.isVisible() and [levels.labels for levels in s.levels] == [("0", "1"), ("1", "2", "3")]
    rain, sprinkler = app.player.frame.draws.kept[:, 0]
    counted = [[np.mean((rain == r) & (sprinkler == k)) for k in (1, 2, 3)] for r in (0, 1)]
    np.testing.assert_allclose(s.shares[:-1, :-1], counted)
    app.until(lambda: app.snapshot.truth.table is not None)
    exact = np.outer([0.8, 0.2], [0.4, 0.4, 0.2]) * np.add.outer([0.1, 0.5], [0.1, 0.2, 0.3])
    np.testing.assert_allclose(app.snapshot.truth.table[:-1, :-1], exact / exact.sum())
    lit = app.inked(table, LIGHT.conditional)  # painting lays the cells out
    cell = table.cell(rain[-1], sprinkler[-1] - 1)
    spot = QPointF(cell.left() + 15, cell.center().y()).toPoint()
    assert lit[spot.y(), spot.x()]
    app.qtbot.mouseClick(table, Qt.MouseButton.LeftButton, pos=table.cell(1, 2).center().toPoint())
    assert app.settle().starts.tolist() == [[1, 3]]


def test_a_presentation_keeps_sliders_and_estimates_and_gives_the_plot_the_room(app, joint):
    space, before = app.window.workspace, joint.size()
    app.window.commands["present"].trigger()
    app.window.showNormal()
    app.window.resize(1280, 720)
    app.until(lambda: joint.width() > 1.25 * before.width() and joint.height() > 1.25 * before.height())
    for part in (space.parameters.sliders["rho"], space.estimates.figures, space.step):
        app.until(lambda part=part: part.visibleRegion().boundingRect() == part.rect())
    app.window.commands["present"].trigger()
    assert space.left.isAncestorOf(space.parameters) and app.window.tabs.plot.traces.isVisible()


def test_the_data_can_be_put_away_and_that_is_saved(app, joint, tmp_path):
    tab = app.window.tabs.plot
    assert not tab.data_box.isVisible()
    app.open("midge-wings")
    assert tab.picture.isVisible() and min(tab.picture.width(), joint.width()) > 300
    tab.data_box.click()
    app.until(lambda: joint.width() > 600)
    app.save(tmp_path / "work.gibbs")
    app.open("change-point")
    assert tab.picture.isVisible()
    app.open(tmp_path / "work.gibbs")
    assert not tab.picture.isVisible() and not tab.data_box.isChecked()


def test_an_animation_has_the_picture_of_the_data(app, tmp_path):
    app.open("linear-regression")
    animator, path = app.window.exports.animator, tmp_path / "steps.webp"
    animator.task.start(animator.set_stage(app.player.frame, path, 1, app.window.tabs.plot))
    app.until(lambda: not animator.task.busy)
    with Image.open(path) as film:
        middle = (film.width - 760, 60, film.width - 340, film.height)
        first = np.array(film.convert("RGB").crop(middle))
        film.seek(film.n_frames - 1)
        last = np.array(film.convert("RGB").crop(middle))
    lines = [np.nonzero((image == QColor(LIGHT.conditional).getRgb()[:3]).all(axis=2))[0] for image in (first, last)]
    assert min(map(len, lines)) > 100 and lines[1].mean() < lines[0].mean() - 30  # the line has risen to the data


def test_svg_text_names_a_font_that_any_reader_has(app, joint, tmp_path):
    save_picture(record(joint), tmp_path / "plot.svg")
    texts = list(ElementTree.parse(tmp_path / "plot.svg").iterfind(".//{*}text"))
    assert "exact contours" in [text.text.strip() for text in texts]
    assert all(text.get("font-family").endswith("sans-serif") for text in texts)
