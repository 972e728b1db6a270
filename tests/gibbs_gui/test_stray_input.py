"""No key or click that was meant for something else costs a finished run, or anything typed."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

Key, CONTROL, LEFT = Qt.Key, Qt.KeyboardModifier.ControlModifier, Qt.MouseButton.LeftButton


@pytest.fixture
def finished(app):
    app.until(app.window.isActiveWindow)
    app.finish()
    return app


def press(app, text):
    """Each key goes to whatever has the focus, by way of the window's shortcuts."""
    for key in text:
        app.key(key)


def is_finished(app):
    return not app.player.playing and app.settle().view.steps == app.player.total


def test_one_estimate_can_be_typed_after_another(finished):
    app = finished
    app.window.workspace.estimates.entry.setFocus()
    press(app, "x*y\rx + y > 1\r")
    assert app.window.analyst.estimates == ("x*y", "x + y > 1") and is_finished(app)
    app.key(Key.Key_Escape)
    app.key(Key.Key_Left)
    assert app.settle().view.steps == app.player.total - 1


def test_a_number_box_and_a_name_box_keep_the_focus(finished):
    app, box = finished, finished.window.workspace.settings.boxes["draws"]
    app.type(box, "6000")
    press(app, "7 000\r")
    assert app.session.setup.settings.draws == 7000 and is_finished(app)
    app.player.reset()
    press(app, " ")
    assert app.player.playing and box.text() == "7,000"
    app.open("pumps")
    app.finish()
    app.type(app.window.workspace.variables.axes[0].lineEdit(), "theta[2]")
    press(app, "theta[ 3]\r")
    assert app.session.setup.model.names[app.session.pair[0]] == "theta[3]" and is_finished(app)


def test_space_leaves_a_finished_run_and_the_button_replays_it(finished):
    app, start = finished, finished.window.commands["start"]
    press(app, " ")
    assert is_finished(app) and "has finished" in app.window.status.currentMessage() and start.text() == "Replay"
    start.trigger()
    assert app.player.playing and app.player.position == 0


@pytest.mark.parametrize("key", [Key.Key_Down, Key.Key_End, "b"])
def test_a_key_on_a_closed_list_chooses_nothing(finished, key):
    app, setup = finished, finished.session.setup
    for choice in (app.window.workspace.picker.name, app.window.workspace.settings.scheme):
        app.qtbot.keyClick(choice, key)
        app.window.workspace.settings.scheme.hidePopup()
        assert not app.session.loader.busy and app.session.setup is setup


def click_the_plot_twice(app):
    for _ in range(2):
        app.qtbot.mouseClick(app.window.tabs.plot.joint.viewport(), LEFT)
        app.settle()


def drag_a_slider(app):
    slider = app.window.workspace.parameters.sliders["rho"]
    for _ in range(3):
        slider.setValue(slider.value() + 5)
        app.settle()


def apply_an_edit(app):
    editor = app.window.tabs.editor
    editor.editor.setPlainText("var a\ndensity = exp(-a^2)")
    editor.apply_button.click()


@pytest.mark.parametrize("slip", [click_the_plot_twice, drag_a_slider, apply_an_edit])
def test_a_replaced_run_comes_back_without_being_sampled_again(finished, slip, monkeypatch):
    monkeypatch.setattr("gibbs_gui.state.undo._GESTURE", 600 if slip is drag_a_slider else 0)
    app, before = finished, finished.player.frame
    app.window.analyst.add_estimate("x*y")
    assert not app.window.status.go_back.isVisible()
    slip(app)
    app.settle()
    assert app.session.setup != before.setup and app.window.status.go_back.isVisible()
    app.key(Key.Key_Z, CONTROL)
    assert is_finished(app) and app.session.setup is before.setup
    assert np.shares_memory(app.player.frame.draws.kept, before.draws.kept)
    assert app.window.analyst.estimates == ("x*y",)
    app.session.set_settings(seed=2)
    app.open("banana")
    assert not app.window.status.go_back.isVisible() and not app.window.analyst.estimates


def test_the_editor_keeps_its_own_undo(finished):
    app, editor = finished, finished.window.tabs.editor
    app.session.set_settings(seed=2)
    app.window.tabs.show_tab("model")
    assert QApplication.focusWidget() is editor.editor
    press(app, "#")
    assert editor.modified
    app.key(Key.Key_Z, CONTROL)
    assert not editor.modified and app.session.setup.settings.seed == 2


def test_estimates_outlast_an_edit_and_a_removed_one_can_be_entered_again(app):
    panel, analyst = app.window.workspace.estimates, app.window.analyst
    for text in ("x*y", "x > 1"):
        app.type(panel.entry, text)
    app.window.tabs.editor.editor.appendPlainText("# edited")
    app.window.opener.apply()
    app.settle()
    panel.forget.click()
    assert analyst.estimates == ("x*y",) and panel.entry.text() == "x > 1"
