import json

import h5py
import numpy as np
import pytest
from PySide6.QtCore import Qt

import gibbs_gui as gibbs
from gibbs_gui.cli import main
from gibbs_gui.export.picture import plots_in
from gibbs_gui.theme import colours
from tests.networks import GATE, Generated

WET = {"Sprinkler": "yes", "WetGrass": "yes"}


def shown(app, tab):
    """Its cards by name, once they are up to date."""
    app.until(lambda: not tab.revisions.busy)
    app.settle()
    app.until(lambda: not tab.drawer.busy and tab.plot.cards and tab.plot.cards.model is app.session.setup.model)
    return {card.name: card for card in tab.plot.cards.cards}


def click(app, tab, name, state):
    k = list(shown(app, tab)).index(name)
    app.qtbot.mouseClick(tab.plot, Qt.MouseButton.LeftButton, pos=tab.plot.box_of(k, state).center().toPoint())
    return shown(app, tab)


def test_observing_stepping_and_reopening(app, tmp_path):
    app.open("sprinkler")
    tab = app.window.tabs.current
    assert (tab.key, app.session.setup.settings.scheme) == ("network", "systematic")
    assert plots_in(tab) == [tab.plot]
    app.player.seek(4 * 30 + 1)
    shown(app, tab)
    assert (tab.plot.drawn, tab.plot.blanket) == ({0}, {1, 2})
    click(app, tab, "WetGrass", 0)
    assert app.settle().sweep == 30
    cards = click(app, tab, "Sprinkler", 0)
    assert cards["Rain"].exact[0] == pytest.approx(0.3204, abs=5e-5)
    assert not app.window.document.modified

    app.finish()
    rain = app.player.frame.draws.kept[cards["Rain"].variable]
    assert tab.plot.face(2).current == rain[0, -1]
    box, scale = tab.plot.box_of(2, 1), tab.plot.box_of(2, 1).height() / 21
    bar = app.inked(tab.plot, colours().draws)[round(box.bottom() - 3.2 * scale), int(box.left()) : int(box.right())]
    assert bar.sum() / (box.width() - 28 * scale) == pytest.approx((rain == 1).mean(), abs=0.03)

    app.save(tmp_path / "wet.gibbs")
    assert click(app, tab, "Sprinkler", 0)["Rain"].exact[0] == pytest.approx(0.7079, abs=5e-5)
    app.open(tmp_path / "wet.gibbs")
    assert shown(app, tab)["Sprinkler"].observed == 0
    np.testing.assert_array_equal(app.player.frame.draws.kept[cards["Rain"].variable], rain)

    click(app, tab, "Sprinkler", 1)
    assert click(app, tab, "Rain", 1)["Rain"].observed is None
    assert "WetGrass = yes has probability 0" in tab.status.text()
    tab.release.click()
    assert all(card.observed is None for card in shown(app, tab).values())
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Return):
        app.qtbot.keyClick(tab.plot, key)
    assert sum(card.observed is not None for card in shown(app, tab).values()) == 1

    app.open("vaccines")
    assert app.window.tabs.current.key == "plot"
    app.window.tabs.show_tab("evidence")
    assert click(app, app.window.tabs.current, "sex", 0)["vaccine"].exact[2] == pytest.approx(0.10 / 0.45)


def test_editing_a_table_rewrites_the_text(app, tmp_path):
    (path := tmp_path / "mine.bif").write_text(text := Generated.of(2, 40).text)
    app.open(path)
    tab, editor = app.window.tabs.current, app.window.tabs.editor
    assert all(card.exact is not None for card in shown(app, tab).values())
    click(app, tab, "N0", -1)
    cells = tab.table.cells
    assert not cells.setData(cells.index(0, 0), "1.5")
    for typed in ("1/2", "25%"):
        cells.setData(cells.index(0, 0), typed)
    assert shown(app, tab)["N0"].exact[0] == pytest.approx(0.25)
    assert cells.rows.sum() == pytest.approx(1, abs=1e-5)
    changed = set(editor.draft.text.splitlines()) - set(text.splitlines())
    assert [line.split(",")[0] for line in changed] == ["  table 0.25"]
    assert app.window.document.modified

    app.qtbot.keyClick(tab.table.grid, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    shown(app, tab)
    assert editor.draft.text == text == app.session.setup.model.text
    assert not app.window.document.modified

    click(app, tab, "N39", int(shown(app, tab)["N39"].exact.argmax()))
    editor.editor.setPlainText(text.replace("N39", "Last"))
    cells.setData(cells.index(0, 0), "0.1")
    assert "not applied" in tab.status.text()
    app.window.opener.apply()
    assert shown(app, tab)["Last"].observed is None

    editor.editor.setPlainText(GATE)
    app.window.opener.apply()
    app.settle()
    app.session.set_scheme("systematic")
    app.settle()
    app.finish()
    assert "has zeros" in app.analysis().report.verdict.text
    app.window.workspace.verdict.remedy.click()
    assert app.settle().count == 4000
    assert app.analysis().report.verdict.ok


def test_evidence_on_the_command_line_and_in_python(tmp_path, capsys):
    outs = [word for name in ("a.gibbs", "a.html", "a.nc") for word in ("--out", str(tmp_path / name))]
    assert (
        main(["sample", "sprinkler", "--observe", "Sprinkler=yes", "--observe", "WetGrass=YES", "--json", *outs]) == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["exact"]["Rain[yes]"]["mean"] == pytest.approx(0.3204, abs=5e-5)
    assert found["evidence"] == WET
    assert (
        gibbs.sample("sprinkler", observe=WET).summary == found["summary"] == gibbs.load(tmp_path / "a.gibbs").summary
    )
    assert "We conditioned on Sprinkler = yes and WetGrass = yes." in (tmp_path / "a.html").read_text("utf-8")
    with h5py.File(tmp_path / "a.nc") as file:
        assert file["observed_data/WetGrass"][:].tolist() == [1, 0]
    with pytest.warns(gibbs.InputWarning, match="a new run"):
        released = gibbs.sample(tmp_path / "a.gibbs", observe={"Sprinkler": ""})
    assert released.summary["Rain[yes]"]["mean"] == pytest.approx(0.7079, abs=0.04)
    assert main(["sample", "vaccines", "--observe", "sex=male", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["exact"]["vaccine[MVC]"]["mean"] == pytest.approx(0.10 / 0.45)
