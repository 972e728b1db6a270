"""Data that is typed, pasted or dragged."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

MEAN = "model {\n  mu ~ dnorm(0, 1)\n  for (i in 1:N) { y[i] ~ dnorm(mu, 1) }\n}\n"


def sheet_of(app):
    app.window.tabs.show_tab("values")
    tab = app.window.tabs.values
    app.until(lambda: tab.isVisible() and tab.sheet.cells.values and tab.sheet.isEnabled() and not tab.task.busy)
    return tab.sheet


def paste(app, sheet, text, row=0, column=0):
    sheet.setCurrentIndex(sheet.cells.index(row, column))
    QApplication.clipboard().setText(text)
    app.qtbot.keyClick(sheet, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)


def datum(app, name, index):
    cells = app.session.setup.model.graph.cells
    return int(cells.arrays[name].addresses[index]), cells.value[cells.arrays[name].addresses[index]]


def test_a_model_with_no_data_has_no_data_tab(app):
    assert app.window.tabs.values not in app.window.tabs.offered


def test_a_model_that_waits_for_its_data_takes_it_from_the_sheet(app, tmp_path):
    (tmp_path / "m.bug").write_text(MEAN)
    app.window.opener.open(str(tmp_path / "m.bug"))
    app.until(lambda: app.session.waiting and not app.session.loader.busy)
    sheet = sheet_of(app)
    paste(app, sheet, "y <- c(4, 5, 6)")
    app.until(lambda: "N" in app.window.tabs.values.status.text().split("Until")[0])
    sheet.cells.put({(0, 1): "N", (1, 1): "3"})
    app.settle()
    assert app.window.tabs.current is app.window.tabs.values and not app.session.waiting
    assert app.finish().moments.means[0] == pytest.approx(15 / 4, abs=0.05)


def test_one_more_value_counts_at_once_and_is_saved(app, tmp_path):
    (tmp_path / "m.bug").write_text(MEAN + "list(N = 3, y = c(4, 5, 6))")
    app.open(tmp_path / "m.bug")
    app.finish()
    sheet = sheet_of(app)
    assert sheet.cells.rows == [["y", "N"], ["4", "3"], ["5", ""], ["6", ""]]
    sheet.cells.put({(4, 0): "35"})
    assert sheet.cells.rows[1][1] == "4"
    assert app.settle().moments.means[0] == pytest.approx(10, abs=0.05)
    assert app.window.document.modified
    kept = app.player.frame.draws.kept.copy()
    app.save(tmp_path / "w.gibbs")
    app.open("pumps")
    app.open(tmp_path / "w.gibbs")
    assert sheet_of(app).cells.rows[4][0] == "35"
    np.testing.assert_array_equal(app.player.frame.draws.kept, kept)
    app.window.tabs.values.restore_button.click()
    assert app.settle().moments.means[0] == pytest.approx(15 / 4, abs=0.05)
    assert len(sheet_of(app).cells.rows) == 4 and (tmp_path / "m.bug").read_text().endswith("c(4, 5, 6))")


def test_a_mistake_is_named_and_loses_nothing(app):
    app.open("pumps")
    running, sheet, status = app.session.setup, sheet_of(app), app.window.tabs.values.status
    column = sheet.cells.rows[0].index("y")
    sheet.cells.put({(2, column): "lots"})
    assert "y[2] is 'lots'" in status.text()
    sheet.cells.put({(2, column): "-1"})
    app.settle()
    assert "y[2]" in status.text() and app.session.setup is running and sheet.cells.rows[2][column] == "-1"
    sheet.cells.undo()
    sheet.cells.undo()
    app.settle()
    assert not app.window.document.modified and "Until" not in status.text()


def test_a_moved_point_meets_the_same_random_numbers_and_can_be_undone(app, tmp_path):
    (tmp_path / "m.bug").write_text(MEAN + "list(N = 3, y = c(4, 5, 6))")
    app.open(tmp_path / "m.bug")
    app.finish()
    before, (address, _) = app.player.frame.draws.kept.copy(), datum(app, "y", 1)
    for value in (6, 7, 8, 9):
        app.session.edit_data({address: value})
    app.settle()
    np.testing.assert_allclose(app.player.frame.draws.kept, before + 1)
    assert sheet_of(app).cells.rows[2][0] == "9"
    app.window.commands["undo"].trigger()
    app.settle()
    assert datum(app, "y", 1)[1] == 5 and not app.window.document.modified


def test_large_data_is_shown_without_being_copied(app, tmp_path):
    (tmp_path / "m.bug").write_text(MEAN.replace("N", "length(y)"))
    (tmp_path / "d.csv").write_text("y\n" + "".join(f"{k % 7}.5\n" for k in range(60_000)))
    app.drop(tmp_path / "m.bug", tmp_path / "d.csv")
    app.settle()
    cells = sheet_of(app).cells
    assert not cells.rows and cells.data(cells.index(60_000, 0)) == f"{59_999 % 7}.5"
    assert "changed in its file" in app.window.tabs.values.status.text()
