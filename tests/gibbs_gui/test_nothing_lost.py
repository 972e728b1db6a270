import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from gibbs_core.work import open_work
from gibbs_gui.app import configure, open_window
from gibbs_gui.files.store import state_folder
from gibbs_gui.theme import DARK, apply_theme, colours

Buttons = QMessageBox.StandardButton
CRASH = """
import os
from PySide6.QtWidgets import QApplication
from gibbs_gui.app import open_window
from gibbs_gui.files.store import state_folder

application = QApplication()
window = open_window(None, state_folder())
while not window.player.frame:
    application.processEvents()
window.session.set_settings(seed=77)
window.session.set_parameter("rho", 0.25)
window.tabs.editor.editor.appendPlainText("let unfinished = (")
while not list(state_folder().glob("recovery/*.gibbs")):
    application.processEvents()
os._exit(0)
"""
# The signal comes in the middle of an export, with a question on screen.
SIGNALLED = """
import signal, sys
from pathlib import Path
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from gibbs_gui.app import MainWindow, run

def act():
    [window] = (w for w in application.topLevelWidgets() if isinstance(w, MainWindow))
    if window.player.settled and window.player.frame.draws.length == 300_000:
        timer.stop()
        window.exports.write_draws(Path(sys.argv[2]))
        window.workspace.notes.setPlainText("just typed")
        signal.raise_signal(number)
        window.opener.open("banana")
    elif window.player.settled:
        window.session.set_settings(draws=300_000)
        window.player.run_to_end()

number = getattr(signal, sys.argv[1])
signal.signal(number, signal.SIG_DFL)
application, timer = QApplication(), QTimer(interval=20)
timer.timeout.connect(act)
timer.start()
run(application, None)
"""


@pytest.fixture
def answers(monkeypatch):
    """The answers to give, in order. A question beyond them fails the test."""
    waiting = []
    monkeypatch.setattr(QMessageBox, "question", lambda *_: waiting.pop(0))
    return waiting


@pytest.fixture
def start(qapp, qtbot, answers, monkeypatch, tmp_path):
    monkeypatch.setenv("GIBBS_GUI_STATE", str(tmp_path / "state"))
    configure(qapp)
    windows = []

    def started(model=None):
        windows.append(window := open_window(model, state_folder()))
        qtbot.waitUntil(lambda: window.player.settled, timeout=90_000)
        return window

    yield started
    for window in windows:
        answers[:] = [Buttons.Discard]
        assert window.close()
        window.deleteLater()


def copies():
    return list(state_folder().glob("recovery/*.gibbs"))


def test_a_long_run_is_dropped_only_by_consent(start, answers, qtbot):
    window = start()
    window.player.run_to_end()
    qtbot.waitUntil(lambda: window.player.settled and bool(window.player.frame.exact), timeout=90_000)
    window.player.frame = replace(window.player.frame, seconds=11)
    for action in (
        lambda: window.opener.open("vaccines"),
        window.opener.new_table,
        window.commands["apply"].trigger,
        window.tabs.editor.apply_button.click,
        window.tabs.editor.run_guess.click,
        lambda: window.session.set_parameter("rho", 0.1),
        lambda: window.session.set_start({"x": 1}),
        lambda: window.session.set_settings(seed=2),
        lambda: window.session.set_settings(thin=2),
        lambda: window.session.set_settings(chains=2),
        lambda: window.session.set_scheme("random"),
        lambda: window.session.set_monitor(("x",)),
        window.close,
    ):
        answers.append(Buttons.Cancel)
        action()
        assert not answers and not window.session.loader.busy and window.isVisible()
    assert window.session.setup is window.player.frame.setup
    window.session.set_settings(draws=6000, burn_in=3)
    answers.append(Buttons.Discard)
    window.opener.open("vaccines")
    assert window.session.loader.busy


def test_work_comes_back_after_a_crash(start, answers):
    subprocess.run([sys.executable, "-c", CRASH], check=True, timeout=120)
    answers.append(Buttons.Cancel)
    assert start().close()
    answers.append(Buttons.Yes)
    window = start("vaccines")
    assert window.tabs.editor.draft.text.endswith("let unfinished = (") and window.isWindowModified()
    assert (window.session.setup.settings.seed, window.session.setup.parameters["rho"]) == (77, 0.25)
    answers.append(Buttons.Discard)
    assert window.close()
    assert not list(state_folder().glob("recovery/*"))


def test_data_recording_and_notes_are_recovered(start, answers, qtbot):
    first = start("pumps")
    first.session.set_monitor(("beta", "lambda"))
    qtbot.waitUntil(lambda: first.session.setup.settings.monitor != (), timeout=90_000)
    first.workspace.notes.setPlainText("For Tuesday")
    qtbot.waitUntil(lambda: any("Tuesday" in open_work(copy).notes for copy in copies()))
    (state_folder() / "recovery" / "1-left.gibbs").write_bytes(copies()[0].read_bytes())
    answers.append(Buttons.Yes)
    window = start()
    assert window.tabs.editor.draft.data == first.tabs.editor.draft.data != ()
    assert window.session.setup.model.names[:2] == ("beta", "lambda[1]")
    assert window.workspace.notes.toPlainText() == "For Tuesday" and window.isWindowModified()


def test_a_copy_left_by_the_last_release_is_recovered(start, answers):
    (state_folder() / "recovery").mkdir(parents=True)
    (copy := state_folder() / "recovery" / "1-left.json").write_bytes(
        Path(__file__).with_name("recovery-copy.json").read_bytes()
    )
    answers.append(Buttons.Cancel)
    assert start().close() and copy.exists()
    answers.append(Buttons.Yes)
    window = start()
    assert window.tabs.editor.draft.text.endswith("unfinished ~ (") and window.isWindowModified()
    assert window.session.setup.settings.seed == 77 and "theta[10]" in window.session.setup.model.names
    assert window.workspace.notes.toPlainText() == "For Tuesday"
    answers.append(Buttons.Discard)
    assert window.close() and not copy.exists()


def test_live_work_is_never_offered_and_saved_work_is_not_kept(start, qtbot, tmp_path):
    first = start()
    first.tabs.editor.editor.appendPlainText("# mine")
    qtbot.waitUntil(lambda: len(copies()) == 1)
    second = start()
    assert not second.tabs.editor.modified
    assert second.close() and len(copies()) == 1
    first.saver.save_text_to(tmp_path / "m.density")
    qtbot.waitUntil(lambda: not copies())


def test_the_layout_theme_and_recent_files_are_remembered(start, qtbot, tmp_path):
    first, other = start(), start()
    first.resize(first.width(), 600)
    first.tabs.plot.splitter.setSizes([200, 300])
    first.commands["dark"].setChecked(True)
    first.saver.save_text_to(tmp_path / "a.density")
    other.saver.save_text_to(tmp_path / "b.density")
    assert other.close() and first.close()
    apply_theme(dark=False)
    window = start()
    assert colours() is DARK and window.height() == 600
    upper, lower = window.tabs.plot.splitter.sizes()
    assert upper / lower == pytest.approx(2 / 3, abs=0.05)
    window.preferences.recent_menu.aboutToShow.emit()
    recent = window.preferences.recent_menu.actions()
    assert [action.data() for action in recent] == [str(tmp_path / name) for name in ("a.density", "b.density")]
    recent[1].trigger()
    qtbot.waitUntil(lambda: window.session.setup.model.name == "b.density", timeout=90_000)


@pytest.mark.parametrize(
    "damage", ["\0{", "[]", json.dumps({"geometry": 3, "splitter": "é", "recent": [1], "draft": 1}), None]
)
def test_a_damaged_state_folder_does_not_matter(start, qtbot, tmp_path, damage):
    if damage is None:
        state_folder().write_text("not a folder")
    else:
        (state_folder() / "recovery").mkdir(parents=True)
        for name in ("window.json", "recovery/1-a.gibbs", "recovery/1-b.json"):
            (state_folder() / name).write_text(damage)
    window = start()
    window.session.set_settings(seed=5)
    qtbot.wait(1200)
    assert window.saver.save_text_to(tmp_path / "m.density")
    window.preferences.recent_menu.aboutToShow.emit()
    assert len(window.preferences.recent_menu.actions()) == 1
    assert not window.workspace.banner.isVisible() and window.close()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_leaves_the_work_with_its_draws(start, answers, tmp_path, name):
    done = subprocess.run([sys.executable, "-c", SIGNALLED, name, tmp_path / "d.csv"], timeout=120, capture_output=True)
    assert done.returncode == -getattr(signal, name), done.stderr
    assert not list(tmp_path.rglob("*.part"))
    [copy] = copies()
    values = open_work(copy).run.values
    answers.append(Buttons.Yes)
    window = start()
    assert window.workspace.notes.toPlainText() == "just typed" and window.isWindowModified()
    np.testing.assert_array_equal(window.player.frame.draws.kept, values[:, :, -300_000:])
