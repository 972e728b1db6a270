"""The lesson that is being taken: setting its scenes, watching the student, and the work that it is saved with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from gibbs_core.course.answers import Moment, readings
from gibbs_core.course.fields import at
from gibbs_core.course.lesson import course
from gibbs_core.course.scene import Base, Scene
from gibbs_core.errors import Progress
from gibbs_core.read.text import read_text
from gibbs_core.work import Handout, Work
from gibbs_gui.course.sitting import Outcome, Sitting, judged, prepared
from gibbs_gui.course.stagehand import Stagehand
from gibbs_gui.state.loading import Reopened
from gibbs_gui.state.setup import Setup
from gibbs_gui.state.tasks import Task

_GLANCE = 80  # milliseconds between looks at the window


class Guide(QObject):
    """It looks at the window on a timer, and only during a lesson, so no view has to know about lessons."""

    changed = Signal()
    began = Signal()
    finished = Signal(object)  # the Sitting
    glanced = Signal()

    def __init__(self, stagehand: Stagehand) -> None:
        super().__init__(stagehand)
        self.stagehand, self.document, self.session = stagehand, stagehand.document, stagehand.session
        self.sitting: Sitting | None = None
        self.astray: list[str] = []  # what the student has changed that the step relies on
        self.unmet: list[str] = []
        self.reader, self._judge = Task(self), Task(self)
        self._text = ""  # which its writer may have edited since the sitting began
        self._waiting: Callable[[], None] | None = None
        self._then: Callable[[Sitting], None] = self._open
        self._paused = self._looking = False
        self._timer = QTimer(self, interval=_GLANCE)
        self._timer.timeout.connect(self._glance)
        self.reader.done.connect(self._read)
        self.reader.failed.connect(self.session.problem)
        self._judge.done.connect(self._note)
        self.session.reopened.connect(self._reopened)

    @property
    def at_home(self) -> bool:
        """Whether the work in the window is the lesson's."""
        return bool(self.sitting and self.document.lesson and self.document.lesson.text == self._text)

    @property
    def busy(self) -> bool:
        return self._waiting is not None or self.reader.busy or self.stagehand.busy or self._judge.busy

    @property
    def home(self) -> Work | None:
        """What a lesson that names no model would be about."""
        lesson, setup = self.document.lesson, self.session.current
        if lesson and lesson.home:
            return lesson.home
        return setup.work if setup else None

    def open(self, path: Path) -> None:
        def read(home: Work | None, progress: Progress) -> Sitting:
            with at(path.name):
                return prepared(read_text(path), home, progress)

        self._prepare(read, self._open)

    def take(self, text: str) -> None:
        self._prepare(partial(prepared, text), self._open)

    def carry_on(self) -> None:
        """With the lesson that is attached to the work, from where it was left."""
        if lesson := self.document.lesson:
            self._prepare(partial(prepared, lesson.text), partial(self._carry_on, lesson))

    def write(self, text: str) -> None:
        """Attaches the text, even with mistakes in it, so that none of it can be lost."""
        if self.sitting and self.at_home:
            self._text, self.sitting.trial = text, True
        self.document.set_lesson(Handout(text, {}, self.document.lesson.home if self.document.lesson else None), True)

    def try_out(self, text: str, index: int) -> None:
        self.write(text)
        self._prepare(partial(prepared, text), partial(self._try_out, index))

    def detach(self) -> None:
        at_home = self.at_home
        if self.leave() or not at_home:
            self.document.set_lesson(None, typed=True)

    def go_to(self, index: int) -> None:
        if (sitting := self.sitting) is None or index < 0:
            return
        if index < len(sitting.lesson.steps):
            before, sitting.index = sitting.index, index
            if not self.set_scene():
                sitting.index = before
        elif self.leave():
            self.finished.emit(sitting)

    def restart(self) -> None:
        if sitting := self.sitting:
            before, sitting.index, sitting.outcomes = (sitting.index, sitting.outcomes), 0, {}
            if not self.set_scene():
                sitting.index, sitting.outcomes = before

    def set_scene(self, afresh: bool = False, reread: bool = False) -> bool:
        """That of a step that is done is as it was at the end. Returns whether the user let it be set.

        `afresh` begins a new piece of work, and `reread` opens the model again even if it is running.
        """
        if (sitting := self.sitting) is None:
            return False
        step, done = sitting.step, sitting.outcome.done
        if not self._stage(sitting, step.goal.after(step.scene) if done else step.scene, sitting.base, afresh, reread):
            return False
        self._judge.cancel()
        self.astray, self.unmet = [], []
        if self.at_home:
            self._record()
        self.changed.emit()
        self._timer.start()
        return True

    def predict(self, given: str) -> None:
        """Raises InputError if a number was asked for, and this is none."""
        if (sitting := self.sitting) and sitting.asking and sitting.step.question:
            if not sitting.step.question.choices:
                readings(given)
            self._note(Outcome(given.strip()))
            self._glance()

    def leave(self) -> bool:
        """A handout stays attached. Unless a student has begun it, the work is put back as it was."""
        if sitting := self.sitting:
            if self.at_home and sitting.home and (sitting.trial or not (sitting.outcomes or sitting.index)):
                base = next((b for b in sitting.bases if b.work is sitting.home), None)
                if not self._go_home(sitting, base):
                    return False
            elif self.at_home and self._text in course().values():
                self.document.set_lesson(None)
            if any(step.scene.homework for step in sitting.lesson.steps):
                self.session.homework.set_active(False)
            self.sitting = None
            self._judge.cancel()
            self.changed.emit()
        return True

    def pause(self, paused: bool) -> None:
        self._paused = paused
        self._timer.start()

    def close(self) -> None:
        self.sitting = self._waiting = None
        self.stagehand.cancel()
        self._timer.stop()

    def _prepare(self, read: Callable[[Work | None, Progress], Sitting], then: Callable[[Sitting], None]) -> None:
        """Once any model that is on its way has come, since the lesson may be about that."""

        def start() -> None:
            self._then = then
            self.reader.start(partial(read, self.home), "Reading the lesson")

        self._waiting = start
        self._timer.start()
        self._glance()

    def _read(self, sitting: Sitting) -> None:
        self._then(sitting)

    def _open(self, sitting: Sitting) -> None:
        """A lesson that brings its own models is a new piece of work. Any other is attached to this one."""
        document, old = self.document, self.document.lesson
        self.session.problem.emit(None)
        if not sitting.lesson.uses_work:
            sitting.home = None
        elif old and old.text != sitting.lesson.text and (document.has_unsaved_lesson or document.saved.lesson):
            question = "This work has a lesson already. Replace it?"
            if not self.stagehand.consent.writer.confirm("Lesson", question):
                return
        self._begin(sitting, in_place=sitting.lesson.uses_work)

    def _carry_on(self, lesson: Handout, sitting: Sitting) -> None:
        """Saved work is shown as it was saved, unless it has never been begun."""
        document = self.document
        if document.lesson is lesson:
            sitting.resume(lesson.progress)
            if lesson.progress and not sitting.lesson.uses_work:
                sitting.home = lesson.home
            if document.saved.lesson is lesson:  # merely to begin is no change
                document.saved = replace(document.saved, lesson=replace(lesson, progress=sitting.progress))
            self._begin(sitting, in_place=True, staged=not lesson.progress)

    def _try_out(self, index: int, sitting: Sitting) -> None:
        sitting.trial, sitting.index = True, min(index, len(sitting.lesson.steps) - 1)
        self._begin(sitting, in_place=True)

    def _begin(self, sitting: Sitting, in_place: bool, staged: bool = True) -> None:
        before = self.sitting, self._text
        self.sitting, self._text = sitting, sitting.lesson.text
        if in_place:
            self._record()
        if staged and not self.set_scene(afresh=not in_place) and not in_place:
            self.sitting, self._text = before
            return
        self.began.emit()
        self.changed.emit()
        self._timer.start()

    def _stage(self, sitting: Sitting, scene: Scene, base: Base, afresh: bool, reread: bool) -> bool:
        setup, stays = self.session.current, self.at_home and not afresh
        if reread or self.session.loader.busy or not (stays and setup and scene.has_model(base, setup.work)):
            lesson = Handout(self._text, sitting.progress, sitting.home)
            if not self.stagehand.load(scene, base, lesson, self._own_models(sitting) if stays else None):
                return False
        self.stagehand.arrange(scene, base, sitting.step.rewinds)
        return True

    def _own_models(self, sitting: Sitting) -> list[Work]:
        return [base.work for base in sitting.bases] + ([sitting.home] if sitting.home else [])

    def _go_home(self, sitting: Sitting, base: Base | None) -> bool:
        assert sitting.home is not None
        setup, lesson = self.session.current, Handout(self._text)
        if base and setup and Scene().has_model(base, setup.work):
            self.stagehand.arrange(Scene(), base, False)
            self.document.set_lesson(lesson)
            return True
        self.stagehand.cancel()
        return self.stagehand.open(replace(sitting.home, lesson=lesson), self._own_models(sitting))

    def _record(self) -> None:
        assert self.sitting is not None
        self.document.set_lesson(Handout(self._text, self.sitting.progress, self.sitting.home))

    def _note(self, outcome: Outcome) -> None:
        if sitting := self.sitting:
            sitting.outcomes[sitting.index] = outcome
            if self.at_home:
                self._record()
            self.changed.emit()

    def _reopened(self, found: Reopened) -> None:
        if found.work.lesson and found.work is not self.stagehand.loading:
            self.sitting = None
            self.changed.emit()
            self.carry_on()

    def _glance(self) -> None:
        if self._looking:  # a question is being asked, and has an event loop of its own
            return
        self._looking = True
        try:
            if self._waiting and not self.session.loader.busy:
                start, self._waiting = self._waiting, None
                start()
            self.stagehand.advance()
            if self.sitting and not self._paused and not self.busy:
                self._look(self.sitting)
            elif not self.busy:
                self._timer.stop()
        finally:
            self._looking = False
        self.glanced.emit()

    def _look(self, sitting: Sitting) -> None:
        setup, step = self.stagehand.ready, sitting.step
        if setup is None and not (self.session.waiting and not self.session.loader.busy):
            return
        scene, astray = step.goal.during(step.scene), ["the model"]
        if setup and not self.session.waiting and self.at_home:
            self._own_changes(sitting, scene, setup)
            astray = scene.differences(sitting.base, setup.work)
            if scene.source and not astray:
                self.document.lesson_run = setup
        if astray != self.astray:
            self.astray = astray
            self.changed.emit()
        if setup is None or sitting.outcome.done or sitting.asking:
            self.unmet = []
        elif astray:  # a choice is right or wrong whatever the window shows
            self.unmet = []
            if not step.goal and not step.figures:
                self._conclude(sitting)
        else:
            self.unmet = step.goal.unmet(self.stagehand.seen(setup, step.goal))
            if not self.unmet:
                self._conclude(sitting)

    def _own_changes(self, sitting: Sitting, scene: Scene, setup: Setup) -> None:
        """Nobody is asked to save what the lesson did. And its writer's changes to the work are meant to stay."""
        document, editor, base = self.document, self.document.editor, sitting.base
        if scene.source and document.saved.path is None:
            fits = tuple(fit for fit in document.fits.kept if fit.automatic)
            asked = (
                "text" in scene.free and editor.modified and (draft := editor.draft) and scene.asked_for(base, draft)
            )
            if asked or fits != document.lesson_fits:
                document.lesson_fits, editor.saved = fits, editor.draft if asked else editor.saved
                document.changed.emit()
        elif sitting.trial and scene.source is None and setup.prepared.source.name == base.work.source.name:
            home = scene.followed(base, setup.work)
            if (home.source, home.parameters, home.settings) != (
                base.work.source,
                base.work.parameters,
                base.work.settings,
            ):
                sitting.bases = [Base(home, setup.model) if own is base else own for own in sitting.bases]
                sitting.home = home
                self._record()

    def _conclude(self, sitting: Sitting) -> None:
        step, player = sitting.step, self.stagehand.player
        if player.playing and (step.figures or "sweeps" in step.goal.wanted):
            player.pause()  # or the chain would leave the reply behind, and give away the next answer
        elif not step.figures:
            self._note(judged(step, sitting.outcome.given, None))
        elif (frame := player.frame) and frame.exact and player.settled:
            moment = Moment(frame.draws, frame.exact, frame.snapshot.step.after if frame.snapshot.step else None)
            self._judge.start(partial(judged, step, sitting.outcome.given, moment))
