"""The piece of work in the window: the files that it came from, and how much of it is saved."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from gibbs_core.errors import Progress
from gibbs_core.read.attachments import Attachment
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import SUFFIXES, Source
from gibbs_core.read.values import unedited
from gibbs_core.run.run import Run
from gibbs_core.setup import NEW
from gibbs_core.work import Handout, KeptFit, Work
from gibbs_core.work.kept import is_slight, same_text
from gibbs_gui.panels.data import Attached
from gibbs_gui.state.context import Context
from gibbs_gui.state.loading import Reopened
from gibbs_gui.state.setup import Setup
from gibbs_gui.state.tasks import result_of
from gibbs_gui.state.view import DAMAGE, ViewPart, capture_view, restore_view
from gibbs_gui.tabs.model import ModelTab


@dataclass(frozen=True)
class Saved:
    """What is safe outside the window, so that nobody is asked about losing it. `stamp` is that of the file."""

    path: Path | None = None
    stamp: object = None
    notes: str = ""
    estimates: tuple[str, ...] = ()
    setup: Setup | None = None
    sweeps: int = 0
    run: weakref.ref[Run] | None = None
    fits: tuple[KeptFit, ...] = ()
    lesson: Handout | None = None


@dataclass(frozen=True)
class Capture:
    """The work at one moment. Its draws are the sampling thread's, and so are waited for on another."""

    work: Work
    draft: Source
    setup: Setup | None
    drawn: Future[tuple[Work, Run, int]] | None

    def complete(self, progress: Progress) -> tuple[Work, Run | None, int]:
        """The work with its draws, the run that they are from, and how many sweeps that had made."""
        return result_of(self.drawn, progress) if self.drawn else (self.work, None, 0)


class Document(QObject):
    """`model_path` is where the model's text may be saved. `inputs` are the other files that were read."""

    changed = Signal()
    used = Signal(object)  # the Path of a file that was opened or saved
    editing = Signal()  # the model's text wants to be seen

    def __init__(self, context: Context, editor: ModelTab, parts: Sequence[ViewPart]) -> None:
        super().__init__(context.session)
        self.session, self.player, self.analyst = context.session, context.player, context.analyst
        self.fits, self.editor, self.parts = context.fits, editor, parts
        self.model_path: Path | None = None
        self.inputs: list[Path] = []
        self.earlier: tuple[tuple[Attachment, ...], list[Path]] = (), []  # the last work's data, and its `inputs`
        self.saved = Saved()
        self.lesson: Handout | None = None
        self._lesson_typed = False
        self.lesson_fits: tuple[KeptFit, ...] = ()  # which a lesson's own changes left behind
        self.lesson_run: Setup | None = None  # which a lesson asked for, on a model of its own
        self.recovered = False  # after a crash, so that none of it counts as saved
        self._running: Source | None = None
        self.session.model_changed.connect(self._follow_edits)
        self.session.opened.connect(self._opened)
        self.session.reopened.connect(self._reopened)
        self.fits.returning.connect(self._return_to)
        self.fits.changed.connect(self.changed)
        for signal in (editor.edited, self.session.noted, self.session.model_changed, self.analyst.listed):
            signal.connect(self.changed)

    @property
    def modified(self) -> bool:
        """Estimates count once the work has a file. Until then they are only a way to look at the run."""
        estimated = self.saved.path is not None and self.analyst.estimates != self.saved.estimates
        edited = self.editor.modified or self.session.notes != self.saved.notes
        return self.recovered or edited or estimated or self.has_unsaved_fits or self.has_unsaved_lesson

    @property
    def has_unsaved_lesson(self) -> bool:
        """Taking a lesson counts once the work has a file. Writing one always does."""
        now, saved = (lesson and (lesson.text, lesson.progress) for lesson in (self.lesson, self.saved.lesson))
        return now != saved and (self._lesson_typed or self.saved.path is not None)

    def set_lesson(self, lesson: Handout | None, typed: bool = False) -> None:
        self.lesson, self._lesson_typed = lesson, self._lesson_typed or typed
        self.changed.emit()

    @property
    def has_unsaved_fits(self) -> bool:
        """Until the work has a file, what playing with a slider leaves behind counts no more than the slider does."""
        fits, setup = self.fits.kept, self.session.setup
        if self.saved.path or setup is None:
            return fits != self.saved.fits
        fits = tuple(fit for fit in fits if fit not in self.lesson_fits)
        return not all(is_slight(fit) and same_text(fit.work.source, setup.prepared.source) for fit in fits)

    @property
    def run_is_saved(self) -> bool:
        frame, saved = self.player.frame, self.saved
        if frame is None or not frame.sampled.sweep or self.fits.holds_run:
            return True
        if frame.setup == self.lesson_run:
            return True
        return bool(saved.setup and saved.setup.shares_run(frame.setup) and frame.sampled.sweep <= saved.sweeps)

    @property
    def name(self) -> str:
        source, prepared = self.editor.saved, self.session.setup and self.session.setup.prepared
        if self.saved.path:
            return self.saved.path.name
        if source is None:
            return ""
        edited = prepared and prepared.source.name == source.name and source.name in gallery() and not prepared.exhibit
        return f"{source.name} (edited)" if edited else source.name

    def begin(self, source: Source, model_path: Path | None = None, inputs: Sequence[Path] = ()) -> None:
        """Another piece of work takes the place of this one."""
        self.earlier = self.editor.data.attached.data, self.inputs
        self.model_path, self.inputs, self.saved, self.recovered = model_path, list(inputs), Saved(), False
        self.lesson, self._lesson_typed, self.lesson_fits, self.lesson_run = None, False, (), None
        self.session.set_notes("")
        self.analyst.set_estimates(())
        self.editor.load(source)

    def carry_on(self, saved: Saved, inputs: list[Path], unsaved: bool) -> None:
        """A lesson has just opened another model, within the same piece of work."""
        self.saved, self.inputs, self._lesson_typed = saved, inputs, unsaved
        self.changed.emit()

    def capture(self, with_draws: bool = True) -> Capture | None:
        if with_draws:
            self.fits.settle()
        draft, notes = self.editor.draft, self.session.notes
        setup = self.session.current
        if draft is None:
            return None
        if setup is None:
            return Capture(Work(draft, {}, NEW, notes, fits=self.fits.kept, lesson=self.lesson), draft, None, None)
        work = setup.work
        view = capture_view(self.parts, setup.model) | work.view
        if replace(draft, name=work.source.name) != work.source:
            view["draft"] = asdict(draft)
        estimates, fits = self.analyst.estimates, self.fits.kept
        work = replace(work, notes=notes, view=view, estimates=estimates, fits=fits, lesson=self.lesson)

        def drawn(run: Run) -> tuple[Work, Run, int]:
            return replace(work, run=run.saved()), run, run.sweeps

        return Capture(work, draft, setup, self.player.worker.lend(setup, drawn) if with_draws else None)

    def _follow_edits(self) -> None:
        """The editor takes on a point that was dragged, and gives it up when that is undone."""
        assert self.session.setup is not None
        before, now, draft = self._running, self.session.setup.prepared.source, self.editor.draft
        self._running = now
        if before and draft and draft.data == before.data != now.data and unedited(before) == unedited(now):
            self.editor.data.show_files(Attached(now.data, draft.inits))

    def _return_to(self, source: Source) -> None:
        """The text of a fit that came from another file must never be saved over this one's."""
        saved = self.editor.saved
        self.editor.load(source)
        if saved and (saved.name, saved.kind) == (source.name, source.kind):
            self.editor.saved = saved
        elif self.model_path:
            self.inputs, self.model_path = [*self.inputs, self.model_path], None
        self.changed.emit()

    def _opened(self, source: Source, name_or_path: str, others: Sequence[Path]) -> None:
        """The text is never saved over a table, or a file that also holds data: either may hold much else."""
        if name_or_path in gallery():
            self.begin(source, None, others)
            return
        path = Path(name_or_path).expanduser().absolute()
        if source.kind == "table" or any(file.name.startswith(path.name) for file in (*source.data, *source.inits)):
            self.begin(source, None, [path, *others])
        else:
            self.begin(source, path, others)
        self.used.emit(path)

    def _reopened(self, found: Reopened) -> None:
        work, draft = found.work, found.work.source
        with suppress(*DAMAGE):
            edited = Source.from_dict(work.view["draft"])
            if edited.kind in SUFFIXES and all(file.shapes is not None for file in (*edited.data, *edited.inits)):
                draft = edited
        self.begin(draft)
        self.session.set_notes(work.notes)
        self.analyst.set_estimates(work.estimates)
        sweeps, run = (found.run.sweeps, weakref.ref(found.run)) if found.run else (0, None)
        estimates, self.lesson = self.analyst.estimates, work.lesson
        self.saved = Saved(
            found.path, found.stamp, work.notes, estimates, found.setup, sweeps, run, work.fits, work.lesson
        )
        self.fits.restore(work.fits)
        if found.setup:
            self.player.seek(sweeps * found.setup.prepared.sampler.updates)  # unless the view says otherwise
            restore_view(self.parts, work.view, found.setup.model)
        else:
            self.editing.emit()
        if found.path:
            self.used.emit(found.path)
        self.changed.emit()
