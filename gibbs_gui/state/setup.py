"""The immutable records that pass between the window and its threads."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from core.compile.schemes import default_scheme
from core.diagnose.contest import obstacles
from core.errors import InputError, Progress
from core.exact.answer import Exact
from core.export.draws import Draws
from core.model.model import Model
from core.read.gallery import Exhibit
from core.read.models import Source
from core.run.settings import Settings
from core.run.starts import start_of
from core.run.walker import Sampler
from core.summarise.explain import first_formulas
from core.summarise.snapshot import Snapshot
from core.target.guesses import with_guesses
from core.target.opening import open_target
from core.target.target import Target

WINDOW_SETTINGS = Settings(draws=5000, burn_in=20, chains=1, scheme="")


@dataclass(frozen=True, eq=False)
class Prepared:
    """A model, derived and compiled. If `guessed`, the sampler draws from the user's own conditionals."""

    source: Source
    exhibit: Exhibit | None
    target: Target
    sampler: Sampler
    guessed: bool
    obstacles: Mapping[str, str]
    formulas: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Setup:
    """All that decides the draws."""

    prepared: Prepared
    parameters: Mapping[str, float]
    settings: Settings

    @property
    def model(self) -> Model:
        return self.prepared.target.model

    @property
    def total_steps(self) -> int:
        return self.settings.sweeps * self.prepared.sampler.updates


@dataclass(frozen=True)
class Frame:
    """One moment of a run. It is `behind` if sampling has not yet reached the moment that was asked for."""

    setup: Setup
    snapshot: Snapshot
    draws: Draws
    exact: Exact | None  # None while it is being worked out
    behind: bool
    seconds: float
    failure: Exception | None


def prepare(
    source: Source,
    exhibit: Exhibit | None,
    parameters: Mapping[str, float],
    settings: Settings,
    guessed: bool,
    progress: Progress,
) -> Setup:
    """Slow. A scheme that does not apply to the model gives way to the systematic scan."""
    target = open_target(source, parameters, settings.monitor)
    unfit = obstacles(target)
    if guessed or settings.scheme in unfit or not settings.scheme:
        settings = replace(settings, scheme="systematic" if guessed else default_scheme(target))
    drawing = with_guesses(target) if guessed else target
    try:
        start_of(target, settings, 0)
    except InputError as error:
        raise error.within(source.name) from None
    sampler = Sampler.of(drawing, settings.scheme, progress)
    formulas = first_formulas(drawing)
    return Setup(Prepared(source, exhibit, target, sampler, guessed, unfit, formulas), target.parameters, settings)
