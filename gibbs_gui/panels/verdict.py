"""Whether to trust the run, and the next step as one click."""

from __future__ import annotations

from gibbs_gui.state.analyst import Analyst
from gibbs_gui.widgets.labels import Card, Label, button, column


class VerdictPanel(Card):
    def __init__(self, analyst: Analyst) -> None:
        super().__init__()
        self.analyst = analyst
        self.heading = Label(role="heading")
        self.text = Label(wrap=True)
        self.remedy = button("Next step", "Change the run settings as the verdict advises")
        self.remedy.clicked.connect(self._act)
        self.setLayout(column(self.heading, self.text, self.remedy, margin=10, spacing=4))
        analyst.updated.connect(self._refresh)
        analyst.player.state_changed.connect(self._refresh)
        analyst.player.framed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        analysis, player = self.analyst.analysis, self.analyst.player
        if analysis is None:
            self.heading.say("Has it converged?", "heading")
            waiting = player.frame is None or player.frame.snapshot.burning
            self.text.say("The verdict appears once draws are kept." if waiting else "Checking…", "faint")
            self.remedy.hide()
            return
        verdict, current = analysis.report.verdict, self.analyst.current
        unfinished = analysis.report.draws < analysis.frame.setup.settings.draws
        early = verdict.ok is False and unfinished and player.playing
        role = "heading" if early or not current else {True: "good", False: "bad", None: "heading"}[verdict.ok]
        self.heading.say("Checking…" if not current else "Not yet" if early else verdict.heading, role)
        clickable = bool(verdict.lead.changes) and not early
        part = f" So far, {analysis.left_out:,} of the variables have not been checked." * bool(analysis.left_out)
        words = " ".join((verdict.lead.reason, *verdict.cautions)) if clickable or early else verdict.text
        self.text.say(words + part, "" if current else "faint")
        self.remedy.setText(verdict.lead.remedy)
        self.remedy.setEnabled(current)
        self.remedy.setVisible(clickable)

    def _act(self) -> None:
        if analysis := self.analyst.analysis:
            player = self.analyst.player
            player.session.set_settings(**analysis.report.verdict.lead.changes)
            player.run_to_end()
