"""The commands that take the draws, a report, the summary, a plot or the animation out of the window."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QImage
from PySide6.QtWidgets import QApplication, QInputDialog, QMenu, QWidget

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.new_rows.prediction import Prediction
from gibbs_core.diagnose.report import Report
from gibbs_core.errors import InputError, Progress
from gibbs_core.export import FORMATS, export
from gibbs_core.export.as_image import pictured_lattice, write_image
from gibbs_core.export.draws import Draws
from gibbs_core.export.summary import as_latex, as_markdown, save_summary
from gibbs_core.job import Job
from gibbs_core.model.model import Model
from gibbs_core.output import REPORT, write
from gibbs_core.run.means import kept_mean
from gibbs_core.setup import Request
from gibbs_gui.export.animation import Animator, most_sweeps
from gibbs_gui.export.film import FILMS
from gibbs_gui.export.picture import PICTURES, Picture, as_image, plots_in, record, save_picture
from gibbs_gui.files.document import Capture
from gibbs_gui.files.writing import Writer
from gibbs_gui.state.tasks import Task, result_of
from gibbs_gui.tabs.checks import ChecksTab
from gibbs_gui.tabs.deck import Deck
from gibbs_gui.tabs.network import NetworkTab
from gibbs_gui.tabs.predict import Given, PredictTab, new_rows


class Exports(QObject):
    """`keep_burn_in` is whether exported draws include the start and the burn-in."""

    def __init__(self, writer: Writer, tabs: Deck) -> None:
        super().__init__(writer)
        self.writer, self.tabs = writer, tabs
        self.session, self.player, self.analyst = writer.session, writer.document.player, writer.document.analyst
        self.keep_burn_in = self.dark_pictures = False
        self.animator, self.copier = Animator(writer.window), Task(self)
        writer.watch(self.animator.task)
        self.copier.done.connect(self._copied)
        self.plot_menu = QMenu("Save &plot", writer.window)
        self.plot_menu.aboutToShow.connect(self._list_plots)
        self.plot_menu.triggered.connect(self._ask_listed)
        predicting = tabs.tab(PredictTab)
        predicting.opened.connect(self._protect)
        predicting.copy_asked.connect(self.copy_predictions)
        predicting.save_asked.connect(self.ask_predictions)

    def set_keep_burn_in(self, keep: bool) -> None:
        self.keep_burn_in = keep

    def set_dark_pictures(self, dark: bool) -> None:
        self.dark_pictures = dark

    def ask_draws(self) -> None:
        frame, kinds = self.player.frame, {suffix: kind.title for suffix, kind in FORMATS.items()}
        if frame is None or not (frame.sampled.length or self.keep_burn_in):
            self._refuse("There are no kept draws to export yet. Press Start, and let the run pass its burn-in.")
        elif self.writer.may_write() and (path := self._ask_path("Export the draws", "draws", kinds)):
            self.write_draws(path)

    def write_draws(self, path: Path) -> None:
        """All the draws that have been sampled, wherever the playhead is."""
        assert self.player.frame is not None
        self.writer.write(path, partial(_export, self.player.frame.sampled, path, self.keep_burn_in))

    def offer_image(self, action: QAction) -> None:
        """It is shown only for a model with a lattice."""
        self._image_action = action
        self.session.model_changed.connect(self._follow_model)
        self._follow_model()

    def _follow_model(self) -> None:
        self._image_action.setVisible(bool(self.session.setup and self.session.setup.prepared.has_lattice))

    def ask_image(self) -> None:
        if not (self.session.setup and self.writer.may_write()):
            return
        try:
            pictured_lattice(self.session.setup.model)
        except InputError as error:
            self._refuse(error.cause)
            return
        if path := self._ask_path("Save the mean as an image", "mean", {".png": "PNG image", ".jpg": "JPEG image"}):
            self.write_image(path)

    def write_image(self, path: Path) -> None:
        """Of all the chains, as far as they have been sampled."""
        setup = self.session.setup
        assert setup is not None
        mean = self.player.worker.lend(setup, partial(kept_mean, name=pictured_lattice(setup.model).name))
        self.writer.write(path, partial(_save_image, setup.model, mean, path))

    def ask_report(self) -> None:
        frame = self.player.frame
        if frame is None or not frame.sampled.length:
            self._refuse("There is nothing to report on yet. Press Start, and let the run pass its burn-in.")
        elif self.writer.may_write() and (path := self._ask_path("Save a report", "report", {REPORT: "Web page"})):
            self.write_report(path)

    def write_report(self, path: Path) -> None:
        if capture := self.writer.document.capture():
            asked = self.tabs.tab(ChecksTab).statistics, self.tabs.tab(PredictTab).rows
            self.writer.write(path, partial(_report_on, capture, *asked, path))

    def ask_summary(self) -> None:
        report = self.writer.may_write() and self._report()
        if report and (path := self._ask_path("Save the summary", "summary", {".csv": "CSV table"})):
            self.writer.write(path, partial(_save_summary, report, path))

    def copy_markdown(self) -> None:
        self._copy(as_markdown)

    def copy_latex(self) -> None:
        self._copy(as_latex)

    def ask_plot(self, plot: QWidget) -> None:
        """The plot is recorded first, since a run goes on behind the dialog."""
        if self.writer.may_write():
            picture = record(plot, self.dark_pictures)
            if path := self._ask_path("Save the plot", "plot", PICTURES):
                self.writer.write(path, partial(_save_picture, picture, path))

    def copy_plot(self, plot: QWidget) -> None:
        picture = record(plot, self.dark_pictures)
        self.copier.start(lambda _: (as_image(picture), "Copied the picture"))

    def ask_animation(self) -> None:
        frame, title = self.player.frame, "Save the animation"
        if frame is None or frame.exact is None:
            self._refuse("The model is not ready yet. Wait for its picture to appear.")
        elif self.writer.may_write():
            most = most_sweeps(frame)
            question = f"How many sweeps, from the start? (At most {most:,}.)"
            sweeps, chosen = QInputDialog.getInt(self.writer.window, title, question, min(10, most), 1, most)
            if chosen and (path := self._ask_path(title, "steps", FILMS)):
                like = self.tabs.current if isinstance(self.tabs.current, NetworkTab) else self.tabs.plot
                film = self.animator.set_stage(frame, path, sweeps, like)
                self.writer.write(path, film, self.animator.task)

    def ask_predictions(self, prediction: Prediction) -> None:
        kinds = {".csv": "CSV", ".tsv": "Tab-separated"}
        if self.writer.may_write() and (path := self._ask_path("Save the predictions", "predictions", kinds)):
            self.writer.write(path, partial(prediction.save, path))

    def copy_predictions(self, prediction: Prediction) -> None:
        self.copier.start(lambda progress: ("".join(prediction.sheet("\t", progress)), "Copied the predictions"))

    def _protect(self, path: Path) -> None:
        self.writer.document.inputs.append(path)

    def _ask_path(self, title: str, what: str, kinds: dict[str, str]) -> Path | None:
        named = self.writer.document.saved.path or (self.session.setup and Path(self.session.setup.model.name))
        return self.writer.ask_path(title, f"{named.stem}-{what}" if named else what, kinds)

    def _list_plots(self) -> None:
        self.plot_menu.clear()
        for plot in plots_in(self.tabs.current):
            self.plot_menu.addAction(f"{plot.accessibleName().replace('&', '&&')}…").setData(plot)
        if self.plot_menu.isEmpty():
            self.plot_menu.addAction("This tab has no plot").setEnabled(False)

    def _ask_listed(self, action: QAction) -> None:
        self.ask_plot(action.data())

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

    def _copied(self, result: tuple[str | QImage, str]) -> None:
        copy, message = result
        if isinstance(copy, str):
            QApplication.clipboard().setText(copy)
        else:
            QApplication.clipboard().setImage(copy)
        self.writer.said.emit(message)

    def _refuse(self, why: str) -> None:
        self.session.problem.emit(InputError(why))


def _caveat(report: Report) -> str:
    part = f". It is of one draw in every {report.stride:,}; the full figures follow when the run stops."
    return part if report.stride > 1 else ""


def _save_image(model: Model, mean: Future[Array], path: Path, progress: Progress) -> str:
    write_image(model, result_of(mean, progress), path)
    return f"Saved the mean to {path}"


def _export(draws: Draws, path: Path, keep_burn_in: bool, progress: Progress) -> str:
    draws = draws.with_burn_in(progress) if keep_burn_in else draws
    export(draws, path, progress)
    return f"Exported {draws.length * draws.settings.chains:,} draws to {path}"


def _report_on(
    capture: Capture, statistics: tuple[str, ...], rows: Given | None, path: Path, progress: Progress
) -> str:
    try:
        new, lost = new_rows(rows) if rows else None, ""
    except InputError:  # the view says why
        new, lost = None, ", without the new rows, which have a mistake"
    job = Job.of(capture.complete(progress)[0], Request(), compiling=progress)
    write(job, path, progress=progress, statistics=statistics, new=new)
    return f"Saved the report to {path}{lost}"


def _save_summary(report: Report, path: Path, _: Progress) -> str:
    save_summary(report, path)
    return f"Saved the summary to {path}{_caveat(report)}"


def _save_picture(picture: Picture, path: Path, _: Progress) -> str:
    save_picture(picture, path)
    return f"Saved the plot to {path}"
