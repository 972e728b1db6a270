"""Setting up a run. The window, the command line and Python all come through here, and so get the same draws."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.deviance import DEVIANCE, with_deviance
from gibbs_core.compile.build import COMPILER
from gibbs_core.compile.runtime.truncated import truncated_root_inverse_gamma
from gibbs_core.diagnose.quantities import unrecorded
from gibbs_core.errors import InputError, Progress, listing, unwatched
from gibbs_core.gradient.tuning import tuned_transition
from gibbs_core.model.model import Model
from gibbs_core.model.recorded import many_labels, top_level, usual_names
from gibbs_core.model.variables import parse_number
from gibbs_core.read.attachments import Attachment
from gibbs_core.read.gallery import gallery
from gibbs_core.read.image_data import with_data
from gibbs_core.read.models import open_source
from gibbs_core.run.run import Run, fits_in_memory, start_of
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.guesses import with_guesses
from gibbs_core.target.opening import open_target
from gibbs_core.target.target import Target
from gibbs_core.updates.nuts import is_clear, take_values
from gibbs_core.updates.schemes import default_scheme
from gibbs_core.work import SUFFIX, Work, open_work

# Hears how the input was taken, as soon as that is known, since it often explains the error that follows.
Note = Callable[[str], None]
NEW = Settings(scheme="")  # the scheme is left to the model
# A third or more of all models need each.
_COMMON_RUNTIME = (tuned_transition, is_clear, take_values, truncated_root_inverse_gamma)
_EARLY_STARTS = 4  # are found while LLVM works. The rest wait until the run is known to fit in memory


def unheard(_text: str) -> None:
    """The notes of work that shows them in another way."""


@dataclass(frozen=True)
class Request:
    """What a user asks of a model, or changes in saved work. Values are as typed, since a start may be a label."""

    parameters: Mapping[str, str] = field(default_factory=dict)
    data: tuple[Attachment, ...] = ()
    inits: tuple[Attachment, ...] = ()
    start: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # those fields of Settings that were given
    monitor: tuple[str, ...] = ()
    estimates: tuple[str, ...] = ()
    evidence: tuple[tuple[str, str], ...] = ()

    def applied_to(self, work: Work) -> Work:
        """All that can be done before the model is read. A saved run stays if its model does."""
        data = with_data(replace(work.source, data=()), self.data) or work.source.data
        source = replace(work.source, data=data, inits=self.inits or work.source.inits)
        if self.settings.get("seed", -1) >= 0 and work.settings is NEW and source.simulates:
            source = replace(source, seed=self.settings["seed"])
        if self.data and not source.takes_data:
            raise InputError(f"Data files are for densities and BUGS models, and {source.name} is a {source.kind}.")
        source = source.observing(self.evidence)
        parameters = {**work.parameters, **{name: parse_number(text, name) for name, text in self.parameters.items()}}
        return replace(
            work,
            source=source,
            parameters=parameters,
            settings=replace(work.settings, **self.settings),
            run=work.run if (source, parameters) == (work.source, work.parameters) else None,
            estimates=tuple(dict.fromkeys((*work.estimates, *self.estimates))),
        )

    def completed(self, settings: Settings, model: Model, is_new: bool) -> Settings:
        """With the start, the monitor, and a chain for each set of inits that was not saved with the chains."""
        start = {name: model.parse(name, text) for name, text in self.start.items()}
        if self.settings.get("step_size") and settings.scheme != "metropolis":
            raise InputError(f"A step size is for the metropolis scheme, and this run's scheme is {settings.scheme}.")
        chains, sets = settings.chains, len(model.inits)
        if sets > 1 and sets != chains and (self.inits or is_new):
            if "chains" not in self.settings:
                chains = sets
            elif self.inits:  # those in the model's own text are not so easily changed
                raise InputError(
                    f"There are {sets} sets of inits for {chains} chains. Give one for each chain, or one for all."
                )
        return replace(
            settings, chains=chains, monitor=self.monitor or settings.monitor, inits={**settings.inits, **start}
        )


@dataclass(frozen=True, eq=False)
class Settled:
    """Work with nothing left to choose, and its target. `notice` says so if memory is too short for every unknown."""

    work: Work
    target: Target
    notice: str = ""

    def with_settings(self, **changes: Any) -> Settled:
        return replace(self, work=replace(self.work, settings=replace(self.work.settings, **changes)))

    @cached_property
    def drawing(self) -> Target:
        """The target whose conditionals are drawn from."""
        return with_guesses(self.target) if self.work.guessed else self.target

    def sampler(
        self, progress: Progress = unwatched, sweeps: int = 0, meanwhile: Callable[[], object] = bool
    ) -> Sampler:
        return Sampler.of(self.drawing, self.work.settings.scheme, progress, sweeps, meanwhile)


def open_model(name_or_path: str) -> tuple[Work, tuple[Path, ...]]:
    """A gallery name, a model's file or saved work. Also gives the files that were read."""
    path, exhibit = Path(name_or_path).expanduser(), gallery().get(name_or_path)
    work = open_work(path) if path.suffix.lower() == SUFFIX else Work(open_source(name_or_path), {}, NEW)
    if exhibit:
        return work, tuple(exhibit.path.with_name(name) for name in (exhibit.path.name, exhibit.data) if name)
    return work, (path.absolute(),)


def target_of(work: Work, monitor: Sequence[str] = (), note: Note = unheard) -> Target:
    target = open_target(work.source, work.parameters, monitor)
    for text in target.model.notes:
        note(text)
    return target


def settle(
    opened: Work,
    request: Request | None = None,
    store_burn_in: bool = True,
    note: Note = unheard,
    progress: Progress = unwatched,
    sparing: bool = False,
) -> Settled:
    """Derive the model, and choose the scheme and what to record, where the work leaves them open.

    If `sparing`, it leaves out very many labels, whose draws would take seconds to make room for.
    """
    work = request.applied_to(opened) if request else opened
    target, notice = target_of(work, (), note), ""
    model, graph = target.model, target.model.graph
    progress(None)
    settings = replace(work.settings, scheme=work.settings.scheme or default_scheme(target))
    if request:
        settings = request.completed(settings, model, is_new=opened.settings is NEW)
    monitor = () if graph.is_formula else settings.monitor  # a joint with no top level is recorded whole
    if sparing and not monitor and (labels := many_labels(graph)):
        others = tuple(name for name in usual_names(graph) if name not in labels)
        if others and not records_too_much(target.recording(others).model, settings, store_burn_in):
            monitor = others
    if not monitor and not work.run and records_too_much(model, settings, store_burn_in):
        monitor = tuple(top_level(graph))
        notice = (
            f"The draws of all {len(model.recorded):,} unknowns would not fit in memory, so the run records "
            f"only {listing(monitor)}."
        )
    if DEVIANCE in settings.monitor:
        target = with_deviance(target)
    if not work.run and work.estimates and (more := unrecorded(target.recording(monitor).model, work.estimates)):
        monitor = (*(monitor or usual_names(graph)), *more)
    settings, target = replace(settings, monitor=monitor), target.recording(monitor)
    return Settled(replace(work, settings=settings), target, notice)


def records_too_much(model: Model, settings: Settings, store_burn_in: bool = True) -> bool:
    """Whether every unknown is to be recorded, and only the top-level ones would fit."""
    if settings.monitor:
        return False
    rows = 2 + (settings.sweeps // settings.thin if store_burn_in else settings.draws)
    if fits_in_memory(len(model.recorded), settings.chains, rows):
        return False
    top = sum(len(model.arrays_recorded.get(name, (name,))) for name in top_level(model.graph))
    return fits_in_memory(top, settings.chains, rows)


def set_up(
    opened: Work, request: Request, store_burn_in: bool = True, note: Note = unheard, compiling: Progress = unwatched
) -> tuple[Work, Run, bool]:
    """The run that is asked for, not yet sampled, and whether it is to be taken as it stands.

    Saved draws are, unless the request is for more. They are dropped if it is for another path.
    """
    settled = settle(opened, request, store_burn_in, note)
    target = settled.target
    work, settings = replace(settled.work, run=None), settled.work.settings
    if settled.notice:
        note(f"{settled.notice} Choose others with --monitor.")
    if work.guessed:
        note("These draws are from the file's own `guess` conditionals, not from the derived ones.")
    chains, starts = 0 if settled.work.run else settings.chains, list[Array]()

    def find_starts() -> None:
        starts.extend(start_of(target, settings, chain) for chain in range(min(chains, _EARLY_STARTS)))

    sampler = settled.sampler(compiling, chains * settings.sweeps, find_starts)
    COMPILER.stock(_COMMON_RUNTIME)
    if settled.work.run and settings.same_path_as(opened.settings):
        run = Run(target, sampler, opened.settings, saved=settled.work.run)
        if run.adopt(settings):
            for text in run.notes:
                note(text)
            return work, run, not request.settings.keys() & {"draws", "burn_in"} and bool(run.kept().size)
    if opened.run:
        note("The options differ from the saved settings, so this is a new run.")
    return work, Run(target, sampler, settings, store_burn_in, starts=starts), False
