"""A run with no window: sampling it and summing it up, for the command line and for Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.evidence import Finding, too_brief
from gibbs_core.diagnose.quantities import Quantity, estimate, quantities
from gibbs_core.diagnose.report import Report, report
from gibbs_core.diagnose.stopping import exact_answer
from gibbs_core.diagnose.trail import Ends
from gibbs_core.diagnose.verdict import Verdict
from gibbs_core.errors import Cancelled, InputError, Progress, unwatched
from gibbs_core.exact.answer import Exact
from gibbs_core.exact.solve import SLIGHT, solve
from gibbs_core.export.draws import Draws
from gibbs_core.run.means import kept_mean
from gibbs_core.run.run import Run
from gibbs_core.setup import Note, Request, set_up, unheard
from gibbs_core.work import Work

# It goes in the notes, so that the draws of a run that failed are never called converged, even when reopened.
_FAILED = "The run failed, so its draws may not be from the posterior."


@dataclass(frozen=True, eq=False)
class Job:
    """`shown` lists the variables to report and export, if not all that the run records.

    The exact answer may be `known` already, and the report on these very draws `found`.
    """

    work: Work
    run: Run
    as_saved: bool
    quantities: Sequence[Quantity]
    shown: list[int]
    inputs: tuple[Path, ...]
    known: Exact | None = None
    found: Report | None = None
    open_ended: bool = False  # it was run until converged
    _reports: dict[int, Report] = field(default_factory=dict, init=False)  # by the run's length

    @classmethod
    def of(
        cls,
        opened: Work,
        request: Request,
        inputs: tuple[Path, ...] = (),
        store_burn_in: bool = True,
        note: Note = unheard,
        compiling: Progress = unwatched,
    ) -> Job:
        work, run, as_saved = set_up(opened, request, store_burn_in, note, compiling)
        model, estimates = run.target.model, list(work.estimates)
        for text in opened.estimates:
            try:
                estimate(model, text)
            except InputError as error:
                if text not in request.estimates:
                    estimates.remove(text)
                    note(f"A saved estimate is left out. {error}")
        shown = [model.index(name) for name in dict.fromkeys(request.monitor)] if not model.monitor else []
        wanted = [q for q in quantities(model, estimates) if not shown or q.variable in (None, *shown)]
        return cls(work, run, as_saved, wanted, shown, inputs)

    @property
    def draws(self) -> int:
        """Kept so far, in each chain."""
        return len(self.run.kept_rows())

    @property
    def finished(self) -> bool:
        return self.run.sweeps >= self.run.settings.sweeps

    @property
    def extent(self) -> str:
        run = self.run
        return f"sweep {run.sweeps:,} of {run.settings.sweeps:,}, with {self.draws:,} kept draws a chain"

    def sample(self, stop: Callable[[], object] = bool, progress: Progress = unwatched) -> None:
        """It ends between two sweeps, so the draws so far are whole: when done, on `stop`, or with `run.failure`."""

        def watch(done: float | None) -> None:
            if stop():
                raise Cancelled
            progress(done)

        try:
            if not self.as_saved:
                self.run.finish(watch)
        except Cancelled:
            pass
        except Exception as error:
            self.run.failure = error

    def saved(self) -> Work:
        return self.work if self.work.run else replace(self.work, run=self.run.saved(), notes=self._notes)

    @property
    def _notes(self) -> str:
        failure, notes = self.run.failure, self.work.notes
        return f"{notes}\n\n{_FAILED} {failure}".lstrip() if failure else notes

    def done(self) -> Job:
        """With its run saved once and for all, after which the job can be shared between threads."""
        return replace(self, work=self.saved())

    def extended(self, draws: int) -> Job:
        """A job with a run of its own, which is to keep this many more draws."""
        work = self.saved()
        settings = replace(work.settings, draws=self.draws + draws)
        run = Run(self.run.target, self.run.sampler, work.settings, saved=work.run)
        if not run.adopt(settings):
            raise InputError("These draws cannot be carried on. Sample the model again.")
        work = replace(work, settings=settings, run=None)
        return replace(self, work=work, run=run, as_saved=False, known=None, found=None)

    @cached_property
    def exact(self) -> Exact:
        run = self.run
        if self.known:
            return self.known
        if too_brief(run.kept()):
            return solve(run.target, budget=SLIGHT)
        return exact_answer(run.target, run.sweeps, run.settings.chains)

    @cached_property
    def means(self) -> dict[str, Array]:
        """Of each lattice whose draws are not recorded, if this sampler made any of them."""
        with suppress(InputError):
            return {name: kept_mean(self.run, name) for name in self.run.sampler.program.totals}
        return {}

    def report(self, progress: Progress = unwatched) -> Report:
        if self.found:
            return self.found
        if self.run.sweeps not in self._reports:
            self._reports[self.run.sweeps] = self._report(progress)
        return self._reports[self.run.sweeps]

    def _report(self, progress: Progress) -> Report:
        run, exact = self.run, self.exact
        ends, guessed = Ends.of(run), self.work.guessed
        found = report(run.target, run.settings, exact, run.kept(), self.quantities, 1, progress, ends, guessed)
        noted = re.findall(f"^{_FAILED}.*", self._notes, re.MULTILINE) if not self.finished else []
        if not (noted and (run.failure or self.as_saved)):
            return found
        reason = noted[-1]
        return replace(found, verdict=Verdict(False, Finding(reason), (reason, *found.verdict.reasons)))

    def exported(self, burn_in: bool = False) -> Draws:
        draws = Draws.of(self.run).with_burn_in() if burn_in else Draws.of(self.run)
        return draws.only(self.shown) if self.shown else draws
