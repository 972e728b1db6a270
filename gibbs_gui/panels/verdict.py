"""Whether to trust the run, and the next step as one click."""

from __future__ import annotations

from PySide6.QtWidgets import QProgressBar

from gibbs_core.diagnose.stopping import OUT_OF_TIME
from gibbs_gui.state.analyst import Analyst
from gibbs_gui.widgets.labels import Card, Label, button, column, described, row
from gibbs_gui.widgets.terms import TermLabel


class VerdictPanel(Card):
    def __init__(self, analyst: Analyst) -> None:
        super().__init__()
        self.analyst, self.converger = analyst, analyst.converger
        self.heading = Label(role="heading")
        self.text = TermLabel()
        self.remedy = button("Next step", "Change the run settings as the verdict advises")
        self.remedy.clicked.connect(self._act)
        self.until = button("Until converged", "Extend the run, and its burn-in, until the verdict passes")
        self.until.clicked.connect(self._converge)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedHeight(8)
        described(self.bar, "Progress", "How much of the run that should be needed is done")
        self.stop = button("Stop", "Stop extending the run. Its draws stay")
        self.stop.clicked.connect(self._stop)
        buttons = row(self.remedy, self.until, self.bar, self.stop)
        self.setLayout(column(self.heading, self.text, buttons, margin=10, spacing=4))
        self._awaited = ""  # the scheme that the verdict advised, to be run once it is in force
        analyst.player.session.changed.connect(self._run_awaited)
        self.converger.changed.connect(self._refresh)
        analyst.updated.connect(self._refresh)
        analyst.player.state_changed.connect(self._refresh)
        analyst.player.framed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        analysis, player = self.analyst.analysis, self.analyst.player
        converging = self.converger.course is not None
        self.bar.setVisible(converging)
        self.stop.setVisible(converging)
        if converging:
            self._show_progress()
            return
        if analysis is None:
            self.heading.say("Has it converged?", "heading")
            waiting = player.frame is None or player.frame.snapshot.burning
            self.text.say("The verdict appears once draws are kept." if waiting else "Checking…", "faint")
            self.remedy.hide()
            self.until.hide()
            return
        verdict, current = analysis.report.verdict, self.analyst.current
        unfinished = analysis.report.draws < analysis.frame.setup.settings.draws
        early = verdict.ok is False and unfinished and player.playing
        role = "heading" if early or not current else {True: "good", False: "bad", None: "heading"}[verdict.ok]
        self.heading.say("Checking…" if not current else "Not yet" if early else verdict.heading, role)
        clickable = bool(verdict.lead.changes) and not early
        part = f" So far, {analysis.left_out:,} of the variables have not been checked." if analysis.left_out else ""
        if self.converger.ending == OUT_OF_TIME:
            part += " The time limit stopped the run."
        words = " ".join((verdict.lead.reason, *verdict.cautions)) if clickable or early else verdict.text
        self.text.say(words + part, "" if current else "faint")
        self.remedy.setText(verdict.lead.remedy)
        self.remedy.setEnabled(current)
        self.remedy.setVisible(clickable)
        self.until.setEnabled(current)
        self.until.setVisible(clickable and verdict.lead.asks_for_longer)

    def _show_progress(self) -> None:
        done = self.converger.part_done
        self.heading.say("Running until converged", "heading")
        self.text.say(f"{self.converger.status}.", "")
        self.bar.setRange(0, 0 if done is None else 100)
        self.bar.setValue(int(100 * (done or 0)))
        self.remedy.hide()
        self.until.hide()

    def _stop(self) -> None:
        self.converger.stop()

    def _converge(self) -> None:
        self.converger.start()

    def _act(self) -> None:
        if analysis := self.analyst.analysis:
            player, changes = self.analyst.player, analysis.report.verdict.lead.changes
            if "scheme" in changes:  # it must be compiled first
                self._awaited = changes["scheme"]
                player.session.set_scheme(self._awaited)
            else:
                player.session.set_settings(**changes)
                player.run_to_end()

    def _run_awaited(self) -> None:
        awaited, self._awaited, setup = self._awaited, "", self.analyst.player.session.setup
        if setup and setup.settings.scheme == awaited:
            self.analyst.player.run_to_end()
