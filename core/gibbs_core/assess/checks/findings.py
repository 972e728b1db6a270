"""What the checks that run unasked have found, in words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.printing import figure
from gibbs_core.assess.checks.predictive import OUTSIDE, Tally
from gibbs_core.assess.checks.residuals import Pattern
from gibbs_core.assess.checks.statistic import Statistic, brief, middle
from gibbs_core.diagnose.table import percent
from gibbs_core.model.cells import UNKNOWN

_TAIL = 0.002  # of the replicates
_TAIL_OF_ZEROS = 0.008  # ties, and a mean that is fitted to them, make their tail too large
_ENOUGH = 800  # replicates to resolve such a tail. With fewer, the data must also lie well clear of their bulk
_CLEAR = 3.3  # standard deviations
_MOST = 3  # for one array. One fault shows in many ways
_VAGUE, _ORDERS = 100, 1e6  # times as wide as the data, and from the least value to the greatest
# The likeliest causes come before their effects.
_ORDER = ("mean", "zeros", "category", "trend", "groups", "serial", "fan", "spread", "skew", "tails", "extreme")
# What is said where the data are above the replicates, and where they are below them.
_SAID = {
    "mean": ("are higher than this model makes them", "are lower than this model makes them"),
    "zeros": ("have more zeros than this model can make", "have fewer zeros than this model makes"),
    "category": (
        "are in one category more often than this model allows",
        "are in one category less often than this model expects",
    ),
    "spread": ("are more spread out than this model allows", "are less spread out than this model expects"),
    "skew": ("lean further to the right than this model's", "lean further to the left than this model's"),
    "tails": ("have heavier tails than this model's", "have lighter tails than this model's"),
    "greatest": ("reach higher than this model does", "stop short of the high values that this model makes"),
    "least": ("stop short of the low values that this model makes", "reach lower than this model does"),
}


@dataclass(frozen=True)
class Finding:
    """It shows best in one `picture`, of one `subject`: a statistic, or what the residuals are plotted against."""

    array: str
    topic: str
    sentence: str
    evidence: str = ""
    picture: str = "distribution"
    subject: str = ""
    is_misfit: bool = True

    @property
    def text(self) -> str:
        return f"{self.sentence} {self.evidence}".strip()


def is_extreme(topic: str, statistic: Statistic) -> bool:
    if statistic.tail > (_TAIL_OF_ZEROS if topic == "zeros" else _TAIL) or statistic.count < 50:
        return False
    with np.errstate(invalid="ignore"):
        low, centre, high = middle(statistic.replicated - statistic.observed, (0.16, 0.5, 0.84))
        return statistic.count >= _ENOUGH or not abs(centre) < _CLEAR * (high - low) / 2


def misfits(tally: Tally, data: str) -> list[Finding]:
    """Of the posterior's replicates. `data` is what to call them, as in "the data"."""
    if tally.outcome.is_known_in_part:
        return []
    found: dict[str, Finding] = {}
    patterns = tally.residuals.patterns() if tally.residuals else []
    extreme = [
        (topic, s) for topic, s in sorted(tally.statistics, key=lambda pair: pair[1].tail) if is_extreme(topic, s)
    ]
    if (kinds := {pattern.kind for pattern in patterns}) & {"tails", "outlier"} and "skew" not in kinds:
        extreme = [pair for pair in extreme if pair[0] != "skew"]  # a few far values sway it
    for finding in (
        *(_of_pattern(tally, data, pattern) for pattern in patterns if pattern.kind == "outlier"),
        *(_of_statistic(tally, data, topic, statistic) for topic, statistic in extreme),
        *(_of_pattern(tally, data, pattern) for pattern in patterns),
        *_of_coverage(tally, data),
    ):
        found.setdefault(finding.topic, finding)
    order = list(_ORDER)
    if "zeros" in found and "spread" in found and not _only_zeros(tally):
        order.insert(1, order.pop(order.index("spread")))
    return sorted(found.values(), key=lambda finding: order.index(finding.topic))[:_MOST]


def _only_zeros(tally: Tally) -> bool:
    """Counts that are merely too spread out have too many ones as well."""
    return bool(np.mean(tally.seen == 1) <= np.mean(tally.curves == 1))


def _of_statistic(tally: Tally, data: str, topic: str, statistic: Statistic) -> Finding:
    sentence = f"{_capital(data)} {_SAID[topic][statistic.p > 0.5]}."
    evidence = f"{'Skewness' if topic == 'skew' else statistic.text} is {statistic.versus}."
    picture = "statistic" if topic in ("greatest", "least", "mean") else "distribution"
    return Finding(
        tally.outcome.name, topic if topic in _ORDER else "extreme", sentence, evidence, picture, statistic.text
    )


def _of_pattern(tally: Tally, data: str, pattern: Pattern) -> Finding:
    outcome, size, along, topic = tally.outcome, pattern.size, pattern.along, pattern.kind
    match topic:
        case "trend":
            said = f"follow {along} in a way that this model misses"
            evidence = f"A curve in {along} explains {percent(min(size, 1))} of the residuals' variance."
        case "groups":
            said = f"differ by {along} more than this model allows"
            evidence = f"The groups explain {percent(min(size, 1))} of the residuals' variance."
        case "serial":
            said = f"are {'more' if size > 0 else 'less'} like their neighbours than this model allows"
            evidence = f"The residuals' autocorrelation along {along} is {figure(round(size, 2))}."
        case "fan":
            said = f"are {'more' if size > 0 else 'less'} spread out as {along} rises, which this model misses"
            evidence = ""
        case "spread":
            said = _SAID[topic][size < 1]
            evidence = f"The residuals' sd is {size:.2f} times what it should be. {coverage(tally)}"
        case "skew":
            said, evidence = _SAID[topic][size < 0], f"The residuals' skewness is {figure(round(size, 2))}."
        case "tails":
            said, evidence = _SAID[topic][size < 0], f"The residuals' excess kurtosis is {figure(round(size, 2))}."
        case _:
            title = tally.model.categories.title(outcome.graph.cells.label(int(outcome.addresses[pattern.row])))
            sentence = f"{title} is {'higher' if size > 0 else 'lower'} than this model can explain."
            evidence = f"Its residual is {'over ' if abs(size) >= 8 else ''}{abs(size):.1f} standard deviations."
            return Finding(outcome.name, "extreme", sentence, evidence, "intervals")
    return Finding(outcome.name, topic, f"{_capital(data)} {said}.", evidence, "residuals", along)


def _of_coverage(tally: Tally, data: str) -> Iterator[Finding]:
    """By Chernoff's bound on the binomial."""
    share, n = float(tally.outside.mean()), tally.outcome.size
    due = 2 * (int(OUTSIDE * tally.count) + 1) / (tally.count + 1)
    if due < min(1, share / 1.25):
        rest = (1 - share) * math.log((1 - share) / (1 - due)) if share < 1 else 0
        if n * (share * math.log(share / due) + rest) > -math.log(_TAIL):
            sentence = f"{_capital(data)} lie outside this model's intervals too often."
            yield Finding(tally.outcome.name, "spread", sentence, coverage(tally), "intervals")


def coverage(tally: Tally) -> str:
    inside, n = int((~tally.outside).sum()), tally.outcome.size
    if n == 1:
        return f"{tally.outcome.name} lies {'within' if inside else 'outside'} its 95% interval."
    if inside == n:
        return f"All {n:,} lie within their 95% intervals."
    return f"{inside:,} of {n:,} lie within their 95% intervals ({percent(inside / n)})."


def implied(tally: Tally, data: str) -> Finding:
    """What the priors say that the data will be, and how that sits with what they are."""
    outcome, name = tally.outcome, tally.outcome.name
    low, high = map(float, middle(tally.few.ravel()))
    lost = f"In {percent(tally.undefined)} of draws, some values overflow or are undefined." if tally.undefined else ""
    if math.isnan(low):
        return Finding(name, "undefined", f"The priors leave {name} undefined.", lost)
    evidence, wide = lost, False
    if tally.has_data and not outcome.categories:
        least, most = float(tally.seen.min()), float(tally.seen.max())
        first, last = brief(least, most)
        own = f"{_capital(data)} run from {first} to {last}" if most > least else f"The value seen is {first}"
        evidence = f"{own}. {lost}".strip()
        wide = high - low > _VAGUE * (most - least or max(abs(most), 1))
    if not outcome.is_known_in_part and (beyond := _beyond(tally, wide, wide and high > _ORDERS * abs(low))):
        sentence = f"{_capital(data)} lie beyond what the priors allow."
        return Finding(name, "conflict", sentence, f"{beyond.sentence} {lost}".strip(), subject=beyond.text)
    if outcome.categories == 2:
        return _implied_chances(tally, lost)
    span = f"95% of {name} between {' and '.join(brief(low, high))}"
    sentence = f"The priors allow values far beyond {data}: they put {span}." if wide else f"The priors put {span}."
    return Finding(name, "vague" if wide else "range", sentence, evidence, is_misfit=False)


def _beyond(tally: Tally, wide: bool, of_any_size: bool) -> Statistic | None:
    """One that the priors all but rule out. Vague ones make any value unlikely, which is no conflict."""
    for topic, statistic in (pair for pair in tally.statistics if is_extreme(*pair)):
        if statistic.p < 0.5 and topic in ("spread", "greatest"):
            return statistic
        if (topic in ("mean", "category") and not wide) or (topic == "least" and statistic.p > 0.5 and not of_any_size):
            return statistic
    return None


def _implied_chances(tally: Tally, lost: str) -> Finding:
    """A chance that a discrete node switches off, or that is a threshold's, is meant to be 0 or 1."""
    outcome, graph, mean = tally.outcome, tally.outcome.graph, tally.statistics[0][1]
    switched = outcome.by_threshold or (graph.ranges.integer & (graph.kind == UNKNOWN))[outcome.reads].any()
    low, high = brief(*middle(mean.replicated))
    topic, sentence, evidence = "range", f"The priors put {mean.text} between {low} and {high}.", lost
    if not switched and (sure := float(np.mean(abs(tally.fitted - 0.5) > 0.49))) > 0.5:
        topic, sentence = "vague", f"The priors make {outcome.name} nearly certain one way or the other."
        evidence = f"They put {percent(sure)} of its chances under 1% or over 99%."
    return Finding(outcome.name, topic, sentence, evidence, "statistic", mean.text, is_misfit=False)


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
