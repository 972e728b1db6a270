"""Changes to a network's evidence and tables, on their way to the running model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal

from gibbs_core.errors import InputError, Progress
from gibbs_core.read.bif import with_row
from gibbs_core.read.models import Source
from gibbs_gui.state.player import Player
from gibbs_gui.state.tasks import Task

Rows = Mapping[tuple[str, tuple[int, ...]], Sequence[float]]
_UNAPPLIED = "The model's text has edits that are not applied. Apply them or undo them under Model, and try again."


class Revisions(QObject):
    """Those that come faster than the model is read add up. The run is replayed to the sweep that it had reached."""

    settled = Signal(str)  # why they were refused, or nothing

    def __init__(self, player: Player, parent: QObject) -> None:
        super().__init__(parent)
        self.player, self.session = player, player.session
        self.task = Task(self)
        self._evidence: dict[str, str] = {}
        self._rows: dict[tuple[str, tuple[int, ...]], Sequence[float]] = {}
        self._text: str | None = None  # to go back to
        self._texts: list[str] = []  # before each edit to a table, and after the last
        self._before = ""  # the text that the changes began from
        self._sent: Source | None = None
        self._sweep: int | None = None
        self.task.done.connect(self._send)
        self.session.changed.connect(
            self._follow_session, Qt.ConnectionType.QueuedConnection
        )  # after any next load starts
        self.session.not_revised.connect(self._refused)
        self.session.discarded.connect(self._forget)

    @property
    def busy(self) -> bool:
        return self.task.busy or self._sent is not None

    @property
    def can_undo(self) -> bool:
        return len(self._texts) > 1 and self._source.text == self._texts[-1]

    def toggle(self, name: str, state: str) -> None:
        assert self.session.setup is not None
        seen = self.session.setup.model.observed_labels | self._evidence
        self._evidence[name] = "" if seen.get(name) == state else state
        self._start()

    def release_all(self) -> None:
        self._evidence = dict.fromkeys([*self._evidence, *dict(self._source.evidence)], "")
        self._start()

    def set_row(self, name: str, row: tuple[int, ...], probabilities: Sequence[float]) -> None:
        if self.session.has_unapplied_text():
            self.settled.emit(_UNAPPLIED)
        else:
            self._rows[name, row] = probabilities
            self._start()

    def undo(self) -> None:
        if self.session.has_unapplied_text():
            self.settled.emit(_UNAPPLIED)
        elif self.can_undo and not self.busy:
            self._text = self._texts[-2]
            self._start()

    @property
    def _source(self) -> Source:
        assert self.session.setup is not None
        return self.session.setup.prepared.source

    def _start(self) -> None:
        if self.session.waiting:
            self._clear("This model has given way to the one under Model, which cannot run yet.")
            return
        self._before = self._before if self.busy else self._source.text
        seen = tuple(sorted(pair for pair in (dict(self._source.evidence) | self._evidence).items() if pair[1]))
        source = replace(self._source, text=self._text or self._source.text, evidence=seen)
        self.task.start(partial(_with_rows, source, dict(self._rows)))

    def _send(self, source: Source) -> None:
        self._sent = source
        self._sweep = None if self.player.at_end else self.player.reached // self.player.updates
        self.session.revise(source)

    def _follow_session(self) -> None:
        if self._sent is None or self.task.busy or self.session.loader.busy:
            return
        if (setup := self.session.setup) and self._source == self._sent:
            self._note_text()
            if self._sweep is not None:
                self.player.seek(self._sweep * setup.prepared.sampler.updates)
        self._clear("")

    def _note_text(self) -> None:
        if self._text and not self._rows:
            self._texts.pop()
        elif self._rows and self._source.text != self._before:
            self._texts = [*(self._texts if self._texts[-1:] == [self._before] else [self._before]), self._source.text]

    def _refused(self, error: InputError) -> None:
        if self._sent:
            self._clear(error.cause)

    def _forget(self) -> None:
        self._texts = []
        self._clear("")

    def _clear(self, refusal: str) -> None:
        self.task.cancel()
        self._evidence, self._rows, self._text, self._sent = {}, {}, None, None
        self.settled.emit(refusal)


def _with_rows(source: Source, rows: Rows, progress: Progress) -> Source:
    for (name, row), probabilities in rows.items():
        progress(None)
        source = replace(source, text=with_row(source.text, name, row, probabilities))
    return source
