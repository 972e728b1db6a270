"""How far the posterior leans on the priors, by power-scaling (Kallioinen, Paananen, Bürkner and Vehtari, 2023).

Raising a part of the joint to the power α weights each draw by that part to the power α − 1. So the slope of any
posterior mean in α is its covariance with that part's log, which needs no weights. Only a picture of a finite α does.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import INFINITY, ONE, ZERO
from gibbs_core.assess.checks.chart import (
    Chart,
    Marks,
    Scale,
    Side,
    bandwidth,
    between,
    bounded,
    densities,
    padded,
    points,
)
from gibbs_core.assess.checks.findings import Finding
from gibbs_core.assess.checks.prior import further_factors, is_condition, read_by, with_ranges
from gibbs_core.assess.checks.statistic import middle
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.likelihood import Likelihood
from gibbs_core.assess.observations import Kind, Observations
from gibbs_core.assess.psis import k_limit, smoothed
from gibbs_core.errors import InputError, Progress, listing, unwatched
from gibbs_core.model.batches import copies
from gibbs_core.model.cells import CONSTANT, UNKNOWN
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Plate
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.picture.scene import evenly
from gibbs_core.read.bugs.forward.simulate import generators, marking
from gibbs_core.summarise.moments import finite

THRESHOLD = 0.05  # of a sensitivity, as in the paper
CONFLICT, MOSTLY_PRIOR, SENSITIVE, UNCLEAR = "conflict", "mostly prior", "sensitive", "unclear"
_FEWEST_DRAWS, _MOST_DRAWS, _MOST_WORK = 100, 8000, 4_000_000
_MOST_QUANTITIES, _MOST_PARAMETERS = 60, 50  # a longer array of indicators or standard normals is latent data
_SCORED = 500  # draws
_BATCHES, _ERRORS = 20, 3.0
_MOSTLY = 0.7  # of the posterior's precision
_POWERS = (2.0, 1.25, 1.1)


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """Of one quantity. Its mean moves `pull` sds for each unit of α on the priors, most by that of `source`.

    If that one is `spiked`, its square has no finite integral, so the slope says nothing of α = 2.
    """

    name: str
    draws: Array
    prior: float
    likelihood: float
    pull: float
    source: str
    spiked: bool
    diagnosis: str = ""

    def as_json(self) -> dict[str, Any]:
        return {"prior": finite(self.prior), "likelihood": finite(self.likelihood), "diagnosis": self.diagnosis or None}


@dataclass(frozen=True, eq=False)
class Sensitivities:
    """`each` begins with the most telling. The priors of the `scaled` arrays have the log density `logs`."""

    each: dict[str, Sensitivity]
    scaled: tuple[str, ...]
    logs: Array

    @property
    def findings(self) -> list[Finding]:
        found = []
        for diagnosis in (CONFLICT, MOSTLY_PRIOR, SENSITIVE, UNCLEAR):
            if own := [each for each in self.each.values() if each.diagnosis == diagnosis]:
                words = _words(diagnosis, own)
                found.append(Finding("", diagnosis, *words, "sensitivity", own[0].name, diagnosis == CONFLICT))
        calm = "The posterior hardly depends on the priors."
        evidence = f"Making those of {listing(self.scaled, 5)} stronger or weaker changes little."
        return found or [Finding("", "", calm, evidence, "sensitivity", next(iter(self.each)), False)]

    def as_json(self) -> dict[str, Any]:
        quantities = {name: each.as_json() for name, each in self.each.items()}
        return {
            "findings": [each.text for each in self.findings],
            "scaled": list(self.scaled),
            "quantities": quantities,
        }

    def weights(self) -> tuple[float, Array]:
        """The greatest power for which they can be trusted, and the draws' weights at its inverse and at itself.

        Raises InputError if there is none.
        """
        if np.ptp(self.logs) < 1e-9:
            raise InputError("The priors are flat here, so scaling them changes nothing.")
        for power in _POWERS:
            logs, k = smoothed(np.outer([1 / power - 1, power - 1], self.logs))
            if (
                not (k > k_limit(len(self.logs))).any()
                and (np.exp(2 * logs).mean(axis=1) * len(self.logs) ** 2 < 10).all()
            ):
                return power, np.exp(logs).T
        raise InputError("The weights are too uneven to show other priors. Run the model again with them instead.")

    def chart(self, name: str) -> Chart:
        own = self.each[name]
        scale = Scale.of(own.draws, own.draws, False)
        x = scale(own.draws)
        weights, figures = np.ones((len(x), 1)), f"Sensitivity to the priors is {own.prior:.2f}"
        figures += "" if math.isnan(own.likelihood) else f", and to the likelihood {own.likelihood:.2f}"
        try:
            (power, more), caption = self.weights(), ""
            weights = np.column_stack([weights, more])
        except InputError as error:
            caption = error.cause
        span = bounded(padded(middle(x, (0.001, 0.999)), 0.12), x)
        width = max(2 * bandwidth(x), 0.3 if (x == x.round()).all() else 0)
        at, (now, *others) = densities(np.broadcast_to(x[:, None], weights.shape), span, width, weights)
        marks = [Marks("area", between(at, 0, now), "draws", "posterior", 0.15)]
        marks.append(Marks("lines", points(at, now)[None], "draws", "posterior", size=2))
        if others:
            marks.append(
                Marks(
                    "lines", points(at, others[0])[None], "weaker", f"weaker priors (power {1 / power:.2g})", size=1.8
                )
            )
            marks.append(
                Marks("lines", points(at, others[1])[None], "stronger", f"stronger priors (power {power:g})", size=1.8)
            )
        y = Side("density", (0, 1.08 * np.max([now, *others])))
        return Chart(scale.side(name, span), y, marks, f"{figures}. From {THRESHOLD} up is notable. {caption}".strip())


def _words(diagnosis: str, own: list[Sensitivity]) -> tuple[str, str]:
    first, names, one = own[0], listing((each.name for each in own), 4), len(own) == 1
    verb, shift = "raise" if first.pull > 0 else "lower", abs(first.pull) * math.log(2)
    evidence = f"Priors twice as strong would {verb} {first.name} by roughly {shift:.1f} sd." if shift > 0.1 else ""
    if first.spiked:
        evidence = f"The prior for {first.source} piles up at an edge, so only another run can show by how much."
    if diagnosis == CONFLICT:
        sides = ("down", "up") if first.pull < 0 else ("up", "down")
        said = f"The prior and the data conflict over {names}."
        return said, f"The prior pulls {first.name} {sides[0]}, and the data pull it {sides[1]}."
    if diagnosis == MOSTLY_PRIOR and one:
        return f"{names}'s posterior is mostly its prior.", "The data say little about it."
    if diagnosis == MOSTLY_PRIOR:
        return f"The posteriors of {names} are mostly their priors.", "The data say little about them."
    if diagnosis == UNCLEAR:
        return f"The run is too short to tell how far the priors sway {names}.", "Run it for longer."
    sources = dict.fromkeys(each.source for each in own)
    if sources.keys() != {each.name.partition("[")[0] for each in own}:
        said = f"{names} depends" if one else f"{names} depend"
        return f"{said} on the prior for {listing(sources, 4)} as well as the data.", evidence
    said = f"{names} depends on its prior" if one else f"{names} depend on their priors"
    return f"{said} as well as the data.", evidence


def sensitivities(kept: KeptStates, observations: Observations, progress: Progress = unwatched) -> Sensitivities:
    """Raises InputError where there is no prior to scale, or too few draws."""
    graph, model = with_ranges(observations.graph), kept.target.model
    top = _top_level(graph, observations)
    plates = list(_prior_plates(graph, observations, top))
    if not plates:
        raise InputError("The model names no prior, so there is none to scale.")
    if kept.count < _FEWEST_DRAWS:
        raise InputError(f"The run has too few draws to scale its priors, which takes {_FEWEST_DRAWS}.")
    at = _quantities(observations.graph, top)
    kept = kept.thinned(int(np.clip(_MOST_WORK // top.sum(), 400, _MOST_DRAWS)))
    draws, own, prior_scores, by_array = _measured(graph, kept, plates, at, progress)
    logs, found = np.sum(list(by_array.values()), axis=0), []
    if not np.isfinite(logs).all():
        raise InputError(
            "At some draws a prior's density is 0 or infinite, to within rounding, so it cannot be scaled."
        )
    likelihood, among = _log_likelihoods(kept, observations, progress)
    start = kept.target.start({}, 0, 0)
    spiked = {plate.statement.name for plate in plates if _is_spiked(graph, plate, top, start)}
    scores = np.array([*map(NormalDist().inv_cdf, ((np.arange(kept.count) + 0.5) / kept.count).tolist())])
    firsts = np.sort(np.unique((draws * scores).sum(axis=1), return_index=True)[1])  # a symmetric matrix repeats itself
    for k in firsts[(np.isfinite(draws).all(axis=1) & (draws != draws[:, :1]).any(axis=1))[firsts]]:
        x, name = draws[k], model.categories.title(graph.cells.label(int(at[k])))
        z = _ranked(x, scores)
        pulls = {array: _slope(z, part)[0] for array, part in by_array.items()}
        each = Sensitivity(
            name,
            x,
            distance(x, logs),
            distance(x[among], likelihood),
            sum(pulls.values()),
            source := max(pulls, key=lambda a: abs(pulls[a])),
            source in spiked,
        )
        found.append(
            replace(each, diagnosis=_diagnosis(each, z, logs, own[k], prior_scores[k], _slope(z[among], likelihood)[0]))
        )
    if not found:
        raise InputError("No node with a prior of its own has moved, so there is nothing to compare.")
    order = (CONFLICT, MOSTLY_PRIOR, SENSITIVE, UNCLEAR, "")
    found.sort(key=lambda each: (order.index(each.diagnosis), -each.prior))
    return Sensitivities({each.name: each for each in found}, tuple(by_array), logs)


def distance(x: Array, logs: Array) -> float:
    """The slope in log₂ α of the cumulative Jensen–Shannon distance, from whichever side it is greater."""
    if not (np.isfinite(logs).all() and np.ptp(x)):
        return math.nan
    order = np.argsort(x)
    gaps, below = np.diff(x[order] / np.abs(x).max()), np.arange(1, len(x)) / len(x)
    squares = gaps * (np.cumsum(logs[order] - logs.mean())[:-1] / len(x)) ** 2
    return max(math.sqrt(math.log(2) * (squares / p).sum() / (8 * (gaps @ p))) for p in (below, 1 - below))


def _ranked(x: Array, scores: Array) -> Array:
    """Normal scores, which a long tail cannot sway. Ties share theirs."""
    _, back, counts = np.unique(x, return_inverse=True, return_counts=True)
    z = (np.add.reduceat(scores, counts.cumsum() - counts) / counts)[back]
    return np.asarray(z / z.std())


def _slope(f: Array, logs: Array) -> tuple[float, float]:
    """Of f's mean in α, and its Monte Carlo error by batch means."""
    products = (f - f.mean()) * (logs - logs.mean())
    batches = products[: len(f) // _BATCHES * _BATCHES].reshape(_BATCHES, -1).mean(axis=1)
    return float(products.mean()), float(batches.std(ddof=1)) / math.sqrt(_BATCHES)


def _diagnosis(each: Sensitivity, z: Array, logs: Array, own: Array, prior_scores: Array, data_pull: float) -> str:
    """With a normal prior and likelihood, `share` is the prior's part of the precision, and both `apart`s are the
    distance between the two in standard errors.

    The scores of the draws under their prior tell what scaling cannot: that a flat prior has been left as it was.
    """
    (pull, error), (widening, noise) = _slope(z, own), _slope(z * z, own)
    share = float(np.clip(-widening, 0.1, 0.9))
    scored = bool(np.isfinite(prior_scores).all())
    left = float(prior_scores.var()) if scored else -widening - _ERRORS * noise
    if each.prior >= THRESHOLD and abs(pull) > max(_ERRORS * error, 2 * math.sqrt(share * (1 - share))):
        apart = abs(prior_scores.mean()) / math.sqrt(max(1 - left, 0.02)) if scored else 3.0
        opposed = each.likelihood >= THRESHOLD and -data_pull / pull > 1 / 3
        if apart > (2.3 if opposed else 3.5):
            return CONFLICT
    if left >= _MOSTLY:
        return MOSTLY_PRIOR
    if each.prior < THRESHOLD:
        return ""
    slopes = _slope(z, logs), _slope(z * z, logs), (pull, error), (widening, noise)
    if any(abs(slope) > max(_ERRORS * error, 0.25) for slope, error in slopes):
        return SENSITIVE
    return UNCLEAR if error > 0.15 else ""


def _top_level(graph: Graph, observations: Observations) -> Array:
    """Marks the unknowns whose distributions read no other, and which are neither predictions nor latent data."""
    written, node_of = graph.written, graph.node_of
    links = written.where(
        (node_of[written.parents] != node_of[written.children]) & (graph.kind[written.children] != CONSTANT)
    )
    below = links.reach(links.children_of(graph.unknowns))
    below[node_of[below]] = True
    top = (graph.kind == UNKNOWN) & ~below[node_of] & ~observations.graph.forward
    for name in observations.array_names:
        top[graph.cells.arrays[name].addresses if name in graph.cells.arrays else []] = False
    for plate in (plate for plate in graph.random if plate.law in DISTRIBUTIONS and len(plate.targets) > 1):
        hidden, many = graph.cells.array_at(int(plate.targets[0])).hidden, len(plate.targets) > _MOST_PARAMETERS
        standard = (plate.law, plate.exprs[1:]) == ("dnorm", (ZERO, ONE, -INFINITY, INFINITY)) and not hidden
        if (many and DISTRIBUTIONS[plate.law].integer) or (standard and (many or _is_rescaled(graph, plate))):
            top[plate.targets] = False
    return np.asarray(top)


def _is_rescaled(graph: Graph, plate: Plate) -> bool:
    """As in sigma * raw[j], where the standard normals are a level of the hierarchy."""
    arrays, name = graph.cells.arrays, plate.statement.name
    scales = {own for own, array in arrays.items() if own != name and (graph.kind[array.addresses] != CONSTANT).all()}
    scales = {own for own in scales if not graph.ranges.integer[arrays[own].addresses].any()}
    products = (
        term for s in graph.statements for term in s.value.walk() if term.op == "call" and term.value in ("*", "/")
    )
    return any(any(arg.value == name for arg in term.args) and term.names & scales for term in products)


def _prior_plates(graph: Graph, observations: Observations, top: Array) -> Iterator[Plate]:
    for plate in graph.random:
        if (rows := np.flatnonzero(top[plate.targets])).size:
            yield replace(plate, targets=plate.targets[rows], columns=plate.columns.take(rows))
    # Beside a likelihood that is written out, a formula may be its normalising constant.
    if not observations.are(Kind.WRITTEN).any():
        for plate in further_factors(observations):
            reads = read_by(plate)
            unknowns = graph.feeds.reversed().reach(reads) & (graph.kind == UNKNOWN)
            if not is_condition(plate) and unknowns.any() and top[unknowns].all():
                first, statement = int(unknowns.argmax()), plate.statement
                statement = replace(statement, target=replace(statement.target, value=graph.cells.array_at(first).name))
                yield replace(plate, statement=statement, targets=np.full(len(plate.targets), first), law="term")


@np.errstate(all="ignore")
def _is_spiked(graph: Graph, plate: Plate, top: Array, state: Array) -> bool:
    """Whether a density rises as fast as 1/√x towards 0 or 1, as a sparse Dirichlet's does."""
    states, gaps = copies(state, 4), 2.0 ** np.array([-30, -50])
    states[top & ~graph.ranges.integer] = np.append(gaps, 1 - gaps)
    logs = graph.log_factors(plate, states) + np.zeros((1, 4))
    return bool((logs[:, 1::2] - logs[:, ::2] > 0.499 * np.log(gaps[0] / gaps[1])).any())


def _quantities(graph: Graph, top: Array) -> Array:
    """The top-level nodes, or some of them. A vector that is rebuilt from hidden scalars stands for those."""
    rebuilt = {
        p.statement.name for p in graph.random if top[p.targets[0]] and graph.cells.array_at(int(p.targets[0])).hidden
    }
    arrays = [at if name in rebuilt else at[top[at]] for name, at in unknown_arrays(graph).items()]
    most = max(_MOST_QUANTITIES // max(sum(len(at) > 1 for at in arrays), 1), 4)
    return np.concatenate([at[evenly(len(at), most)] for at in arrays if len(at)] or [np.zeros(0, np.int64)])


def _measured(
    graph: Graph, kept: KeptStates, plates: list[Plate], at: Array, progress: Progress
) -> tuple[Array, Array, Array, dict[str, Array]]:
    """For each node and draw: its value, its own prior's log and its score under that. Then each array's log prior."""
    draws, own, scores = np.zeros((3, len(at), kept.count))
    scores[:], rng, stride = np.nan, np.random.default_rng(0), max(kept.count // _SCORED, 1)
    by_array = {plate.statement.name: np.zeros(kept.count) for plate in plates}
    sources = []
    for plate in (plate for plate in plates if plate.law in DISTRIBUTIONS and DISTRIBUTIONS[plate.law].proper):
        with suppress(InputError):
            sources += [g for g in generators(graph, np.intersect1d(plate.targets, at), False) if g.categories != 2]
    place = np.zeros(graph.cells.size, np.int64)
    place[at] = np.arange(len(at))
    belongs = [graph.node_of[at, None] == graph.node_of[plate.targets] for plate in plates]
    reads = np.flatnonzero(marking(graph, at, *map(read_by, plates), *(source.reads for source in sources)))
    for part, states in kept.pieces(reads, 0, progress):
        draws[:, part] = states[at]
        for plate, rows in zip(plates, belongs, strict=True):
            with np.errstate(all="ignore"):
                by_array[plate.statement.name][part] += (logs := graph.log_factors(plate, states)).sum(axis=0)
                own[:, part] += rows[:, rows.any(axis=0)] @ logs[rows.any(axis=0)]
        for source in sources:
            first = -part.start % stride
            scores[place[source.targets], part.start + first : part.stop : stride] = source.scores(
                states[:, first::stride], rng
            )
    return draws, own, scores[:, ::stride], by_array


def _log_likelihoods(kept: KeptStates, observations: Observations, progress: Progress) -> tuple[Array, Array]:
    """At as many of the draws as can be afforded, and which those are. NaN for a model that has no likelihood."""
    some = kept.thinned(max(_MOST_WORK // max(observations.size, 1), _FEWEST_DRAWS))
    stride = some.path.thin // kept.path.thin
    among = np.arange(kept.count).reshape(kept.chains, -1)[:, ::stride].ravel()
    try:
        likelihood = Likelihood(kept.target, observations)
    except InputError:
        return np.full(len(among), np.nan), among
    pieces = some.pieces(likelihood.reads(), observations.size, progress)
    return np.concatenate([likelihood.total(states) for _, states in pieces]), among
