"""What a write from the window may replace, and what is left when one fails."""

import errno
import os

import pytest
from PySide6.QtWidgets import QFileDialog, QMessageBox

from gibbs_core.work import open_work

Buttons = QMessageBox.StandardButton
FILES = {
    "m.txt": "model {\n  mu ~ dnorm(0, 0.001)\n  for (i in 1:N) { y[i] ~ dnorm(mu, 1) }\n}\n",
    "n.txt": "list(N = 3)",
    "y.csv": "y\n4\n5\n6\n",
    "inits.txt": "list(mu = 9)",
    "table.csv": "a/b,u,v\nx,1,2\ny,3,3\n",
}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture
def do(app, monkeypatch, tmp_path):
    """Runs a command, with these file names and answers in order. Each must be asked for."""

    def run(command, *replies):
        waiting = list(replies)
        with monkeypatch.context() as patch:
            patch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / waiting.pop(0)), ""))
            patch.setattr(QMessageBox, "question", lambda *_: waiting.pop(0))
            app.session.problem.emit(None)
            app.window.commands[command].trigger()
            app.until(lambda: not app.window.writer.busy)
        assert not waiting
        return app.window.workspace.banner.label.text()

    return run


def unchanged(folder):
    return all((folder / name).read_text() == text for name, text in FILES.items())


def test_nothing_is_written_over_the_data_or_the_inits(app, folder, do):
    app.drop(folder / "m.txt", folder / "n.txt")
    app.until(lambda: app.window.tabs.editor.data.lacking.isVisible() or app.session.setup.model.name == "m.txt")
    app.drop(folder / "y.csv", folder / "inits.txt")
    app.until(lambda: app.window.tabs.editor.draft.inits)
    app.window.opener.apply()
    app.settle()
    app.finish()
    app.analysis()
    os.link(folder / "m.txt", folder / "link.npz")
    for attempt in (
        ("export", "y.csv"),
        ("export", "y", Buttons.Yes),
        ("export", "link.npz"),
        ("summary", "y.csv"),
        ("save model", "n.txt"),
        ("save model", "inits.txt"),
    ):
        assert "Cannot write" in do(*attempt) and unchanged(folder), attempt
    assert not do("save model", "m.txt") and not do("save", "w.gibbs")
    app.open("banana")
    app.open(folder / "w.gibbs")
    assert "Cannot write" in do("export", "y.csv") and unchanged(folder)


def test_nothing_is_written_over_the_table(app, folder, do):
    app.open(folder / "table.csv")
    app.finish()
    app.window.tabs.editor.grid.cells.put({(1, 1): "7"})
    for command in ("export", "save model"):
        assert "Cannot write" in do(command, "table.csv") and unchanged(folder)
    assert not do("save model", "copy.csv") and not do("save model", "copy.csv")


def test_a_suffix_added_after_the_dialog_is_asked_about(app, tmp_path, do):
    app.finish()
    (tmp_path / "d.csv").write_text("mine")
    do("export", "d", Buttons.No)
    assert (tmp_path / "d.csv").read_text() == "mine"


def test_the_same_run_is_saved_again_with_no_question(app, tmp_path, do):
    app.session.set_settings(seed=3)
    do("save", "w.gibbs")
    app.session.set_settings(seed=4)
    app.window.workspace.notes.setPlainText("first thoughts")
    app.finish()
    do("save")
    app.open(tmp_path / "w.gibbs")
    app.window.workspace.notes.setPlainText("second")
    app.session.set_settings(draws=6000)
    app.settle()
    app.player.reset()
    app.window.analyst.add_estimate("x*y")
    do("save")
    work = open_work(tmp_path / "w.gibbs")
    assert (work.notes, work.estimates, work.run.values.shape[2]) == ("second", ("x*y",), 6021)
    assert not app.window.isWindowModified()
    app.window.analyst.add_estimate("x > 0")
    assert app.window.isWindowModified()


def reseed(app):
    app.session.set_settings(seed=2)


def start_again_shorter(app):
    app.player.reset()
    for seed in (2, 1234):
        app.session.set_settings(seed=seed)
        app.settle()


def edit_the_model(app):
    app.window.tabs.editor.editor.setPlainText("var a\ndensity = exp(-a^2)")
    app.window.opener.apply()


@pytest.mark.parametrize("change", [reseed, start_again_shorter, edit_the_model])
def test_a_saved_run_gives_way_to_another_only_by_choice(app, tmp_path, do, change):
    app.finish()
    do("save", "w.gibbs")
    saved = (tmp_path / "w.gibbs").read_bytes()
    change(app)
    app.settle()
    do("save", Buttons.Cancel)
    do("save", Buttons.No, "other.gibbs")
    do("save as", "w.gibbs", Buttons.Cancel)
    assert (tmp_path / "w.gibbs").read_bytes() == saved and "other.gibbs" in app.window.windowTitle()
    do("save as", "w.gibbs", Buttons.Yes)
    assert (tmp_path / "w.gibbs").read_bytes() != saved


def test_a_run_that_another_program_has_put_there_is_asked_about(app, tmp_path, do):
    app.finish()
    do("save", "theirs.gibbs")
    reseed(app)
    app.settle()
    do("save as", "w.gibbs")
    (tmp_path / "theirs.gibbs").replace(tmp_path / "w.gibbs")
    do("save", Buttons.Cancel)
    assert open_work(tmp_path / "w.gibbs").settings.seed == 1234


def test_a_failed_save_keeps_the_old_file_and_the_window(app, tmp_path, do, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    app.finish()
    do("save", "w.gibbs")
    app.window.workspace.notes.setPlainText("unsaved")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "No space" in do("quit", Buttons.Save) and "No space" in do("export", "d.csv")
    assert app.window.isVisible() and app.window.isWindowModified()
    assert os.listdir(tmp_path) == ["w.gibbs"] and open_work(tmp_path / "w.gibbs").notes == ""
