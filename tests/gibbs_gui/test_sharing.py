import csv

import numpy as np
import pytest
from PIL import Image, ImageSequence
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QFileDialog, QGraphicsItem, QInputDialog

from gibbs_core.errors import InputError
from gibbs_gui.export.animation import save_animation
from gibbs_gui.export.film import save_film
from gibbs_gui.export.stage import SIZE
from gibbs_gui.theme import colours


@pytest.fixture
def choose(monkeypatch, tmp_path):
    """Sets what the next dialogs are answered with."""

    def answer(name, sweeps=1):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / name), ""))
        monkeypatch.setattr(QInputDialog, "getInt", lambda *_: (sweeps, True))
        return tmp_path / name

    return answer


def do(app, command):
    app.window.commands[command].trigger()
    app.until(lambda: not app.window.writer.busy and not app.window.exports.copier.busy)


def showing(image, colour):
    return (np.abs(np.asarray(image.convert("RGB"), int) - QColor(colour).getRgb()[:3]).max(axis=-1) < 25).sum()


def plot_actions(app):
    menu = app.window.exports.plot_menu
    menu.aboutToShow.emit()
    return [action for action in menu.actions() if action.isEnabled()]


def test_the_summary_is_saved_and_copied(app, choose):
    path = choose("s.csv")
    do(app, "summary")
    assert "no summary yet" in app.window.workspace.banner.label.text()
    app.finish()
    app.analysis()
    do(app, "summary")
    means = [float(row["mean"]) for row in csv.DictReader(path.read_text().splitlines())]
    assert means == pytest.approx([values.mean() for values in app.player.frame.draws.kept], abs=1e-14)
    for command, words in (("markdown", "\n| y | "), ("latex", "\ny & ")):
        do(app, command)
        assert words in QApplication.clipboard().text()


@pytest.mark.parametrize("model", ["bivariate-normal", "vaccines"])
def test_a_plot_is_saved_in_each_format(app, choose, tmp_path, model):
    app.open(model)
    app.player.seek(400)
    app.settle()
    picture, _traces = plot_actions(app)
    for name in ("p.png", "p.svg", "p.pdf"):
        choose(name)
        picture.trigger()
        app.until(lambda: not app.window.writer.busy)
    with Image.open(tmp_path / "p.png") as image:
        assert image.width >= 3 * picture.data().width()
        assert showing(image, colours().draws) > 2000
    svg, pdf = (tmp_path / "p.svg").read_text(encoding="utf-8"), (tmp_path / "p.pdf").read_bytes()
    assert "<image" not in svg and b"/Subtype /Image" not in pdf
    assert pdf.startswith(b"%PDF") and b"/Font" in pdf
    assert ">female<" in svg if model == "vaccines" else svg.count("<circle") > 150
    assert app.window.tabs.plot.joint._still.cacheMode() != QGraphicsItem.CacheMode.NoCache


def test_each_tab_offers_its_own_plots(app):
    app.window.tabs.show_tab("diagnostics")
    assert [action.data() for action in plot_actions(app)] == [app.window.tabs.by_key["diagnostics"].plots]
    app.window.tabs.show_tab(app.window.tabs.editor.key)
    assert not plot_actions(app)


@pytest.mark.parametrize("name", ["f.gif", "f.webp"])
def test_a_film_reads_back_exactly(tmp_path, name):
    images = np.full((4, 21, 31, 3), 255, np.uint8)
    images[1:3, 5:8, 7:12] = 213, 94, 0
    images[3, 20, 30] = 0, 114, 178
    save_film(((image, 50) for image in images), tmp_path / name)
    with Image.open(tmp_path / name) as film:
        seen = [(np.array(each.convert("RGB")), each.info["duration"]) for each in ImageSequence.Iterator(film)]
    np.testing.assert_array_equal([image for image, _ in seen], images[[0, 1, 3]])
    assert [milliseconds for _, milliseconds in seen] == [50, 100, 50]


@pytest.mark.parametrize(("model", "name"), [("bivariate-normal", "a.gif"), ("vaccines", "a.webp")])
def test_the_animation_starts_at_the_start_and_leaves_the_playhead(app, choose, model, name):
    app.open(model)
    app.player.seek(77)
    app.settle()
    path = choose(name)
    do(app, "animation")
    with Image.open(path) as film:
        assert film.size == SIZE and film.n_frames > 15
        panel, picture = (SIZE[0] - 320, 0, *SIZE), (0, 0, SIZE[0] - 330, SIZE[1])
        assert showing(film.crop(panel), colours().conditional) == 0
        assert showing(film.crop(panel), colours().ink) > 100
        film.seek(film.n_frames - 1)
        assert showing(film.crop(panel), colours().conditional) > 20
        assert showing(film.crop(picture), colours().conditional) > 200
    assert (app.player.position, app.snapshot.view.steps) == (77, 77)


def test_stopping_an_animation_leaves_the_old_file(app, choose, tmp_path):
    choose("a.gif", sweeps=500).write_text("old")
    task = app.window.exports.animator.task
    app.window.commands["animation"].trigger()
    app.until(lambda: task.part_done and app.window.status.busy.isVisible())
    app.player.seek(5)
    assert app.settle().view.steps == 5 and task.busy
    app.window.status.busy.stop.click()
    task.wait(30)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.gif", "old")]


def test_a_script_hears_of_a_failed_animation(app, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        save_animation(app.player.frame, tmp_path / "missing" / "a.gif", 1)


def test_presentation_mode(app):
    window, joint = app.window, app.window.tabs.plot.joint
    app.until(window.isActiveWindow)
    before = window.workspace.step.numbers.fontMetrics().height(), window.workspace.sizes()
    app.key(Qt.Key.Key_F5)
    assert not any(part.isVisible() for part in (window.workspace.left, window.workspace.verdict, window.menuBar()))
    app.until(window.isActiveWindow)
    app.key(Qt.Key.Key_Right)
    assert app.settle().view.steps == 1
    assert window.workspace.step.numbers.isVisible() and window.workspace.step.formula.isVisible()
    assert window.workspace.step.numbers.fontMetrics().height() > 1.2 * before[0]
    assert joint.transform().m11() > 1.2
    assert joint.ci.width() * joint.transform().m11() == pytest.approx(joint.width(), abs=5)
    assert app.inked(joint, colours().conditional).sum() > 100
    app.key(Qt.Key.Key_Escape)
    app.until(lambda: (window.workspace.step.numbers.fontMetrics().height(), window.workspace.sizes()) == before)
    assert window.workspace.left.isVisible() and window.workspace.verdict.isVisible() and not window.isFullScreen()
    assert joint.transform().m11() == pytest.approx(1, abs=0.02)
