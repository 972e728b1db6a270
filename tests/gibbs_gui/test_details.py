"""Keys that must reach their commands, edits that must not be lost, and labels that must be legible."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from gibbs_core.errors import InputError

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier


def test_quick_presses_each_make_a_draw(app):
    for _ in range(3):
        app.player.step()
    assert app.settle().view.steps == 3


def test_export_from_a_number_box_holds_all_that_was_sampled(app, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "d.npz"), ""))
    app.until(app.window.isActiveWindow)
    app.finish()
    app.player.seek(2)
    app.settle()
    app.window.workspace.settings.boxes["seed"].setFocus()
    app.key(Key.Key_E, CONTROL)
    app.until(lambda: "5,000 draws" in app.window.statusBar().currentMessage())


def test_apply_takes_in_the_cell_being_typed(app):
    app.window.opener.new_table()
    app.settle()
    grid = app.window.tabs.editor.grid
    grid.setCurrentIndex(grid.cells.index(1, 1))
    grid.edit(grid.currentIndex())
    grid.indexWidget(grid.currentIndex()).setText("140")
    app.window.opener.apply()
    np.testing.assert_allclose(app.settle().truth.table[0, 0], 0.7)


def test_apply_keeps_parameters_and_stays_for_a_wrong_guess(app):
    window = app.window
    app.session.set_parameter("rho", 0.25)
    window.tabs.show_tab("model")
    window.tabs.editor.editor.appendPlainText("guess x ~ normal(mean = y, var = 9)")
    window.opener.apply()
    app.settle()
    assert window.tabs.editor.isVisible() and app.session.setup.parameters["rho"] == 0.25
    assert window.workspace.picker.name.text() == "Bivariate normal (edited)" and "(edited)" in window.windowTitle()


def test_the_banner_moves_nothing(app):
    before = app.window.tabs.geometry()
    app.session.problem.emit(InputError("Too long. " * 30))
    app.qtbot.wait(20)
    assert app.window.workspace.banner.isVisible() and app.window.tabs.geometry() == before


def test_ticks_far_from_zero_are_short(app):
    app.session.set_parameter("mu_x", 1e9)
    app.session.set_start({"x": 1e9})
    app.finish()
    axis = app.window.tabs.plot.joint.main.getAxis("bottom")
    [(spacing, values)] = axis.tickValues(*axis.range, axis.width())
    assert axis.offset == 1e9 and "−" in axis.labelText
    assert max(map(len, axis.tickStrings(values, 1, spacing))) <= 4


def test_notes_on_how_a_table_was_read_are_shown(app, tmp_path):
    (tmp_path / "t.csv").write_text("a/b,u,v\nx,0.1,0.2\ny,0.3,0.3\n")
    app.open(tmp_path / "t.csv")
    app.window.tabs.show_tab("model")
    app.until(app.window.tabs.editor.notes.isVisible)
    assert "add up to 0.9" in app.window.tabs.editor.notes.text()


def test_garbage_is_collected_on_the_gui_thread_alone(app):
    threads = set()

    def note(*_):
        threads.add(threading.current_thread())

    gc.callbacks.append(note)
    try:
        with ThreadPoolExecutor(1) as pool:
            litter = pool.submit(lambda: [[] for _ in range(100_000)]).result()
        app.until(lambda: threads and litter)
    finally:
        gc.callbacks.remove(note)
    assert threads == {threading.main_thread()}
