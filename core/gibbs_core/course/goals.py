"""What a step may wait for. Each kind of condition is one row of `CONDITIONS`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from gibbs_core.course import fields
from gibbs_core.course.fields import Span
from gibbs_core.course.scene import END, SETTINGS, Playhead, Scene, observed
from gibbs_core.diagnose.quantities import estimate
from gibbs_core.errors import InputError
from gibbs_core.model.model import Model
from gibbs_core.read.models import Source
from gibbs_core.run.settings import Settings
from gibbs_core.updates.schemes import SCHEMES

VERDICTS = ("converged", "not converged", "no fault found")


@dataclass(frozen=True)
class Seen:
    """The window at one moment. `node` is the one that the view on show is about."""

    model: Model
    source: Source
    parameters: Mapping[str, float]
    settings: Settings
    steps: int = 0
    sweeps: int = 0
    ended: bool = False
    tab: str = ""
    node: str = ""
    verdict: str = ""
    estimates: tuple[str, ...] = ()
    guessed: tuple[str, ...] = ()  # the variables with a right guess
    derived: str = ""  # the array whose derivation is on show in full


@dataclass(frozen=True)
class Condition:
    """`after` gives the scene once it is met, and `during` the scene with room to work towards it."""

    read: Callable[[Any], Any]
    holds: Callable[[Any, Seen], bool]
    control: str
    after: Callable[[Scene, Any], Scene] = lambda scene, _: scene
    during: Callable[[Scene, Any], Scene] = lambda scene, _: scene


def read_scheme(value: Any) -> str:
    names = {scheme.title: name for name, scheme in SCHEMES.items()} | {name: name for name in SCHEMES}
    return names[fields.one_of(value, names, "scheme")]


def same_estimate(model: Model, first: str, second: str) -> bool:
    with suppress(InputError):
        if (f := estimate(model, first).f) is not None and f == estimate(model, second).f:
            return True
    return _squeezed(first) == _squeezed(second)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _is_node(wanted: str, name: str) -> bool:
    """An array's name stands for any of its elements."""
    return _squeezed(wanted) in (_squeezed(name), name.partition("[")[0])


def _within(spans: Mapping[str, Span], values: Mapping[str, float]) -> bool:
    return all(name in values and span.holds(values[name]) for name, span in spans.items())


def _has_text(wanted: str, seen: Seen) -> bool:
    return _squeezed(wanted) in _squeezed("".join(line.partition("#")[0] for line in seen.source.text.splitlines()))


def _true(value: Any) -> bool:
    if not fields.flag(value):
        raise InputError("It can only be true. Leave it out if the step does not wait for it.")
    return True


def _freeing(what: str) -> Callable[[Scene, Any], Scene]:
    return lambda scene, _: replace(scene, free=scene.free | {what})


def _with_parameters(scene: Scene, spans: Mapping[str, Span]) -> Scene:
    return replace(scene, parameters={**scene.parameters, **spans})


def _with_settings(scene: Scene, spans: Mapping[str, Span]) -> Scene:
    return replace(scene, settings={**scene.settings, **spans})


def _any_length(scene: Scene, _: object) -> Scene:
    """A verdict's own buttons change these."""
    return _with_settings(scene, dict.fromkeys(("draws", "burn_in", "chains", "thin"), Span()))


def _setting(name: str) -> Condition:
    return Condition(
        partial(fields.span, read=fields.count),
        lambda span, seen: span.holds(getattr(seen.settings, name)),
        name,
        lambda scene, span: _with_settings(scene, {name: span}),
        lambda scene, _: _with_settings(scene, {name: Span()}),
    )


_spans = partial(fields.named, read=fields.span)
_edited = _freeing("text")

# In the order in which a student would see to them, which is the order in which their controls are pointed at.
CONDITIONS: dict[str, Condition] = {
    "tab": Condition(fields.words, lambda tab, seen: seen.tab == tab, "tab", lambda s, tab: replace(s, tab=tab)),
    "text": Condition(fields.words, _has_text, "editor", lambda s, _: replace(_edited(s, _), playhead=None), _edited),
    "guess": Condition(
        fields.words, lambda node, seen: any(_is_node(node, name) for name in seen.guessed), "editor", _edited, _edited
    ),
    "derived": Condition(fields.words, lambda node, seen: _is_node(seen.derived, node), "derivation"),
    "node": Condition(
        fields.words, lambda node, seen: _is_node(node, seen.node), "node", lambda s, node: replace(s, node=node)
    ),
    "observe": Condition(
        partial(fields.named, read=fields.words),
        lambda states, seen: observed(states.items()) <= observed(seen.source.evidence),
        "nothing",
        lambda scene, states: replace(scene, evidence={**scene.evidence, **states}, playhead=Playhead()),
        _freeing("evidence"),
    ),
    "parameters": Condition(
        _spans,
        lambda spans, seen: _within(spans, seen.model.defaults | dict(seen.parameters)),
        "parameters",
        _with_parameters,
        lambda scene, spans: _with_parameters(scene, dict.fromkeys(spans, Span())),
    ),
    "start": Condition(
        _spans,
        lambda spans, seen: _within(spans, seen.settings.first_start),
        "start",
        lambda scene, spans: replace(scene, start=spans, free=scene.free | {"start"}, playhead=Playhead()),
        lambda scene, _: replace(scene, start={}, free=scene.free | {"start"}),
    ),
    "scheme": Condition(
        read_scheme,
        lambda scheme, seen: seen.settings.scheme == scheme,
        "scheme",
        lambda scene, scheme: replace(scene, scheme=scheme, playhead=Playhead()),
        _freeing("scheme"),
    ),
    **{name: _setting(name) for name in SETTINGS},
    "estimate": Condition(
        fields.words,
        lambda text, seen: any(same_estimate(seen.model, text, typed) for typed in seen.estimates),
        "estimate",
        lambda scene, text: replace(scene, estimates=(*scene.estimates, text)),
    ),
    "steps": Condition(
        fields.count, lambda n, seen: seen.steps >= n, "step", lambda s, n: replace(s, playhead=Playhead(steps=n))
    ),
    "sweeps": Condition(
        fields.count, lambda n, seen: seen.sweeps >= n, "sweep", lambda s, n: replace(s, playhead=Playhead(n))
    ),
    "ended": Condition(_true, lambda _, seen: seen.ended, "end", lambda scene, _: replace(scene, playhead=END)),
    "verdict": Condition(
        partial(fields.one_of, known=VERDICTS, what="verdict"),
        lambda verdict, seen: seen.ended and seen.verdict == verdict,
        "verdict",
        lambda scene, _: replace(_any_length(scene, _), playhead=END),
        _any_length,
    ),
}


@dataclass(frozen=True)
class Goal:
    """All of its conditions must hold at once."""

    wanted: Mapping[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.wanted)

    @property
    def moves_playhead(self) -> bool:
        return not self.wanted.keys().isdisjoint(("steps", "sweeps", "ended"))

    def unmet(self, seen: Seen) -> list[str]:
        return [name for name, kind, value in self._each() if not kind.holds(value, seen)]

    def during(self, scene: Scene) -> Scene:
        for _, kind, value in self._each():
            scene = kind.during(scene, value)
        return scene

    def after(self, scene: Scene) -> Scene:
        for _, kind, value in self._each():
            scene = kind.after(scene, value)
        return scene

    def _each(self) -> list[tuple[str, Condition, Any]]:
        return [(name, kind, self.wanted[name]) for name, kind in CONDITIONS.items() if name in self.wanted]
