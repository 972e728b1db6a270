"""The run that `sample`'s options ask for."""

from __future__ import annotations

import re
from argparse import Namespace
from dataclasses import replace

from gibbs_core.compile.schemes import default_scheme
from gibbs_core.errors import InputError, listing
from gibbs_core.model.model import parse_number
from gibbs_core.model.recorded import GraphModel, derived_arrays, top_level, unknown_arrays
from gibbs_core.run.run import Run, fits_in_memory
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.graph import GraphTarget
from gibbs_core.target.guesses import with_guesses
from gibbs_core.target.target import Target
from gibbs_core.work import Work
from gibbs_gui.cli.target import note, target_of, work_of

_PLAIN = ("draws", "burn_in", "thin", "chains", "seed", "scheme")


def plan_run(options: Namespace, store_burn_in: bool) -> tuple[Work, Run, bool]:
    """Also whether the run is to be taken as it stands. Saved draws are, unless an option asks for others."""
    saved, work = work_of(options)
    given = {name: value for name in _PLAIN if (value := getattr(options, name)) is not None}
    target = target_of(work, tuple(options.monitor) or work.settings.monitor)
    settings = replace(work.settings, **{"scheme": work.settings.scheme or default_scheme(target), **given})
    settings = replace(settings, inits={**settings.inits, **_inits(target, options)})
    if isinstance(target, GraphTarget):
        sets = len(work.source.inits)
        if options.inits and sets > 1 and sets != settings.chains:
            if options.chains:
                raise InputError(
                    f"There are {sets} sets of inits for {settings.chains} chains. "
                    "Give one for each chain, or one for all."
                )
            settings = replace(settings, chains=sets)
        settings = replace(settings, monitor=tuple(options.monitor) or settings.monitor)
        if (
            not settings.monitor
            and not saved
            and (monitor := _instead_of_everything(target.model, settings, options.estimate, store_burn_in))
        ):
            settings, target = replace(settings, monitor=monitor), GraphTarget(target.model, monitor=monitor)
    work = replace(work, settings=settings)
    if work.guessed:
        note("These draws are from the file's own `guess` conditionals, not from the derived ones.")
    sampler = Sampler.of(with_guesses(target) if work.guessed else target, settings.scheme)
    if saved and saved.run:
        if (saved.source, saved.parameters) == (work.source, work.parameters):
            run = (
                Run(target, sampler, saved.settings, saved=saved.run) if settings.same_path_as(saved.settings) else None
            )
            if run and run.adopt(settings):
                return work, run, options.draws is None and options.burn_in is None and bool(run.kept().size)
        note("The options differ from the saved settings, so this is a new run.")
    return work, Run(target, sampler, settings, store_burn_in), False


def _inits(target: Target, options: Namespace) -> dict[str, float]:
    model = target.model
    return {
        name: model.variables[model.index(name)].parse(text) if model.is_density else parse_number(text, name)
        for name, text in options.init
    }


def _instead_of_everything(
    model: GraphModel, settings: Settings, estimates: list[str], store_burn_in: bool
) -> tuple[str, ...]:
    """What to record where every unknown is too much for the memory, or too little for the estimates."""
    words = {word for text in estimates for word in re.findall(r"[\w.]+", text)}
    derived = [name for name in derived_arrays(model.graph) if name in words]
    rows = settings.draws + store_burn_in * settings.burn_in // settings.thin
    if fits_in_memory(len(model.variables), settings.chains, rows):
        return (*unknown_arrays(model.graph), *derived) if derived else ()
    top = top_level(model.graph)
    note(f"Every unknown would not fit in memory, so only {listing(top)} will be recorded. Choose with --monitor.")
    return (*top, *derived)
