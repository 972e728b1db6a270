"""A methods paragraph for a paper. It claims only what this run did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gibbs_core.errors import listing
from gibbs_core.job import Job
from gibbs_core.model.statements import Statement
from gibbs_core.reporting.contents import Contents
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.updates.schemes import SCHEMES, updates_in

_MOST_STATEMENTS = 12
_REFERENCES = {
    "Hoffman and Gelman, 2014": "Hoffman, M. D. and Gelman, A. (2014). The No-U-Turn sampler: adaptively setting path "
    "lengths in Hamiltonian Monte Carlo. Journal of Machine Learning Research 15, 1593–1623.",
    "Kallioinen et al., 2024": "Kallioinen, N., Paananen, T., Bürkner, P.-C. and Vehtari, A. (2024). Detecting and "
    "diagnosing prior and likelihood sensitivity with power-scaling. Statistics and Computing 34, 57.",
    "Neal, 2003": "Neal, R. M. (2003). Slice sampling. Annals of Statistics 31, 705–767.",
    "Vehtari et al., 2017": "Vehtari, A., Gelman, A. and Gabry, J. (2017). Practical Bayesian model evaluation using "
    "leave-one-out cross-validation and WAIC. Statistics and Computing 27, 1413–1432.",
    "Vehtari et al., 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. and Bürkner, P.-C. (2021). "
    "Rank-normalization, folding, and localization: an improved R̂ for assessing convergence of MCMC. Bayesian "
    "Analysis 16, 667–718.",
}
# For the updates whose titles would mean little in a paper.
_UPDATES = {
    "Conjugate": "exact draws from full conditionals",
    "Conjugate vector": "exact draws from full conditionals",
    "Enumeration": "exact draws from full conditionals",
    "Short enumeration": "exact draws from full conditionals",
    "Gaussian block": "joint draws from a normal full conditional",
    "Laplace": "Metropolis–Hastings steps from a normal approximation",
    "Slice": "slice sampling (Neal, 2003)",
    "No-U-Turn": "the No-U-Turn sampler (Hoffman and Gelman, 2014)",
    "Collapsed": "the No-U-Turn sampler (Hoffman and Gelman, 2014) with latent nodes summed out and drawn back",
    "Bucket elimination": "exact joint draws by variable elimination",
    "Forward": "predictive draws of unobserved values",
    "Forward backward": "forward filtering and backward sampling",
    "One block": "joint Metropolis–Hastings moves of effects with their scales",
    "Interweaving": "interweaving with a non-centred form",
}


@dataclass(frozen=True)
class Methods:
    paragraph: str
    references: list[str]


def methods_of(job: Job, contents: Contents, version: str) -> Methods:
    paragraph = " ".join(
        [*_model(job), *_sampling(job, version), *_convergence(contents), *_fit(contents), *_ranking(contents)]
    )
    return Methods(paragraph, [entry for cited, entry in _REFERENCES.items() if f"({cited})" in paragraph])


def _model(job: Job) -> Iterator[str]:
    graph = job.run.target.model.graph
    if graph.tables:
        yield f"The model was a Bayesian network of {len(graph.tables):,} nodes."
    if (model := job.run.target.model).evidence:
        yield f"We conditioned on {model.evidence_in_words(99)}."
    defined = {statement.name for statement in graph.statements}

    def is_prior(s: Statement) -> bool:
        return s.random and not s.reads & defined and not graph.observed[graph.cells.arrays[s.name].addresses].any()

    parts: dict[str, list[str]] = {"the model was": [], "the priors were": []}
    for s in graph.statements if graph.directed and not graph.tables else ():
        parts["the priors were" if is_prior(s) else "the model was"].append(" ".join(s.text.split()))
    if said := [f"{lead} {listing(own, 99)}" for lead, own in parts.items() if 0 < len(own) <= _MOST_STATEMENTS]:
        yield f"In the notation of BUGS, where a normal takes a precision, {'; '.join(said)}."


def _sampling(job: Job, version: str) -> Iterator[str]:
    settings, moved = job.run.settings, defaultdict[str, dict[str, None]](dict)
    for name, titles in updates_in(job.run.sampler.program.plan, job.run.target.model.graph).items():
        for title in titles:
            moved[_UPDATES.get(title, f"{title.lower()} updates")][name] = None
    yield f"We sampled by Markov chain Monte Carlo, with Gibbs GUI {version}."
    if job.work.guessed or (isinstance(job.run.target, TypedTarget) and not SCHEMES[settings.scheme].collapsed):
        yield "The conditionals were our own, as given with the model."
    elif job.run.stored_until <= settings.burn_in:  # or else an earlier release made these draws, in its own way
        uses = [f"{how} for {listing(names, 99)}" for how, names in moved.items()]
        joint = "; " if len(uses) > 2 else ", "
        yield f"The sampler used {joint.join([*uses[:-1], f'and {uses[-1]}']) if len(uses) > 1 else uses[0]}."
    chains = f"{settings.chains:,} chains, each of which" if settings.chains > 1 else "one chain, which"
    thinned = f", one in every {settings.thin:,} sweeps," if settings.thin > 1 else ""
    yield (
        f"We ran {chains} kept {job.draws:,} draws{thinned} after a burn-in of {settings.burn_in:,} sweeps "
        f"(seed {settings.seed})."
    )


def _convergence(contents: Contents) -> Iterator[str]:
    report = contents.report
    own = [f for q, f in zip(report.quantities, report.figures, strict=True) if q.variable is not None]
    rhats, bulk, tail = ([x for f in own if (x := getattr(f, name))] for name in ("rhat", "ess_bulk", "ess_tail"))
    found = [f"the largest rank-normalised split R-hat was {max(rhats):.3f}"] if rhats else []
    found += [f"the least bulk effective sample size was {min(bulk):,.0f}"] if bulk else []
    found += [f"the least tail effective sample size was {min(tail):,.0f}"] if tail else []
    if found:
        yield f"Among the recorded quantities, {listing(found)} (Vehtari et al., 2021)."
    if report.verdict.ok is False:
        yield f"The run did not pass its checks of convergence. {report.verdict.lead.reason}"
    yield "We report posterior means and standard deviations, medians, and central 95% credible intervals."


def _fit(contents: Contents) -> Iterator[str]:
    if contents.checked:
        yield "We checked the fit by comparing the data with replicates from the posterior predictive distribution."
        yield " ".join(["This showed a misfit.", *contents.misfits]) if contents.misfits else "This showed no misfit."
    if contents.scaled:
        yield "We assessed sensitivity to the priors by power-scaling (Kallioinen et al., 2024)."
        yield from contents.conflicts
    if (found := contents.criteria) and found.elpd_loo is not None:
        score, doubtful = f"{found.elpd_loo:,.1f}".replace("-", "−"), len(found.unreliable)
        error = "" if found.elpd_loo_se is None else f" (standard error {found.elpd_loo_se:,.1f})"
        yield (
            f"The expected log predictive density was {score}{error}, by Pareto-smoothed importance sampling "
            "leave-one-out cross-validation (Vehtari et al., 2017)."
        )
        if doubtful:
            yield f"Pareto k was above {found.k_limit:.2g} for {doubtful:,} of {len(found.labels):,} points left out."


def _ranking(contents: Contents) -> Iterator[str]:
    rows = contents.ranked.rows if contents.ranked else ()
    if (own := next((row for row in rows if row.name == contents.own_name), None)) is None:
        return
    behind = rows[1] if own is rows[0] else own
    gap = f"{abs(behind.difference or 0):,.1f} (standard error {behind.difference_se:,.1f})"
    if own is rows[0]:
        yield f"Of the {len(rows)} models compared by this score, this one was first, and led the next by {gap}."
    else:
        yield f"Of the {len(rows)} models compared by this score, this one was behind the best by {gap}."
