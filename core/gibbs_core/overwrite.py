"""What a write must never replace: the files that the work was read from, and a saved run that it does not continue."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from gibbs_core.errors import InputError, listing
from gibbs_core.read.attachments import data_from
from gibbs_core.read.models import Source, open_source
from gibbs_core.run.saved import Rows, SavedRun
from gibbs_core.work import SUFFIX, Work, open_work


def refuse_input(path: Path, source: Source, inputs: Iterable[Path] = ()) -> None:
    """`inputs` are the files that `source` was read from, where they are known. Saved work knows only their names.

    Saved work may be written over itself, as far as `refuse_loss` allows.
    """
    doomed = [path]
    with suppress(OSError):
        doomed += path.iterdir()
    for own in inputs:
        if own.suffix.lower() == path.suffix.lower() == SUFFIX:
            continue
        for file in doomed:
            with suppress(OSError):
                if file.samefile(own):
                    raise InputError(
                        f"Cannot write {path}: that would replace {own}, which this work reads. Choose another name."
                    )
    target = Path(os.path.realpath(path))
    if target.suffix.lower() == SUFFIX != path.suffix.lower():
        raise InputError(f"Cannot write {path}: it is a link to the saved work {target}. Choose another name.")
    if _holds_part_of(target, source):
        raise InputError(f"Cannot write {path}: this work was read from that file. Choose another name.")


def _holds_part_of(path: Path, source: Source) -> bool:
    """A name alone is not enough, since out/trial.csv may well hold the draws for in/trial.csv."""
    name = path.name.casefold()
    contents = [file.content for file in (*source.data, *source.inits) if file.name.casefold() == name]
    with suppress(InputError, OSError):
        if name == source.name.casefold() and path.is_file() and open_source(str(path)).text == source.text:
            return True
        return bool(contents) and path.is_file() and data_from(path)[0].content in contents
    return False


def refuse_loss(path: Path, work: Work, planned: bool = False, open_ended: bool = False) -> Work | None:
    """Saved work gives way only to the same run, as long or longer, with its notes. Returns what is saved there.

    If `planned`, the work has yet to be run to the end of its settings, and is judged by where it will get to.
    An `open_ended` run goes on until it has converged, and may be thinned on the way.
    """
    try:
        with path.open("rb") as file:
            if file.read(2) != b"PK":  # no archive, not even a damaged one
                return None
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"Cannot replace {path}: {error.strerror}. Choose another name.") from None
    try:
        old = open_work(path)
    except InputError as error:
        raise InputError(f"Cannot replace {path}, which may hold a run. {error.cause} Choose another name.") from None
    if lost := _loss(*(_thinned_alike(old, work, planned) if open_ended else (old, work)), planned):
        raise InputError(f"Cannot replace {path}: it holds {lost}. Choose another name, or delete it first.")
    return old


def _thinned_alike(old: Work, new: Work, planned: bool) -> tuple[Work, Work]:
    before, after = old.settings, new.settings
    if old.run and planned and before.thin % after.thin == 0:
        as_far = replace(after, draws=before.draws + old.run.sweeps, burn_in=before.burn_in, thin=before.thin)
        return old, replace(new, settings=as_far, run=new.run if before.thin == after.thin else None)
    if old.run and after.thin % before.thin == 0 == (after.burn_in - before.burn_in) % before.thin:
        rows = Rows(old.run.first_row, before.thin).carried_on(after.burn_in, after.thin)
        return replace(old, settings=after, run=old.run.rearranged(before.thin, rows)), new
    return old, new


def _loss(old: Work, new: Work, planned: bool) -> str | None:
    """A run may live on as a kept fit, and a kept fit as the run."""
    lost = _lost_run(old, new, planned)
    if lost and not _is_kept(old, new):
        return lost
    if old.notes.strip() not in new.notes:
        return "notes that would be lost"
    if old.lesson and not new.lesson:
        return "a lesson that would be lost"
    if "draft" in old.view and not new.view:
        return "edits to the model that would be lost"
    gone = [fit.name for fit in old.fits if not _is_kept(fit.work, new) and _lost_run(fit.work, new)]
    return f"kept fits that would be lost ({listing(gone)})" if gone else None


def _is_kept(old: Work, new: Work) -> bool:
    return any(not _lost_run(old, fit.work) for fit in new.fits)


def _lost_run(old: Work, new: Work, planned: bool = False) -> str | None:
    if _content(old.source) != _content(new.source):
        return "saved work with another model, data or inits"
    if old.run is None or old.run.values.shape[2] < 2:
        return None
    if not (_same_parameters(old, new) and old.guessed == new.guessed and old.settings.same_path_as(new.settings)):
        return "a saved run with other settings"
    rows, stored = Rows(old.run.first_row, old.settings.thin), old.run.values.shape[2]
    if (new.settings.burn_in - rows.first) % rows.thin:
        return "a saved run that kept other sweeps"
    if rows.upto(new.settings.sweeps) < min(stored, rows.upto(old.settings.sweeps)):
        return "a longer run"
    reached = max(new.run.values.shape[2] if new.run else 0, rows.upto(new.settings.sweeps) if planned else 0)
    if reached < stored:
        return "a longer run"
    if new.run and not _continues(old.run, new.run):
        return "a saved run with other draws"
    return None


def _content(source: Source) -> tuple[object, ...]:
    """Without the files' names, on which no draw depends."""
    contents = ([file.content for file in files] for files in (source.data, source.inits))
    return source.kind, source.text, source.evidence, *contents


def _same_parameters(old: Work, new: Work) -> bool:
    """Either may leave out those that are at their defaults."""
    if old.parameters.keys() == new.parameters.keys():
        return old.parameters == new.parameters
    defaults = new.source.read(new.parameters).defaults
    return {**defaults, **old.parameters} == {**defaults, **new.parameters}


def _continues(old: SavedRun, new: SavedRun) -> bool:
    """As far as both have got."""
    rows = min(old.values.shape[2], new.values.shape[2])
    return (old.variables, old.first_row) == (new.variables[: len(old.variables)], new.first_row) and all(
        np.array_equal(before[:, :rows], after[:, :rows], equal_nan=True)
        for before, after in zip(old.values, new.values, strict=False)
    )
