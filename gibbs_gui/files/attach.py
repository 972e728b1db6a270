"""Adding data and inits to the model in the editor, and taking the files that are dropped on the window."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog

from gibbs_core.errors import InputError, Progress
from gibbs_core.read.attachments import data_from, inits_from
from gibbs_core.read.data.images import is_image
from gibbs_core.read.density_text import names_lacking
from gibbs_core.read.gallery import gallery
from gibbs_core.read.image_data import model_for_images, takes_image
from gibbs_core.read.models import KINDS, SUFFIXES, UNTITLED, Source
from gibbs_core.read.starter import starter_for
from gibbs_core.work import SUFFIX as WORK_SUFFIX
from gibbs_gui.files.opening import Opener, is_lesson
from gibbs_gui.panels.data import DATA_FILTER, Attached
from gibbs_gui.state.tasks import Task


class Attacher(QObject):
    def __init__(self, opener: Opener) -> None:
        super().__init__(opener)
        self.opener, self.document, self.editor, self.session = opener, opener.document, opener.editor, opener.session
        self.task, self.starting = Task(self), Task(self)
        self._reading: tuple[list[Path], list[Path]] = [], []
        self.task.done.connect(self._attach)
        self.starting.done.connect(self._begin)
        for task in (self.task, self.starting):
            task.failed.connect(self.session.problem)
            self.session.discarded.connect(task.cancel)
        self.editor.data.add_data.clicked.connect(self.ask_data)
        self.editor.data.add_inits.clicked.connect(self.ask_inits)
        self.editor.data.again.clicked.connect(self._use_again)
        self.editor.use_as_data.clicked.connect(self._use_as_data)
        self.session.opened.connect(self._offer)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent):
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths:
            event.acceptProposedAction()
        if event.type() == QEvent.Type.Drop:
            self.drop(paths)
        return True

    def ask_data(self) -> None:
        self.add(self._ask("Add data"), [])

    def ask_inits(self) -> None:
        self.add([], self._ask("Add inits"))

    def add(self, data: Sequence[Path], inits: Sequence[Path]) -> None:
        if data or inits:
            self.document.inputs += [path.absolute() for path in (*data, *inits)]
            earlier = self._reading if self.task.busy else ([], [])
            self._reading = [*earlier[0], *data], [*earlier[1], *inits]
            self.task.start(partial(_read, *self._reading), "Reading the files")

    def drop(self, paths: Sequence[Path]) -> None:
        """A model is opened, with any files that came with it. A file with "init" in its name holds inits.

        A sheet may be a table to open instead, so a density takes one only if it asks for data from a file.
        A picture that the model has no use for is denoised.
        """
        lessons, paths = list(filter(is_lesson, paths)), [path for path in paths if not is_lesson(path)]
        if paths:
            self._take(paths)
        if lessons:  # last, since it may be about a model that came with it
            self.opener.open(str(lessons[0]))

    def _take(self, paths: Sequence[Path]) -> None:
        model = next((path for path in paths if _is_model(path)), None)
        others = [path for path in paths if not _is_model(path)]
        inits = [path for path in others if "init" in path.name.lower() and not is_image(path.name)]
        data = [path for path in others if path not in inits]
        draft, sheets = self.editor.draft, any(KINDS.get(path.suffix.lower()) == "table" for path in data)
        pictures = [path for path in paths if is_image(path.name)]
        if model is None and pictures and not (draft and self._takes_files and takes_image(draft)):
            self.opener.open(model_for_images(), pictures[:1])
        elif (
            model is None and draft and self._takes_files and (draft.kind == "bugs" or not sheets or _asks(draft.text))
        ):
            self.add(data, inits)
        elif model and model.suffix.lower() != WORK_SUFFIX:
            self.opener.open(str(model), data, inits)
        else:
            self.opener.open(str(model or paths[0]))

    @property
    def _takes_files(self) -> bool:
        return self.editor.saved is not None and self.editor.saved.takes_data

    def _ask(self, title: str) -> list[Path]:
        if not self._takes_files:
            self.session.problem.emit(InputError("Data and inits are for densities and BUGS models."))
            return []
        writer = self.opener.writer
        names, _ = QFileDialog.getOpenFileNames(writer.window, title, str(writer.folder), DATA_FILTER)
        return [Path(name) for name in names]

    def _offer(self, source: Source, name_or_path: str) -> None:
        """Neither is done unasked: a sheet may well be a table, and other data may well have the same names."""
        if name_or_path in gallery():
            return
        files, words = self.document.earlier[0], set(re.findall(r"[\w.]+", source.text))
        if source.kind == "table":
            self.editor.sheet_offer.show()
            self.opener.writer.said.emit("Opened as a table. If it holds data for a model, choose Model > Use as data.")
        elif self._takes_files and not source.data and any(words & file.shapes.keys() for file in files):
            self.editor.data.offer_again(files)

    def _use_again(self) -> None:
        files, paths = self.document.earlier
        self.document.inputs += paths
        self._attach(Attached(files))

    def _use_as_data(self) -> None:
        self.starting.start(partial(_started, self.document.inputs[0]), "Reading the data")

    def _begin(self, source: Source) -> None:
        self.opener.writer.said.emit("")
        self.opener.begin(source, self.document.inputs)

    def _attach(self, new: Attached) -> None:
        if self._takes_files:
            self.session.problem.emit(None)
            self.editor.attach(new)
            self.document.editing.emit()


def _asks(density: str) -> bool:
    try:
        return bool(names_lacking(density, ()))
    except InputError:
        return False


def _is_model(path: Path) -> bool:
    """WinBUGS keeps models and data alike in .txt files, so one of those is known by what it holds."""
    suffix = path.suffix.lower()
    if suffix != ".txt":
        return suffix == WORK_SUFFIX or KINDS.get(suffix) in ("bugs", "density", "network")
    try:
        with path.open("rb") as file:
            head = re.sub(rb"\0|#.*", b"", file.read(100_000))
    except OSError:
        return False
    return b"~" in head or bool(re.search(rb"\bmodel\s*\{", head))


def _started(sheet: Path, _: Progress) -> Source:
    data = data_from(sheet)
    return Source(UNTITLED + SUFFIXES["bugs"], "bugs", starter_for(data[0].file()), data)


def _read(data: Sequence[Path], inits: Sequence[Path], _: Progress) -> Attached:
    return Attached(
        tuple(file for path in data for file in data_from(path)),
        tuple(file for path in inits for file in inits_from(path)),
    )
