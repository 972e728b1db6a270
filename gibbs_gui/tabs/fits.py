"""How well the current model fits, and how it compares with the fits that are kept."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QFileDialog, QSizePolicy, QStackedWidget

from gibbs_core.assess.scores.ranking import HEADINGS, Assessment, Row
from gibbs_core.errors import InputError, listing
from gibbs_core.model.model import Model
from gibbs_core.posterior.overlay import Overlay, overlay_of
from gibbs_core.work import SUFFIX
from gibbs_core.work.kept import own_lines
from gibbs_gui.panels.fits import CriteriaPanel
from gibbs_gui.panels.ranking import Line, RankingTable
from gibbs_gui.plots.overlay import Hue, OverlayPlot
from gibbs_gui.state.comparing import Listed
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Setup
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.choice import NameChoice
from gibbs_gui.widgets.labels import Label, button, column, described, holding, row, shortened
from gibbs_gui.widgets.pills import pills

_PAGES = ("Criteria", "Posteriors")
_HUES = (0, 1, 5, 3, 6, 7, 4, 2)  # those of the labels, with the ones nearest to the current fit's blue last
_ALONE = "To compare models, change this one and run it again. This fit is then kept beside the new one."


class FitsTab(Tab):
    key, title, help_page = "fits", "Fits", "comparing.md"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.fits, self.comparing = context.fits, context.comparing
        self.heading, self.words = Label(role="heading", wrap=True), Label(role="faint", wrap=True)
        self.table, self.criteria, self.plot = RankingTable(), CriteriaPanel(), OverlayPlot()
        self.keep = button("Keep", "Keep the current fit, to compare it with others (Ctrl+K)")
        self.add = button("Add saved…", "Bring in the fits of other saved work")
        self.go_back = button("Go back", "Make the chosen fit the current one, with its model, data and draws")
        self.rename = button("Rename", "Name the chosen fit (F2)")
        self.remove = button("Remove", "Remove the chosen fit (Delete)")
        self.undo = button("Undo", "Bring back the fit that was removed")
        self.page = pills("Criteria or posteriors", _PAGES)
        self.quantity = NameChoice("Quantity to overlay", "Quantities are matched by name")
        self.quantity.setMinimumContentsLength(12)
        self.note = Label(role="faint", wrap=True)
        self.task = Task(self)
        self._choice = self._wanted = ""  # the names of a fit, if it is not the current one, and of a quantity
        self._overlaid: object = None
        self._pages = QStackedWidget()
        self._pages.addWidget(self.criteria)
        for widget in (self.criteria, self.plot):  # in a small window they give way to the table
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        below = row(self.quantity, self.note, margin=8, spacing=10)
        below.setStretch(1, 1)
        overlaid = column(self.plot, below, spacing=0)
        overlaid.setStretch(0, 1)
        self._pages.addWidget(holding(overlaid))
        top = row(self.heading, self.keep, self.add)
        top.setStretch(0, 1)
        bar = row(self.page, None, self.undo, self.go_back, self.rename, self.remove)
        upper = column(top, self.table, self.words, bar, spacing=8)
        upper.setContentsMargins(12, 8, 12, 4)
        layout = column(upper, self._pages, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._timer = QTimer(self, interval=300, singleShot=True)
        self._timer.timeout.connect(self._overlay)
        self.task.done.connect(self._show_overlay)
        self.comparing.changed.connect(self._refresh)
        self.session.discarded.connect(self._forget)
        self.session.model_changed.connect(self._choose_current)
        self.page.currentChanged.connect(self._refresh)
        self.quantity.chosen.connect(self._choose_quantity)
        self.plot.clicked.connect(self._want)
        self.table.chosen.connect(self._choose)
        self.table.renamed.connect(self._rename)
        self.table.removing.connect(self._remove)
        self.table.undoing.connect(self.fits.bring_back)
        self.keep.clicked.connect(self._keep)
        self.add.clicked.connect(self._ask_files)
        self.go_back.clicked.connect(self._go_back)
        self.rename.clicked.connect(self.table.rename)
        self.remove.clicked.connect(self._remove)
        self.undo.clicked.connect(self.fits.bring_back)

    @property
    def chosen(self) -> Listed:
        listed = self.comparing.listed
        return max(listed, key=lambda each: (each.name == self._choice, each.current))

    def suits(self, setup: Setup) -> bool:
        return setup.prepared.has_observations or bool(self.fits.kept)

    def capture(self, model: Model) -> dict[str, Any]:
        named = {"current": self.fits.current_name} if self.fits.kept else {}
        return {"fit": self._choice, "page": self.page.currentIndex(), "quantity": self._wanted} | named

    def restore(self, name: str, value: Any, model: Model) -> None:
        match name, value:
            case "fit", str(fit):
                self._choice = fit
            case "current", str(current):
                self.fits.resume_name(current)
            case "page", 0 | 1:
                self.page.setCurrentIndex(int(value))
            case "quantity", str(quantity):
                self._wanted = quantity

    def showEvent(self, event: QShowEvent) -> None:
        self.comparing.watch(self, True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.comparing.watch(self, False)
        self._timer.stop()

    def _refresh(self) -> None:
        if not (self.isVisible() and self.comparing.listed):
            return
        chosen, several = self.chosen, len(self.comparing.listed) > 1
        self._show_ranking(chosen)
        self._offer(chosen, several)
        self._pages.setCurrentIndex(self.page.currentIndex() if several else 0)
        if isinstance(chosen.outcome, Assessment):
            self.criteria.show_criteria(chosen.outcome.criteria, self._hue(chosen))
        else:
            self.criteria.show_instead(str(chosen.outcome or self._waiting(chosen)))
        if self._pages.currentIndex() and not self._timer.isActive():
            self._timer.start(300 if self.player.running else 0)

    def _show_ranking(self, chosen: Listed) -> None:
        listed, ranking = self.comparing.listed, self.comparing.ranking
        rows = {row.name: row for row in (*ranking.rows, *ranking.unranked)} if ranking else {}
        order = rows or [line.cells[0] for line in self.table.lines]  # so that nothing jumps while it is worked out
        places = {name: place for place, name in enumerate(order)}
        texts = own_lines([each.work.source for each in listed])
        lines = [self._line(each, rows.get(each.name), own) for each, own in zip(listed, texts, strict=True)]
        self.table.show_lines(sorted(lines, key=lambda line: places.get(line.cells[0], len(places))), chosen.name)
        if ranking:
            said = (ranking.meaning(row) for row in (rows.get(chosen.name), *rows.values()) if row)
            heading, words = ranking.heading, " ".join([next(filter(None, said), ""), *ranking.cautions])
        elif len(listed) == 1:
            heading, words = f"How well does {chosen.name} fit?", _ALONE
        elif all(each.outcome for each in listed) and not self.comparing.task.busy:
            heading = "These fits cannot be ranked"
            words = f"{self.comparing.refusal} Their posteriors can still be overlaid.".lstrip()
        else:
            heading, words = "Which model predicts best?", "Each fit is ranked once its run has stopped."
        self.heading.setText(heading)
        self.words.setText(words)

    def _offer(self, chosen: Listed, several: bool) -> None:
        """Only the controls that have something to do."""
        fits, frame, kept = self.fits, self.player.frame, chosen.kept
        on_show = bool(kept and chosen.current and frame and frame.sampled.length >= kept.work.settings.draws)
        self.table.setVisible(several or bool(kept or fits.removed))
        self.page.setVisible(several)
        self.rename.setVisible(several or bool(kept))
        self.rename.setEnabled(bool(kept) or fits.can_keep)
        self.remove.setVisible(bool(kept))
        self.go_back.setVisible(bool(kept) and not on_show)
        twin = fits.current
        self.keep.setEnabled(fits.can_keep and not (twin and fits.holds_run and not twin.automatic))
        self.undo.setVisible(bool(fits.removed))
        if fits.removed:
            name = fits.removed[-1][1].name
            self.undo.setText(f"Bring back {shortened(name, 12).replace('&', '&&')}")
            described(self.undo, f"Bring back {name}")

    def _hue(self, fit: Listed) -> Hue:
        return None if fit.current else _HUES[self.comparing.listed.index(fit) % len(_HUES)]

    def _line(self, fit: Listed, ranked: Row | None, own: list[str]) -> Line:
        if ranked is None and isinstance(fit.outcome, Assessment):
            ranked = Row(fit.name, fit.outcome, words="")
        words = "not ranked" if isinstance(fit.outcome, InputError) else "…" if self._is_due(fit) else "not finished"
        cells = ranked.cells if ranked else (fit.name, *[""] * (len(HEADINGS) - 2), words)
        role = {"best": "good", "clearly worse": "bad", "probably worse": "bad"}.get(cells[-1], "faint")
        about = [*(["current"] if fit.current else []), *own[:1]]
        meaning = self.comparing.ranking.meaning(ranked) if ranked and self.comparing.ranking else ""
        return Line(
            cells, self._hue(fit), " · ".join(about), role, "\n".join(filter(None, [fit.name, *own[:8], meaning]))
        )

    def _is_due(self, fit: Listed) -> bool:
        frame = self.player.frame
        return bool(fit.work.run or (frame and frame.draws.length and not self.player.running))

    def _waiting(self, fit: Listed) -> str:
        return "Working it out…" if self._is_due(fit) else "The figures appear when a run has kept draws, and stops."

    def _overlay(self) -> None:
        listed, frame = self.comparing.listed, self.player.frame
        fits = [(each.name, self._hue(each)) for each in listed]
        live = frame and any(not each.work.run for each in listed) and (frame.setup, frame.draws.length)
        subject = fits, [id(each.work.run) for each in listed], live, self._wanted
        if subject != self._overlaid and not self.task.busy:
            self._overlaid, work = subject, partial(overlay_of, self.comparing.posteriors(), self._wanted)
            self.task.start(lambda progress: (work(progress), fits))

    def _show_overlay(self, result: tuple[Overlay | None, list[tuple[str, Hue]]]) -> None:
        overlay, fits = result
        self.plot.show_overlay(overlay, fits)
        if overlay:
            if overlay.names != self.quantity.names:
                self.quantity.set_names(overlay.names)
            if not self.quantity.hasFocus() or overlay.chosen != self._wanted:
                self.quantity.show_name(overlay.chosen)
            lacking = [name for (name, _), curve in zip(fits, overlay.curves, strict=True) if curve is None]
            part = f" These are {len(overlay.rows)} of {overlay.among:,}." if overlay.among > len(overlay.rows) else ""
            absent = f" {overlay.chosen} has no density in {listing(lacking, 3)}." if lacking else ""
            self.note.setText(f"50% and 95% intervals. Click a row for its density.{part}{absent}")
        self._refresh()

    def _choose_quantity(self, k: int) -> None:
        self._want(self.quantity.names[k])

    def _want(self, name: str) -> None:
        self._wanted = name
        self.quantity.show_name(name)
        self._refresh()

    def _choose(self) -> None:
        self._choice = self.table.choice
        self._refresh()

    def _choose_current(self) -> None:
        self._choice = ""

    def _keep(self) -> None:
        self.fits.keep()

    def _rename(self, old: str, new: str) -> None:
        fit = next((each for each in self.comparing.listed if each.name == old), None)
        if fit and new.strip() and new != old:
            self._choice = " ".join(new.split())
            if fit.kept:
                self.fits.rename(fit.kept, new)
            else:
                self.fits.keep(new)

    def _remove(self) -> None:
        if fit := self.chosen.kept:
            self.fits.remove(fit)
            self.table.setFocus()  # so that Ctrl+Z is about the fit, and not about the last run

    def _go_back(self) -> None:
        if fit := self.chosen.kept:
            self.fits.go_back(fit)

    def _ask_files(self) -> None:
        paths, _ = QFileDialog.getOpenFileNames(self, "Add saved fits", "", f"Gibbs GUI work (*{SUFFIX})")
        if paths:
            self.fits.add_files([Path(path) for path in paths])

    def _forget(self) -> None:
        self._choice = self._wanted = ""
        self.page.setCurrentIndex(0)
