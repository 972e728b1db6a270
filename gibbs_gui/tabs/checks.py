"""Predictive checks and prior sensitivity: a sentence, and the picture that bears it out."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QSizePolicy

from gibbs_core.assess.checks.checking import FEWEST_DRAWS, Checks, Choice, Page, page_of, prior_sensitivity
from gibbs_core.assess.checks.sensitivity import Sensitivities
from gibbs_core.assess.draws import KeptStates
from gibbs_core.errors import InputError, Progress
from gibbs_core.model.model import Model
from gibbs_gui.plots.checks import ChartPlot
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Setup
from gibbs_gui.tabs.worked import WorkedTab
from gibbs_gui.widgets import choice as widgets
from gibbs_gui.widgets.labels import Label, button, column, row
from gibbs_gui.widgets.pills import pills

Result = Checks | Sensitivities
KINDS = {
    "posterior": ("Posterior predictive", "Could the fitted model have made these data?"),
    "prior": ("Prior predictive", "What do the priors imply, before the data are seen?"),
    "sensitivity": ("Prior sensitivity", "How far does the posterior lean on the priors?"),
}
_PICTURES = {
    "distribution": "Distribution",
    "intervals": "Intervals",
    "residuals": "Residuals",
    "statistic": "Statistic",
}
_LEADS = {"intervals": "along", "residuals": "against", "": "Posterior of"}
_MOST_TYPED = 20
_ROUGH = "The run has not converged, so take this as rough."


class ChecksTab(WorkedTab):
    """A check is made once the run rests, and kept for as long as its draws stay the same."""

    key, title, help_page = "checks", "Checks", "checking.md"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.sentence, self.evidence = Label(role="heading", wrap=True), Label(role="faint", wrap=True)
        self.next = button("", "Show the next finding")
        self.next.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.plot, self.caption = ChartPlot(), Label(role="faint", wrap=True)
        self.caption.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.switch = pills("Kind of check", (title for title, _ in KINDS.values()))
        for k, (_, question) in enumerate(KINDS.values()):
            self.switch.setTabToolTip(k, question)
        self.array = widgets.Choice("Array to check", "Which of the observed arrays to show")
        self.picture = widgets.Choice("Picture of the check")
        self.subject = widgets.Choice(
            "Subject of the picture", "The quantity, or what lies along the foot of the picture"
        )
        tip = "Choose a statistic, or type any, such as sum(y > 10) or sum((y - mu)^2)"
        self.statistic = widgets.NameChoice("Statistic", tip, self._take)
        self.statistic.set_names([])
        self.statistic.lineEdit().setPlaceholderText("Type a statistic")  # type: ignore[union-attr]
        self._lead, self.error = Label(), Label(role="error", wrap=True)
        for box, length in ((self.picture, 11), (self.subject, 16), (self.statistic, 26)):
            box.setMinimumContentsLength(length)
        words = row(column(self.sentence, self.evidence, spacing=2), self.next, margin=10)
        words.setStretch(0, 1)
        controls = row(self.array, self.picture, self._lead, self.subject, self.statistic, None)
        foot = column(self.caption, self.error, controls, row(self.switch, None), margin=8)
        layout = column(words, self.plot, foot, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)

        self.page: Page | None = None
        self._choice = Choice()
        self.statistics: tuple[str, ...] = ()
        self._trying = ""  # a statistic that has just been typed
        self._results: dict[str, tuple[object, Result]] = {}
        self._model: object = None
        self.task.done.connect(self._show)
        self.task.failed.connect(self._fail)
        self.switch.currentChanged.connect(self._change_kind)
        self.next.clicked.connect(self._show_next)
        for box in (self.array, self.picture, self.subject):
            box.activated.connect(self._choose)
        self.statistic.chosen.connect(self._choose_statistic)
        self.player.framed.connect(self._touch)
        self.player.state_changed.connect(self._touch)
        self.analyst.updated.connect(self._show_caption)
        self.session.model_changed.connect(self._follow_model)
        self.session.discarded.connect(self._reset)
        self._say("")

    @property
    def kind(self) -> str:
        return list(KINDS)[self.switch.currentIndex()]

    def suits(self, setup: Setup) -> bool:
        return setup.prepared.has_observations if setup.prepared.has_lattice else setup.prepared.has_data

    def capture(self, model: Model) -> dict[str, Any]:
        pieces = {
            "kind": self.switch.currentIndex() and self.kind,
            "statistics": list(self.statistics),
            "choice": self._choice != Choice() and asdict(self._choice),
        }
        return {name: value for name, value in pieces.items() if value}

    def restore(self, name: str, value: Any, model: Model) -> None:
        match name, value:
            case "kind", str(kind):
                with QSignalBlocker(self.switch):
                    self.switch.setCurrentIndex(list(KINDS).index(kind))
            case "statistics", list(texts):
                self.statistics = tuple(map(str, texts[-_MOST_TYPED:]))
            case "choice", {"finding": int(k), "array": str(array), "picture": str(picture), "subject": str(subject)}:
                self._choice = Choice(k, array, picture, subject)
        self._touch()

    def _reset(self) -> None:
        self._choice, self.statistics = Choice(), ()
        with QSignalBlocker(self.switch):
            self.switch.setCurrentIndex(0)

    def _follow_model(self) -> None:
        """Dragging a prior's slider makes a new model too, and the picture should then only move."""
        assert self.session.setup is not None
        model, before = self.session.setup.model, self._model
        self.task.cancel()
        self._results, self._asked, self._model = {}, None, (model.name, model.names)
        if self._model != before or not self.isVisible():
            self._say("")
        self._touch()

    def _let_go(self) -> None:
        if self._results and any(self._basis(kind) != basis for kind, (basis, _) in self._results.items()):
            self._results, self._asked = {}, None
            self._say("")

    def _basis(self, kind: str) -> object:
        """All that a check depends on."""
        setup, frame = self.session.setup, self.player.frame
        if setup and kind == "prior":
            return setup.prepared, setup.parameters, setup.settings.seed
        return frame and frame.setup == setup and (setup, frame.draws.kept.shape)

    def _change_kind(self) -> None:
        self._choice = replace(self._choice, finding=0)
        self._say("")
        self._refresh()

    def _show_next(self) -> None:
        self._choice = Choice(self._choice.finding + 1)
        self._refresh()

    def _choose(self) -> None:
        """A choice gives the ones after it back to the finding."""
        boxes = [self.array, self.picture, self.subject]
        chosen = boxes[: next(k for k, box in enumerate(boxes, 1) if box is self.sender())]
        self._choice = Choice(self._choice.finding, *(box.currentData() or "" for box in chosen))
        self._refresh()

    def _choose_statistic(self, index: int) -> None:
        self._take(self.statistic.names[index], False)

    def _take(self, text: str, _matched: bool) -> bool:
        assert self.page is not None
        self._trying = "" if text in self.page.subjects else text
        self._choice = replace(self.page.choice, subject=text)
        self.statistic.show_name(text)
        self._refresh()
        return True

    def _refresh(self) -> None:
        setup, frame, kind = self.session.setup, self.player.frame, self.kind
        if not (setup and frame and self.isVisible() and (basis := self._basis(kind))):
            return
        if kind != "prior" and (self.player.running or frame.draws.kept[0].size < FEWEST_DRAWS):
            self.task.cancel()
            self._asked = None
            self._results.pop(kind, None)
            if self.player.running:
                self._say("This check is made when the run ends, or is paused.")
            else:
                self._say(
                    f"This check needs {FEWEST_DRAWS} kept draws.",
                    "Run the chains, or look at the prior predictive check.",
                )
            return
        if self._asked == (asked := (kind, basis, self._choice, self.statistics, self._trying)):
            return
        self._asked, (before, result) = asked, self._results.get(kind, (None, None))
        source: Result | Setup | KeptStates | None
        if result and before == basis:
            source = result
        elif kind == "prior":
            source = setup
        else:
            source = frame.draws.states
        if source is None:
            return
        if self.page is None:
            self._say("Checking…")
        work = partial(_work, kind, source, setup.settings.seed, self.statistics, self._trying, self._choice)
        self.task.start(work, "Checking the model")

    def _say(self, sentence: str, evidence: str = "") -> None:
        """In place of a check."""
        self.page = None
        self.sentence.say(sentence, "heading")
        self.evidence.setText(evidence)
        self.caption.clear()
        self.plot.show_chart(None)
        for widget in (self.next, self.array, self.picture, self._lead, self.subject, self.statistic, self.error):
            widget.hide()

    def _fail(self, error: InputError) -> None:
        self._say("This check cannot be made.", error.cause)

    def _show(self, found: tuple[Result, Page, str]) -> None:
        assert self._asked is not None
        (result, page, mistake), (kind, basis, *_) = found, self._asked
        self.page, self._results[kind] = page, (basis, result)
        if self._trying and not mistake:
            self.statistics = (*self.statistics, self._trying)[-_MOST_TYPED:]
        typing, self._trying = self._trying if mistake else "", ""
        self._asked = kind, basis, self._choice, self.statistics, ""
        finding, choice = page.finding, page.choice
        self.sentence.say(finding.sentence, "bad" if finding.is_misfit else "heading" if finding.topic else "good")
        self.evidence.setText(finding.evidence)
        self.next.setText(f"{choice.finding + 1} of {page.findings}  ›")
        self.error.setText(mistake)
        self._lead.setText(_LEADS.get(choice.picture, ""))
        for box, options, chosen in (
            (self.array, page.arrays, choice.array),
            (self.picture, page.pictures, choice.picture),
            (self.subject, page.subjects, choice.subject),
        ):
            box.clear()
            for option in options:
                box.addItem(_PICTURES[option] if box is self.picture else option, option)
            box.setCurrentIndex(box.findData(chosen))
        if is_statistic := choice.picture == "statistic":
            self.statistic.set_names(page.subjects)
            self.statistic.show_name(typing or choice.subject)
        for widget, shown in (
            (self.next, page.findings > 1),
            (self.error, bool(mistake)),
            (self.array, len(page.arrays) > 1),
            (self.picture, bool(page.pictures)),
            (self._lead, choice.picture in _LEADS),
            (self.subject, choice.picture in _LEADS),
            (self.statistic, is_statistic),
        ):
            widget.setVisible(shown)
        self.plot.show_chart(page.chart)
        self._show_caption()

    def _show_caption(self) -> None:
        if self.page and self.isVisible():
            rough = [_ROUGH] if self._unconverged and self.kind != "prior" else []
            self.caption.setText(" ".join([self.page.chart.caption, *self.page.notes, *rough]).strip())


def _work(
    kind: str,
    source: Result | Setup | KeptStates,
    seed: int,
    typed: tuple[str, ...],
    trying: str,
    choice: Choice,
    progress: Progress,
) -> tuple[Result, Page, str]:
    """Also the mistake in the statistic that is being tried. An older one that has lost its meaning is left out."""
    result: Result
    if isinstance(source, KeptStates):
        result = prior_sensitivity(source, progress) if kind == "sensitivity" else Checks.of(source, seed, (), progress)
    elif isinstance(source, Setup):
        result = Checks.of_priors(source.prepared.target.at(source.parameters), seed, (), progress)
    else:
        result = source
    mistake = ""
    if isinstance(result, Checks):
        for text in typed:
            with suppress(InputError):
                result = result.with_typed([*result.typed, text], progress)
        try:
            result = result.with_typed(filter(None, [*result.typed, trying]), progress)
        except InputError as error:
            mistake = error.cause
    return result, page_of(result, choice), mistake
