"""The draws of one run, and what can be done with them."""

from __future__ import annotations

import os
import signal
import warnings
from collections.abc import Iterable, Iterator, KeysView
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gibbs_core.assess.draws import replayed_sites
from gibbs_core.diagnose.stopping import PASSED
from gibbs_core.diagnose.verdict import Verdict
from gibbs_core.errors import InputError, listing, suggestion
from gibbs_core.export.arrays import Gathered, array_of, gather
from gibbs_core.export.as_arviz import as_arviz
from gibbs_core.export.draws import Draws
from gibbs_core.job import Job
from gibbs_core.output import write
from gibbs_core.read.data import from_python, read_data
from gibbs_core.sampling import Sampling
from gibbs_core.setup import Request
from gibbs_gui.api.arguments import File, Values, path_of, seconds, texts, whole
from gibbs_gui.cli.assessment import Assessment
from gibbs_gui.cli.checks import Checked
from gibbs_gui.cli.output import progress_line
from gibbs_gui.cli.running import checkpoint_folder
from gibbs_gui.cli.signals import caught
from gibbs_gui.cli.summary import Summary
from gibbs_gui.cli.window import missing_library

if TYPE_CHECKING:
    from gibbs_gui.cli.predict import Predicted


class InputWarning(UserWarning):
    """The input was taken in a way that might not be expected. These are the command line's notes."""


class SamplingError(InputError):
    """A chain could not go on. `fit` holds the draws that were kept before it failed, if there are any."""

    fit: Fit | None = None


class _NotRecorded(InputError, KeyError):
    pass


class Fit:
    """It never changes, so it can be shared between threads. It pickles, and prints as its summary."""

    def __init__(self, job: Job) -> None:
        self._job = job.done()
        self._draws = job.exported()  # now, while no other thread can be using the run
        self._work, self._inputs = self._job.work, job.inputs
        self._monitor = tuple(job.run.target.model.names[i] for i in job.shown)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A new array of the draws of a variable, an element or an estimate, shaped (chain, draw, ...)."""
        job, draws = self._job, self._draws
        model = draws.target.model
        if name in self._arrays:
            return self._arrays[name].whole(draws.kept)
        if name in self._elements:
            return array_of(model, name, {self._elements[name]: ()}, [draws.kept]).whole(draws.kept)
        for quantity in job.quantities:
            if quantity.name == name:
                return np.array(quantity.draws(job.run.target, job.run.kept()), float)
        if name in draws.sampler.program.totals and draws.states:
            return replayed_sites(draws.states, name)
        raise _NotRecorded(
            f"There are no draws of '{name}'.{suggestion(str(name), self)} The run recorded {listing(self)}. "
            "Choose others with `monitor`."
        )

    def mean(self, name: str) -> NDArray[Any]:
        """The mean of a variable or an array. That of a lattice is at hand even if its draws were not recorded."""
        if name in self._job.means:
            return self._job.means[name].copy()
        return np.asarray(self[name].mean(axis=(0, 1)))

    def keys(self) -> KeysView[str]:
        """The names of the recorded variables and arrays."""
        return self._arrays.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __contains__(self, name: object) -> bool:
        return name in self._arrays or name in self._elements or any(q.name == name for q in self._job.quantities)

    @property
    def summary(self) -> dict[str, dict[str, Any]]:
        """The figures of each element and estimate, as in `--json`. They are worked out when first asked for."""
        return self._summary.figures

    @property
    def exact(self) -> dict[str, dict[str, float | None]]:
        """The true `mean` and `sd` of each element for which they can be found with no sampling, as in `--json`."""
        return self._summary.exact

    @property
    def acceptance(self) -> dict[str, dict[str, float | None]]:
        """Under the metropolis scheme, each element's acceptance `rate` and `step_size`, as in `--json`."""
        return self._summary.acceptance

    @property
    def verdict(self) -> Verdict:
        """Whether to trust the run: `ok`, `reasons` and `text`."""
        return self._summary.verdict

    @cached_property
    def fit(self) -> Assessment:
        """The deviance, DIC, WAIC and PSIS-LOO, as the dictionary of `--fit`. It prints as their table."""
        return Assessment.of(self._draws, self.verdict)

    def check(self, statistics: str | Iterable[str] | None = None) -> Checked:
        """Predictive checks and prior sensitivity, as the `checks` of `--fit`. `statistics` are as in `--check`."""
        return Checked.of(self._draws, texts(statistics, "statistics"), self.verdict)

    def predict(self, new: Values) -> Predicted:
        """Predictions for new rows of covariates, from a file, a data frame or a mapping. It prints as their table."""
        from gibbs_gui.cli.predict import Predicted

        files = (path_of(new).absolute(),) if isinstance(new, str | os.PathLike) else ()
        rows = read_data(files[0]) if files else from_python(new, "the new rows")
        return Predicted(self._job, self._draws.states, rows, self.verdict.ok is not False, files)

    @property
    def finished(self) -> bool:
        """False if the run was stopped before it had all the draws that were asked for."""
        return self._job.finished

    @property
    def settings(self) -> dict[str, Any]:
        """The `draws`, `burn_in`, `thin`, `chains`, `seed`, `scheme` and any `step_size` that give these draws."""
        names = ("draws", "burn_in", "thin", "chains", "seed", "scheme", "step_size")
        return {name: value for name in names if (value := getattr(self._work.settings, name)) is not None}

    def extend(
        self,
        draws: float = 0,
        *,
        until_converged: bool = False,
        time_limit: float | None = None,
        checkpoint: bool = True,
    ) -> Fit:
        """A new fit, with this many more draws in each chain. They are those that a longer run would have given."""
        if (more := whole(draws, "draws")) < (0 if until_converged else 1):
            raise InputError(f"draws must be at least 1, not {more}.")
        return sampled(self._job.extended(more), until_converged, time_limit, checkpoint)

    def save(self, path: File, *, keep_burn_in: bool = False) -> None:
        """Write the draws as .csv, .npz, .nc or .coda, a report as .html, or all the work as .gibbs.
        A .png or .jpg is the mean of a lattice.

        It refuses to replace one of the work's own files, or a saved run that this one does not continue.
        """
        with progress_line("Writing") as progress:
            write(self._job, path_of(path), keep_burn_in, progress)

    def to_arviz(self) -> Any:
        """The groups of a .nc file, with elements counted from 1. Needs ArviZ."""
        with progress_line("Gathering") as progress:
            return as_arviz(self._draws, progress)

    def show(self) -> None:
        """Open the window on a copy of this run. Returns when it is closed."""
        try:
            from gibbs_gui.app import show
        except ImportError as error:
            raise InputError(missing_library(str(error))) from None
        show(self._work)

    def __repr__(self) -> str:
        return self._summary.as_text()

    def _repr_html_(self) -> str:
        return self._summary.as_html()

    def __getstate__(self) -> dict[str, Any]:
        """A kernel belongs to its process, so the job is set up again when it is needed."""
        return {
            name: value for name, value in vars(self).items() if name in ("_work", "_inputs", "_monitor", "_summary")
        }

    @cached_property
    def _job(self) -> Job:
        return Job.of(self._work, Request(monitor=self._monitor), self._inputs).done()

    @cached_property
    def _draws(self) -> Draws:
        return self._job.exported()

    @cached_property
    def _arrays(self) -> dict[str, Gathered]:
        return {array.name: array for array in gather(self._draws.target.model, self._draws.kept)}

    @cached_property
    def _elements(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self._draws.target.model.names)}

    @cached_property
    def _summary(self) -> Summary:
        return Summary.of(self._job)


def sampled(job: Job, until_converged: bool, time_limit: float | None, checkpoint: bool) -> Fit:
    """Ctrl+C is taken over only from Python's own handler. One that the user has set is theirs."""
    pressed: list[int] = []
    notes: list[str] = []
    shelf = checkpoint_folder() if checkpoint else None
    sampling = Sampling(job, until_converged, seconds(time_limit, "time_limit"), shelf, notes.append)
    ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    with caught([signal.SIGINT] if ours else [], pressed.append), sampling, progress_line(sampling.status) as progress:
        job = sampling.go(pressed.__len__, progress)
        fit = Fit(job) if job.draws else None
        if pressed and fit is None:
            sampling.set_aside()  # nothing else is left of a long burn-in
    for text in notes if sampling.ending in ("", PASSED) else [*notes, sampling.account]:
        warnings.warn(text, InputWarning, stacklevel=3)
    if isinstance(failure := job.run.failure, InputError):
        error = SamplingError(failure.cause, failure.place, failure.source)
        error.fit = fit
        raise error
    if failure:
        raise failure
    if fit is None:
        raise KeyboardInterrupt
    if pressed:
        warnings.warn(f"Interrupted after {job.extent}. `extend` carries the run on.", stacklevel=3)
    return fit
