"""Writing a job to a file. The extension picks between saved work, a report, an image and the formats of the draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gibbs_core.atomic import check_writable
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.export import FORMATS, check_destination, export
from gibbs_core.export.as_image import IMAGES, pictured_lattice, write_image
from gibbs_core.job import Job
from gibbs_core.overwrite import refuse_input, refuse_loss
from gibbs_core.read.data import DataFile
from gibbs_core.run.means import kept_mean
from gibbs_core.work import SUFFIX, save_work

REPORT = ".html"


def is_work(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def is_report(path: Path) -> bool:
    return path.suffix.lower() == REPORT


def is_image_file(path: Path) -> bool:
    return path.suffix.lower() in IMAGES


def check_place(path: Path) -> None:
    """All that can be checked before the model is read."""
    if is_work(path) or is_report(path) or is_image_file(path):
        check_writable(path)
    elif path.suffix.lower() in FORMATS:
        check_destination(path)
    else:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join([*FORMATS, REPORT])} or {SUFFIX}.")


def check_output(job: Job, path: Path, open_ended: bool = False) -> None:
    """Before sampling: refuse what `write` would refuse after it. An `open_ended` run may get any length."""
    refuse_input(path, job.work.source, job.inputs)
    if is_work(path):
        refuse_loss(path, job.saved(), open_ended or not job.as_saved, open_ended)
    elif is_image_file(path):
        pictured_lattice(job.run.target.model)
    elif not is_report(path):
        check_destination(path, job.exported().target.model)


def write(
    job: Job,
    path: Path,
    keep_burn_in: bool = False,
    progress: Progress = unwatched,
    statistics: Sequence[str] = (),
    new: DataFile | None = None,
) -> None:
    """A report takes in the typed predictive checks in `statistics`, and predictions for the `new` rows."""
    check_place(path)
    refuse_input(path, job.work.source, job.inputs)
    if is_report(path):
        from gibbs_core.reporting import write_report  # which is slow to import

        write_report(job, path, progress, statistics, new)
    elif is_image_file(path):
        model = job.run.target.model
        write_image(model, kept_mean(job.run, pictured_lattice(model).name), path)
    elif is_work(path):
        work = job.saved()
        if old := refuse_loss(path, work, open_ended=job.open_ended):
            estimates = tuple(dict.fromkeys(old.estimates + work.estimates))
            work = replace(work, view=work.view or old.view, estimates=estimates)
        save_work(work, path, progress)
    else:
        export(job.exported(keep_burn_in), path, progress)
