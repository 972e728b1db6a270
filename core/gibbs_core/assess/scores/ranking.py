"""Fits of the same data in order of their leave-one-out scores, and whether the differences matter.

A difference and its error are those of R's `loo_compare` (Vehtari, Gelman and Gabry, 2017). The words follow Sivula,
Magnusson, Matamoros and Vehtari (2020): under 4 is small, and the error is rough with fewer than 100 units.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.scores.criteria import Criteria
from gibbs_core.assess.scores.matching import DifferentData, Match, Responses, match, varies_within
from gibbs_core.errors import listing

SMALL = 4.0
LIKELY, CLEAR = 2.0, 3.0  # errors
_FEW_UNITS = 100
HEADINGS = ("fit", "elpd (LOO)", "difference", "DIC", "")
_MEANINGS = {
    "about as good": f"A difference of under {SMALL:.0f} is too small to matter.",
    "could be chance": "That is within two standard errors, so these data cannot tell them apart.",
    "probably worse": "That is more than two standard errors.",
    "clearly worse": "That is more than three standard errors.",
}


@dataclass(frozen=True, eq=False)
class Assessment:
    """All that a ranking needs of one fit."""

    criteria: Criteria
    responses: Responses
    converged: bool

    @cached_property
    def unreliable_data(self) -> Array:
        """The addresses of the data in the units whose leave-one-out scores are unreliable."""
        owners, addresses = self.responses.elements
        return np.sort(addresses[np.isin(self.criteria.unit[owners], self.criteria.unreliable_units)])


Named = tuple[str, Assessment]
Regroup = Callable[[str, Array], Assessment]  # assesses a fit again, with its observations in these groups


@dataclass(frozen=True, eq=False)
class Row:
    """`difference` is from the best, and so is never positive. A fit that is not ranked has a `reason` instead."""

    name: str
    assessment: Assessment
    difference: float | None = None
    difference_se: float | None = None
    words: str = "not ranked"
    reason: str = ""
    other_data: bool = False
    driver: str = ""  # a unit that makes most of the difference

    @property
    def cause(self) -> str:
        """Why its score is withheld, if that is the reason."""
        return "" if self.other_data else self.assessment.criteria.withheld.get("loo", "")

    @property
    def cells(self) -> tuple[str, ...]:
        """Under `HEADINGS`. The figures of other data are left out, since they would invite the comparison."""
        c, apart = self.assessment.criteria, self.difference is not None and self.words != "best"
        elpd, dic = (None, None) if self.other_data else (c.elpd_loo, c.dic)
        difference = with_error(self.difference, self.difference_se) if apart else ""
        return self.name, with_error(elpd, c.elpd_loo_se), difference, with_error(dic), self.words


@dataclass(frozen=True)
class Ranking:
    """The best comes first. There are no `rows` unless two fits can be compared."""

    rows: tuple[Row, ...]
    unranked: tuple[Row, ...]
    regrouped: tuple[str, ...] = ()

    @property
    def alike(self) -> list[Row]:
        """All the fits of the same data. Where none is ranked, they are in order of DIC."""
        return [*self.rows, *(row for row in self.unranked if not row.other_data)]

    @property
    def heading(self) -> str:
        if not self.rows:
            return "Leave-one-out cannot rank these fits" if self.alike[1:] else "These fits are of different data"
        close = [row.name for row in takewhile(lambda row: not row.words.endswith("worse"), self.rows)]
        if rivals := [row.name for row in self.rows[len(close) :] if not row.words.endswith("worse")]:
            return f"{close[0]} scores best, but {listing(rivals, 3)} may be as good"
        if len(close) > 1:
            return f"{listing(close) if len(close) == 2 else f'The top {len(close)} fits'} predict about equally well"
        return (
            f"{close[0]} predicts best"
            if self.rows[1].words == "clearly worse"
            else f"{close[0]} probably predicts best"
        )

    def meaning(self, row: Row) -> str:
        """One row, in sentences."""
        if row.reason or row.difference is None:
            return row.reason
        best = self.rows[0]
        row = self.rows[1] if row is best else row
        said = f"{row.name} is behind {best.name} by {with_error(-(row.difference or 0), row.difference_se)}."
        driver = f" Over half of it comes from {row.driver} alone." if row.driver else ""
        return f"{said} {_MEANINGS[row.words]}{driver}"

    @property
    def sentences(self) -> list[str]:
        reasons = dict.fromkeys(part for row in self.unranked for part in (row.reason, row.cause) if part)
        return [f"{self.heading}.", *map(self.meaning, self.rows[1:]), *reasons, *self.cautions]

    @property
    def cautions(self) -> list[str]:
        found, dics = [], [(row.name, dic) for row in self.alike if (dic := row.assessment.criteria.dic) is not None]
        if not self.rows and len(dics) > 1:
            gap = dics[1][1] - dics[0][1]
            doubt = "That is too little to matter." if gap < 2 * SMALL else "DIC has no error, and may flatter too."
            found.append(f"{dics[0][0]} has the lowest DIC, by {gap:.1f}. {doubt}")
        if self.regrouped:
            unit = self.rows[0].assessment.criteria.labels[0]
            found.append(f"To match the others, {listing(self.regrouped, 4)} left out groups here, such as {unit}.")
        for row in self.alike:
            if given := listing(row.assessment.responses.observations.given, 4):
                own = listing(row.assessment.responses.names, 4)
                found.append(f"To match the others, {row.name} is scored on {own} alone, given {given}.")
        if unsettled := [row.name for row in self.rows if not row.assessment.converged]:
            which = listing(unsettled) if len(unsettled) < 3 else f"{len(unsettled)} of the runs"
            found.append(f"The ranking may change, since {which} did not converge.")
        doubtful = [(row.name, points) for row in self.rows if (points := row.assessment.criteria.unreliable)]
        if doubtful:
            named = listing((f"{name} at {listing(points, 4)}" for name, points in doubtful), 3)
            found.append(f"Leave-one-out is unreliable, and tends to flatter, for {named}.")
        worse = [len(row.assessment.criteria.elpd) for row in self.rows if row.words.endswith("worse")]
        if worse and worse[0] < _FEW_UNITS:
            found.append(f"With only {worse[0]} points to leave out, the errors may be too small.")
        return found


def with_error(value: float | None, error: float | None = None) -> str:
    if value is None:
        return "–"
    shown = f"{round(value, 1) + 0.0:.1f}".replace("-", "−")
    return shown if error is None else f"{shown} ± {error:.1f}"


def rank(fits: Sequence[Named], regroup: Regroup, leading: bool = False) -> Ranking:
    """Ranks the largest group with the same data, or the earliest of equals. If `leading`, that of the first fit."""
    narrowed = {name: fit.responses for name, fit in fits if any(_only_alone(fit, other) for _, other in fits)}
    regroup = partial(_given_covariates, regroup, narrowed)
    for k, (name, _) in enumerate(fits := list(fits)):
        if name in narrowed:
            fits[k] = name, regroup(name, np.arange(narrowed[name].alone.observations.size))
    groups: list[list[Named]] = []
    for each in fits:
        if group := next((group for group in groups if not _difference(group[0], each)), None):
            group.append(each)
        else:
            groups.append([each])
    chosen = groups[0] if leading else max(groups, key=len)
    others = [Row(*each, reason=_difference(chosen[0], each), other_data=True) for each in fits if each not in chosen]
    scored, unranked, regrouped = _scored(chosen, regroup)
    if len(scored) < 2:
        unranked += [Row(*each, words="") for each, _ in scored]
        return Ranking((), (*sorted(unranked, key=lambda row: row.assessment.criteria.dic or np.inf), *others))
    (best, top), *rest = sorted(scored, key=lambda each: -each[1].sum())
    rows = [_row(*each, scores - top, scored[0][0][1].criteria.labels) for each, scores in rest]
    return Ranking((Row(*best, 0.0, 0.0, "best"), *rows), (*unranked, *others), tuple(regrouped))


def _only_alone(fit: Assessment, other: Assessment) -> bool:
    """Whether the two are of the same data only once their covariates are taken as given."""

    def same(mine: Responses, theirs: Responses) -> bool:
        try:
            return bool(match(mine, theirs, ("", "")))
        except DifferentData:
            return False

    mine, theirs = fit.responses, other.responses
    return fit is not other and bool(mine.covariates) and not same(mine, theirs) and same(mine.alone, theirs.alone)


def _given_covariates(regroup: Regroup, narrowed: dict[str, Responses], name: str, unit: Array) -> Assessment:
    if responses := narrowed.get(name):
        every, own = responses.observations, unit
        unit = np.full(every.size, -1)
        unit[np.isin(every.addresses, responses.alone.observations.addresses)] = own
    return regroup(name, unit)


def _scored(fits: list[Named], regroup: Regroup) -> tuple[list[tuple[Named, Array]], list[Row], list[str]]:
    """Scores for the same units, which are the largest that any fit needs, in the order of the first that is listed.

    Also the fits that have no such scores, and those that were assessed again to get them.
    """
    scored, unranked, regrouped = list[tuple[Named, Array]](), [], []
    for name, fit in sorted(fits, key=lambda each: len(each[1].criteria.labels)):
        first = scored[0][0] if scored else (name, fit)
        try:
            found = _matched(first, (name, fit))
        except DifferentData as error:  # each may match a third, and not the other
            unranked.append(Row(name, fit, reason=error.cause, other_data=True))
            continue
        unit, rows = first[1].criteria.unit[found.own], found.rows
        if fit.criteria.elpd_loo is not None and not _same_units(unit, fit.criteria.unit[rows]):
            fit = regroup(name, unit[np.unique(rows, return_index=True)[1]])
            regrouped.append(name)
        own = fit.criteria
        if own.elpd_loo is None:
            unranked.append(Row(name, fit, reason=f"{name} has no leave-one-out score."))
        elif not _same_units(unit, own.unit[rows]):
            parts = f"{own.labels[0]} in {name}, and {first[1].criteria.labels[0]} in {first[0]}"
            unranked.append(Row(name, fit, reason=f"Different data must be left out together, such as {parts}."))
        else:
            scored.append(((name, fit), own.elpd[own.unit[rows][np.unique(unit, return_index=True)[1]]]))
    return scored, unranked, [name for (name, _), _ in scored if name in regrouped]


def _same_units(mine: Array, theirs: Array) -> bool:
    return not varies_within(mine, theirs) and not varies_within(theirs, mine)


def _row(name: str, fit: Assessment, gaps: Array, labels: Sequence[str]) -> Row:
    difference = min(float(gaps.sum()), 0.0)  # equal scores may round either way
    error = float(np.sqrt(len(gaps)) * gaps.std(ddof=1)) if len(gaps) > 1 else abs(difference)
    if round(-difference, 1) < SMALL:
        return Row(name, fit, difference, error, "about as good")
    sure = -difference > CLEAR * error
    words = "clearly worse" if sure else "probably worse" if -difference > LIKELY * error else "could be chance"
    driver = labels[int(gaps.argmin())] if len(gaps) > 2 and gaps.min() < difference / 2 else ""
    return Row(name, fit, difference, error, words, driver=driver)


def _difference(first: Named, second: Named) -> str:
    """What differs in their data, if anything."""
    try:
        _matched(first, second)
    except DifferentData as error:
        return error.cause
    return ""


def _matched(first: Named, second: Named) -> Match:
    """Rows may be exchanged if either scores them alike."""
    names, mine, theirs = (first[0], second[0]), first[1].criteria, second[1].criteria
    if first[1] is second[1]:
        return Match(np.arange(len(mine.unit)), np.arange(len(mine.unit)))
    found = match(first[1].responses, second[1].responses, names)
    scores = mine.elpd[mine.unit[found.own]], theirs.elpd[theirs.unit[found.rows]]
    if found.ties is not None and all(varies_within(found.ties, own) for own in scores):
        raise DifferentData(
            f"{names[0]} and {names[1]} have the same values of {listing(first[1].responses.names, 4)} in "
            "another order, and no column in common that tells which row is which."
        )
    return found
