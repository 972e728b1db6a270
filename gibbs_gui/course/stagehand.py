"""Setting a lesson's scene in the window, and reading off what the student has done."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject

from gibbs_core.course.goals import Goal, Seen, same_estimate
from gibbs_core.course.scene import SETTINGS, Base, Scene
from gibbs_core.work import Handout, Work
from gibbs_gui.files.consent import Consent
from gibbs_gui.state.loading import Reopened
from gibbs_gui.state.setup import Setup
from gibbs_gui.tabs.deck import TABS, Deck
from gibbs_gui.tabs.derivation import DerivationTab
from gibbs_gui.tabs.posterior import PosteriorTab

# The piece of its saved view in which each of these keeps the node that it is about.
_NODE_PIECES = {"graph": "node", "derivation": "variable", "posterior": "quantity", "diagnostics": "chosen"}


def tab_names() -> dict[str, str]:
    """A view goes by its key, or by its title. A tab's title stands for its usual view."""
    names = {view.key: view.key for _, _, views in TABS for view in views}
    names |= {view.title.lower(): view.key for _, _, views in TABS for view in views}
    return names | {title.lower(): views[0].key for title, _, views in TABS} | {"chain": "plot"}


class Stagehand(QObject):
    """A scene is set in stages, since each may have to wait for the engine. `advance` does those that it can."""

    def __init__(self, consent: Consent, tabs: Deck) -> None:
        super().__init__(tabs)
        self.consent, self.document, self.tabs = consent, consent.document, tabs
        self.session, self.player, self.analyst = self.document.session, self.document.player, self.document.analyst
        self.loading: Work | None = None
        self._carry_over: Callable[[], None] | None = None
        self._stages: list[Callable[[], None]] = []
        self._added: list[str] = []  # the estimates that scenes have put up
        self.session.opened.connect(self.cancel)
        self.session.reopened.connect(self._loaded)

    @property
    def busy(self) -> bool:
        return bool(self._stages)

    @property
    def ready(self) -> Setup | None:
        """The setup, once it is the one on screen."""
        setup, frame = self.session.setup, self.player.frame
        return setup if frame and frame.setup == setup and not self.session.loader.busy else None

    def cancel(self) -> None:
        self._stages = []

    def load(self, scene: Scene, base: Base, lesson: Handout, own_models: Iterable[Work] | None) -> bool:
        """Opens the scene's model. One that the lesson brings takes the window's seed."""
        work, setup = base.work, self.session.setup
        work = replace(work, source=scene.observing(work.source))
        if scene.source and setup:
            work = replace(work, settings=replace(work.settings, seed=setup.settings.seed))
        return self.open(replace(scene.nearest(base, work), lesson=lesson), own_models)

    def open(self, work: Work, own_models: Iterable[Work] | None) -> bool:
        """If the user agrees. With `own_models`, the lesson's, the piece of work goes on, with its file and notes."""
        document, editor = self.document, self.document.editor
        editor.commit()
        draft = editor.draft
        known = any(draft and replace(draft, evidence=own.source.evidence) == own.source for own in own_models or ())
        asks_less = own_models is not None and (known or not editor.modified)
        if not (self.consent.may_drop_run if asks_less else self.consent.may_drop_work)("This lesson"):
            return False
        self._carry_over = None
        if own_models is not None:
            document.fits.settle()
            fits = tuple(fit for fit in document.fits.kept if fit not in document.lesson_fits)
            work = replace(work, notes=self.session.notes, fits=fits)
            unsaved = document.has_unsaved_lesson or (known and editor.modified) or document.recovered
            # Edits that were saved must not be saved over by another model.
            saved = document.saved if known else replace(document.saved, path=None, stamp=None)
            inputs = [*document.inputs, *filter(None, [document.model_path])]
            self._carry_over = partial(document.carry_on, saved, inputs, unsaved)
        self.loading = work
        self.session.resume(work)
        return True

    def arrange(self, scene: Scene, base: Base, rewinds: bool) -> None:
        """All but the model."""
        stages = self._set_parameters, self._set_scheme, self._set_settings, partial(self._set_view, rewinds)
        self._stages = [partial(self._on_scene, stage, scene, base) for stage in stages]

    def advance(self) -> None:
        while self._stages and not self.session.loader.busy and (self.ready or self.session.waiting):
            self._stages.pop(0)()

    def seen(self, setup: Setup, goal: Goal) -> Seen:
        frame, analysis, view = self.player.frame, self.analyst.analysis, self.tabs.current
        assert frame is not None
        steps = min(frame.snapshot.view.steps, self.player.reached)  # the frame lags behind a rewind
        judged = analysis and self.analyst.current and analysis.complete and not self.analyst.converger.course
        node = ""
        if "node" in goal.wanted and view.key in _NODE_PIECES:
            node = view.name if isinstance(view, PosteriorTab) else view.capture(setup.model)[_NODE_PIECES[view.key]]
        page = view.board.page if isinstance(view, DerivationTab) else None
        return Seen(
            setup.model,
            setup.prepared.source,
            setup.parameters,
            setup.settings,
            steps,
            steps // setup.prepared.sampler.updates,
            steps >= setup.total_steps,
            view.key,
            node or "",
            analysis.report.verdict.heading.lower() if analysis and judged else "",
            self.analyst.estimates,
            self.tabs.editor.right_guesses,
            page.node.partition("[")[0] if page and not self.session.homework.hides(page.node) else "",
        )

    def _loaded(self, found: Reopened) -> None:
        if found.work is not self.loading:
            self.cancel()
        elif self._carry_over:
            self._carry_over()

    def _on_scene(self, stage: Callable[[Scene, Setup, Work], None], scene: Scene, base: Base) -> None:
        setup = self.session.setup
        if setup and not self.session.waiting and scene.has_model(base, setup.work):
            stage(scene, setup, scene.nearest(base, setup.work))

    def _set_parameters(self, _: Scene, setup: Setup, wanted: Work) -> None:
        if wanted.parameters != setup.parameters:
            self.session.set_parameters(wanted.parameters)

    def _set_scheme(self, _: Scene, setup: Setup, wanted: Work) -> None:
        if wanted.settings.scheme != setup.settings.scheme:
            self.session.set_scheme(wanted.settings.scheme)

    def _set_settings(self, _: Scene, setup: Setup, wanted: Work) -> None:
        if wanted.settings != setup.settings:
            self.session.set_settings(**{name: getattr(wanted.settings, name) for name in (*SETTINGS, "first_start")})

    def _set_view(self, rewinds: bool, scene: Scene, setup: Setup, _: Work) -> None:
        model, player, homework = setup.model, self.player, self.session.homework
        if scene.homework not in (None, homework.active):
            homework.set_active(bool(scene.homework))
        if scene.plot and set(scene.plot) <= set(model.names):
            x, y = map(model.index, scene.plot)
            self.session.plot((x, y), (x, y))
        self._set_estimates(scene, setup)
        if scene.node and scene.tab in _NODE_PIECES:
            self.tabs.by_key[scene.tab].restore(_NODE_PIECES[scene.tab], scene.node, model)
        self.tabs.show_tab(scene.tab)
        if scene.playhead:
            position = scene.playhead.position(player.updates, setup.total_steps)
            if rewinds or player.reached < position:
                player.pause()
                player.seek(position)
        if scene.node:
            player.framed.emit(player.frame)  # the graph lights a restored node at its next frame

    def _set_estimates(self, scene: Scene, setup: Setup) -> None:
        document, before = self.document, self.analyst.estimates
        stay = [text for text in before if text in scene.estimates or text not in self._added]
        new = [text for text in scene.estimates if not any(same_estimate(setup.model, text, own) for own in stay)]
        self._added += new
        if (*stay, *new) != before:
            self.analyst.set_estimates((*stay, *new))
            if document.saved.estimates == before and not self.consent.writer.busy:
                document.saved = replace(document.saved, estimates=self.analyst.estimates)
                document.changed.emit()
