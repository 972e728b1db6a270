"""The Python interface. Its names are used from the package itself, as `gibbs_gui.sample`."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace

from gibbs_core.errors import InputError
from gibbs_core.job import Job
from gibbs_core.run.settings import parse_step_size
from gibbs_core.setup import Request, target_of
from gibbs_core.summarise.homework import is_homework
from gibbs_core.work import open_work
from gibbs_gui.api.arguments import File, Sets, path_of, read_arguments, texts, whole
from gibbs_gui.api.comparison import compare
from gibbs_gui.api.fit import Fit, InputWarning, SamplingError, sampled
from gibbs_gui.cli.checks import Checked
from gibbs_gui.cli.explain import Explanation
from gibbs_gui.cli.prior import prior_check

__all__ = ["Fit", "InputWarning", "SamplingError", "check_priors", "compare", "explain", "load", "sample"]


def sample(
    model: File,
    data: Sets = None,
    inits: Sets = None,
    *,
    parameters: Mapping[str, float] | None = None,
    observe: Mapping[str, object] | None = None,
    draws: float | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    chains: int | None = None,
    seed: int | None = None,
    scheme: str | None = None,
    step_size: float | str | None = None,
    monitor: str | Iterable[str] | None = None,
    estimates: str | Iterable[str] | None = None,
    until_converged: bool = False,
    time_limit: float | None = None,
    checkpoint: bool = True,
) -> Fit:
    """Run chains, with the defaults and the draws of `gibbs-gui sample`.

    `model` is a gallery name, a path or a model's text. `data` and `inits` are paths, data frames, or mappings of
    numbers, lists and arrays, where NaN, None or a mask means missing. A list of `inits` has one set for each chain.
    `observe` gives a network or a table its evidence, as in `{"WetGrass": "yes"}`.

    By default, 4 chains keep 1000 draws each after a burn-in of 1000, from seed 1234, and every unknown is recorded.
    Saved work has its own settings as defaults. Ctrl+C returns the draws so far. Bad input raises InputError.

    `until_converged` extends the run until the verdict passes, for an hour or for `time_limit` seconds. A long run
    keeps a `checkpoint` on disk, from which the same call carries on after a crash.
    """
    counts = {"draws": draws, "burn_in": burn_in, "thin": thin, "chains": chains, "seed": seed}
    settings: dict[str, object] = {name: whole(value, name) for name, value in counts.items() if value is not None}
    if scheme is not None:
        settings["scheme"] = str(scheme)
    if step_size is not None:
        settings["step_size"] = parse_step_size(str(step_size))
    work, request, inputs = read_arguments(model, data, inits, parameters, observe)
    request = replace(
        request, settings=settings, monitor=texts(monitor, "monitor"), estimates=texts(estimates, "estimates")
    )
    with _Notes() as notes:
        job = Job.of(work, request, inputs, note=notes.append)
    return sampled(job, until_converged, time_limit, checkpoint)


def load(path: File) -> Fit:
    """The run in a `.gibbs` file, as it was saved."""
    file = path_of(path)
    work = open_work(file)
    with _Notes() as notes:
        job = Job.of(work, Request(), (file.absolute(),), note=notes.append) if work.run else None
    if job is None or not job.as_saved:
        raise InputError("This work holds no kept draws. Give it to `sample` to run it.", source=str(file))
    return Fit(job)


def explain(
    model: File,
    data: Sets = None,
    inits: Sets = None,
    *,
    parameters: Mapping[str, float] | None = None,
    observe: Mapping[str, object] | None = None,
    homework: bool | None = None,
    transitions: bool = False,
) -> Explanation:
    """Each variable's conditional, and a check of any guesses, as the dictionary of `gibbs-gui explain --json`."""
    work, request, _ = read_arguments(model, data, inits, parameters, observe)
    with _Notes() as notes:
        target, hidden = target_of(request.applied_to(work), note=notes.append), is_homework(work.view, homework)
    return Explanation.of(target, hidden, transitions, work.guessed)


def check_priors(
    model: File,
    data: Sets = None,
    statistics: str | Iterable[str] | None = None,
    *,
    parameters: Mapping[str, float] | None = None,
    seed: int | None = None,
) -> Checked:
    """What the priors imply about the data, with no sampling, as the dictionary of `gibbs-gui prior --json`."""
    work, request, _ = read_arguments(model, data, None, parameters)
    chosen = None if seed is None else whole(seed, "seed")
    with _Notes() as notes:
        return prior_check(request.applied_to(work), chosen, texts(statistics, "statistics"), notes.append)


class _Notes(list[str], AbstractContextManager["_Notes"]):
    """Held until the end of the block, so that each warning points at the user's own line."""

    def __exit__(self, *_: object) -> None:
        for text in self:
            warnings.warn(text, InputWarning, stacklevel=3)
