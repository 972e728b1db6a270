"""What a report says. A part that cannot be worked out gives its reason, and the rest is still written."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np

from gibbs_core.algebra.printing import figure, to_text
from gibbs_core.assess.checks.checking import Checks, Choice, page_of, prior_sensitivity
from gibbs_core.assess.checks.sensitivity import Sensitivities
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.new_rows.prediction import ROUGH, Prediction
from gibbs_core.assess.observations import Observations
from gibbs_core.assess.scores import criteria, ranking
from gibbs_core.comparing import Entrant, assess_states, compare
from gibbs_core.diagnose import table
from gibbs_core.diagnose.orders import compare_orders, telling_pair
from gibbs_core.diagnose.report import Report
from gibbs_core.errors import InputError, Progress, listing
from gibbs_core.job import Job
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.model import Model
from gibbs_core.read.cells import split_cells
from gibbs_core.read.data import DataFile
from gibbs_core.read.models import UNTITLED, Source
from gibbs_core.read.values import unedited
from gibbs_core.reporting.drawing import DrawnGraph, Plot, graph_of
from gibbs_core.reporting.plots import chart_plot, data_plot, draws_plots, intervals_plot
from gibbs_core.summarise.diagram import diagram_of
from gibbs_core.target.alone.target import TypedTarget, lacks_joint
from gibbs_core.updates.schemes import SCHEMES
from gibbs_core.work import KeptFit, Work
from gibbs_core.work.kept import own_lines, twin_of

MOST_ROWS, OPEN_ROWS, MOST_LETTERS = 5_000, 40, 30_000
_MOST_TRACES, _MOST_ARRAYS, _MOST_CHECKS, _SHORT = 10, 6, 3, 4
_MOST_PREDICTIONS, _THIS = 200, "this model"
_DATA_HEADINGS = ("", "role", "size", "missing", "least", "median", "greatest", "mean", "sd")


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Part:
    """Of the section on the fit."""

    title: str
    sentences: Sequence[str]
    table: Table | None = None
    plots: Sequence[Plot] = ()
    texts: Sequence[tuple[str, str]] = ()  # captions, and lines of a model


@dataclass
class Contents:
    """`summary` is shown, `further` rows are folded away, and some may be `omitted`.

    `changed` lists the parameters that were not as in the `text`. The misfits and conflicts go under the verdict.
    """

    name: str
    notes: str
    report: Report
    text: str
    changed: str
    cells: Table | None
    graph: DrawnGraph | None
    data: Table
    data_notes: list[str]
    picture: Plot | None
    settings: list[tuple[str, str]]
    summary: Table
    further: Table
    omitted: int
    traces: list[tuple[str, Plot, Plot]]
    intervals: list[Plot]
    fit: list[Part] = field(default_factory=list)
    criteria: criteria.Criteria | None = None
    checked: bool = False
    scaled: bool = False
    misfits: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    ranked: ranking.Ranking | None = None
    own_name: str = _THIS
    predictions: Part | None = None
    joint: Part | None = None

    @classmethod
    def of(cls, job: Job, statistics: Sequence[str], new: DataFile | None, progress: Progress) -> Contents:
        if not job.draws:
            raise InputError("There are no kept draws to report on yet. Let the run pass its burn-in.")
        source, model, report = job.work.source, job.run.target.model, job.report(progress)
        count = len(report.quantities)
        order = sorted(range(count), key=lambda k: report.quantities[k].variable is not None and k >= OPEN_ROWS)
        rows = [report.row(k) for k in order[:MOST_ROWS]]
        shown = count if count <= 1.5 * OPEN_ROWS else OPEN_ROWS + sum(q.variable is None for q in report.quantities)
        cells = split_cells(source.text[:MOST_LETTERS], "\t") if source.kind == "table" else []
        moved = (f"{k} = {figure(x, 12)}" for k, x in job.work.parameters.items() if x != model.defaults.get(k))
        contents = cls(
            _title(source),
            job.work.notes,
            report,
            source.text if len(source.text) <= MOST_LETTERS else f"{source.text[:MOST_LETTERS]}\n… and more.",
            listing(moved, 40),
            Table(cells[0], cells[1:]) if cells else None,
            _graph(job),
            Table(_DATA_HEADINGS, list(_data_rows(model))),
            list(_data_notes(source, model)),
            None if job.run.target.impossible else data_plot(job.run),
            _settings(job),
            Table(table.HEADINGS, rows[:shown]),
            Table(table.HEADINGS, rows[shown:]),
            count - len(rows),
            list(_traces(job, report)),
            list(_intervals(job, report)),
        )
        if isinstance(target := job.run.target, TypedTarget):
            contents.joint = _joint(target, job.run.settings.seed, progress)
        if Observations(model.graph).size and not job.run.target.impossible:
            contents._assess(job, statistics, progress)
            contents.predictions = _predictions(job, new, report, progress) if new else None
        return contents

    def _assess(self, job: Job, statistics: Sequence[str], progress: Progress) -> None:
        states, converged = KeptStates.of(job.run), self.report.verdict.ok is not False

        def checks(title: str) -> Part:
            found = Checks.of(states, job.run.settings.seed, statistics, progress)
            self.checked, typed = True, [page_of(found, Choice(picture="statistic", subject=s)) for s in statistics]
            plots = [*_plots_of(found), *(chart_plot(page.chart) for page in typed[:_MOST_CHECKS])]
            self.misfits = [each.sentence for each in found.findings if each.is_misfit]
            return Part(title, found.lines(), plots=plots)

        def sensitivity(title: str) -> Part:
            found = prior_sensitivity(states, progress)
            self.scaled, calm = True, not found.findings[0].topic
            self.conflicts = [each.sentence for each in found.findings if each.is_misfit]
            return Part(title, [each.text for each in found.findings], plots=[] if calm else _plots_of(found))

        def scores(title: str) -> Part:
            found = self.criteria = assess_states(job.work.source, states, converged, progress).criteria
            rows = [[cell.replace("-", "−") for cell in row] for row in found.rows]
            return Part(title, found.sentences, None if found.deviance is None else Table(criteria.HEADINGS, rows))

        def rivals(title: str) -> Part:
            own = twin_of(job.work, job.work.fits)
            others = [Entrant(fit.name, fit.work, named=False) for fit in job.work.fits if fit is not own]
            self.own_name = own.name if own else _THIS
            found = self.ranked = compare([Entrant(self.own_name, job), *others], progress)
            said = [
                _THIS.capitalize() + text[len(_THIS) :] if text.startswith(_THIS) else text for text in found.sentences
            ]
            said += [f"The model of this report is {own.name}."] if own else []
            cells = [row.cells for row in (*found.rows, *found.unranked)]
            unlike = [_difference(job.work, fit) for fit in job.work.fits if fit is not own]
            return Part(title, said, Table(ranking.HEADINGS, cells), texts=list(filter(None, unlike)))

        parts = {"Predictive checks": checks, "Prior sensitivity": sensitivity, "Information criteria": scores}
        if len(job.work.fits) > bool(twin_of(job.work, job.work.fits)):
            parts["Against the kept fits"] = rivals
        for title, part in parts.items():
            try:
                self.fit.append(part(title))
            except InputError as error:
                self.fit.append(Part(title, [error.cause]))


def _title(source: Source) -> str:
    files = [file.name for file in unedited(source).data]
    return f"An analysis of {listing(files, 3)}" if files and PurePath(source.name).stem == UNTITLED else source.name


def _data_notes(source: Source, model: Model) -> Iterator[str]:
    """A column that the model does not use may hold people's names, so its values are not listed."""
    if source.data:
        yield f"The data are from {listing([file.name for file in source.data], 20)}."
    used = model.graph.cells.arrays
    for file in source.data:
        spare = tuple(f"'{name}' " for name in file.shapes if name not in used)
        if notes := [note for note in file.notes if not note.startswith(spare)]:
            yield " ".join([f"{file.name}:", *notes] if len(source.data) > 1 else notes)
    said = {f"{file.name}: {note}" for file in source.data for note in file.notes}
    yield from (note for note in model.notes if note not in said)


def _difference(work: Work, other: KeptFit) -> tuple[str, str] | None:
    """What a reader needs to tell a rival's model from this one."""
    sources = work.source, other.work.source
    texts = (" ".join(source.text.split()) for source in sources)
    mine, theirs = (sorted(own, key=text.find) for own, text in zip(own_lines(sources), texts, strict=True))
    lines = [*(f"+ {line}" for line in theirs), *(f"− {line}" for line in mine)]
    caption = f"What {other.name} adds to this model (+), and lacks (−)"
    return (caption, "\n".join(lines)[:MOST_LETTERS]) if lines else None


def _predictions(job: Job, new: DataFile, report: Report, progress: Progress) -> Part:
    try:
        found = Prediction(job.work.source, KeptStates.of(job.run), new, job.run.settings.seed, progress)
    except InputError as error:
        return Part("Predictions", [error.cause])
    said = [found.meaning, *found.notes, *([ROUGH] if report.verdict.ok is False else [])]
    said += [f"These are the first {_MOST_PREDICTIONS} of {found.lines:,}."] if found.lines > _MOST_PREDICTIONS else []
    rows = [found.cells(line) for line in range(min(found.lines, _MOST_PREDICTIONS))]
    return Part("Predictions", said, Table(["", *found.headings[1:]], rows))


def _joint(target: TypedTarget, seed: int, progress: Progress) -> Part:
    found, title = target.compatibility, "Is there a joint?"
    said = [found.text]
    texts = [("The proof", "\n".join(found.witness.lines))] if found.witness and found.witness.moves else []
    texts += [("By Brook's lemma, up to a constant", to_text(target.formula))] if target.formula else []
    if not found.witness:
        return Part(title, said, texts=texts)
    orders = compare_orders(target, telling_pair(target), seed, progress)
    return Part(title, [*said, orders.note], Table(orders.rows[0], orders.rows[1:]), texts=texts)


def _plots_of(found: Checks | Sensitivities) -> list[Plot]:
    return [chart_plot(page_of(found, Choice(k)).chart) for k in range(min(len(found.findings), _MOST_CHECKS))]


def _graph(job: Job) -> DrawnGraph | None:
    try:
        return None if lacks_joint(job.run.target) else graph_of(diagram_of(job.run.target))
    except InputError:  # it has too many names to be read
        return None


def _data_rows(model: Model) -> Iterator[tuple[str, ...]]:
    """The arrays that the model was given, with the observed ones first."""
    graph = model.graph
    worked_out = {statement.name for statement in graph.statements if not statement.random}
    if model.labelled:
        yield from ((name, "observed", "1", "0", label) for name, label in model.observed_labels.items())
        return
    for array in sorted(graph.cells.arrays.values(), key=lambda array: not graph.drawn[array.addresses].any()):
        at = array.addresses
        values, drawn = graph.cells.value[at[graph.kind[at] == CONSTANT]], graph.drawn[at].any()
        if not values.size or (array.name in worked_out and not drawn):
            continue
        role = "observed" if drawn else "given"
        size, missing = " × ".join(f"{n:,}" for n in array.shape) or "1", f"{len(at) - len(values):,}"
        if (levels := model.categories.values(array.name)).labels:
            codes, counts = np.unique(values, return_counts=True)
            tally = (f"{levels.of(code) or figure(code)} ({n:,})" for code, n in zip(codes, counts, strict=True))
            yield array.name, role, size, missing, listing(tally, 8)
        elif values.size == 1:
            yield array.name, role, size, missing, figure(values[0], 12)
        else:
            with np.errstate(all="ignore"):
                ends, mean, sd = np.quantile(values, (0, 0.5, 1)), float(values.mean()), float(values.std(ddof=1))
            moments = (table.rounded(x, sd, 4) if np.isfinite([mean, sd]).all() else "" for x in (mean, sd))
            yield array.name, role, size, missing, *(figure(end, 6) for end in ends), *moments


def _settings(job: Job) -> list[tuple[str, str]]:
    settings, target = job.run.settings, job.run.target
    asked = "" if job.finished else f", of {settings.draws:,} asked for"
    changed = [f"{name} = {figure(value, 12)}" for name, value in target.parameters.items()]
    start = [f"{name} = {figure(value, 12)}" for name, value in settings.inits.items()]
    rows = {
        "Chains": f"{settings.chains:,}",
        "Kept draws a chain": f"{job.draws:,}{asked}",
        "Burn-in": f"{settings.burn_in:,} sweeps",
        "Thinning": f"1 sweep in {settings.thin:,}" if settings.thin > 1 else "none",
        "Seed": str(settings.seed),
        "Scheme": SCHEMES[settings.scheme].title + (", with the model's own guesses" if job.work.guessed else ""),
        "Step size": figure(settings.step_size, 12) if settings.step_size and settings.scheme == "metropolis" else "",
        "Parameters": listing(changed, 40) if changed else "",
        "Starts": listing(starts, 40) if (starts := [*start, *(file.name for file in job.work.source.inits)]) else "",
    }
    return [(title, value) for title, value in rows.items() if value]


def _arrays(job: Job, report: Report) -> dict[str, list[int]]:
    """Those that are too long for a trace of each element."""
    model, shown = job.run.target.model, {quantity.variable for quantity in report.quantities}
    own = ((name, [k for k in variables if k in shown]) for name, variables in model.arrays_recorded.items())
    return {name: variables for name, variables in own if len(variables) > _SHORT}


def _traces(job: Job, report: Report) -> Iterator[tuple[str, Plot, Plot]]:
    """The user's estimates and the top of the model, and always whatever mixes worst."""
    run, settings, kept = job.run, job.run.settings, job.run.kept()
    long = {k for variables in _arrays(job, report).values() for k in variables}
    variables = run.target.model.variables
    firsts = {q.name if q.variable is None else q.variable: k for k, q in reversed(list(enumerate(report.quantities)))}
    defined = [
        k for k in sorted(firsts.values()) if report.figures[k].mean is not None
    ]  # a variable's labels share one
    chosen = [k for k in defined if report.quantities[k].variable not in long]
    chosen = sorted(chosen, key=lambda k: report.quantities[k].variable is not None)[:_MOST_TRACES]
    worst = min((k for k in defined if report.figures[k].ess), key=lambda k: report.figures[k].ess or 0, default=None)
    for k in chosen if worst is None or worst in chosen else [*chosen[: _MOST_TRACES - 1], worst]:
        q, title, labels = report.quantities[k], report.titles[k], tuple[str, ...]()
        if q.variable is not None and q.label is not None:
            title, labels, q = variables[q.variable].name, variables[q.variable].labels, replace(q, label=None)
        draws = np.asarray(q.draws(run.target, kept), float)
        title += "" if k in chosen else ", which has the least ESS"
        yield title, *draws_plots(draws, settings.burn_in + settings.thin, settings.thin, labels)


def _intervals(job: Job, report: Report) -> Iterator[Plot]:
    """The quantiles of a label, or of a yes or no, say nothing."""
    model, ranges = job.run.target.model, job.run.target.model.graph.ranges
    is_label = (ranges.integer & (ranges.high <= ranges.low + _SHORT))[model.recorded]
    arrays = [(name, variables) for name, variables in _arrays(job, report).items() if not is_label[variables].all()]
    for name, variables in arrays[:_MOST_ARRAYS]:
        yield intervals_plot(model, name, job.run.kept(), variables)
