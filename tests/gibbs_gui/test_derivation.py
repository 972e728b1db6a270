"""The Derivation view, homework mode, and what the step card and the editor say."""

import json

import pytest
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel

from gibbs_gui.cli import main
from gibbs_gui.export.picture import plots_in
from gibbs_gui.theme import LIGHT
from gibbs_gui.widgets.formula import Formula

MIXTURE = """data { y <- c(-2.1, -1.8, 2.2, 1.9); alpha <- c(1, 1) }
model { w[1:2] ~ ddirch(alpha); for (k in 1:2) { mu[k] ~ dnorm(0, 0.01) }
  for (i in 1:4) { z[i] ~ dcat(w[]); y[i] ~ dnorm(mu[z[i]], 1) } }"""


@pytest.fixture
def tab(app):
    app.open("gamma-gaussian")
    app.window.tabs.show_tab("derivation")
    tab = app.window.tabs.current
    app.until(lambda: tab.board.page and not tab.task.busy)
    return tab


def on_show(app):
    """All the words and formulas in the window."""
    words = [label.text() for label in app.window.findChildren(QLabel) if label.isVisible()]
    return " ".join(
        words + [p for formula in app.window.findChildren(Formula) if formula.isVisible() for p in formula.pieces]
    )


def test_it_draws_each_line_and_copies_them(app, tab):
    tab.variable.chosen.emit(1)
    app.until(lambda: tab.board.page.node == "y" and all(formula.ready for formula in tab.board.formulas))
    assert "Complete the square" in on_show(app) and "marginal of x" in on_show(app)
    app.until(lambda: all(app.inked(formula, LIGHT.ink).sum() > 100 for formula in tab.board.formulas))
    assert plots_in(tab) == [tab.board]
    tab.copy.click()
    latex = QGuiApplication.clipboard().text()
    assert r"\color{gray}" in latex and latex.count(r"\\") == len(tab.board.formulas) - 1


def test_homework_hides_the_answer_everywhere_until_it_is_asked_for(app, tab, tmp_path, capsys):
    editor, card, tabs = app.window.tabs.editor, app.window.workspace.step, app.window.tabs
    editor.editor.appendPlainText("guess x ~ gamma(shape = 2, rate = y^2 + 4)")
    tab.hiding.click()
    secrets = "Gamma(", "{Gamma}", "draw: gamma", "is a gamma", "should be", "shape = 3", "y^{2} + 4"
    for steps, key in ((0, "derivation"), (1, "graph"), (1, "model")):
        tabs.show_tab(key)
        app.player.seek(steps)
        app.settle()
        app.until(
            {
                "graph": lambda: "uses" in tabs.current.count.text(),
                "model": lambda: "your shape is 2, which is not right." in on_show(app),
            }.get(key, object)
        )
        assert not [secret for secret in secrets if secret in on_show(app)]
    assert card.outcome.text().startswith("Drew x")

    card.answer.click()
    app.until(lambda: "it should be 3" in on_show(app) and "{Gamma}" in on_show(app))
    app.player.seek(2)
    app.settle()
    assert card.answer.isVisible() and not card.formula.pieces, "y is still hidden"

    app.save(path := tmp_path / "homework.gibbs")
    tab.hiding.click()
    app.open(path)
    tabs.show_tab("derivation")
    app.until(lambda: not tab.task.busy)
    assert tab.hiding.isChecked() and len(tab.board.formulas) == 1
    tab.next_line.click()
    tab.copy.click()
    assert len(tab.board.formulas) == 2 and "Gamma" not in QGuiApplication.clipboard().text()
    tab.answer.click()
    assert "{Gamma}" in on_show(app)

    for options, family in (([], "hidden"), (["--no-homework"], "gamma")):
        main(["explain", str(path), "--json", *options])
        assert json.loads(capsys.readouterr().out)["conditionals"]["x"]["family"] == family


def test_the_card_names_its_own_element_and_writes_out_a_dirichlet(app, tmp_path):
    (path := tmp_path / "mixture.bug").write_text(MIXTURE)
    app.open(path)
    app.session.set_scheme("systematic")
    app.settle()
    card, formulas = app.window.workspace.step, {}
    for steps in range(1, 8):
        app.player.seek(steps)
        app.settle()
        formulas[card.heading.text().rpartition(" ")[2]] = " ".join(card.formula.pieces)
    assert "z_{i} = 2" in formulas["mu[2]"] and "= k" not in formulas["mu[2]"]
    assert r"\mathrm{Dirichlet}(\alpha_{j} + \#\{i : z_{i} = j\}" in formulas["w"]


def test_five_chances_say_what_is_left(app, tmp_path):
    (path := tmp_path / "die.density").write_text("var k in {1..8}\ndensity = 1")
    app.open(path)
    app.player.seek(1)
    app.settle()
    assert app.window.workspace.step.numbers.text().endswith("P(5) = 0.125\nP(any other value) = 0.375")


@pytest.mark.parametrize("data", ["y <- c(1.2, 0.7, 2.1)", "data { y <- c(1.2, 0.7, 2.1) }"])
def test_the_bugs_template_takes_data_typed_below(app, data):
    app.window.opener.new_bugs()
    app.settle()
    app.window.tabs.editor.editor.appendPlainText(data)
    app.window.tabs.editor.apply()
    app.settle()
    assert app.session.setup.model.names == ("mu",)


def test_an_error_does_not_outlive_its_model(app):
    editor, estimates = app.window.tabs.editor, app.window.workspace.estimates
    app.type(estimates.entry, "nonsense")
    app.window.tabs.show_editor()
    editor.editor.setPlainText("model { x ~ dnorm(0, 1) }")
    app.until(lambda: "New > BUGS model" in editor.status.text())
    app.window.tabs.show_tab("plot")
    assert estimates.error.isVisible()
    app.open("pumps")
    assert not editor.status.text() and not estimates.error.isVisible()
