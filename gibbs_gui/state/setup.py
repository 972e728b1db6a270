"""The immutable records that pass between the window and its threads."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gibbs_core.assess.deviance import DEVIANCE, can_have_deviance
from gibbs_core.assess.observations import Observations
from gibbs_core.derive.allocation import allocation_in, counts_of
from gibbs_core.errors import InputError, Progress
from gibbs_core.exact.answer import Exact
from gibbs_core.export.draws import Draws
from gibbs_core.model.cells import CONSTANT, UNKNOWN
from gibbs_core.model.model import Model
from gibbs_core.model.recorded import derived_arrays, unknown_arrays
from gibbs_core.picture.observed import pictured
from gibbs_core.picture.scene import Scene
from gibbs_core.read.gallery import Exhibit
from gibbs_core.read.models import Source
from gibbs_core.read.values import unreached
from gibbs_core.run.run import start_of
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.setup import NEW, Request, settle
from gibbs_core.summarise.explain import first_formulas
from gibbs_core.summarise.plotted import most_telling
from gibbs_core.summarise.snapshot import Snapshot
from gibbs_core.target.guesses import check_guesses
from gibbs_core.target.target import Target
from gibbs_core.updates.schemes import default_scheme, obstacles
from gibbs_core.work import EXHIBIT, Work

# A demonstration follows one chain, and soon keeps its draws. An analysis has the command line's defaults.
_DEMONSTRATION: dict[str, Any] = {"draws": 5000, "burn_in": 20, "chains": 1}


@dataclass(frozen=True)
class Recordable:
    name: str
    size: int
    derived: bool


@dataclass(frozen=True, eq=False)
class Prepared:
    """A model, derived and compiled. If `guessed`, the sampler draws from the user's own conditionals."""

    source: Source
    exhibit: Exhibit | None
    target: Target
    sampler: Sampler
    guessed: bool
    default_scheme: str
    obstacles: Mapping[str, str]
    formulas: tuple[tuple[str, ...], ...]  # of the first few conditionals
    conditionals: int
    wrong_guess: bool
    recordable: tuple[Recordable, ...]
    arrays: Mapping[str, list[int]]  # the variables of each recorded array
    has_data: bool
    has_picture: bool
    has_observations: bool
    has_topics: bool  # labels that pick the chances of observed categories
    collapsible: bool  # whether those chances can be integrated out
    unreached: list[str]  # data that the model passes over
    telling: list[int]  # the variables to plot at first
    notice: str  # what was done other than as asked

    @property
    def has_lattice(self) -> bool:
        """One that can be pictured."""
        return any(len(array.shape) in (2, 3) for array in self.target.model.graph.lattices)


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
    def work(self) -> Work:
        """With no draws. Its view only names any gallery model that it came from."""
        prepared = self.prepared
        view = {EXHIBIT: prepared.exhibit.name if prepared.exhibit else ""}
        return Work(prepared.source, dict(self.parameters), self.settings, view=view, guessed=prepared.guessed)

    @property
    def total_steps(self) -> int:
        return self.settings.sweeps * self.prepared.sampler.updates

    def shares_run(self, other: Setup) -> bool:
        """Whether the draws that are stored for one serve the other."""
        mine, theirs = self.settings, other.settings
        return (
            (self.prepared, self.parameters) == (other.prepared, other.parameters)
            and replace(theirs, draws=mine.draws, burn_in=mine.burn_in) == mine
            and (theirs.burn_in - mine.burn_in) % mine.thin == 0
        )

    def can_edit(self, address: int) -> bool:
        """Whether this is a number of the data's own, and no code for a category, a date or a yes."""
        graph = self.model.graph
        array = graph.cells.array_at(address)
        coded = any(array.name in file.labels or array.name in file.units for file in self.prepared.source.data)
        derived = any(statement.name == array.name and not statement.random for statement in graph.statements)
        return bool(graph.kind[address] == CONSTANT and not (array.hidden or coded or derived))

    def can_start(self, variable: int) -> bool:
        """A derived node has no start of its own."""
        model = self.model
        return bool(model.graph.kind[model.recorded[variable]] == UNKNOWN)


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
    further: Draws | None = None
    picture: Scene | None = None  # of the data, while a view of it is on show

    @property
    def sampled(self) -> Draws:
        """All the draws that there are, also those beyond this moment."""
        return self.further or self.draws


def opening_settings(exhibit: Exhibit | None, model: Model | None = None) -> Settings:
    """They are `NEW` for a model of the user's own that is not yet read."""
    if exhibit:
        return replace(NEW, **_DEMONSTRATION | dict(exhibit.window))
    small = model and not model.graph.directed and (model.graph.is_formula or model.graph.lattices or model.joint)
    return replace(NEW, **_DEMONSTRATION) if small else NEW


def prepare(
    source: Source,
    exhibit: Exhibit | None,
    parameters: Mapping[str, float],
    settings: Settings,
    guessed: bool,
    progress: Progress,
    sparing: bool = False,
) -> Setup:
    """Slow. A scheme that does not apply to the model gives way to its default. So do settings that are `NEW`."""
    new = settings is NEW
    work = Work(source, parameters, settings, guessed=guessed)
    settled = settle(work, Request() if new else None, progress=progress, sparing=sparing)
    target = settled.target
    if new and opening_settings(None, target.model) is not NEW:
        settled = settled.with_settings(**_DEMONSTRATION)
    unfit = obstacles(target)
    if guessed or settings.scheme in unfit:
        settled = settled.with_settings(scheme="systematic" if guessed else default_scheme(target))
    settings = settled.work.settings
    try:
        if not target.impossible:
            start_of(target, settings, 0)
    except InputError as error:
        raise error.within(source.name) from None
    sampler = settled.sampler(progress)
    sampler.steps_of(0)  # the first call is slow, and would otherwise fall to the GUI thread
    model = target.model
    _ = model.titles  # likewise
    prepared = Prepared(
        source,
        exhibit,
        target,
        sampler,
        guessed,
        default_scheme(target),
        unfit,
        first_formulas(settled.drawing),
        len(model.graph.unknowns),
        not all(check.right for check in check_guesses(target, progress)),
        _recordable(model),
        {name: variables for name, variables in model.arrays_recorded.items() if len(variables) > 1},
        not model.labelled
        and any((model.graph.kind[array.addresses] == CONSTANT).any() for array in model.graph.cells.arrays.values()),
        bool(pictured(model.graph)),
        bool(Observations(model.graph).size),
        bool(allocation_in(model.graph)),
        bool(counts_of(model.graph)),
        unreached(model.graph),
        most_telling(model),
        settled.notice and f"{settled.notice} Choose others with Run > Record.",
    )
    return Setup(prepared, target.parameters, settings)


def _recordable(model: Model) -> tuple[Recordable, ...]:
    graph = model.graph
    if graph.is_formula:  # it is recorded whole
        return ()
    return (
        *(Recordable(name, len(addresses), False) for name, addresses in unknown_arrays(graph).items()),
        *(Recordable(name, len(graph.cells.arrays[name].addresses), True) for name in derived_arrays(graph)),
        *([Recordable(DEVIANCE, 1, True)] if DEVIANCE not in graph.cells.arrays and can_have_deviance(graph) else []),
    )
