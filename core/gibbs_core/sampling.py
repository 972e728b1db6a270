"""Taking a job to its end: to its last draw, until it has converged or until time is up, with checkpoints on disk."""

from __future__ import annotations

import hashlib
import json
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from gibbs_core.diagnose.figures import FEWEST_DRAWS
from gibbs_core.diagnose.report import Report
from gibbs_core.diagnose.stopping import (
    OUT_OF_TIME,
    TIME_LIMIT,
    Course,
    as_it_stands,
    check_time_limit,
    ending_note,
    exact_answer,
    look,
    status,
)
from gibbs_core.errors import Cancelled, InputError, Progress, unwatched
from gibbs_core.job import Job
from gibbs_core.run.journal import SHORTEST_GAP, Journal
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.shelf import new_journal, put_back, take
from gibbs_core.setup import Note, unheard
from gibbs_core.work import Work


def key_of(work: Work, *more: object) -> str:
    """Of all that the work's draws depend on. The names of its files are not among it."""
    source, parameters = work.source, {name: float(value) for name, value in work.parameters.items()}
    files = [[(file.content, file.labels) for file in files] for files in (source.data, source.inits)]
    told = (
        source.kind,
        source.text,
        source.seed,
        [*files, *source.evidence],
        parameters,
        asdict(work.settings),
        work.guessed,
        more,
    )
    return hashlib.sha256(json.dumps(told, sort_keys=True).encode()).hexdigest()[:32]


class Sampling:
    """Checkpoints go on the `shelf`, if there is one. They are removed when a `with` block ends with no exception.

    `ending` says why a run that was to converge, or had a time limit, ended where it did.
    """

    def __init__(
        self,
        job: Job,
        until_converged: bool = False,
        time_limit: float | None = None,
        shelf: Path | None = None,
        note: Note = unheard,
    ) -> None:
        default = TIME_LIMIT if until_converged else math.inf
        self._limit = default if time_limit is None else check_time_limit(time_limit)
        self.job = replace(job, as_saved=False, found=None, open_ended=True) if until_converged else job
        self.course = Course(job.run.settings.sweeps) if until_converged else None
        self.ending = ""
        self._shelf, self._note = None if self.job.as_saved else shelf, note
        self._journal: Journal | None = None
        self._exact = job.known
        self._deadline, self._warned = math.inf, False
        self._asked, run = job.run.settings, job.run
        self._from, self._seconds = (run.sweeps, run.rows.first), run.seconds
        self._start = run.values[:, :, run.rows.upto(run.sweeps) - 1].tobytes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._journal and kind:
            put_back(self._journal)
        elif self._journal:
            self._journal.remove()

    def go(self, stop: Callable[[], object] = bool, progress: Progress = unwatched) -> Job:
        """As `Job.sample`. The job that it gives may have another run, and other settings."""
        self._deadline = time.monotonic() + self._limit
        self._resume()

        def watch(done: float | None) -> None:
            if stop():
                raise Cancelled
            progress(done)

        def between_sweeps(done: float | None) -> None:
            self._keep()
            progress(done)

        while True:
            self.job.sample(lambda: stop() or self._is_late, between_sweeps)
            if self.job.run.failure or self.job.as_saved:
                break
            if self.job.finished and self.course and not stop():
                with suppress(Cancelled):
                    if self._look(self.course, watch):
                        continue
            elif not self.job.finished and not stop():
                self._time_is_up(stop)
            break
        return self.job

    @property
    def account(self) -> str:
        """Of a run that has an `ending`."""
        settings = self.job.run.settings
        if settings.burn_in < self._asked.burn_in:
            return f"The time limit cut the burn-in short, at sweep {settings.burn_in:,} of {self._asked.burn_in:,}."
        if self.job.finished:
            return ending_note(self.ending, settings)
        return f"The time limit stopped the run after {self.job.extent}."

    def status(self) -> str:
        run, goal = self.job.run, self.course.goal if self.course else self.job.run.settings.sweeps
        return status(run.sweeps, run.settings.sweeps, goal, run.seconds, self._deadline - time.monotonic())

    def set_aside(self) -> bool:
        """Leaves a checkpoint for the same job to carry on from, if the run was long. Returns whether there is one."""
        journal, self._journal = self._journal, None
        if journal is None:
            return False
        journal.keep(self.job.run, self._notes)
        put_back(journal)
        return journal.exists

    @property
    def _is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    def _look(self, course: Course, progress: Progress) -> bool:
        """Returns whether the run goes on."""
        run = self.job.run

        def report() -> Report:
            self._exact = self._exact or exact_answer(run.target, course.first, run.settings.chains, progress)
            self.job = replace(self.job, known=self._exact)
            self.job = replace(self.job, found=(found := self.job.report(progress)))
            return found

        course, settings = look(course, run.target, run.settings, run.kept(), self.job.quantities, report)
        self.ending = course.ending or (OUT_OF_TIME if self._is_late else "")
        if not self.ending:
            try:
                self._change(settings)
            except InputError as error:  # other programs have taken the memory
                self._note(f"The run cannot be made longer. {error}")
                return False
            self.course = course
        return not self.ending

    def _time_is_up(self, stop: Callable[[], object]) -> None:
        """A burn-in that is not over ends here, so that there are a few draws to report on.

        A run that has got beyond what was asked for is finished as it stands.
        """
        self.ending, run = OUT_OF_TIME, self.job.run
        settings = run.settings
        if self.course and run.sweeps >= self.course.first:
            self._change(as_it_stands(self.course, settings, run.sweeps))
        elif not self.job.draws and not run.warm_up:
            burn_in = min(settings.burn_in, run.sweeps + (settings.burn_in - run.sweeps) % settings.thin)
            self._change(replace(settings, burn_in=burn_in))
            self.job.sample(lambda: self.job.draws * settings.thin >= FEWEST_DRAWS or stop())

    def _change(self, settings: Settings) -> None:
        self._use(self.job.run.carried_on(settings))

    def _use(self, run: Run) -> None:
        work = replace(self.job.work, settings=run.settings)
        self.job = replace(self.job, work=work, run=run, known=self._exact, found=None)

    @cached_property
    def _key(self) -> str:
        job = self.job
        work = replace(job.work, parameters=job.run.target.parameters, settings=self._asked)
        rule = self.course and list(asdict(self.course))
        return key_of(work, job.shown, rule, self._from, self._start.hex(), job.run.fingerprint)

    @property
    def _notes(self) -> dict[str, object]:
        return asdict(self.course) if self.course else {}

    def _resume(self) -> None:
        waiting = False
        with suppress(OSError):
            waiting = bool(self._shelf and os.listdir(self._shelf))
        if not (self._shelf and waiting):
            return
        journal = take(self._shelf, self._key, self._seconds)
        if not journal.exists:
            return
        self._journal, old = journal, self.job.run
        with suppress(InputError):
            if (entry := journal.read(self._asked)) and (run := entry.run_on(old.target, old.sampler)):
                self._use(run)
                self.course = Course(**entry.notes) if self.course else None
                self._note(f"Carrying on from a checkpoint of this run, at sweep {run.sweeps:,}.")
                return
        journal.remove()
        self._note("A checkpoint of this run cannot be used, so it begins again.")

    def _keep(self) -> None:
        run = self.job.run
        if self._journal is None and self._shelf and run.seconds - self._seconds >= SHORTEST_GAP:
            self._journal = new_journal(self._shelf, self._key, self._seconds)
        if (journal := self._journal) and journal.is_due(run.seconds):
            if journal.trouble and not self._warned:
                self._warned = True
                self._note(f"No checkpoint can be written in {self._shelf}: {journal.trouble}. The run goes on.")
            journal.keep(run, self._notes)
