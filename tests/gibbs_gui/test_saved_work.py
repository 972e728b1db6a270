import json
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox

from gibbs_core.run.run import Run
from gibbs_core.work import open_work, save_work
from gibbs_gui.app import open_window
from gibbs_gui.state.player import FLAT_OUT
from gibbs_gui.tabs import deck
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.theme import LIGHT


@pytest.mark.parametrize("model", ["three-variables", "pumps"])
def test_work_reopens_as_it_was_left_and_carries_on(app, tmp_path, model):
    window, joint = app.window, app.window.tabs.plot.joint
    app.open(model)
    window.tabs.show_tab("plot")
    app.session.set_settings(chains=2, seed=5)
    app.session.plot((2, 0), (1,))
    app.finish()
    kept = app.player.frame.draws.kept.copy()
    app.player.seek(3001)
    app.player.set_speed(FLAT_OUT)
    app.player.show_traces((10.0, 90.0), 0)
    window.analyst.add_estimate(f"{app.session.setup.model.names[0]} > 1")
    paths = app.settle().paths
    joint.fit = None
    joint.main.vb.setRange(xRange=(-1, 2), yRange=(0, 3), padding=0)
    window.workspace.notes.setPlainText("Watch <b>this</b>")
    window.tabs.editor.editor.appendPlainText("unfinished (")
    window.tabs.show_tab("diagnostics")
    view = window.document.capture(False).work.view
    app.save(tmp_path / "w.gibbs")
    assert not window.isWindowModified()

    app.open("vaccines")
    app.player.set_speed(None)
    assert not window.workspace.notes.toPlainText()
    app.drop(tmp_path / "w.gibbs")
    app.settle()
    assert window.document.capture(False).work.view == view
    assert (
        window.workspace.notes.toPlainText() == "Watch <b>this</b>" and app.session.setup.prepared.exhibit.name == model
    )
    assert window.tabs.editor.draft.text.endswith("unfinished (") and "w.gibbs" in window.windowTitle()
    np.testing.assert_array_equal(app.player.frame.sampled.kept, kept)
    np.testing.assert_array_equal(app.snapshot.paths, paths)
    window.tabs.show_tab("plot")
    assert joint.main.vb.viewRange() == [[-1, 2], [0, 3]] and app.inked(joint, LIGHT.draws).sum() > 300
    assert window.tabs.plot.traces.rows[0].plot.vb.viewRange()[0] == [10, 90]

    app.session.set_settings(draws=6000)
    app.finish()
    draws = app.player.frame.draws
    np.testing.assert_array_equal(draws.kept, Run(draws.target, draws.sampler, draws.settings).finish().kept())


def test_the_other_tabs_reopen_as_they_were_left(app, tmp_path):
    window, crowd, graph = app.window, app.window.tabs.by_key["crowd"], app.window.tabs.by_key["graph"]
    app.open("three-variables")
    app.finish()
    window.tabs.by_key["compare"].choose_sweep(7)
    crowd.length.setCurrentIndex(1)
    window.tabs.show_tab("crowd")
    app.until(lambda: crowd.plots.crowd)
    app.until(crowd.slider.maximum)
    crowd.slider.setValue(crowd.slider.maximum() // 2)
    window.tabs.show_tab("graph")
    app.until(graph.node.isEnabled)
    graph.node.chosen.emit(0)
    words = f"The conditional of {app.session.setup.model.names[0]} uses"
    app.until(lambda: words in graph.count.text())
    app.save(tmp_path / "w.gibbs")

    app.open("vaccines")
    window.tabs.by_key["compare"].choose_sweep(50)
    crowd.length.setCurrentIndex(0)
    window.tabs.show_tab("crowd")
    window.tabs.show_tab("graph")
    app.open(tmp_path / "w.gibbs")
    app.until(lambda: words in graph.count.text())
    window.tabs.show_tab("crowd")
    app.until(lambda: crowd.reading.text().startswith("After sweep 50:"))
    window.tabs.show_tab("compare")
    assert window.tabs.by_key["compare"].reading.text() == "First 7 sweeps" and crowd.length.currentData() == 100


@pytest.mark.parametrize("junk", [None, "x", -1, float("nan"), float("inf"), [[], {}], {"ranges": 1, "data": 2}])
def test_a_damaged_view_is_passed_over_piece_by_piece(app, tmp_path, junk):
    app.finish()
    app.save(path := tmp_path / "w.gibbs")
    work = open_work(path)
    parts = {key: dict.fromkeys(pieces, junk) for key, pieces in work.view["parts"].items()}
    view = {"draft": junk, "lesson": junk, "parts": parts | {"compare": junk, "tabs": {"current": "graph"}}}
    save_work(replace(work, view=view), path)
    app.open(path)
    assert app.window.tabs.by_key["graph"].isVisible() and not app.window.workspace.banner.isVisible()
    assert app.player.frame.sampled.length == 5000


def test_a_damaged_file_leaves_the_work_alone(app, tmp_path):
    setup = app.session.setup
    (tmp_path / "w.gibbs").write_text("no")
    app.open(tmp_path / "w.gibbs")
    assert "damaged" in app.window.workspace.banner.label.text()
    assert app.session.setup is setup and app.window.document.saved.path is None


def test_a_model_that_cannot_run_is_saved_too(app, tmp_path):
    (tmp_path / "m.bug").write_text("model { y ~ dnorm(m, 1) }")
    app.open(tmp_path / "m.bug")
    app.save(tmp_path / "w.gibbs")
    app.open("banana")
    app.open(tmp_path / "w.gibbs")
    assert app.window.tabs.editor.isVisible() and "dnorm(m, 1)" in app.window.tabs.editor.draft.text


def test_the_key_saves_and_so_does_the_last_question(app, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "w"), ""))
    app.until(app.window.isActiveWindow)
    app.key(Qt.Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    app.until(lambda: app.window.document.saved.path)
    app.window.workspace.notes.setPlainText("later")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Save)
    app.open("banana")
    assert open_work(tmp_path / "w.gibbs").notes == "later" and app.session.setup.model.name == "banana"


def test_a_view_of_format_1_opens_whole(app, tmp_path):
    app.open("pumps")
    app.finish()
    app.save(path := tmp_path / "w.gibbs")
    old = {
        "pair": ["theta[2]", "beta"],
        "traces": ["theta[4]"],
        "zoom": {"fit": None, "ranges": [[0.0, 1.0], [2.0, 3.0]]},
        "span": [10.0, 90.0],
        "latest": True,
        "playhead": 777,
        "speed": 100.0,
        "diagnosed": "beta",
        "intervals": ["theta", True],
        "compared": ["random", "systematic"],
        "compared sweeps": 7,
        "crowd": [100, 3],
        "node": "alpha",
        "tab": "Many chains",
    }
    save_work(replace(open_work(path), view=old), path)
    app.open(path)
    parts = json.loads(json.dumps(app.window.document.capture(False).work.view["parts"]))
    expected = {
        "speed": {"chosen": 100.0},
        "variables": {"pair": old["pair"], "traces": old["traces"]},
        "plot": {name: old[name] for name in ("zoom", "latest", "span")} | {"sweep": 777 / app.player.updates},
        "diagnostics": {"chosen": "beta"},
        "crowd": {"moment": [100, 3]},
        "compare": {"schemes": old["compared"], "sweeps": 7},
        "graph": {"node": "alpha"},
        "intervals": {"array": ["theta", True]},
        "tabs": {"current": "crowd"},
    }
    assert {key: {name: parts[key][name] for name in pieces} for key, pieces in expected.items()} == expected


def test_a_new_tab_is_one_row_and_is_saved_whatever_its_title(qapp, qtbot, questions, monkeypatch, tmp_path):
    class Extra(Tab):
        key, title, chosen = "extra", "First title", None

        def capture(self, model):
            return {"chosen": 3}

        def restore(self, name, value, model):
            self.chosen = value

    monkeypatch.setattr(deck, "TABS", (*deck.TABS, ("More", "What else?", (Extra,))))
    first = open_window(None)
    qtbot.waitUntil(lambda: first.player.settled, timeout=90_000)
    first.tabs.show_tab("extra")
    first.saver.save_to(tmp_path / "w.gibbs")
    qtbot.waitUntil(lambda: not first.writer.busy)
    Extra.title = "Second title"
    second = open_window(str(tmp_path / "w.gibbs"))
    qtbot.waitUntil(lambda: second.player.settled, timeout=90_000)
    assert second.tabs.current.chosen == 3
    assert first.close() and second.close()
