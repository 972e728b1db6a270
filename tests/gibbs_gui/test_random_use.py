"""Random actions on the window, in mid-run. GIBBS_RANDOM_ACTIONS and GIBBS_RANDOM_SEED set how many, and which."""

import gc
import os
import random
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox, QFileDialog, QLineEdit, QPushButton, QTabBar

import gibbs_gui as gibbs
from gibbs_core.errors import InputError
from gibbs_core.read.gallery import gallery
from gibbs_core.run.run import Run
from gibbs_gui.export.picture import plots_in, record
from gibbs_gui.plots.canvas import Canvas
from gibbs_gui.state.player import FLAT_OUT

ACTIONS = int(os.environ.get("GIBBS_RANDOM_ACTIONS", 150))
SEED = int(os.environ.get("GIBBS_RANDOM_SEED", 1))
_FEW = ["bivariate-normal", "vaccines", "three-variables", "pumps", "mixture", "normal-pair"]
MODELS = list(gallery()) if ACTIONS > 500 else _FEW


class User:
    def __init__(self, app, folder):
        self.app, self.window, self.session, self.player = app, app.window, app.session, app.player
        self.folder, self.random = folder, random.Random(SEED)
        self.actions = [self.command] * 8 + [self.tab, self.drag, self.setting] * 3
        self.actions += [self.open, self.slide, self.scrub, self.speed, self.plot, self.scheme, self.monitor]
        self.actions += [self.edit, self.estimate, self.export, self.save, self.reopen, self.picture]
        self.actions += [self.control] * 3 + [self.step_size, self.layer, self.value, self.card]
        self.actions += [self.lesson] * 2 + [self.present, self.keys]
        self.analysing = [self.push] * 3 + [self.page] * 2 + [self.rival, self.converge, self.keep, self.go_back]
        self.analysing += [self.rename, self.statistic, self.new_row, self.report]
        self.actions += self.analysing

    def command(self):
        names = ["start"] * 4 + ["step", "back", "sweep", "plotted", "end", "reset", "fit", "target", "markdown"]
        names += ["undo"] * 2
        self.window.commands[self.random.choice(names)].trigger()

    def lesson(self):
        lessons = self.window.lessons
        if lessons.guide.sitting is None:
            self.random.choice(list(lessons.entries.values())[: 10 if ACTIONS > 500 else 5]).trigger()
            return
        names = ["lesson on"] * 3 + ["lesson back", "lesson scene", "lesson again", "lesson card", "algorithm"]
        choices = [self.window.commands[name].trigger for name in names] + [lessons.card.leave.click]
        self.random.choice(choices + [choice.click for choice in lessons.card.choices])()

    def tab(self):
        self.window.tabs.show_tab(self.random.choice(["plot"] * 3 + [view.key for view in self.window.tabs.offered]))

    def drag(self):
        for plot in plots_in(self.window.tabs.current)[self.random.randrange(2) :][:1]:
            widget = plot.viewport() if hasattr(plot, "viewport") else plot
            a, b = (QPoint(*(self.random.randrange(1, max(n, 2)) for n in widget.size().toTuple())) for _ in range(2))
            self.app.qtbot.mousePress(widget, Qt.MouseButton.LeftButton, pos=a)
            self.app.qtbot.wait(self.random.choice([0, 12]))  # a plot takes only one move in 10 ms
            self.app.qtbot.mouseMove(widget, b := self.random.choice([a, b]))
            if self.random.random() < 0.3:  # what is held may go from under the pointer
                self.random.choice([self.command, self.plot, self.reopen])()
                self.app.qtbot.wait(40)
                QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            self.app.qtbot.mouseRelease(widget, Qt.MouseButton.LeftButton, pos=b)

    def present(self):
        self.window.commands["present"].toggle()

    def keys(self):
        for plot in plots_in(self.window.tabs.current)[:1]:
            for name in self.random.choices(["Up", "Down", "PageDown", "Return", "Plus", "Minus", "Home"], k=4):
                self.app.qtbot.keyClick(plot, Qt.Key[f"Key_{name}"])

    def control(self):
        """Any list or tick box of the view on show."""
        tab = self.window.tabs.current
        if boxes := [box for box in (*tab.findChildren(QComboBox), *tab.findChildren(QCheckBox)) if box.isVisible()]:
            box = self.random.choice(boxes)
            if isinstance(box, QCheckBox):
                box.click()
            elif box.count() and box.isEnabled():
                box.setCurrentIndex(self.random.randrange(box.count()))
                box.activated.emit(box.currentIndex())

    def layer(self):
        for canvas in self.window.tabs.current.findChildren(Canvas):
            if layers := [entry.layer for entry in canvas.legend.entries if entry.layer]:
                canvas.legend.switch(self.random.choice(layers), self.random.random() < 0.6)

    def value(self):
        self.window.tabs.show_tab("values")
        cells = self.window.tabs.values.sheet.cells
        if self.window.tabs.values.sheet.isVisible() and self.window.tabs.values.sheet.isEnabled() and cells.rows:
            at = self.random.randrange(len(cells.rows) + 1), self.random.randrange(len(cells.rows[0]) + 1)
            cells.put({at: self.random.choice(["1", "3", "0", "2.5", "NA", "", "-1", "word"])})
            if self.random.random() < 0.5:
                cells.undo()

    def card(self):
        """A click on a network's state or name, and then perhaps an edit to the table that is open."""
        tab = self.window.tabs.by_key[self.random.choice(["network", "network", "evidence"])]
        self.window.tabs.show_tab(tab.key)
        self.app.qtbot.wait(20)
        if tab.isVisible() and tab.plot.cards:
            k = self.random.randrange(len(tab.plot.cards.cards))
            tab.plot.chosen.emit(k, self.random.randrange(-1, len(tab.plot.cards.cards[k].states)))
        if tab.table.isVisible():
            tab.table.cells.setData(tab.table.grid.currentIndex(), self.random.choice(["0", "1", "30%", "word"]))
            self.random.choice([tab.table.undo, tab.release, tab.fit_button]).click()

    def setting(self):
        values = {"draws": (0, 1, 300, 5000), "burn_in": (0, 7, 200), "thin": (1, 3), "chains": (1, 4), "seed": (1, 2)}
        name = self.random.choice(list(values))
        self.window.workspace.settings.boxes[name].setValue(self.random.choice(values[name]))

    def open(self):
        (picker := self.window.workspace.picker).name.click()
        self.app.qtbot.keyClicks(picker.gallery.search, (name := self.random.choice(MODELS))[:4])
        picker.gallery.tiles[name].click()

    def slide(self):
        if sliders := list(self.window.workspace.parameters.sliders.values()):
            slider = self.random.choice(sliders)
            slider.setValue(self.random.randint(0, slider.maximum()))

    def scrub(self):
        slider = self.window.tabs.plot.timeline.slider
        slider.setValue(self.random.randint(0, slider.maximum()))

    def speed(self):
        self.player.set_speed(self.random.choice([None, 3, 1000, FLAT_OUT]))

    def plot(self):
        panel = self.window.workspace.variables
        self.random.choice(panel.axes).chosen.emit(self.random.randrange(len(self.session.setup.model.names)))
        item = panel.traces.item(self.random.randrange(min(panel.traces.count(), 20)))
        item.setCheckState(self.random.choice([Qt.CheckState.Checked, Qt.CheckState.Unchecked]))

    def scheme(self):
        self.session.set_scheme(self.random.choice(["systematic", "random", "blocked", "metropolis"]))

    def step_size(self):
        self.session.set_settings(step_size=self.random.choice([None, 1e-6, 0.5, 30.0, 1e9]))

    def monitor(self):
        if arrays := self.session.setup.prepared.recordable:
            self.session.set_monitor(self.random.choice([(), (arrays[-1].name,), (arrays[0].name,)]))

    def edit(self):
        self.window.workspace.notes.appendPlainText("a note")
        self.window.tabs.editor.editor.appendPlainText(self.random.choice(["# a comment"] * 3 + ["oops ("]))
        if self.random.random() < 0.6:
            self.window.opener.apply()

    def estimate(self):
        with suppress(InputError):
            self.window.analyst.add_estimate(f"{self.random.choice(self.session.setup.model.names)} > 0")

    def export(self):
        if self.player.frame.sampled.length and self.window.writer.may_write():
            self.window.exports.write_draws(self.folder / f"d{self.random.choice(['.npz', '.csv'])}")

    def save(self):
        self.window.saver.save_to(self.folder / "w.gibbs")

    def reopen(self):
        self.window.opener.open(str(self.folder / "w.gibbs"))

    def picture(self):
        for plot in plots_in(self.window.tabs.current):
            record(plot)

    def _found(self, kind, *keys):
        """One of these widgets in one of these views, if any is there to be used."""
        self.window.tabs.show_tab(self.random.choice(keys))
        self.app.qtbot.wait(20)
        found = [each for each in self.window.tabs.current.findChildren(kind) if each.isVisible() and each.isEnabled()]
        return self.random.choice(found) if found else None

    def push(self):
        if button := self._found(QPushButton, "checks", "fits", "fits", "predict"):
            button.click()

    def page(self):
        if bar := self._found(QTabBar, "checks", "fits"):
            bar.setCurrentIndex(self.random.randrange(bar.count()))
            self.control()

    def rival(self):
        """Another text, so that a finished run is kept."""
        self.window.tabs.editor.editor.appendPlainText(f"# version {self.random.randrange(99)}")
        self.window.opener.apply()

    def converge(self):
        self.window.commands["converge"].trigger()

    def keep(self):
        self.window.commands["keep"].trigger()

    def go_back(self):
        if (fits := self.window.context.fits).kept:
            fits.go_back(self.random.choice(fits.kept))

    def rename(self):
        if (fits := self.window.context.fits).kept:
            fits.rename(self.random.choice(fits.kept), self.random.choice(["A", "<b>&", " "]))

    def statistic(self):
        for box in self.window.tabs.by_key["checks"].findChildren(QComboBox):
            if (at := box.findText("Statistic")) >= 0:
                box.setCurrentIndex(at)
                box.activated.emit(at)
        if field := self._found(QLineEdit, "checks"):
            self.app.type(field, self.random.choice(["max(y)", "sum(y == 0)", "oops("]))

    def new_row(self):
        self.window.tabs.show_tab("predict")
        if (cells := self.window.tabs.by_key["predict"].sheet.cells).rows:
            word = self.random.choice(["1", "2", "2.5", "", "word"])
            cells.put({(self.random.randint(1, 2), k): word for k in range(len(cells.rows[0]))})

    def report(self):
        if self.player.frame.sampled.length and self.window.writer.may_write():
            self.window.exports.write_report(self.folder / "r.html")

    def check(self):
        """Once all is still, the plot is of the chosen setup, and its draws are those of a fresh run."""
        self.app.until(lambda: not self.session.loader.busy and not self.window.lessons.guide.busy)
        self.player.pause()
        self.window.tabs.show_tab("plot")
        self.app.settle()
        frame, tab = self.player.frame, self.window.tabs.plot
        shown = (tab.table if frame.snapshot.levels else tab.joint).frame
        if frame.setup.prepared.has_lattice and tab.show_data.isChecked():  # its picture takes their place
            self.app.until(lambda: self.player.frame.picture and tab.picture.picture is self.player.frame.picture)
            shown = frame = self.player.frame
        assert shown is frame and frame.setup == self.session.setup and frame.snapshot.view.pair == self.session.pair
        assert frame.draws.target.parameters == self.session.setup.parameters
        fresh = Run(frame.draws.target, frame.draws.sampler, frame.setup.settings)
        while fresh.sweeps < frame.draws.sweep:
            fresh.advance(frame.draws.sweep, 1)
        np.testing.assert_array_equal(frame.draws.kept, fresh.kept())


@pytest.fixture(autouse=True)
def chosen_files(monkeypatch, tmp_path):
    (tmp_path / "new.csv").write_text("t,x\n1,2\n3,4\n")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "new.csv"), ""))
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(tmp_path / "w.gibbs")], ""))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "out.csv"), ""))


def test_random_analysis(app, tmp_path):
    """The views of a fit have little to do until a model with data has run, which seldom lasts in random use."""
    user, comparing = User(app, tmp_path), app.window.context.comparing
    actions = [*user.analysing, user.slide, user.save, user.reopen, user.picture, user.drag, user.command]
    app.open("pumps")
    for _ in range(max(ACTIONS // 75, 2)):
        app.finish()
        for action in user.random.sample(actions, len(actions)):
            action()
            app.qtbot.wait(user.random.choice([1, 5, 40]))
        user.check()
        app.until(lambda: not app.window.writer.busy)
        app.finish()
        app.window.tabs.show_tab("fits")
        app.until(lambda: not comparing.busy and all(each.outcome for each in comparing.listed))
        app.save(tmp_path / "end.gibbs")
        shown = next(each for each in comparing.listed if each.current).outcome.criteria
        assert shown.deviance == pytest.approx(gibbs.load(tmp_path / "end.gibbs").fit["deviance"])
        (tmp_path / "end.gibbs").unlink()


def test_random_use(app, tmp_path):
    user, memory, slowest = User(app, tmp_path), [], (0.0, "")
    for number in range(1, ACTIONS + 1):
        action, began = user.random.choice(user.actions), time.monotonic()
        action()
        app.qtbot.wait(user.random.choice([1, 1, 5, 40]))
        slowest = max(slowest, (time.monotonic() - began, action.__name__))
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if number % 50 == 0:
            user.check()
            gc.collect()
            memory.append(psutil.Process().memory_info().rss // 2**20)
    print(f"Slowest action: {slowest}. Megabytes: {memory}")
    assert slowest[0] < 30, "an action hung"
    half = len(memory) // 2
    assert half < 10 or min(memory[-5:]) < min(memory[half : half + 5]) + 150
