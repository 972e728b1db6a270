import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel

from gibbs_core.read.gallery import gallery
from gibbs_gui.theme import LIGHT

RIDGE = "var x\nvar y\ndensity = exp(-(x² − x*y + y²)/1.5)\n"


@pytest.fixture
def tab(app):
    app.window.tabs.show_tab(app.window.tabs.editor.key)
    return app.window.tabs.editor


def test_a_mistake_is_underlined_and_leaves_the_model_alone(app, tab):
    setup = app.session.setup
    tab.editor.setPlainText("param sigma = 1\nvar x\ndensity = exp(-x^2/sigam)")
    app.qtbot.mouseClick(tab.apply_button, Qt.MouseButton.LeftButton)
    app.until(lambda: "Did you mean 'sigma'" in tab.status.text())
    assert tab.editor.extraSelections()[0].cursor.selectedText() == "sigam"
    assert app.session.setup is setup
    assert tab.editor.toPlainText().endswith("sigam)")


def test_a_wrong_guess_is_explained_and_can_be_run(app, tab):
    tab.editor.setPlainText(RIDGE + "guess x ~ normal(mean = y/2, var = 0.25)")
    app.until(tab.run_guess.isVisible)
    assert "At y = 1 your variance is 0.25; it should be 0.75." in [label.text() for label in tab.findChildren(QLabel)]
    tab.run_guess.click()
    app.settle()
    wrong = app.finish()
    assert wrong.moments.sds[0] < 0.8
    assert wrong.truth.moments.sds[0] == pytest.approx(1)
    assert app.inked(app.window.tabs.plot.joint, LIGHT.bad).sum() > 100
    assert app.analysis().report.verdict.ok is False
    tab.apply()
    app.settle()
    assert app.finish().moments.sds[0] > 0.9


def test_a_guess_that_leaves_the_support_is_blamed(app, tab):
    model = "var x in (0, 1)\nvar y in (0, 1)\ndensity = (x^2 + y^2 < 1)\n"
    tab.editor.setPlainText(model + "guess x ~ normal(mean = 0.5, sd = 1)")
    tab.apply_guesses()
    app.settle()
    app.player.run_to_end()
    app.until(app.window.workspace.banner.isVisible)
    assert any("A guess let it leave" in label.text() for label in app.window.workspace.banner.findChildren(QLabel))


def test_a_guess_is_checked_at_the_parameters_on_show(app, tab):
    tab.editor.appendPlainText("guess x ~ normal(mean = rho*y, var = 1 - rho)")
    app.until(tab.run_guess.isVisible)
    app.session.set_parameter("rho", 0.9)
    words = "rho = 0.9", "your variance is 0.1; it should be 0.19."
    app.until(lambda: any(all(part in label.text() for part in words) for label in tab.findChildren(QLabel)))


def test_mending_the_text_clears_the_banner_and_renaming_keeps_both_traces(app, tab):
    tab.editor.setPlainText("oops (")
    tab.apply()
    app.until(app.window.workspace.banner.isVisible)
    tab.editor.setPlainText(RIDGE.replace("y", "t").replace("densitt", "density"))
    app.until(app.window.workspace.banner.isHidden)
    tab.apply()
    assert [trace.variable for trace in app.settle().traces] == [0, 1]


def test_pasting_a_table(app, tab):
    app.window.opener.new_table()
    app.settle()
    QGuiApplication.clipboard().setText("<b>眼/hair\tdark\tfair\r\nbrown\t6\t1\r\nblue\t1\t2\r\n")
    app.qtbot.keyClick(tab.grid, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    tab.apply()
    assert app.settle().truth.table[0, 0] == pytest.approx(0.6)
    assert app.session.setup.model.names == ("<b>眼", "hair")
    assert "&lt;b&gt;" in app.window.tabs.plot.traces.rows[0].plot.getAxis("left").labelText


def test_dropping_editing_and_saving_a_file(app, tab, tmp_path, questions):
    path = tmp_path / "mine.density"
    path.write_text("var k in {0..inf}\ndensity = 4^k/k!\n")
    app.drop(path)
    assert app.settle().truth.moments.means[0] == pytest.approx(4)
    tab.editor.appendPlainText("# a note")
    assert app.window.isWindowModified()
    assert app.window.saver.save_text()
    assert path.read_text().endswith("# a note")
    tab.editor.appendPlainText("# unsaved")
    app.open("banana")
    assert len(questions) == 1


def test_choosing_the_pair_and_the_traces(app):
    app.open("three-variables")
    panel = app.window.workspace.variables
    panel.axes[1].setCurrentIndex(2)
    panel.axes[1].activated.emit(2)
    panel.traces.item(0).setCheckState(Qt.CheckState.Unchecked)
    s = app.finish()
    assert (s.view.pair, [trace.variable for trace in s.traces]) == ((0, 2), [1, 2])
    assert s.moments.sds[1] == pytest.approx(1.19, abs=0.1)


def test_every_gallery_model_steps_and_fills_the_plot(app):
    for name in gallery():
        app.open(name)
        app.window.tabs.show_tab("plot")
        app.player.seek(3)
        app.player.step_to_plotted()
        app.settle()
        assert app.inked(app.window.tabs.plot, LIGHT.conditional).sum() > 60, name
        app.finish()
        assert app.inked(app.window.tabs.plot, LIGHT.draws).sum() > 1500, name
        assert not app.window.workspace.banner.isVisible(), name
