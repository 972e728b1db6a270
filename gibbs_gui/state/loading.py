"""From a name, a file or edited text to a setup. All of it is slow, and runs on the loader's thread."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gibbs_core.assess.deviance import DEVIANCE, can_have_deviance
from gibbs_core.errors import InputError, Progress
from gibbs_core.read.bugs.grammar import read_script
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import Source, open_source
from gibbs_core.read.values import Element, Values
from gibbs_core.run.run import Run
from gibbs_core.setup import NEW
from gibbs_core.work import EXHIBIT, Work, open_work
from gibbs_gui.state.setup import Setup, prepare
from gibbs_gui.state.sliding import with_constants


@dataclass(frozen=True)
class Reopened:
    """Work that was saved before its model could run has an `error` in place of a setup."""

    work: Work
    setup: Setup | None
    run: Run | None = None
    error: InputError | None = None
    path: Path | None = None
    stamp: object = None


@dataclass(frozen=True)
class Revised:
    """The same model with other data, or why that cannot be."""

    setup: Setup | None
    error: InputError | None = None


def stamp_of(path: Path) -> object:
    """It changes whenever the file is written."""
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size, status.st_ino
    return None


def reopen(path: Path, progress: Progress) -> Reopened:
    stamp = stamp_of(path)
    return replace(resume(open_work(path, progress), progress), path=path, stamp=stamp)


def resume(work: Work, progress: Progress) -> Reopened:
    name = work.source.name
    unedited = not work.view and name in gallery() and work.source == open_source(name)  # saved with no window
    exhibit = gallery().get(name if unedited else str(work.view.get(EXHIBIT)))
    settings = work.settings if work.settings.scheme else NEW  # it was saved before it had ever run
    try:
        setup = prepare(work.source, exhibit, work.parameters, settings, work.guessed, progress)
    except InputError as error:
        if work.run:
            raise
        return Reopened(work, None, error=error)
    run = Run(setup.prepared.target, setup.prepared.sampler, setup.settings, saved=work.run) if work.run else None
    return Reopened(work, setup, run)


def edited(old: Setup | None, source: Source, guessed: bool, progress: Progress) -> Setup:
    """It keeps the run's settings, and each parameter whose default is unchanged. Its start is that in the text."""
    source = source.without_stale_evidence()
    if old is None:
        return prepare(source, None, {}, NEW, guessed, progress, sparing=True)
    exhibit = old.prepared.exhibit if source == old.prepared.source else None
    settings = replace(old.settings, first_start={}, inits={}, monitor=_still_named(old.settings.monitor, source))
    if kept := kept_parameters(old, source):
        with suppress(InputError):  # the new text may not allow the old values
            return prepare(source, exhibit, kept, settings, guessed, progress, sparing=True)
    return prepare(source, exhibit, {}, settings, guessed, progress, sparing=True)


def revised(old: Setup | None, source: Source, moves: Mapping[Element, float], progress: Progress) -> Revised:
    """It keeps the start too, so that the run meets the same random numbers from the same place."""
    try:
        source = Values(source).moved(moves) if moves else source
        if old is None:
            return Revised(edited(None, source, False, progress))
        exhibit, guessed = old.prepared.exhibit, old.prepared.guessed
        with suppress(InputError):  # what was unknown, and had a start, may now be observed
            return Revised(prepare(source, exhibit, kept_parameters(old, source), old.settings, guessed, progress))
        return Revised(edited(old, source, guessed, progress))
    except InputError as error:
        return Revised(None, error)


def slid(old: Setup, constants: Mapping[str, float], progress: Progress) -> Revised:
    return Revised(with_constants(old, constants, progress))


def kept_parameters(old: Setup, source: Source) -> dict[str, float]:
    """Those that the user has moved, and whose defaults are the same in this text."""
    if source == old.prepared.source:
        return dict(old.parameters)
    defaults = old.model.defaults
    moved = {name: value for name, value in old.parameters.items() if value != defaults[name]}
    now = source.read().defaults if moved else {}
    return {name: value for name, value in moved.items() if now.get(name) == defaults[name]}


def _still_named(monitor: tuple[str, ...], source: Source) -> tuple[str, ...]:
    with suppress(InputError):  # `prepare` reports it, naming the file
        defined = {statement.name for statement in read_script(source.text).statements} if monitor else set()
        defined |= {DEVIANCE} if DEVIANCE in monitor and can_have_deviance(source.read().graph) else set()
        return tuple(name for name in monitor if name.partition("[")[0] in defined)
    return ()
