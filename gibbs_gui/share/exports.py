"""The commands that take the summary, a plot or the animation out of the window."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QInputDialog, QMenu, QTabWidget, QWidget

from gibbs_core.diagnose.report import Report
from gibbs_core.errors import InputError, Progress
from gibbs_core.export.summary import as_latex, as_markdown, save_summary
from gibbs_gui.files import Files
from gibbs_gui.plots.joint import JointPlot
from gibbs_gui.share.animation import Animator, most_sweeps
from gibbs_gui.share.film import FILMS
from gibbs_gui.share.picture import PICTURES, Picture, plots_in, record, save_picture
from gibbs_gui.state.analyst import Analyst
from gibbs_gui.state.tasks import Task


class Exports(QObject):
    def __init__(self, files: Files, analyst: Analyst, tabs: QTabWidget, joint: JointPlot) -> None:
        super().__init__(files)
        self.files, self.analyst, self.player, self.tabs, self.joint = files, analyst, analyst.player, tabs, joint
        self.animator, self.copier = Animator(files.window), Task(self)
        files.watch(self.animator.task)
        self.copier.done.connect(self._copied)
        self.plot_menu = QMenu("Save &plot", files.window)
        self.plot_menu.aboutToShow.connect(self._list_plots)
        self.plot_menu.triggered.connect(self._ask_plot)

    def ask_summary(self) -> None:
        if self.files.may_write() and (report := self._report()):
            path = self.files.ask_path("Save the summary", self.files.stem("summary"), {".csv": "CSV table"})
            if path:
                self.files.task.start(partial(_save_summary, report, path), f"Writing {path.name}")

    def copy_markdown(self) -> None:
        self._copy(as_markdown)

    def copy_latex(self) -> None:
        self._copy(as_latex)

    def ask_animation(self) -> None:
        frame, title = self.player.frame, "Save the animation"
        if frame is None or frame.exact is None:
            self._refuse("The model is not ready yet. Wait for its picture to appear.")
        elif self.files.may_write():
            most = most_sweeps(frame)
            question = f"How many sweeps, from the start? (At most {most:,}.)"
            sweeps, chosen = QInputDialog.getInt(self.files.window, title, question, min(10, most), 1, most)
            if chosen and (path := self.files.ask_path(title, self.files.stem("steps"), FILMS)):
                self.animator.start(frame, path, sweeps, self.joint if self.joint.isVisible() else None)

    def _list_plots(self) -> None:
        self.plot_menu.clear()
        for plot in plots_in(self.tabs.currentWidget()):
            self.plot_menu.addAction(f"{plot.accessibleName().replace('&', '&&')}…").setData(plot)
        if self.plot_menu.isEmpty():
            self.plot_menu.addAction("This tab has no plot").setEnabled(False)

    def _ask_plot(self, action: QAction) -> None:
        """The plot is recorded first, since a run goes on behind the dialog."""
        plot: QWidget = action.data()
        if self.files.may_write():
            picture = record(plot)
            if path := self.files.ask_path("Save the plot", self.files.stem("plot"), PICTURES):
                self.files.task.start(partial(_save_picture, picture, path), f"Writing {path.name}")

    def _report(self) -> Report | None:
        frame = self.player.frame
        if self.analyst.analysis and self.analyst.current and not self.analyst.analysis.left_out:
            return self.analyst.analysis.report
        if frame and frame.draws.kept.size:
            self._refuse("The summary is still being worked out. Try again in a moment, with the run paused.")
        else:
            self._refuse("There is no summary yet. Press Start, and let the run pass its burn-in.")
        return None

    def _copy(self, convert: Callable[[Report], str]) -> None:
        if report := self._report():
            self.copier.start(lambda _: (convert(report), f"Copied the summary{_caveat(report)}"))

    def _copied(self, result: tuple[str, str]) -> None:
        text, message = result
        QApplication.clipboard().setText(text)
        self.files.said.emit(message)

    def _refuse(self, why: str) -> None:
        self.player.session.problem.emit(InputError(why))


def _caveat(report: Report) -> str:
    part = f". It is of one draw in every {report.stride:,}; the full figures follow when the run stops."
    return part * (report.stride > 1)


def _save_summary(report: Report, path: Path, _: Progress) -> str:
    save_summary(report, path)
    return f"Saved the summary to {path}{_caveat(report)}"


def _save_picture(picture: Picture, path: Path, _: Progress) -> str:
    save_picture(picture, path)
    return f"Saved the plot to {path}"
