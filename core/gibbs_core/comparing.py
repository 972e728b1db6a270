"""From saved or finished runs to their ranking, for the window, the command line and Python."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.observations import Observations
from gibbs_core.assess.scores.fitting import criteria_of
from gibbs_core.assess.scores.matching import Responses
from gibbs_core.assess.scores.ranking import Assessment, Named, Ranking, rank
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.job import Job
from gibbs_core.read.models import Source
from gibbs_core.setup import Request
from gibbs_core.work import Work, open_work
from gibbs_core.work.kept import fits_in, same_run, sweeps_of, unused


@dataclass(frozen=True, eq=False)
class Entrant:
    """One that was `named` by the user must be ranked. One that was only kept in a named file may be passed over."""

    name: str
    fit: Work | Job
    named: bool = True

    @property
    def work(self) -> Work:
        return self.fit.work if isinstance(self.fit, Job) else self.fit


def assess_states(
    source: Source, states: KeptStates, converged: bool, progress: Progress, unit: Array | None = None
) -> Assessment:
    criteria, model = criteria_of(states, converged, progress, unit), states.target.model
    return Assessment(criteria, Responses(model, Observations(model.graph).scored(unit), source.data), converged)


def assess(fit: Work | Job, progress: Progress = unwatched, unit: Array | None = None) -> Assessment:
    """`unit` numbers groups of observations that are to be left out together."""
    job = fit if isinstance(fit, Job) else Job.of(fit, Request(), compiling=progress)
    converged = job.report(progress).verdict.ok is not False
    return assess_states(job.work.source, KeptStates.of(job.run), converged, progress, unit)


def entrants_in(path: Path, name: str = "", progress: Progress = unwatched) -> list[Entrant]:
    """The work's own run, and the fits that are kept with it. A `name` is for its own run."""
    work = open_work(path, progress)
    fits = fits_in(work, name or path.stem, str(path))
    own = next((fit for fit in fits if same_run(fit.work, work)), None)
    kept = [Entrant(fit.name, fit.work, named=False) for fit in fits if fit is not own]
    return [Entrant(name or own.name, own.work), *kept] if own else kept


def compare(entrants: Sequence[Entrant], progress: Progress = unwatched) -> Ranking:
    """Refuses named fits of different data, and anything that leaves fewer than two of the same."""
    distinct: dict[str, Entrant] = {}
    for new in sorted(entrants, key=lambda entrant: not entrant.named):
        twins = (old for old in distinct.values() if same_run(old.work, new.work))
        if new.named or all(sweeps_of(old.work) < sweeps_of(new.work) for old in twins):
            distinct[unused(new.name, distinct)] = new
    if len(distinct) < 2:
        raise InputError("There is only one fit here. Give two or more, or saved work that has kept fits.")
    assessed: list[Named] = []

    def watch(done: float | None) -> None:
        progress(min((len(assessed) + (done or 0)) / len(distinct), 1))

    for name, entrant in distinct.items():
        try:
            assessed.append((name, assess(entrant.fit, watch)))
        except InputError as error:
            raise InputError(error.cause, error.place, name) from None
    several = sum(entrant.named for entrant in entrants) > 1
    ranking = rank(assessed, lambda name, unit: assess(distinct[name].fit, watch, unit), leading=several)
    others = [row for row in ranking.unranked if row.other_data]
    if refused := [row for row in others if len(ranking.alike) < 2 or (several and distinct[row.name].named)]:
        raise InputError(f"Fits of different data cannot be ranked. {' '.join(row.reason for row in refused)}")
    return ranking
