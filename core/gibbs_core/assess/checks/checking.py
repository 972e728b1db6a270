"""All the checks of one fit, or of its priors, as every interface gives them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gibbs_core.assess.checks.chart import Chart
from gibbs_core.assess.checks.findings import Finding, coverage, implied, misfits
from gibbs_core.assess.checks.overlay import (
    Role,
    distribution,
    first_picture,
    intervals,
    orders,
    residual_axes,
    residual_plot,
    statistic_plot,
)
from gibbs_core.assess.checks.predictive import Predictive, Tally
from gibbs_core.assess.checks.sensitivity import Sensitivities, sensitivities
from gibbs_core.assess.checks.statistic import Statistic
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.observations import Observations
from gibbs_core.errors import InputError, Progress, listing, unwatched
from gibbs_core.target.target import Target

FEWEST_DRAWS = 100
PICTURES = ("distribution", "intervals", "residuals", "statistic")


@dataclass(frozen=True, eq=False)
class Checks:
    """Of replicates from the posterior, or from the priors. `typed` are the user's statistics."""

    predictive: Predictive
    tallies: dict[str, Tally]
    typed: dict[str, Statistic]

    @classmethod
    def of(cls, kept: KeptStates, seed: int, typed: Iterable[str] = (), progress: Progress = unwatched) -> Checks:
        """Raises InputError, with the reason, where there can be no replicates or a statistic has a mistake."""
        predictive = Predictive(kept.target, seed, kept)
        if kept.count < FEWEST_DRAWS:
            raise InputError(f"The run has too few draws to check its fit, which takes {FEWEST_DRAWS}.")
        return cls(predictive, predictive.tallies(progress), {}).with_typed(typed, progress)

    @classmethod
    def of_priors(cls, target: Target, seed: int, typed: Iterable[str] = (), progress: Progress = unwatched) -> Checks:
        predictive = Predictive(target, seed)
        return cls(predictive, predictive.tallies(progress), {}).with_typed(typed, progress)

    def with_typed(self, texts: Iterable[str], progress: Progress = unwatched) -> Checks:
        typed = {text: self.typed.get(text) or self.predictive.statistic(text, progress) for text in texts}
        return Checks(self.predictive, self.tallies, typed)

    @property
    def is_prior(self) -> bool:
        return self.predictive.kept is None

    @cached_property
    def findings(self) -> list[Finding]:
        """Never empty. Any misfits come first."""
        several, tallies = len(self.tallies) > 1, self.tallies
        called = {name: f"the data for {name}" if several else "the data" for name in tallies}
        if self.is_prior:
            found = [implied(tally, called[name]) for name, tally in tallies.items()]
            return sorted(found, key=lambda finding: (not finding.is_misfit, finding.topic == "range"))
        if found := [finding for name, tally in tallies.items() for finding in misfits(tally, called[name])]:
            return found
        calm = _calm(next(iter(tallies.values())), "The data")
        return [replace(calm, evidence=f"Nothing stands out in {listing(tallies, 5)}.") if several else calm]

    @property
    def ok(self) -> bool:
        return not self.findings[0].is_misfit

    @property
    def notes(self) -> list[str]:
        """What could not be checked."""
        found = list(self.predictive.replicates.lacks.values())
        undefined = [name for name, tally in self.tallies.items() if tally.undefined and not self.is_prior]
        return found + ([f"Replicates of {listing(undefined)} that are undefined are left out."] if undefined else [])

    def statistics(self, array: str) -> dict[str, Statistic]:
        return self.typed | {s.text: s for _, s in self.tallies[array].statistics if s.text not in self.typed}

    def subjects(self, array: str, picture: str) -> list[str]:
        """What a picture can be of, or be laid out along. None at all if there is no such picture."""
        tally = self.tallies[array]
        if picture == "statistic":
            return list(self.statistics(array))
        if picture == "residuals":
            return residual_axes(tally.residuals) if tally.residuals else []
        return list(orders(tally)) if picture == "intervals" else [""]

    def chart(self, array: str, picture: str, subject: str = "") -> Chart:
        tally, subjects = self.tallies[array], self.subjects(array, picture)
        role: Role = "prior" if self.is_prior else "draws"
        subject = subject if subject in subjects else next(iter(subjects), "")
        if picture == "statistic":
            return statistic_plot(self.statistics(array)[subject], role)
        if picture == "residuals" and tally.residuals:
            return residual_plot(tally.residuals, subject)
        return intervals(tally, role, orders(tally)[subject]) if picture == "intervals" else distribution(tally, role)

    def as_json(self) -> dict[str, Any]:
        statistics = {text: s for name in self.tallies for text, s in self.statistics(name).items()}
        inside = {name: 1 - float(tally.outside.mean()) for name, tally in self.tallies.items() if tally.has_data}
        return {
            "ok": self.ok,
            "findings": [finding.text for finding in self.findings],
            "statistics": {text: statistic.as_json() for text, statistic in statistics.items()},
            "coverage": inside,
            "notes": self.notes,
        }

    def lines(self) -> list[str]:
        return [
            *(finding.text for finding in self.findings),
            *(f"{s.sentence} {s.evidence}".strip() for s in self.typed.values()),
            *self.notes,
        ]


def _calm(tally: Tally, data: str) -> Finding:
    outcome = tally.outcome
    evidence = "Nothing stands out." if outcome.categories else coverage(tally)
    return Finding(outcome.name, "", f"{data} look like what this model makes.", evidence, "", is_misfit=False)


def prior_sensitivity(kept: KeptStates, progress: Progress = unwatched) -> Sensitivities:
    """Raises InputError, with the reason, where there is none."""
    observations = Observations(kept.target.model.graph)
    if not observations.size:
        raise InputError(observations.excuse or "Nothing is observed, so the posterior is the prior.")
    return sensitivities(kept, observations, progress)


@dataclass(frozen=True)
class Choice:
    """What to show. A part that is empty, or is not on offer, follows the finding."""

    finding: int = 0
    array: str = ""
    picture: str = ""
    subject: str = ""


@dataclass(frozen=True, eq=False)
class Page:
    """One sentence and one picture, with the choices that were taken and those on offer."""

    finding: Finding
    findings: int
    chart: Chart
    choice: Choice
    arrays: list[str]
    pictures: list[str]
    subjects: list[str]
    notes: list[str]


def page_of(result: Checks | Sensitivities, asked: Choice) -> Page:
    findings = result.findings
    finding = findings[number := asked.finding % len(findings)]
    if isinstance(result, Sensitivities):
        subject = asked.subject if asked.subject in result.each else finding.subject
        choice, subjects = Choice(number, subject=subject), list(result.each)
        return Page(finding, len(findings), result.chart(subject), choice, [], [], subjects, [])
    array = asked.array if asked.array in result.tallies else finding.array
    if array != finding.array:
        own = (each for each in findings if each.array == array)
        finding = next(own, None) or _calm(result.tallies[array], f"The data for {array}")
    pictures = [picture for picture in PICTURES if result.subjects(array, picture)]
    picture = asked.picture if asked.picture in pictures else finding.picture or first_picture(result.tallies[array])
    subjects = result.subjects(array, picture)
    subject = next(each for each in (asked.subject, finding.subject, subjects[0]) if each in subjects)
    chart = result.chart(array, picture, subject)
    if picture == "statistic" and (subject != finding.subject or asked.subject):
        statistic = result.statistics(array)[subject]
        finding = Finding(array, "statistic", statistic.sentence, statistic.evidence, is_misfit=False)
    choice = Choice(number, array, picture, subject)
    return Page(finding, len(findings), chart, choice, list(result.tallies), pictures, subjects, result.notes)
