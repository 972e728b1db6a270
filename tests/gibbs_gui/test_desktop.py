"""File types, the double click, and starting with no terminal."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QPlainTextEdit

from gibbs_core.course.lesson import SUFFIX as LESSON_SUFFIX
from gibbs_core.work import SUFFIX
from gibbs_gui import cli, launch
from gibbs_gui.commands import about, double_click
from gibbs_gui.commands.actions import Actions
from gibbs_gui.desktop import FILE_TYPES, file_types
from gibbs_gui.layout.status import StatusBar
from gibbs_gui.state.context import Context

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Windows has no scratch registry")
LAUNCHER = Path('/opt/Mes "programmes" à 100% $HOME/Gibbs GUI')


@pytest.fixture
def shared(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("GIBBS_GUI_STATE", str(tmp_path / "state"))
    return tmp_path / "share"


@on_linux
def test_registering_names_the_launcher_and_can_be_undone(shared):
    assert {SUFFIX, LESSON_SUFFIX} == set(FILE_TYPES)
    defaults, others = shared.parent / "mimeapps.list", ["[Default Applications]", "text/plain=editor.desktop"]
    defaults.write_text("\n".join([*others, ""]))
    assert not file_types.is_registered(LAUNCHER)
    file_types.register(LAUNCHER)
    assert file_types.is_registered(LAUNCHER)
    assert not file_types.is_registered(Path("/moved/Gibbs GUI"))
    entry = (shared / "applications" / "gibbs-gui.desktop").read_text("utf-8").splitlines()
    assert r'Exec="/opt/Mes \\"programmes\\" à 100%% \\$HOME/Gibbs GUI" %f' in entry
    if shutil.which("update-mime-database"):
        assert "45:application/x-gibbs-gui-gibbs:*.gibbs" in (shared / "mime" / "globs2").read_text()
    if shutil.which("xdg-mime"):
        assert "application/x-gibbs-gui-gibbs=gibbs-gui.desktop" in defaults.read_text()
    file_types.unregister()
    assert defaults.read_text().strip().splitlines() == others
    assert not list(shared.rglob("*gibbs*"))


@on_linux
def test_the_button_is_offered_once_and_nothing_changes_without_a_click(shared, qtbot):
    def started():
        window = QMainWindow()
        qtbot.addWidget(window)
        context, actions = Context(window), Actions(window)
        window.setStatusBar(StatusBar(context.undo, []))
        context.close()
        actions.close()
        return double_click.DoubleClick(QMenu(window), actions)

    first, second = started(), started()
    assert not first.button.isHidden() and second.button.isHidden()
    assert not shared.exists()
    with qtbot.waitSignal(first.task.done):
        first.button.click()
    assert first.button.isHidden() and file_types.is_registered(double_click.LAUNCHER)
    third = started()
    assert third.action.isChecked()
    with qtbot.waitSignal(third.task.done):
        third.action.trigger()
    assert not file_types.is_registered(double_click.LAUNCHER)


def test_about_leads_to_the_licences(tmp_path, monkeypatch, qtbot):
    monkeypatch.setattr(about, "LICENCES", tmp_path / "Licences.txt")
    about.LICENCES.write_text("© Someone", "utf-8")
    window, shown = QMainWindow(), []
    qtbot.addWidget(window)

    def choose():
        next(b for b in QApplication.activeModalWidget().buttons() if "Licences" in b.text()).click()

    def read(dialog):
        shown.append(dialog.findChild(QPlainTextEdit).toPlainText())

    monkeypatch.setattr(about, "QDialog", type("Read", (about.QDialog,), {"exec": read}))
    QTimer.singleShot(0, choose)
    about.show_about(window)
    assert shown == ["© Someone"]


def refuses():
    print("Qt needs libEGL", file=sys.stderr)
    return 2


def warns():
    print("A warning", file=sys.stderr)
    return 0


@pytest.mark.parametrize(
    ("main", "status", "said"), [(refuses, 2, ["libEGL"]), (lambda: 1 / 0, 1, ["ZeroDivisionError"]), (warns, 0, [])]
)
def test_with_no_terminal_only_a_failure_is_shown(monkeypatch, main, status, said):
    told = []
    monkeypatch.setattr(cli, "main", main)
    monkeypatch.setattr(launch, "_tell", told.append)
    monkeypatch.setattr(sys, "executable", sys.executable)
    with pytest.raises(SystemExit) as end:
        launch.windowed()
    assert end.value.code == status
    assert all(word in text for word, text in zip(said, told, strict=True))


def test_a_mac_s_double_click_waits_for_the_window():
    script = """
from PySide6.QtGui import QFileOpenEvent
from gibbs_gui.desktop.application import Application
application = Application()
for name in ("/a/early.gibbs", "/bin/gibbs-gui"):
    application.sendEvent(application, QFileOpenEvent(name))
application.send_files_to(print)
application.sendEvent(application, QFileOpenEvent("/a/late.lesson"))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["/a/early.gibbs", "/a/late.lesson"]
