"""Checking a lesson against its models, so that a teacher meets its mistakes before a student does."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from gibbs_core.course.answers import Figure, figures_in
from gibbs_core.course.fields import at
from gibbs_core.course.lesson import Lesson, Step
from gibbs_core.course.scene import Base, Scene
from gibbs_core.diagnose.quantities import estimate
from gibbs_core.errors import InputError, Progress, listing, suggestion, unwatched
from gibbs_core.model.model import Model
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.read.gallery import Exhibit, gallery
from gibbs_core.read.models import Source
from gibbs_core.run.run import start_of
from gibbs_core.run.settings import Settings
from gibbs_core.target.opening import open_target
from gibbs_core.target.target import Target
from gibbs_core.updates.schemes import default_scheme, plan_for
from gibbs_core.work import EXHIBIT, Work

Opening = Callable[[Exhibit | None, Model], Settings]  # the settings that the window opens a model with


def rehearse(lesson: Lesson, home: Work | None, opening: Opening, progress: Progress = unwatched) -> list[Base]:
    """The base of each step. `home` is the work that the lesson is attached to."""
    opened: dict[str | None, tuple[Base, Target]] = {}
    bases = []
    for number, step in enumerate(lesson.steps, 1):
        progress(None)
        source = step.scene.source
        with at(f"Step {number}"):
            if (key := source.name + source.text if source else None) not in opened:
                with at("model"):
                    opened[key] = _opened(source, home, opening)
            _check(step, *opened[key])
        bases.append(opened[key][0])
    return bases


def _opened(source: Source | None, home: Work | None, opening: Opening) -> tuple[Base, Target]:
    if source is None:
        if home is None:
            raise InputError("It names no model, and no model is running. Open one first.")
        target = open_target(home.source, home.parameters, home.settings.monitor)
        return Base(home, target.model), target
    target, exhibit = open_target(source), gallery().get(source.name)
    settings = opening(exhibit, target.model)
    settings = replace(settings, scheme=settings.scheme or default_scheme(target))
    return Base(Work(source, {}, settings, view={EXHIBIT: source.name if exhibit else ""}), target.model), target


def _check(step: Step, base: Base, target: Target) -> None:
    """The student may add names to a model that they are asked to edit."""
    _check_scene(step.scene, base, target)
    with at("until"):
        _check_scene(step.goal.after(step.scene), base, target)
        for key in {"guess", "derived"} & step.goal.wanted.keys():
            with at(key):
                _known([step.goal.wanted[key].partition("[")[0]], unknown_arrays(base.model.graph), "unknown")
    if "text" not in step.goal.during(step.scene).free:
        answer = step.question.answer if step.question else None
        for key, figures in (
            ("answer", [answer] if isinstance(answer, Figure) else []),
            ("reply", figures_in(step.reply)),
        ):
            with at(key):
                for figure in figures:
                    estimate(base.model, figure.of)


def _check_scene(scene: Scene, base: Base, target: Target) -> None:
    model = base.model
    if scene.evidence:
        with at("observe"):
            scene.observing(base.work.source).read()
    with at("parameters"):
        _known(scene.parameters, model.defaults, "parameter")
    with at("start"):
        for name in scene.start:
            model.index(name)
    work = scene.nearest(base, base.work)
    if work.parameters != base.work.parameters:
        with at("parameters"):
            target = target.at(work.parameters)
    if scene.start:
        with at("start"):
            start_of(target, work.settings, 0)
    if scene.scheme:
        with at("scheme"):
            plan_for(scene.scheme, target)
    if "text" in scene.free:
        return
    with at("plot"):
        for name in scene.plot:
            model.index(name)
    for key, texts in (("estimates", scene.estimates), ("node", [scene.node] if scene.node else [])):
        with at(key):
            for text in texts:
                if key == "estimates" or text not in model.graph.cells.arrays:
                    estimate(model, text)


def _known(names: Iterable[str], known: Iterable[str], what: str) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            advice = suggestion(name, known) or f" It has {listing(known) or 'none'}."
            raise InputError(f"The model has no {what} '{name[:40]}'.{advice}")
