"""The joint, and the algorithm with the line lit that the step on screen is at."""

from __future__ import annotations

from PySide6.QtGui import QShowEvent

from gibbs_core.algebra.printing import figure
from gibbs_core.course.algorithm import Algorithm, algorithm_of
from gibbs_gui.state.player import Player
from gibbs_gui.state.setup import Frame, Prepared
from gibbs_gui.state.tasks import Task
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.labels import Card, Label, column

_MOST_LINES = 6  # of a sweep. A longer one shows those round the lit line
_INDENT = 16


class AlgorithmPanel(Card):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player = player
        self.joint = Formula()
        self._joint_heading = Label("The joint", "heading")
        self.first, self.loop, self.last = (Label(wrap=True) for _ in range(3))
        self.lines = [Label(wrap=True) for _ in range(_MOST_LINES)]
        for line in (self.first, self.loop, *self.lines, self.last):
            line.setContentsMargins(0, 0, 0, 0)
            line.setMargin(1)
            line.setIndent(_INDENT if line in self.lines else 2)
        parts = self._joint_heading, self.joint, Label("The algorithm", "heading"), self.first, self.loop
        self.setLayout(column(*parts, *self.lines, self.last, margin=10, spacing=2))
        self.setAccessibleName("The joint and the algorithm")
        self.algorithm: Algorithm | None = None
        self.task = Task(self)
        self._prepared: Prepared | None = None
        self.task.done.connect(self._show_algorithm)
        player.framed.connect(self._refresh)

    @property
    def lit(self) -> list[str]:
        labels = self.first, self.loop, *self.lines, self.last
        return [label.text() for label in labels if label.property("role") == "lit" and not label.isHidden()]

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _show_algorithm(self, algorithm: Algorithm) -> None:
        self.algorithm = algorithm
        self.joint.show_pieces(algorithm.joint)
        self.joint.setVisible(bool(algorithm.joint))
        self._joint_heading.setVisible(bool(algorithm.joint))
        self._refresh()

    def _refresh(self) -> None:
        if (frame := self.player.frame) is None or not self.isVisible():
            return
        if (prepared := frame.setup.prepared) is not self._prepared:
            self._prepared, self.algorithm = prepared, None
            self.task.start(lambda _: algorithm_of(prepared.target, prepared.sampler.program.plan))
        if self.algorithm:
            self._show_lines(frame, self.algorithm)

    def _show_lines(self, frame: Frame, algorithm: Algorithm) -> None:
        snapshot, settings, names = frame.snapshot, frame.setup.settings, frame.setup.model.names
        step, steps = snapshot.step, snapshot.view.steps
        ended = steps >= frame.setup.total_steps
        lit = algorithm.line_at(step) if step and not ended else None
        start = "Start somewhere"
        if len(names) == len(frame.setup.model.graph.unknowns) == len(set(snapshot.view.pair)):
            variables = (frame.setup.model.variables[i] for i in snapshot.view.pair)
            pairs = dict.fromkeys(zip(variables, snapshot.starts[0], strict=True))
            start = "Start at " + ", ".join(
                f"{v.name} = {v.labels[int(x)] if v.labels else figure(x)}" for v, x in pairs
            )
        self.first.say(start, "lit" if not steps and not step else "")
        loop = "Repeat, picking a line at random:" if algorithm.shuffled else "Repeat, for each sweep:"
        self.loop.say(loop, "lit" if steps and lit is None and not ended else "")
        count = len(algorithm.lines)
        first = min(max((lit or 0) - _MOST_LINES // 2, 0), max(count - _MOST_LINES, 0))
        for k, label in enumerate(self.lines, first):
            label.setVisible(k < count)
            if (k == first > 0) or (k == first + _MOST_LINES - 1 < count - 1):
                label.say(f"… {k + 1 if k == first else count - k} more", "faint")
            elif k < count:
                label.say(algorithm.lines[k].text, "lit" if k == lit else "")
        last = f"Drop the first {settings.burn_in:,}, and average the rest" if settings.burn_in else "Average the draws"
        self.last.say(last, "lit" if ended else "")
