"""`gibbs-gui predict`, and its result as JSON, as text and for Python."""

from __future__ import annotations

import os
import textwrap
from argparse import Namespace
from collections.abc import Iterator, KeysView
from functools import cached_property
from pathlib import Path
from typing import Any

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.new_rows.prediction import ROUGH, Prediction, check_table_path
from gibbs_core.assess.new_rows.rows import Extended, Rows
from gibbs_core.errors import InputError
from gibbs_core.job import Job
from gibbs_core.output import is_work
from gibbs_core.overwrite import refuse_input
from gibbs_core.read.data import DataFile, read_data
from gibbs_core.read.models import Source
from gibbs_core.setup import Request, open_model
from gibbs_gui.cli.output import note, notebook_table, plain, progress_line, say, say_json, table

_MOST_PRINTED = 200


class Predicted:
    """Predictions for new rows, which are numbered from 1. It prints as their table."""

    def __init__(
        self, job: Job, states: KeptStates | None, new: DataFile, converged: bool, inputs: tuple[Path, ...] = ()
    ) -> None:
        if states is None:
            raise job.run.target.impossible or InputError("There are no kept draws to predict from.")
        self._source: Source = job.work.source
        self._inputs = (*job.inputs, *inputs)
        with progress_line("Predicting") as progress:
            self._made = Prediction(self._source, states, new, job.run.settings.seed, progress)
        self.notes = [*self._made.notes, *([] if converged else [ROUGH])]

    def __getitem__(self, name: str) -> Array:
        """The draws of a response's new observations, shaped (chain, draw, row, ...)."""
        with progress_line("Predicting") as progress:
            return self._made.draws(name, False, progress)

    def expected(self, name: str) -> Array:
        """The draws of its expected value. For a category, those of each one's chance, along a last axis."""
        with progress_line("Predicting") as progress:
            return self._made.draws(name, True, progress)

    def keys(self) -> KeysView[str]:
        return self._made.responses.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    @cached_property
    def summary(self) -> dict[str, dict[str, Any]]:
        """The figures of each new observation, with those of its `expected` value or its `probabilities`."""
        return self._made.summary()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as .csv or .tsv."""
        refuse_input(place := Path(path).expanduser(), self._source, self._inputs)
        with progress_line("Writing") as progress:
            self._made.save(place, progress)

    def as_json(self) -> dict[str, object]:
        made = self._made
        return {"rows": made.count, "draws": made.kept.count, "summary": self.summary, "notes": self.notes}

    def _shown(self) -> tuple[list[list[str]], list[str]]:
        made, cut = self._made, self._made.lines > _MOST_PRINTED
        words = (
            [f"These are the first {_MOST_PRINTED} of {made.lines:,} lines. Save the table to see all."] if cut else []
        )
        lines = map(made.cells, range(min(made.lines, _MOST_PRINTED)))
        return [made.headings, *lines], [made.meaning, *self.notes, *words]

    def __repr__(self) -> str:
        rows, words = self._shown()
        return plain("\n".join([table(rows), "", *(textwrap.fill(text, 100) for text in words)]))

    def _repr_html_(self) -> str:
        rows, words = self._shown()
        return notebook_table(rows, " ".join(words))


def new_rows_for(job: Job, name: str, *outs: Path | None) -> DataFile:
    """Refuses a mistake, before any time is spent on sampling."""
    new = read_data(path := Path(name).expanduser())
    for out in filter(None, outs):
        refuse_input(out, job.work.source, [path])
    Extended(Rows(job.work.source, job.run.target.model, new.arrays), new)
    return new


def main(options: Namespace) -> int:
    if not is_work(Path(options.work)):
        raise InputError(f"{options.work} is not saved work. Save a run first: gibbs-gui sample MODEL --out work.gibbs")
    path, out = Path(options.data).expanduser(), options.out and Path(options.out).expanduser()
    work, inputs = open_model(options.work)
    if out:
        check_table_path(out)
        refuse_input(out, work.source, (*inputs, path))
    new, job = read_data(path), Job.of(work, Request(), inputs)
    states = job.exported().states
    found = Predicted(job, states, new, states is None or job.report().verdict.ok is not False)
    if out:
        found.save(out)
        note(f"Wrote {out}.")
    if options.json:
        say_json(found.as_json())
    else:
        say(repr(found))
    return 0
