"""A posterior's figures in words. None shows more digits than the draws can support."""

from __future__ import annotations

import math
import re

import numpy as np

from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.table import rounded
from gibbs_core.posterior.study import Posterior, Question

_FEW_VALUES = 20  # so few that each is given in full


def value(p: Posterior, x: float) -> str:
    """To the digits that the quantity's spread calls for, and near a bound to those of its distance from there."""
    if p.sample.integer or (p.discrete and len(p.bars) <= _FEW_VALUES):
        return figure(x, 9)
    low, high = p.sample.bulk
    spread = min((high - low) / 6, *(abs(x - end) * 5 or high - low for end in p.subject.support))
    return rounded(x, spread)


def share(part: float) -> str:
    return f"{part:.3f}" if 0.001 <= part <= 0.999 or part in (0, 1) else figure(part, 2 if part < 0.5 else 7)


def interval_name(question: Question) -> str:
    return f"{figure(100 * question.level, 6)}% {'highest density' if question.highest else 'interval'}"


def summary(p: Posterior) -> str:
    sample = p.sample
    if p.burning:
        return "No draws are kept yet."
    if not sample.count:
        return "It is undefined in every draw."
    counted = "1 draw" if sample.count == 1 else f"{sample.count:,} draws"
    counted += f" (one in every {p.stride:,})" if p.stride > 1 else ""
    if not p.measured:
        return counted
    if sample.count > 1 and sample.ordered[0] == sample.ordered[-1]:
        return f"All {counted} are {figure(sample.ordered[0], 9)}."
    (mean, sd), median = sample.moments, sample.quantiles(np.array([0.5]))[0]
    return f"Mean {rounded(mean, sd)}, sd {rounded(sd, sd)}, median {value(p, median)}, from {counted}"


def point_mass(p: Posterior, at: float, part: float) -> str:
    return f"P({_name(p)} = {figure(at, 6)}) = {share(part)}"


def at_line(p: Posterior, line: float, above: bool, is_truth: bool) -> list[str]:
    """One or two short lines. The error is given once it has been worked out for this very line."""
    where = figure(line, 12)
    event = f"true value {where}" if is_truth else f"P({_name(p)} {'>' if above else '<'} {where})"
    if not p.measured:
        return [event]
    if is_truth:
        side = "inside" if any(low <= line <= high for low, high in p.interval) else "outside"
        return [event, f"{side} the interval, and above {p.sample.beyond(line, False):.1%} of draws"]
    part, exact = p.sample.beyond(line, above), p.exact_beyond(line, above)
    error = p.error if (p.question.line, p.question.above) == (line, above) else None
    remarks = [] if exact is None else [f"exact {share(round(exact, 5))}"]
    if part in (0, 1):
        remarks.insert(0, "every draw" if part else "no draw")
    elif error:
        remarks.insert(0, f"Monte Carlo error {figure(error, 2)}")
    digits = rounded(part, error, 2) if error and error < 0.0005 and 0 < part < 1 else share(part)
    return [f"{event} = {digits}", *([", ".join(remarks)] if remarks else [])]


def round_middle(p: Posterior) -> float:
    """Where a new line is put."""
    (low, high), sample = p.window, p.sample
    middle = sample.ordered[sample.count // 2] if sample.count else low / 2 + high / 2
    places = -math.floor(math.log10((high - low) / 10))
    return round(float(middle), min(places, 0) if sample.integer else places)


def notes(p: Posterior) -> str:
    averaged = f"the conditionals at {p.averaged:,} kept draws" if p.averaged > 1 else "one conditional so far"
    return " ".join([*([f"The Rao-Blackwell estimate is the mean of {averaged}."] if p.averaged else []), *p.notes])


def _name(p: Posterior) -> str:
    name = p.subject.quantity.name
    return "it" if len(name) > 28 else f"({name})" if re.search(r"[<>=&|≤≥≠]", name) else name
