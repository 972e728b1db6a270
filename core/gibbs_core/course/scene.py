"""The state of the window that a step takes for granted."""

from __future__ import annotations

import difflib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from gibbs_core.course.fields import Span
from gibbs_core.model.model import Model
from gibbs_core.read.models import Source
from gibbs_core.work import Work
from gibbs_core.work.kept import same_text

SETTINGS = ("draws", "burn_in", "chains", "thin", "seed")
_MOST_LINES_ASKED = 3


def observed(evidence: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    """A state may be written in any case, and an empty one is no observation."""
    return {(name, state.casefold()) for name, state in evidence if state}


@dataclass(frozen=True)
class Playhead:
    sweeps: float = 0
    steps: int = 0

    def position(self, updates: int, total: int) -> int:
        """In steps, for a run of `total`, with so many to a sweep."""
        return int(min(self.sweeps * updates + self.steps, total))


END = Playhead(math.inf)


@dataclass(frozen=True)
class Base:
    """A scene's model, with the parameters and settings that it has where the lesson is silent."""

    work: Work
    model: Model


@dataclass(frozen=True)
class Scene:
    """What earlier steps have set, or have had the student do. With no `source`, it is of the attached work.

    A value that the student chose is a range. So the scene accepts their choice, and can also be set without it.
    """

    source: Source | None = None
    parameters: Mapping[str, Span] = field(default_factory=dict)
    settings: Mapping[str, Span] = field(default_factory=dict)
    start: Mapping[str, Span | str] = field(default_factory=dict)
    evidence: Mapping[str, str] = field(default_factory=dict)
    scheme: str = ""
    playhead: Playhead | None = None
    tab: str = ""
    node: str = ""
    plot: tuple[str, ...] = ()
    estimates: tuple[str, ...] = ()
    homework: bool | None = None
    free: frozenset[str] = frozenset()  # "text", "evidence", "start" or "scheme", where they are up to the student

    def observing(self, source: Source) -> Source:
        return source.observing(tuple(self.evidence.items()))

    def has_model(self, base: Base, now: Work) -> bool:
        wanted = self.observing(base.work.source)
        if "evidence" not in self.free and observed(now.source.evidence) != observed(wanted.evidence):
            return False
        if "text" in self.free:
            return (now.source.name, now.source.kind) == (base.work.source.name, base.work.source.kind)
        own = base.work
        return same_text(now.source, own.source) and (now.source.data, now.guessed) == (own.source.data, own.guessed)

    def nearest(self, base: Base, now: Work) -> Work:
        """`now`, with no more changes than bring it into this scene. The seed is free unless the lesson sets it."""
        usual = base.model.defaults | dict(base.work.parameters)
        parameters = dict(now.parameters)
        for name, value in usual.items():
            has = now.parameters.get(name, base.model.defaults[name])
            if (wanted := self.parameters.get(name, Span(value, value)).first_of(has, value)) != has:
                parameters[name] = wanted
        counts = {}
        for name in SETTINGS:
            has, value = getattr(now.settings, name), getattr(base.work.settings, name)
            span = self.settings.get(name, Span() if name == "seed" else Span(value, value))
            counts[name] = has if span.holds(has) else round(span.first_of(value))
        start = dict((now if "start" in self.free else base.work).settings.first_start)
        for name, given in self.start.items():
            chosen = [now.settings.first_start[name]] if name in now.settings.first_start else []
            start[name] = base.model.parse(name, given) if isinstance(given, str) else given.first_of(*chosen)
        scheme = now.settings.scheme if "scheme" in self.free else self.scheme or base.work.settings.scheme
        settings = replace(now.settings, first_start=start, scheme=scheme, **counts)  # type: ignore[arg-type]
        return replace(now, parameters=parameters, settings=settings)

    def differences(self, base: Base, now: Work) -> list[str]:
        """The names of whatever is not as the scene has it."""
        if not self.has_model(base, now):
            return ["the model"]
        wanted = self.nearest(base, now)
        titles = {name: name.replace("_", "-") for name in ("scheme", *SETTINGS)} | {"first_start": "start"}
        return [name for name, value in wanted.parameters.items() if value != now.parameters.get(name)] + [
            f"the {title}"
            for name, title in titles.items()
            if getattr(wanted.settings, name) != getattr(now.settings, name)
        ]

    def followed(self, base: Base, now: Work) -> Work:
        """The base, after taking on whatever `now` has changed that the lesson leaves alone."""
        old = base.work
        parameters = {name: value for name, value in now.parameters.items() if name not in self.parameters}
        parameters |= {name: value for name, value in old.parameters.items() if name in self.parameters}
        set_here = [*self.settings, *(["scheme"] if self.scheme or "scheme" in self.free else [])]
        set_here += ["first_start"] if self.start or "start" in self.free else []
        settings = replace(now.settings, **{name: getattr(old.settings, name) for name in set_here})
        untouched = self.evidence or self.free & {"text", "evidence"}
        return replace(old if untouched else now, parameters=parameters, settings=settings)

    def asked_for(self, base: Base, draft: Source) -> bool:
        """Whether this is the lesson's own model, with no more than the small edit that a step asks for."""
        own = base.work.source
        if self.source is None or "text" not in self.free or not same_text(replace(draft, text=own.text), own):
            return False
        before, after = (list(filter(str.strip, source.text.splitlines())) for source in (own, draft))
        kept = sum(block.size for block in difflib.SequenceMatcher(None, before, after).get_matching_blocks())
        return len(after) - kept <= _MOST_LINES_ASKED
