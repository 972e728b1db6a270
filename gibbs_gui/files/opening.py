"""Opening a model or saved work, beginning a new model, and applying the edited one."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from gibbs_core.course.lesson import SUFFIX as LESSON_SUFFIX
from gibbs_core.read.models import KINDS, SUFFIXES, UNTITLED, Source
from gibbs_core.work import SUFFIX as WORK_SUFFIX
from gibbs_core.work.kept import same_text
from gibbs_gui.files.consent import Consent

_NEW = {
    "density": "# Declare each variable, then write the joint density.\n# It need not be normalised.\n"
    "var x in (0, inf)\nvar y in (0, 1)\n\ndensity = x^2 * exp(-x*(1 + y))\n",
    "table": "weather/mood\thappy\tglum\nsun\t40\t10\nrain\t20\t30\n",
    "network": "variable Flu {\n  type discrete [ 2 ] { yes, no };\n}\n"
    "variable Fever {\n  type discrete [ 2 ] { yes, no };\n}\n"
    "probability ( Flu ) {\n  table 0.1, 0.9;\n}\n"
    "probability ( Fever | Flu ) {\n  (yes) 0.9, 0.1;\n  (no) 0.2, 0.8;\n}\n",
    "bugs": "# Give each node a distribution (~) or a formula (<-).\n"
    "# dnorm takes a precision. A node with data is observed.\n"
    "# Type data below the model, as in y <- c(1.2, 0.7, 2.1),\n"
    "# or drop data files here.\n"
    "model {\n  mu ~ dnorm(0, 1)\n  for (i in 1:3) {\n    y[i] ~ dnorm(mu, 1)\n  }\n}\n",
}
_CONDITIONALS = (
    "# Give each variable's conditional, in the order of the sweep.\n# The joint, if there is one, is worked out.\n"
    "x | y ~ normal(mean = y/2, var = 3/4)\ny | x ~ normal(mean = x/2, var = 3/4)\n"
)


def is_lesson(name: str | Path) -> bool:
    return Path(name).suffix.lower() == LESSON_SUFFIX


class Opener(QObject):
    lesson_chosen = Signal(object)  # its Path

    def __init__(self, consent: Consent) -> None:
        super().__init__(consent.writer)
        self.consent, self.writer, self.document = consent, consent.writer, consent.document
        self.session, self.editor = self.document.session, self.document.editor
        self.editor.apply_button.clicked.connect(self.apply)
        self.editor.run_guess.clicked.connect(self.apply_guesses)

    def open(self, name_or_path: str, data: Sequence[Path] = (), inits: Sequence[Path] = ()) -> None:
        if is_lesson(name_or_path):
            self.lesson_chosen.emit(Path(name_or_path).expanduser())
        elif self.consent.may_drop_work("Opening another model"):
            self.session.open(name_or_path, data, inits)
        else:
            self.session.changed.emit()

    def ask_open(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in (WORK_SUFFIX, LESSON_SUFFIX, *KINDS))
        path, _ = QFileDialog.getOpenFileName(
            self.writer.window,
            "Open",
            str(self.writer.folder),
            f"Models, lessons and saved work ({patterns});;All files (*)",
        )
        if path:
            self.open(path)

    def new_density(self) -> None:
        self._new("density")

    def new_conditionals(self) -> None:
        self.begin(Source(UNTITLED + SUFFIXES["density"], "density", _CONDITIONALS))

    def new_table(self) -> None:
        self._new("table")

    def new_network(self) -> None:
        self._new("network")

    def new_bugs(self) -> None:
        self._new("bugs")

    def apply(self) -> None:
        self.editor.commit()
        setup, draft = self.session.setup, self.editor.draft
        changed = setup and draft and not same_text(setup.prepared.source, draft)
        if (self.consent.may_change_model if changed else self.consent.may_drop_run)("Applying the model"):
            self.editor.apply()

    def apply_guesses(self) -> None:
        if self.consent.may_drop_run("Running your version"):
            self.editor.apply_guesses()

    def begin(self, source: Source, inputs: Sequence[Path] = ()) -> None:
        if self.consent.may_drop_work("Starting a new model"):
            self.document.begin(source, None, inputs)
            self.session.begin(source)
            self.document.editing.emit()

    def _new(self, kind: str) -> None:
        self.begin(Source(UNTITLED + SUFFIXES[kind], kind, _NEW[kind]))
