"""The transition matrix and Metropolis's step size, through the window, the command line and Python."""

import json

import numpy as np
import pytest

import gibbs_gui as gibbs
from gibbs_gui.cli import main
from gibbs_gui.theme import colours
from gibbs_gui.widgets.formula import Formula


def printed(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_explain_gives_the_matrix(capsys):
    found = printed(capsys, "explain", "two-by-two", "--set", "rho=0.5", "--transitions")["transitions"]
    assert found == gibbs.explain("two-by-two", parameters={"rho": 0.5}, transitions=True)["transitions"]
    assert found["second_eigenvalue"] == pytest.approx(0.25) and found["states"][1] == {"x": 0, "y": 1}
    assert found["matrix"][0] == pytest.approx([9 / 16, 3 / 16, 1 / 16, 3 / 16])
    assert main(["explain", "bivariate-normal", "--transitions"]) == 2
    assert "x is continuous" in capsys.readouterr().err
    with pytest.raises(gibbs.InputError, match="homework"):
        gibbs.explain("two-by-two", transitions=True, homework=True)


def test_a_step_size_is_the_same_everywhere_and_is_saved(capsys, tmp_path):
    path = str(tmp_path / "w.gibbs")
    told = printed(capsys, "sample", "bivariate-normal", "--scheme", "metropolis", "--step-size", "5", "--out", path)
    fit = gibbs.sample("bivariate-normal", scheme="metropolis", step_size=5, draws=1500)
    assert told["acceptance"] == gibbs.load(path).acceptance and told["acceptance"]["x"]["step_size"] == 5
    np.testing.assert_array_equal(gibbs.load(path).extend(500)["x"], fit["x"])
    assert "step_size" not in gibbs.sample(path, step_size="auto").settings
    with pytest.raises(gibbs.InputError, match="for the metropolis scheme"):
        gibbs.sample("bivariate-normal", step_size=5)


def test_the_power_follows_the_run(app, tmp_path):
    tabs = app.window.tabs
    tab = tabs.by_key["transitions"]
    plots = tab.plots
    assert tab not in tabs.offered
    app.open("two-by-two")
    assert tabs.current is tab
    app.player.seek(6)
    app.settle()
    app.until(lambda: plots.power and plots.power.exponent == 3)
    np.testing.assert_allclose(plots.power.matrix, np.linalg.matrix_power(plots.settling.chain.matrix, 3))
    x, y = app.snapshot.paths[0, -1]
    assert plots.current == 2 * x + y and "0.36" in tab.note.text()

    box = plots.matrix.vb.mapRectToScene(plots.cells(plots.matrix.vb.rect()))
    inside = np.s_[int(box.top()) - 3 : int(box.bottom()) + 3, int(box.left()) : int(box.right())]
    lit = np.flatnonzero(app.inked(plots, colours().conditional)[inside].mean(axis=1) > 0.8)
    assert lit.mean() - 3 == pytest.approx((plots.current + 0.5) * box.height() / 4, abs=box.height() / 10)
    rows, columns = (
        (np.arange(4) + 0.2) / 4 * box.height() + box.top(),
        (np.arange(4) + 0.2) / 4 * box.width() + box.left(),
    )
    red = app.pixels(plots)[np.ix_(rows.astype(int), columns.astype(int))][..., 0]
    assert abs(np.corrcoef(red.ravel(), plots.settling.chain.matrix.ravel())[0, 1]) > 0.98
    assert plots.chance_at(box.topLeft() * 1.01) == "From (0, 0) to (0, 0) in 1 sweep: 0.64"

    app.finish()
    app.until(lambda: tab.reading.text().startswith("After sweep 5,020") and "within rounding" in tab.reading.text())

    app.session.set_parameter("rho", 1)
    app.until(lambda: "reducible" in tab.note.text())
    tab.choice.setCurrentText("The chain of y alone")
    tab.choice.activated.emit(tab.choice.currentIndex())
    app.save(tmp_path / "w.gibbs")
    app.open("bivariate-normal")
    assert tab not in tabs.offered
    app.open(tmp_path / "w.gibbs")
    app.until(lambda: plots.settling and plots.settling.chain.variables == ("y",))
    assert tabs.current is tab


def test_the_step_size_slider(app, tmp_path):
    panel, card = app.window.workspace.step_size, app.window.workspace.step
    assert not panel.isVisible()
    app.session.set_scheme("metropolis")
    app.settle()
    app.player.seek(2000)
    sampler = app.settle() and app.session.setup.prepared.sampler
    assert panel.isVisible() and panel.tuned.isChecked() and 1 < panel.box.value() < 4
    assert "min(1, r)" in card.numbers.text()

    panel.slider.setValue(panel.slider.value() + 20)
    app.settle()
    size, moved = app.session.setup.settings.step_size, np.diff(app.player.frame.draws.kept) != 0
    assert size == panel.box.value() > 10 and not panel.tuned.isChecked()
    assert app.session.setup.prepared.sampler is sampler
    assert int(panel.rate.text().split()[1].rstrip("%")) == pytest.approx(100 * moved.mean(), abs=2)

    app.window.tabs.show_tab("compare")
    compare = app.window.tabs.current
    compare.restore("schemes", ["systematic", "metropolis"], app.session.setup.model)
    compare.refresh()
    app.until(lambda: f"with steps of size {size:g}" in compare.scores[1].text())

    app.save(tmp_path / "w.gibbs")
    panel.tuned.click()
    assert app.session.setup.settings.step_size is None
    app.open(tmp_path / "w.gibbs")
    assert app.session.setup.settings.step_size == size == panel.box.value()


def test_a_long_conditional_wraps_on_the_card(qtbot):
    terms = " + ".join(rf"b_{{{k}}}\, x_{{{k}}}" for k in range(12))
    whole, wrapped = Formula(), Formula(narrow=True)
    for formula in (whole, wrapped):
        qtbot.addWidget(formula)
        formula.show_pieces([rf"\exp\left({terms}\right)"])
    qtbot.waitUntil(lambda: whole.ready and wrapped.ready, timeout=60_000)
    line = whole.heightForWidth(5000)
    assert whole.heightForWidth(300) < 0.6 * line and wrapped.heightForWidth(300) > 2 * line
